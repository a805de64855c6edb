"""Trains an index's models one after the other."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import xxhash

from rsel.core.cores import pool_size
from rsel.core.dialogue import Conversation, Turn
from rsel.core.errors import RselError
from rsel.core.progress import Progress, in_batches
from rsel.data.knowledge import Fact
from rsel.evaluation.examples import Split, examples_of
from rsel.fitting.lists import HeldOutLists
from rsel.index.channels import Channels
from rsel.index.fitted import Training
from rsel.index.meaning import Meaning, spread_of
from rsel.index.store import CHECKPOINTS, Draft
from rsel.nn.device import choose_device
from rsel.pipeline.models import Models
from rsel.rerank.matchers.catalogue import CROSS_ENCODER
from rsel.rerank.models.model import Model
from rsel.rerank.models.recipe import Recipe
from rsel.rerank.models.residual import SMALL_MODELS, ResidualReranker
from rsel.rerank.overlap import Overlap
from rsel.rerank.reranker import RERANKER_GRAPHS, Reranker
from rsel.rerank.stored import SecondStage
from rsel.retrieval import stance
from rsel.retrieval.encoder import CACHED_TURNS, SIAMESE_GRAPHS, Encoder, fit_whitening
from rsel.retrieval.models.backbone import load_backbone
from rsel.retrieval.models.siamese import LEARNED_SIZE, Siamese
from rsel.training.checkpoint import Checkpoint
from rsel.training.compute import seeded
from rsel.training.first_stage import continue_siamese, train_siamese
from rsel.training.loop import Limit, Trained
from rsel.training.matchers.corpus import Corpus
from rsel.training.matchers.fitting import fit
from rsel.training.matchers.serving import as_reranker
from rsel.training.matchers.vectors import table_vectors
from rsel.training.networks import Networks
from rsel.training.second_stage import CHECKED, MOST_CORRUPTED, train_reranker
from rsel.training.settings import MULTILINGUAL_ENCODER, RERANKERS, Settings
from rsel.training.shortlists import TemplatePool

ENCODER_SHARE = 0.64
"""Of a budget. The reranker gets the rest, and whatever the encoder leaves."""
LAST_PASS = 0.4
"""Of the encoder's steps. With ENCODER_SHARE it leaves the reranker a tenth of the budget."""
AFFORDABLE_TOKENS = 1_000_000
"""Logs up to this size are all read by the pretrained model, which is slow."""
WORTHWHILE_GAIN = 0.05
"""What the pretrained channel must add to R@1 before larger logs are read by it. It slows every
query, and on sgd-tools a gain of 0.02 in lists made no suggestion from the pool better."""
SAMPLE = 2000
KEPT_TURNS = 16_384
"""Fitting reads the held-out conversations many times. Encoded, these take 250 to 500 MB."""
TOO_FEW_REPLIES = "There are too few distinct replies to train a reranker on."

# What the networks are traced on. The lengths differ, so that padding is part of each graph.
PROBES = ("a b", "c d e f g", "h i j")
PROBE_CONTEXTS = tuple(tuple(Turn("user", text) for text in PROBES[start:]) for start in (0, 1))

Corrupt = Callable[[Sequence[Conversation], int], list[list[str]]]
"""Gives wrong forms of the replies of some conversations' first examples, up to a number."""


class Trainer:
    def __init__(
        self,
        settings: Settings,
        random: np.random.Generator,
        progress: Progress,
        draft: Draft,
        facts: Sequence[Fact] = (),
    ) -> None:
        self._settings, self._random, self._progress = settings, random, progress
        self._checkpoints = draft.index / CHECKPOINTS
        # A build with another budget, or with none, goes on from this one's checkpoints.
        self._run = xxhash.xxh3_64(repr(replace(settings, budget=math.inf)).encode())
        self._facts = facts
        self._device = choose_device(settings.device)
        self._given = None
        if settings.reranker not in RERANKERS:
            self._given = Model.load(settings.reranker, device=settings.device)
        backbone, self._vocabulary = load_backbone(settings.encoder)
        self.networks = Networks(self._device, draft.folder)
        none = Channels({})
        self.networks.add(
            backbone,
            {"sentence": "forward"},
            lambda: self._fresh(none).sentences(PROBES),
            in_8_bits=True,
        )
        self._pretrained = self._fresh(none, 2**31)
        self._width = self._pretrained.sentences([""]).shape[1]
        self._stages: list[Trained[Any]] = []
        """The encoder's training, the reranker's if there was one, and the last pass."""
        self._unfinished: Trained[Siamese] | None = None
        """The encoder, if it has learned all that its share of the logs can teach."""

    def train(
        self,
        conversations: Sequence[Conversation],
        split: Split | None,
        corrupt: Corrupt = lambda *_: [],
    ) -> Models:
        """Without a split there is nothing to train on, and the pretrained model serves alone."""
        turns = [turn for conversation in conversations for turn in conversation.turns]
        texts = list({text: None for t in turns for text in (t.text, t.template or t.text)})
        sample = [texts[i] for i in self._random.permutation(len(texts))[:SAMPLE]]
        self._check_language(sample)
        logged = (turn for one in conversations if one.id is not None for turn in one.turns)
        replies = list({turn.template or turn.text: None for turn in logged if turn.is_reply})
        replies = replies or sample
        spread = spread_of(self._pretrained.sentences(replies[:: len(replies) // 500 + 1]))
        if split is None:
            self._read(texts)
            untrained = replace(self._pretrained, channels=self._untrained(conversations))
            return Models(untrained, Meaning(spread=spread))

        if self._settings.reranker not in SMALL_MODELS:
            # Only a residual reranker needs conversations that the encoder has not seen.
            split = replace(split, encoder=split.encoder + split.reranker, reranker=[])
        for conversation in conversations:
            self._run.update(
                repr(
                    [(t.role, t.text, t.template, t.automatic) for t in conversation.turns]
                ).encode()
            )
        tokens = np.mean([len(ids) + 2 for ids in self._vocabulary.tokenize(sample)]) * len(texts)
        affordable = bool(tokens <= AFFORDABLE_TOKENS)
        self._read(texts if affordable else sample)
        whitening = fit_whitening(
            self._pretrained.sentences(texts[:50_000] if affordable else sample)
        )
        pretrained = replace(
            self._pretrained, channels=Channels({}, affordable), whitening=whitening
        )
        with seeded(self._device, self._settings.seed):
            encoder = self._train_encoder(pretrained, Meaning(spread=spread), split)
            lists = HeldOutLists(examples_of(split.tuning)[:3000], self._random)
            encoder = self._choose_channels(encoder, lists, texts)
            replies, informed = _tuning_replies(split), encoder.channels.informed
            learned = encoder.replies(replies)["learned"]
            meaning = Meaning.fit(learned, encoder.sentences(replies), spread, informed)
            reranker = self._second_stage(Models(encoder, meaning), split, corrupt)

        ranker = lists.fit_ranker(encoder, Overlap.fit(texts), reranker)
        return Models(encoder, meaning, ranker, reads_tools=any(t.role == "tool" for t in turns))

    def last_pass(self, models: Models, split: Split) -> Models | None:
        """Let the encoder learn from what was held out, once that has served. None if it did not.

        In small logs that is a third of the data. In large ones time is scarcer than data.
        """
        if self._unfinished is None:
            return None
        steps = round(LAST_PASS * self._unfinished.steps)
        training = split.encoder + 2 * (split.reranker + split.tuning + split.report)
        with seeded(self._device, self._settings.seed):
            trained = continue_siamese(
                self._unfinished.model,
                training,
                models.encoder,
                models.meaning,
                steps,
                self._random,
                self._progress,
            )
        self._stages.append(replace(trained, steps=0))
        encoder = self._with_siamese(models.encoder, trained.model)
        centre = encoder.replies(_tuning_replies(split))["learned"].mean(0)
        return replace(
            models, encoder=encoder, meaning=replace(models.meaning, centre=centre.tolist())
        )

    def summary(self) -> Training:
        steps = [*(stage.steps for stage in self._stages), 0, 0][:2]
        budget = self._settings.budget if self._settings.budget < math.inf else None
        asked: dict[str, Any] = asdict(self._settings) | {"budget": budget, "steps": steps}
        return Training(
            **asked,
            seconds=sum(stage.seconds for stage in self._stages),
            cut_short=any(stage.cut_short for stage in self._stages),
        )

    def _limit(self, stage: int, seconds: float) -> Limit:
        # The steps before it are part of the run: a reranker belongs to one encoder.
        run = f"{self._run.hexdigest()}-{self.summary().steps[0]}"
        if stage and self._facts:
            run += f"-{xxhash.xxh3_64_hexdigest(ascii(self._facts).encode())}"
        checkpoint = Checkpoint(self._checkpoints / f"stage-{stage + 1}.safetensors", run)
        return Limit(seconds, self._settings.steps and self._settings.steps[stage], checkpoint)

    def _fresh(self, channels: Channels, cached_sentences: int = CACHED_TURNS) -> Encoder:
        """An encoder with nothing cached, so that each of its graphs has to run."""
        parts = self._vocabulary, self.networks.graphs, channels, None, cached_sentences, KEPT_TURNS
        return Encoder.of(*parts, threads=pool_size() if self._device.type == "cpu" else 1)

    def _untrained(self, conversations: Sequence[Conversation]) -> Channels:
        if self._given:
            self._progress.note("The given reranker is left out: its weight cannot be fitted.")
        if self._facts:
            self._progress.note("The knowledge is left out: no reranker can be trained to read it.")
        channels = Channels(
            {"own": self._width, "past": self._width, "stance": stance.SIZE, "prior": 1}
        )
        if examples_of(conversations):
            return channels
        weights = channels.pool_weights | {"own": channels.list_weights["own"]}
        blends = channels.blends | {"own": [0.25, 0.1]}  # A bare reply answers the last message.
        return Channels({"own": self._width, "prior": 1}, pool_weights=weights, blends=blends)

    def _check_language(self, sample: Sequence[str]) -> None:
        unknown = self._vocabulary.unknown_share(sample)
        if unknown > 0.1:
            other = self._settings.encoder.split("/")[-1] in MULTILINGUAL_ENCODER
            self._progress.note(
                f"Warning: the encoder's tokenizer turns {unknown:.0%} of this text into unknown "
                "tokens, so suggestions will be poor. Fix: build with --encoder "
                + ("set to a model for this language." if other else MULTILINGUAL_ENCODER)
            )

    def _read(self, texts: Sequence[str]) -> None:
        for batch in in_batches(texts, 4096, "Encoding with the pretrained model", self._progress):
            self._pretrained.sentences(batch)

    def _train_encoder(self, encoder: Encoder, meaning: Meaning, split: Split) -> Encoder:
        settings, depth = self._settings, self._settings.layers
        backbone = load_backbone(settings.encoder, depth)[0] if depth else None
        layers = backbone.stages[0] if backbone and backbone.stages else None
        alone = self._given or settings.reranker == "none"
        seconds = settings.budget * (1 if alone else ENCODER_SHARE)
        limit = self._limit(0, seconds)
        trained = train_siamese(
            split.encoder,
            split.tuning,
            encoder,
            meaning,
            layers,
            self._device,
            limit,
            self._random,
            self._progress,
        )
        self._stages.append(trained)
        if trained.converged and split.reranker:
            self._unfinished = trained
        sizes = {"learned": LEARNED_SIZE, "lexical": self._vocabulary.table.shape[1], "prior": 1}
        channels = replace(encoder.channels, sizes=sizes)
        return self._with_siamese(replace(encoder, channels=channels), trained.model)

    def _with_siamese(self, encoder: Encoder, model: Siamese) -> Encoder:
        probe = self._fresh(encoder.channels)
        self.networks.add(
            model,
            {name: f"encode_{name}" for name in SIAMESE_GRAPHS},
            lambda: (probe.contexts(PROBE_CONTEXTS), probe.replies(PROBES)),
        )
        return replace(encoder, turns=self._fresh(encoder.channels).turns)

    def _choose_channels(
        self, encoder: Encoder, lists: HeldOutLists, texts: Sequence[str]
    ) -> Encoder:
        """Keep the pretrained channels if they are already paid for, or earn what they cost."""
        light = lists.fit_channels(encoder)
        sizes = {
            **light.channels.sizes,
            "own": self._width,
            "past": self._width,
            "stance": stance.SIZE,
        }
        full = lists.fit_channels(replace(light, channels=replace(light.channels, sizes=sizes)))
        if not light.channels.informed:
            if lists.recall_at_1(full) - lists.recall_at_1(light) < WORTHWHILE_GAIN:
                return light
            self._read(texts)
        return full

    def _second_stage(self, first: Models, split: Split, corrupt: Corrupt) -> SecondStage | None:
        if self._given:
            self._progress.note(
                "If the given reranker was trained on these logs, the held-out figures flatter it."
            )
            return as_reranker(self._given, self.networks)
        if self._settings.reranker == "none":
            return None
        spoken_for = self._stages[0].seconds * (1 + LAST_PASS if self._unfinished else 1)
        limit = self._limit(1, max(self._settings.budget - spoken_for, 1e-3))
        if self._settings.reranker in SMALL_MODELS:
            return self._train_residual(first, split, limit, corrupt)
        return self._train_matcher(split, limit)

    def _train_matcher(self, split: Split, limit: Limit) -> SecondStage | None:
        settings = self._settings
        recipe = Recipe.resolve(settings.reranker, "small")
        if settings.reranker == CROSS_ENCODER:
            recipe = recipe.changed(encoder=settings.encoder)
        try:
            corpus = Corpus(split.encoder, split.tuning, settings.seed)
        except RselError:
            self._progress.note(TOO_FEW_REPLIES)
            return None
        model, trained = fit(
            recipe,
            corpus,
            limit,
            self._device,
            sources=[partial(table_vectors, self._vocabulary)],
            facts=self._facts,
            seed=settings.seed,
            progress=self._progress,
        )
        self._stages.append(trained)
        return as_reranker(model, self.networks)

    def _train_residual(
        self, first: Models, split: Split, limit: Limit, corrupt: Corrupt
    ) -> Reranker | None:
        settings, encoder = self._settings, first.encoder
        trained = train_reranker(
            ResidualReranker(settings.reranker).to(self._device),
            examples_of(split.reranker),
            examples_of(split.tuning)[:CHECKED],
            (corrupt(split.reranker, MOST_CORRUPTED), corrupt(split.tuning, CHECKED)),
            encoder,
            TemplatePool(examples_of(split.encoder), encoder, first.meaning),
            limit,
            self._random,
            self._progress,
        )
        if trained is None:
            self._progress.note(TOO_FEW_REPLIES)
            return None
        self._stages.append(trained)
        methods = ("encode_context", "encode_response", "match")
        probe = Reranker(trained.model.window, encoder.graphs, encoder)
        self.networks.add(
            trained.model,
            dict(zip(RERANKER_GRAPHS, methods, strict=True)),
            lambda: probe.corrections(PROBE_CONTEXTS, [PROBES, PROBES]),
        )
        return Reranker(trained.model.window, encoder.graphs, encoder)


def _tuning_replies(split: Split) -> list[str]:
    return list({one.template: None for one in examples_of(split.tuning)})[:SAMPLE]

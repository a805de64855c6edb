"""Trains an index's models one after the other, within one budget, and exports them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from rsel.dialogue import Conversation, Turn
from rsel.progress import Progress, in_batches
from rsel.rerank.correction import Correction
from rsel.rerank.reranker import RERANKER_GRAPHS, Reranker
from rsel.retrieval.backbone import load_backbone
from rsel.retrieval.channels import Channels
from rsel.retrieval.encoder import SIAMESE_GRAPHS, Encoder, fit_whitening
from rsel.retrieval.siamese import LEARNED_SIZE
from rsel.selection.meaning import Meaning
from rsel.selection.scorer import Scorer
from rsel.training.cases import Split, cases_of
from rsel.training.compute import TorchGraph, choose_device
from rsel.training.first_stage import train_siamese
from rsel.training.list_fit import HeldOutLists
from rsel.training.loop import Limit
from rsel.training.second_stage import train_reranker
from rsel.training.settings import MULTILINGUAL_ENCODER, Settings

ENCODER_SHARE = 0.68
"""Of the budget. The reranker gets the rest, and whatever the encoder leaves."""
TOKENS_A_SECOND = 1700
"""Of budget: logs up to this size are all read by the pretrained model, which is slow."""
WORTHWHILE_GAIN = 0.02
"""What the pretrained channel must add to R@1 before larger logs are read by it."""
SAMPLE = 2000


class Learner:
    def __init__(self, settings: Settings, random: np.random.Generator, progress: Progress) -> None:
        self._settings, self._random, self._progress = settings, random, progress
        self._device = choose_device(settings.device)
        backbone, vocabulary = load_backbone(settings.encoder)
        self._networks = {"sentence": TorchGraph(backbone, "forward", self._device)}
        self._graphs = {"sentence": self._networks["sentence"].run}
        self._encoder = Encoder(vocabulary, self._graphs, Channels({}), cached_sentences=2**31)
        self._width = self._encoder.sentences([""]).shape[1]
        self.steps = (0, 0)
        self.seconds = 0.0

    def learn(self, conversations: Sequence[Conversation], split: Split | None) -> Scorer:
        """Without a split there is nothing to train on, and the pretrained model serves alone."""
        encoder = self._encoder
        texts = list({turn.text: None for c in conversations for turn in c.turns})
        sample = [texts[i] for i in self._random.permutation(len(texts))[:SAMPLE]]
        self._check_language(sample)
        if split is None:
            sizes = {"own": self._width, "past": self._width, "prior": 1}
            encoder.channels = Channels(sizes)
            if not cases_of(conversations):
                del sizes["past"]
                encoder.channels.pool_weights["own"] = encoder.channels.list_weights["own"]
            self._read(texts)
            return Scorer(encoder)

        tokens = np.mean([len(ids) + 2 for ids in encoder.vocabulary.tokenize(sample)]) * len(texts)
        affordable = bool(tokens <= TOKENS_A_SECOND * max(120, self._settings.budget))
        self._read(texts if affordable else sample)
        encoder.whitening = fit_whitening(
            encoder.sentences(texts[:50_000] if affordable else sample)
        )
        encoder.channels = Channels({}, informed=affordable)
        with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
            torch.manual_seed(self._settings.seed)
            self._train_encoder(split)
            lists = HeldOutLists(cases_of(split.tuning)[:3000], self._random)
            self._choose_channels(lists, texts)
            reranker = self._train_reranker(split)

        replies = list({case.reply: None for case in lists.cases})[:SAMPLE]
        meaning = Meaning.fit(encoder.responses(replies)["learned"], encoder.sentences(replies))
        scorer = Scorer(encoder, reranker, meaning)
        if reranker:
            scorer.tuning = replace(
                scorer.tuning, list_rerank=lists.fit_reranker(encoder, reranker)
            )
        return scorer

    def export(self, scorer: Scorer, folder: Path) -> None:
        """Trace each network on inputs that differ in length, so that padding is in the graph."""
        context = (Turn("user", "one"), Turn("assistant", "one two three"), Turn("user", "a b"))
        replies = [f"{number} " * number for number in (2, 5, 3)]
        encoder = Encoder(self._encoder.vocabulary, self._graphs, scorer.encoder.channels)
        encoder.contexts([context, context[1:]])
        encoder.responses(replies)
        if scorer.reranker:
            reranker = Reranker(scorer.reranker.window, self._graphs, encoder)
            reranker.corrections([context, context[1:]], [replies, replies])
        encoder.sentences(["b", "c d e f"])
        for name, network in self._networks.items():
            network.export(folder / f"{name}.onnx")

    def _check_language(self, sample: Sequence[str]) -> None:
        unknown = self._encoder.vocabulary.unknown_share(sample)
        if unknown > 0.1:
            other = self._settings.encoder.split("/")[-1] in MULTILINGUAL_ENCODER
            self._progress.note(
                f"Warning: the encoder's tokenizer turns {unknown:.0%} of this text into unknown "
                "tokens, so suggestions will be poor. Fix: build with --encoder "
                + ("set to a model for this language." if other else MULTILINGUAL_ENCODER)
            )

    def _read(self, texts: Sequence[str]) -> None:
        for batch in in_batches(texts, 512, "Encoding with the pretrained model", self._progress):
            self._encoder.sentences(batch)

    def _add(self, network: torch.nn.Module, methods: dict[str, str]) -> None:
        for name, method in methods.items():
            self._networks[name] = TorchGraph(network, method, self._device)
            self._graphs[name] = self._networks[name].run

    def _train_encoder(self, split: Split) -> None:
        settings, encoder = self._settings, self._encoder
        depth = settings.layers
        if depth is None and self._device.type != "cuda":
            depth = 0
        backbone = None if depth == 0 else load_backbone(settings.encoder, depth)[0]
        layers = backbone.stages[0] if backbone and backbone.stages else None
        seconds = settings.budget * (ENCODER_SHARE if split.reranker else 1)
        limit = Limit(seconds, settings.steps and settings.steps[0])
        trained = train_siamese(
            split.encoder,
            split.tuning,
            encoder,
            layers,
            self._device,
            limit,
            self._random,
            self._progress,
        )
        self.steps, self.seconds = (trained.steps, 0), trained.seconds
        self._add(trained.model, {name: f"encode_{name}" for name in SIAMESE_GRAPHS})
        sizes = {"learned": LEARNED_SIZE, "lexical": encoder.vocabulary.table.shape[1], "prior": 1}
        encoder.channels = replace(encoder.channels, sizes=sizes)

    def _choose_channels(self, lists: HeldOutLists, texts: Sequence[str]) -> None:
        """Keep the pretrained channels if they are already paid for, or earn what they cost."""
        encoder = self._encoder
        lists.fit_channels(encoder)
        light, light_recall = encoder.channels, lists.recall_at_1(encoder)
        sizes = {**light.sizes, "own": self._width, "past": self._width}
        encoder.channels = replace(light, sizes=sizes)
        lists.fit_channels(encoder)
        if light.informed:
            return
        if lists.recall_at_1(encoder) - light_recall >= WORTHWHILE_GAIN:
            self._read(texts)
        else:
            encoder.channels = light

    def _train_reranker(self, split: Split) -> Reranker | None:
        settings = self._settings
        if not split.reranker:
            return None
        trained = train_reranker(
            Correction(settings.reranker).to(self._device),
            cases_of(split.reranker),
            cases_of(split.tuning)[:3000],
            self._encoder,
            Limit(max(settings.budget - self.seconds, 1e-3), settings.steps and settings.steps[1]),
            self._random,
            self._progress,
        )
        if trained is None:
            self._progress.note("There are too few distinct replies to train a reranker on.")
            return None
        self.steps, self.seconds = (self.steps[0], trained.steps), self.seconds + trained.seconds
        methods = ("encode_context", "encode_response", "match")
        self._add(trained.model, dict(zip(RERANKER_GRAPHS, methods, strict=True)))
        return Reranker(trained.model.window, self._graphs, self._encoder)

"""`rsel train rewriter-tagger`."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from rsel.retrieval.models.backbone import load_backbone
from rsel.rewrite.edits import SpanEdit, Tagging, find_edits, labels
from rsel.rewrite.models.tagger import Tagger
from rsel.rewrite.rewriter import PREFIX
from rsel.rewrite.source import CopySource, RewriteWindow
from rsel.training.job import Job, TrainResult
from rsel.training.networks import TorchGraph
from rsel.training.quantization import quantize
from rsel.training.rewriting.examples import Dataset, Labelled, RewriteSplit, RewriteTraining
from rsel.training.rewriting.fitting import finish, fit_network
from rsel.training.settings import DEFAULT_ENCODER

CHINESE_ENCODER = "google-bert/bert-base-chinese"


@dataclass(frozen=True)
class TaggerEncoder:
    encoder: str = ""
    """If empty, it goes by the data's script."""
    layers: int = 1
    """With 0, only the encoder's word and position vectors are read."""
    frozen: int = 0
    """The lowest layers that stay as they are, and so need no backward pass."""
    encoder_rate: float = 1e-4
    """With 0, the encoder stays as it is, which trains three times as fast."""


SETTINGS = (Tagger, TaggerEncoder, RewriteWindow, RewriteTraining)


def fit(job: Job) -> TrainResult:
    examples = RewriteSplit(job)
    texts = [example.text for example in examples.train[:1000]]
    if not job.recipe.values["encoder"]:
        job = replace(job, recipe=job.recipe.changed(encoder=_encoder_for(texts)))
    recipe, collator, pretrained = job.recipe, examples.collator, job.recipe.part(TaggerEncoder)
    backbone, vocabulary = load_backbone(pretrained.encoder, pretrained.layers)
    if (unknown := vocabulary.unknown_share(texts)) > 0.1:
        job.progress.note(
            f"{pretrained.encoder} cannot spell {unknown:.0%} of the text. "
            "Give --encoder a model for its language."
        )
    tagging, dataset = Tagging(collator, {}, vocabulary), Dataset(examples, job, edits_of)

    def arrays(batch: Sequence[Labelled[list[SpanEdit]]]) -> dict[str, np.ndarray]:
        sources, edits = zip(*batch, strict=True)
        return tagging.arrays(sources) | labels(sources, edits)

    network = recipe.part(Tagger, collator, backbone, vocabulary.table.shape[1]).to(job.device)
    own = [weight for weight in network.parameters() if weight.requires_grad]
    groups = [{"params": own, "lr": recipe.part(RewriteTraining).learning_rate}]
    if pretrained.encoder_rate and backbone.stages:
        tuned = backbone.above(pretrained.frozen).train(pretrained.layers > 2).requires_grad_()
        groups.append({"params": tuned.parameters(), "lr": pretrained.encoder_rate})
    trained = fit_network(job, examples, dataset, network, groups, arrays)

    graph = TorchGraph(trained.model, "tag", torch.device("cpu"))
    graph.run(**tagging.arrays([source for source, _ in dataset.train[:2]]))
    graph.export(path := job.folder / f"{PREFIX}.onnx")
    quantize(path, path)
    vocabulary.save(job.folder, f"{PREFIX}_")
    return finish(job, examples, trained)


def edits_of(source: CopySource, keys: list[str]) -> list[SpanEdit] | None:
    """Words that the source lacks are left out of the rewrite."""
    target = [source.numbers[key] for key in keys if key in source.numbers]
    return find_edits(source, target) if 0 < len(target) <= 2 * len(source.ids) else None


def _encoder_for(texts: Sequence[str]) -> str:
    letters = [letter for text in texts for letter in text if letter.isalpha()]
    han = sum(unicodedata.name(letter, "").startswith("CJK") for letter in letters)
    return CHINESE_ENCODER if 2 * han > len(letters) else DEFAULT_ENCODER

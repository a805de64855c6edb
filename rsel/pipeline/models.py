"""An index's trained models with what was fitted for them. They work without its pool."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rsel.core.cores import pool_size
from rsel.core.devices import stays_on_cpu
from rsel.core.dialogue import Context
from rsel.core.runtime import open_named
from rsel.core.vectors import Vectors
from rsel.index.fitted import Calibration, StoredModels
from rsel.index.meaning import Meaning
from rsel.rerank.overlap import Overlap
from rsel.rerank.ranker import Ranker
from rsel.rerank.stored import load_reranker, reranker_graphs, save_reranker
from rsel.retrieval.encoder import CACHED_SENTENCES, SIAMESE_GRAPHS, Encoder
from rsel.retrieval.vocabulary import Vocabulary

WHITENING = "whitening.npy"


@dataclass(frozen=True)
class Models:
    encoder: Encoder
    meaning: Meaning = field(default_factory=Meaning)
    ranker: Ranker = field(default_factory=Ranker)
    calibration: Calibration = field(default_factory=Calibration)
    reads_tools: bool = False
    """Whether the encoder met tool results in training."""

    @classmethod
    def load(
        cls,
        folder: Path,
        stored: StoredModels,
        threads: int | None = None,
        device: str = "cpu",
        cached_sentences: int = CACHED_SENTENCES,
    ) -> "Models":
        names = ["sentence", *reranker_graphs(stored)]
        names += SIAMESE_GRAPHS if "learned" in stored.channels.sizes else ()
        graphs = {name: open_named(folder, name, threads, device) for name in names}
        whitening = np.load(folder / WHITENING) if stored.whitened else None
        vocabulary = Vocabulary.load(folder)
        parts = vocabulary, graphs, stored.channels, whitening, cached_sentences
        calls = (threads or pool_size()) if stays_on_cpu(device) else 1
        encoder = Encoder.of(*parts, threads=calls)
        overlap = Overlap.load(folder) if stored.weights.lists["overlap"] else None
        ranker = Ranker(load_reranker(folder, stored, encoder), overlap, stored.weights)
        return cls(encoder, stored.meaning, ranker, stored.calibration, stored.reads_tools)

    def save(self, folder: Path) -> StoredModels:
        """Write all but the graphs."""
        encoder, ranker = self.encoder, self.ranker
        encoder.vocabulary.save(folder)
        if encoder.whitening is not None:
            np.save(folder / WHITENING, encoder.whitening)
        if ranker.overlap:
            ranker.overlap.save(folder)
        window, matcher = save_reranker(ranker.reranker, folder)
        parts = encoder.channels, encoder.whitening is not None, window, matcher, self.meaning
        return StoredModels(*parts, ranker.weights, self.calibration, self.reads_tools)

    def score_lists(
        self,
        contexts: Sequence[Context],
        candidates: Sequence[Sequence[str]],
        rerank: bool = True,
        vectors: Vectors | None = None,
        wrong: Sequence[np.ndarray] | None = None,
    ) -> list[np.ndarray]:
        """Each context's scores for its own candidates. Pass the contexts' `vectors` if at hand."""
        recall = self.encoder.match(vectors or self.encoder.contexts(contexts), candidates)
        return self.ranker.rank_lists(contexts, candidates, recall, wrong) if rerank else recall

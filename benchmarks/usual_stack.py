"""What people pick instead of rsel: a sentence encoder, flat FAISS and a cross-encoder.

Run as a script, it answers one context from a saved pool, to time a whole process.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import faiss
import numpy as np
import xxhash
from sentence_transformers import CrossEncoder, SentenceTransformer

from rsel.training.compute import mixed_precision

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
RERANKED = 20
TURNS = 10
"""The newest turns, joined, are the query: the usual window of the published benchmarks."""


class UsualStack:
    def __init__(self, replies: Sequence[str], cache: Path | None = None) -> None:
        """`cache` is a folder that keeps the pool's index, which takes minutes to encode."""
        self.replies = replies
        self.encoder = SentenceTransformer(
            ENCODER, device="cpu", processor_kwargs={"truncation_side": "left"}
        )
        self.cross_encoder = CrossEncoder(CROSS_ENCODER, device="cpu")
        name = xxhash.xxh3_64_hexdigest("\0".join(replies).encode())
        saved = cache / f"{name}.faiss" if cache else None
        if saved and saved.exists():
            self.index = faiss.read_index(str(saved))
            return
        with mixed_precision(self.encoder.device):  # This step is not timed.
            vectors = self.encoder.encode(list(replies), batch_size=128, normalize_embeddings=True)
        self.index = faiss.IndexFlatIP(vectors.shape[1])
        self.index.add(vectors)
        if saved:
            saved.parent.mkdir(parents=True, exist_ok=True)
            faiss.write_index(self.index, str(saved))

    def suggest(self, turns: Sequence[str], top: int = 3) -> list[str]:
        query = self.encoder.encode([" ".join(turns[-TURNS:])], normalize_embeddings=True)
        _, (rows,) = self.index.search(query, RERANKED)
        found = [self.replies[row] for row in rows if row >= 0]
        scores = self.score_pairs([(turns, reply) for reply in found])
        return [found[i] for i in np.argsort(-scores)[:top]]

    def score_pairs(self, pairs: Sequence[tuple[Sequence[str], str]]) -> np.ndarray:
        joined = [(" ".join(turns[-TURNS:]), reply) for turns, reply in pairs]
        return self.cross_encoder.predict(joined, batch_size=32)


if __name__ == "__main__":
    pool, folder, context = map(Path, sys.argv[1:])
    stack = UsualStack(json.loads(pool.read_bytes()), folder)
    print(json.dumps(stack.suggest(json.loads(context.read_bytes()))))

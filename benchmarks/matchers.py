"""Trains each published model's `small` preset alike, and writes a Markdown table and a plot.

BM25 and a pretrained cross-encoder stand beside them, untrained. Once all training has ended, each
model is timed as an index would run it: in ONNX Runtime, on one CPU thread.
"""

import platform
import re
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from matcher_plot import Point, plot
from matcher_runs import Result, Run, method, parser_for, publish, row, run_all, shown
from tokenizers import Tokenizer
from torch import Tensor, nn

from rsel.core.runtime import open_graph
from rsel.nn.device import choose_device
from rsel.rerank.matchers.catalogue import CATALOGUE, CROSS_ENCODER
from rsel.rerank.matchers.collators import Layout, PairCollator, load_collator, save_collator
from rsel.rerank.matchers.reranker import GRAPH, MatcherReranker
from rsel.rerank.models.model import Model
from rsel.rerank.models.recipe import Recipe
from rsel.retrieval.bm25 import BM25
from rsel.training.matchers.serving import as_reranker
from rsel.training.networks import Networks

PRETRAINED = "pretrained"
HEADER = [
    "| Model | R@1 | MRR | ms for 20 candidates | Parameters | MB | Steps |",
    "|---|---|---|--:|--:|--:|--:|",
]
TIMED, TIMED_CANDIDATES, ROUNDS = 10, 20, 20


class Classifier(nn.Module):
    """A cross-encoder with the head that it was published with."""

    def __init__(self, transformer: nn.Module) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, tokens: Tensor, types: Tensor, mask: Tensor) -> Tensor:
        ids, kinds, real = (one.flatten(0, 1).long() for one in (tokens, types, mask))
        logits = self.transformer(input_ids=ids, token_type_ids=kinds, attention_mask=real).logits
        return logits.reshape(mask.size(0), mask.size(1))


def pretrained(run: Run) -> Model:
    """It reads as much as the `cross-encoder` that is trained."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    recipe = Recipe.resolve(CROSS_ENCODER, "small")
    stored = AutoTokenizer.from_pretrained(run.encoder).backend_tokenizer.to_str()
    collator = PairCollator(recipe.part(Layout), Tokenizer.from_str(stored))
    network = Classifier(AutoModelForSequenceClassification.from_pretrained(run.encoder))
    return Model(recipe, collator, network, choose_device(run.device))


def measure(run: Run, folder: Path) -> Result:
    model, trained = (pretrained(run), None) if run.model == PRETRAINED else run.train()
    ranks = run.true_ranks(model.score_lists)
    as_reranker(model, Networks(torch.device("cpu"), folder))
    save_collator(model.collator, folder / "reader.json")
    return {
        "ranks": ranks,
        "parameters": sum(weight.numel() for weight in model.network.parameters()),
        "bytes": sum((folder / name).stat().st_size for name in ("reader.json", f"{GRAPH}.onnx")),
        "steps": trained.steps if trained else 0,
        "seconds": trained.seconds if trained else 0,
    }


def served(folder: Path) -> Callable:
    graph = open_graph(folder / f"{GRAPH}.onnx", threads=1)
    return MatcherReranker(load_collator(folder / "reader.json"), graph).corrections


def best_bm25(run: Run) -> Callable:
    """With the number of turns in the query that suits these lists best."""
    bm25 = BM25(list({text: None for one in run.lists() for text in one.candidates}))

    def score(turns: int, contexts: list, lists: list) -> list[np.ndarray]:
        queries = (" ".join(turn.text for turn in context[-turns:]) for context in contexts)
        return list(map(bm25.score_texts, queries, lists))

    tried = [partial(score, turns) for turns in (1, 3, 10)]
    return max(tried, key=lambda scorer: run.true_ranks(scorer).count(1))


def milliseconds(scorers: Mapping[Run, Callable]) -> dict[Run, float]:
    """The median from text to scores, on unseen texts. Models take turns, to share any noise."""
    times: dict[Run, list[float]] = {run: [] for run in scorers}
    for first in range(0, ROUNDS * TIMED, TIMED):
        for run, score in scorers.items():
            lists = run.lists()
            texts = [text for one in lists for text in one.candidates]
            for place in range(first, first + TIMED):
                places = range(place * TIMED_CANDIDATES, (place + 1) * TIMED_CANDIDATES)
                candidates = [texts[i % len(texts)] for i in places]
                started = time.perf_counter()
                score([lists[place % len(lists)].context], [candidates])
                times[run].append(time.perf_counter() - started)
    return {run: 1000 * statistics.median(taken) for run, taken in times.items()}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.machine()


def main() -> None:
    parser = parser_for(__doc__, "seen", "matcher-runs")
    parser.add_argument("--corpus", default="sgd")
    names = [*CATALOGUE, PRETRAINED]
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    parser.add_argument("--pretrained", default="cross-encoder/ms-marco-MiniLM-L6-v2")
    options = parser.parse_args()
    runs = [Run.of(options, options.corpus, model) for model in options.models]
    runs = [replace(r, encoder=options.pretrained) if r.model == PRETRAINED else r for r in runs]
    baseline = Run.of(options, options.corpus, "BM25")
    scorers = {baseline: best_bm25(baseline)}
    results = {baseline: {"ranks": baseline.true_ranks(scorers[baseline])}}
    results |= run_all(measure, runs, options)
    scorers |= {run: served(run.folder(options.out)) for run in runs if results[run]}
    latency = milliseconds(scorers)

    lists = f"{len(baseline.lists()):,} lists of {options.corpus}/{options.split}"
    lines, points = [f"{method(options)} {lists}. Timed on {processor()}.", "", *HEADER], []
    for run, result in results.items():
        trained = run.model in CATALOGUE
        name = "pretrained cross-encoder" if run.model == PRETRAINED else run.model
        label = f"`{name}`" if trained else name
        if result is None:
            lines.append(row(label, "failed", *[""] * 5))
            continue
        ranks = np.array(result["ranks"])
        recall, mrr = run.mean(ranks == 1), run.mean(1 / ranks)
        size = ["", ""]
        if run is not baseline:
            size = [f"{result['parameters']:,}", f"{result['bytes'] / 1e6:.1f}"]
        steps = f"{result['steps']:,}" if trained else ""
        lines.append(row(label, shown(recall), shown(mrr), f"{latency[run]:.1f}", *size, steps))
        points.append(Point(name, latency[run], recall, trained))
    publish(lines, options.out / "matchers.md")
    plot(points, lists, options.out / "matchers.svg")
    sys.exit(not all(results.values()))


if __name__ == "__main__":
    main()

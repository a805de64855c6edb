"""Query speed beside the usual stack, on the same pool and contexts, in one run.

python benchmarks/speed.py INDEX DATA/sgd/seen.jsonl.gz --cache FOLDER
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
from corpora import read_rows, sample_cases
from usual_stack import UsualStack

import rsel


def milliseconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started)


def compare(name: str, ours: list[float], theirs: list[float]) -> None:
    (median, slow), (their_median, their_slow) = np.percentile([ours, theirs], [50, 95], axis=1).T
    print(
        f"{name}: rsel {median:.1f} ms (p95 {slow:.1f}), usual stack {their_median:.0f} ms "
        f"(p95 {their_slow:.0f}), {their_median / median:.1f} times faster"
    )


@click.command(help=__doc__)
@click.argument("index", type=Path)
@click.argument("conversations", type=Path)
@click.option("--cache", type=Path, required=True, help="Keeps the usual stack's index.")
@click.option("--queries", default=100, show_default=True)
def main(index: Path, conversations: Path, cache: Path, queries: int) -> None:
    selector = rsel.Selector.load(index)
    replies = selector._chooser.pool.column("text")
    usual = UsualStack(replies, cache)
    print(f"{len(replies):,} replies; reranker weight {selector._scorer.tuning.pool_rerank:.2f}")

    # One context from each conversation, so that no turn of it is cached, and then its next.
    pairs = []
    for seed, row in enumerate(read_rows(conversations)[: queries + 10]):
        ((context, _, _),) = sample_cases([{**row, "messages": row["messages"][:-2]}], 1, seed)
        texts = [message["content"] for message in row["messages"]]
        pairs.append((texts[: len(context)], texts[: len(context) + 2]))
    ours, theirs = (
        np.array([[milliseconds(partial(suggest, texts)) for texts in pair] for pair in pairs])[10:]
        for suggest in (selector.suggest, usual.suggest)
    )
    compare("warm, unseen context", ours[:, 0], theirs[:, 0])
    compare("warm, next turn", ours[:, 1], theirs[:, 1])

    pool, context = cache / "replies.json", cache / "context.json"
    pool.write_text(json.dumps(replies))
    context.write_text(json.dumps(pairs[0][1]))
    commands = (
        [Path(sys.executable).with_name("rsel"), "query", "--index", index, "--context", context],
        [sys.executable, Path(__file__).with_name("usual_stack.py"), pool, cache, context],
    )
    offline = {**os.environ, "HF_HUB_OFFLINE": "1"}
    run = partial(subprocess.run, check=True, capture_output=True, env=offline)
    compare("whole process", *([milliseconds(partial(run, c)) for _ in range(5)] for c in commands))


if __name__ == "__main__":
    main()

"""The time that rewriters take, and what they do for suggestions.

python benchmarks/rewriting.py speed DATA/rewrite-zh/test.jsonl.gz TRANSFORMER TAGGER
python benchmarks/rewriting.py faq DATA/rewrite-en/test.jsonl.gz TRANSFORMER TAGGER
python benchmarks/rewriting.py pool INDEX DATA/abcd/test.jsonl.gz TAGGER
"""

import json
import random
import re
import statistics
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from corpora import Row, read_rows

import rsel
from rsel.core.progress import Progress
from rsel.data import ReadOptions, read_records
from rsel.evaluation.metrics import Estimate, estimate
from rsel.evaluation.systems import CUTS, Moment, are_right, moments, suggestions_for
from rsel.pipeline.snapshot import Snapshot
from rsel.rewrite.source import keys_of

main = click.Group(help=__doc__)


@main.command()
@click.argument("rewrites", type=Path)
@click.argument("models", type=Path, nargs=-1, required=True)
@click.option("--threads", default=1, show_default=True)
def speed(rewrites: Path, models: tuple[Path, ...], threads: int) -> None:
    """From messages to text, one turn at a time. The models take turns, 50 examples each."""
    contexts = [row["context"] for row in read_rows(rewrites)][:1000]
    rewriters = [rsel.Rewriter.load(model, threads=threads, device="cpu") for model in models]
    times: list[list[float]] = [[] for _ in models]
    for start in range(0, len(contexts), 50):
        for rewriter, own in zip(rewriters, times, strict=True):
            for context in contexts[start : start + 50]:
                started = time.perf_counter()
                rewriter.rewrite(context)
                own.append(1000 * (time.perf_counter() - started))
    for model, own in zip(models, times, strict=True):
        mean, ratio = statistics.mean(own), sum(times[0]) / sum(own)
        print(f"{model}: mean {mean:.1f} ms, median {statistics.median(own):.1f}, {ratio:.1f}×")


def cell(gain: Estimate) -> str:
    return f"{gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}) |"


def answered(rows: list[Row]) -> list[tuple[Row, str]]:
    """Rows whose answer a later row of the conversation shows, and that no other question got."""

    def place(row: Row, length: int) -> tuple[str, int]:
        return re.sub(r"-\d+(-[a-z]+)?$", "", row["id"]), length

    said = {place(row, i): m["content"] for row in rows for i, m in enumerate(row["context"])}
    places = [place(row, len(row["context"])) for row in rows]
    counts = Counter(tuple(keys_of(said[at])) for at in set(places) if at in said)
    return [
        (row, said[at])
        for row, at in zip(rows, places, strict=True)
        if at in said and counts[tuple(keys_of(said[at]))] == 1
    ]


@main.command()
@click.argument("rewrites", type=Path)
@click.argument("models", type=Path, nargs=-1, required=True)
@click.option("--budget", default="1m", show_default=True, help="Of the index's training.")
def faq(rewrites: Path, models: tuple[Path, ...], budget: str) -> None:
    """The FAQ has each true rewrite with its answer. It is asked in the conversation's words."""
    cases = answered(read_rows(rewrites))
    questions = {answer: row["rewrite"] for row, answer in cases}
    print(f"{len(questions):,} entries, {len(cases):,} questions")

    answers = [answer for _, answer in cases]

    def hits(index: Path, contexts: list[list[Row]]) -> np.ndarray:
        selector, found = rsel.Selector.load(index, device="cpu"), []
        for context, answer in zip(contexts, answers, strict=True):
            suggestions = selector.suggest(context, min_confidence=0)
            right = [keys_of(one.text) == keys_of(answer) for one in suggestions]
            found.append([any(right[:cut]) for cut in CUTS])
        return np.array(found, float)

    with tempfile.TemporaryDirectory() as name:
        table, plain, index = (Path(name, part) for part in ("faq.jsonl", "plain", "rewriting"))
        pairs = ({"question": question, "answer": answer} for answer, question in questions.items())
        table.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
        rsel.build(table, plain, budget=budget, redact=False)
        contexts = [row["context"] for row, _ in cases]
        unaided = hits(plain, contexts)

        def report(name: str, found: np.ndarray) -> None:
            gains = (estimate(column, answers) for column in (found - unaided).T)
            print(f"| {name} |", *(f"{share:.3f} |" for share in found.mean(0)), *map(cell, gains))

        print("| Asked with | hit@1 | hit@3 | hit@1 over the conversation's | hit@3 over it |")
        report("the conversation", unaided)
        report("the last turn alone", hits(plain, [context[-1:] for context in contexts]))
        for model in models:
            rsel.build(table, index, from_index=plain, rewriter=model, redact=False)
            report(f"the conversation and {model.name}", hits(index, contexts))
            rewrite = rsel.Rewriter.load(model).rewrite
            alone = [[{"role": "user", "content": rewrite(context)}] for context in contexts]
            report(f"the rewrite of {model.name} alone", hits(plain, alone))
        truths = [[{"role": "user", "content": row["rewrite"]}] for row, _ in cases]
        report("the true rewrite alone", hits(plain, truths))


def meaning_hits(snapshot: Snapshot, asked: list[Moment]) -> np.ndarray:
    """Meaning hit@1 and hit@3 of each turn, as `rsel eval` counts them."""
    pool, found = snapshot.pool, []
    (lists,) = suggestions_for(snapshot, [one.prefix for one in asked], ["rerank"], "", Progress())
    for one, suggestions in zip(asked, lists, strict=True):
        rows = pool.locate([suggestion.id for suggestion in suggestions])
        right = are_right(snapshot, one, list(map(pool.text, rows)))
        found.append([any(right[:cut]) for cut in CUTS])
    return np.array(found, float)


@main.command()
@click.argument("index", type=Path)
@click.argument("data", type=Path)
@click.argument("models", type=Path, nargs=-1, required=True)
@click.option("--conversations", default=300, show_default=True)
def pool(index: Path, data: Path, models: tuple[Path, ...], conversations: int) -> None:
    """Suggests from the whole pool, with and without each rewriter, wherever it changes a turn."""
    snapshot = rsel.Selector.load(index, device="cpu").snapshot
    logs = list(read_records([data], ReadOptions()))
    logs = random.Random(0).sample(logs, min(conversations, len(logs)))
    plain = list(moments(snapshot, logs))
    for model in models:
        rewriter = rsel.Rewriter.load(model, device="cpu")
        asked = list(moments(replace(snapshot, rewriter=rewriter), logs, rewrite=True))
        changed = [
            i for i, one in enumerate(asked) if one.prefix.context != plain[i].prefix.context
        ]
        print(f"{model.name} changes what {len(changed):,} of {len(plain):,} replies follow")
        if not changed:
            continue
        before, after = (
            meaning_hits(snapshot, [side[i] for i in changed]) for side in (plain, asked)
        )
        gains = np.zeros((len(plain), len(CUTS)))
        gains[changed] = after - before
        groups = np.array([one.conversation for one in plain])
        print("| Meaning | Changed turns, as written | rewritten | Difference | On all turns |")
        for column, cut in enumerate(CUTS):
            paired = (estimate(gains[rows, column], list(groups[rows])) for rows in (changed, ...))
            print(
                f"| hit@{cut} | {before[:, column].mean():.3f} | {after[:, column].mean():.3f} |",
                *map(cell, paired),
            )


if __name__ == "__main__":
    main()

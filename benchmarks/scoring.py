"""What log scoring finds, what it flags without cause, and how fast it is.

\b
python benchmarks/scoring.py mistakes DATA/abcd INDEX
python benchmarks/scoring.py example EXAMPLE_INDEX
python benchmarks/scoring.py speed LOGS INDEX --against SOURCE ITS_INDEX
"""

import copy
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
from corpora import Row, read_rows

import rsel

HERE = Path(__file__).resolve().parent
WRONG_IN_THE_EXAMPLE = {("new-007", 3), ("new-019", 3), ("new-033", 3), ("new-048", 3)}
SWAPS = 200


class Mistake(NamedTuple):
    row: Row
    place: int
    kind: str


@click.group(help=__doc__)
def main() -> None:
    pass


def planted(row: Row, place: int, kind: str, text: str) -> Mistake:
    """The conversation ends with it, so that the rest of its turn cannot earn the flag."""
    row = copy.deepcopy(row)
    row["messages"][place:] = [{"role": "assistant", "content": text}]
    return Mistake(row, place, kind)


def written(path: Path, rows: Sequence[Row]) -> list[Mistake]:
    by_id = {row["id"]: row for row in rows}
    lines = (line.split("\t") for line in path.read_text().splitlines() if line[:1] not in "#")
    return [planted(by_id[id], int(place), kind, text) for id, place, kind, text in lines]


def swapped(rows: Sequence[Row]) -> list[Mistake]:
    """Any message of eight words or more, put into a conversation on another subject."""
    chance, found = random.Random(0), []
    places = [(r, i) for r in rows for i, m in enumerate(r["messages"]) if m["role"] == "assistant"]
    while len(found) < SWAPS:
        (row, place), (donor, given) = chance.sample(places, 2)
        text = donor["messages"][given]["content"]
        if place > 1 and donor["flow"] != row["flow"] and len(text.split()) >= 8:
            found.append(planted(row, place, "swap", text))
    return found


def show(row: rsel.ScoredTurn, label: str) -> None:
    click.echo(f"  {label} {row.conversation_id} {row.turn}: {row.reply!r}\n      {row.flags}")


def count_found(selector: rsel.Selector, name: str, own: Sequence[Mistake], listed: bool) -> None:
    found, named = Counter[str](), 0
    for mistake in own:
        row = selector.score([mistake.row], alternatives=False)[-1]
        found[mistake.kind] += bool(row.flags)
        named += mistake.kind in row.flags
        if listed:
            show(row, mistake.kind)
    totals = Counter(mistake.kind for mistake in own)
    kinds = ", ".join(f"{kind} {found[kind]}/{count}" for kind, count in sorted(totals.items()))
    by_kind = f", {named} as the kind that was planted ({kinds})" * (len(totals) > 1)
    click.echo(f"{name}: {found.total()} of {len(own)} flagged{by_kind}")


@main.command()
@click.argument("data", type=Path)
@click.argument("index", type=Path)
@click.option("--tuning", is_flag=True, help="Only what the checks were developed on.")
@click.option("--list", "listed", is_flag=True, help="Print each mistake and each flag.")
def mistakes(data: Path, index: Path, tuning: bool, listed: bool) -> None:
    """Planted mistakes, and untouched turns, of abcd."""
    selector, dev = rsel.Selector.load(index), read_rows(data / "dev.jsonl.gz")
    for name in ["first"] if tuning else ["first", "second"]:
        own = written(HERE / "planted" / f"{name}.tsv", dev)
        count_found(selector, f"The {name} set", own, listed)
    for split in ["dev"] if tuning else ["dev", "test"]:
        rows = read_rows(data / f"{split}.jsonl.gz")
        count_found(selector, f"Swaps in {split}", swapped(rows), False)
        scored = selector.score(rows, alternatives=False)
        flagged = [row for row in scored if row.flags]
        for row in flagged * listed:
            show(row, "untouched")
        kinds = Counter(kind for row in flagged for kind in row.flags)
        click.echo(
            f"Untouched {split}: {len(flagged)} of {len(scored):,} turns flagged, "
            f"{100 * len(flagged) / len(scored):.2f} in 100 {dict(kinds.most_common())}"
        )


@main.command()
@click.argument("index", type=Path)
def example(index: Path) -> None:
    """The example's later logs, in which four replies are wrong."""
    rows = rsel.Selector.load(index).score(read_rows(HERE.parent / "examples/new-logs.jsonl"))
    flagged = {(row.conversation_id, row.turn) for row in rows if row.flags}
    wrong = WRONG_IN_THE_EXAMPLE
    click.echo(f"Flagged: {len(flagged & wrong)} of {len(wrong)} wrong replies, ", nl=False)
    click.echo(f"{len(flagged - wrong)} of {len(rows) - len(wrong)} right ones")


@main.command(hidden=True)
@click.argument("logs", type=Path)
@click.argument("index", type=Path)
def timed(logs: Path, index: Path) -> None:
    """With whichever rsel is on the path. A short run first pays for imports and word lists."""
    with tempfile.TemporaryDirectory() as folder:
        start, out = Path(folder, "start.jsonl"), Path(folder, "scores.jsonl")
        start.write_text("".join(json.dumps(row) + "\n" for row in read_rows(logs)[:5]))
        rsel.score(start, out, index=index, device="cpu")
        started = time.perf_counter()
        turns = rsel.score(logs, out, index=index, device="cpu").turns
        click.echo(1000 * (time.perf_counter() - started) / turns)


@main.command()
@click.argument("logs", type=Path)
@click.argument("index", type=Path)
@click.option("--against", nargs=2, type=Path, help="Another rsel's source, and an index of its.")
@click.option("--runs", default=3, show_default=True, help="Of each in turn. The best counts.")
def speed(logs: Path, index: Path, against: tuple[Path, Path] | None, runs: int) -> None:
    """The time of `rsel.score` with alternatives, from opening the index to the written rows."""
    systems = {"this": (HERE.parent, index)} | ({"the other": against} if against else {})
    times = dict.fromkeys(systems, float("inf"))
    for name, (source, own) in list(systems.items()) * runs:
        settings = os.environ | {"PYTHONPATH": str(source.resolve())}
        command = [sys.executable, __file__, "timed", logs, own]
        times[name] = min(times[name], float(subprocess.check_output(command, env=settings)))
    for name, took in times.items():
        click.echo(f"{name}: {took:.2f} ms a turn, {1000 / took:.0f} turns a second")
    if against:
        click.echo(f"{times['the other'] / times['this']:.2f} times as fast")


if __name__ == "__main__":
    main()

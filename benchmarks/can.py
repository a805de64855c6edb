"""Trains CAN on each bAbI task and on generated interactive tasks, and prints Markdown rows.

python benchmarks/can.py DATA/babi
"""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import click

import rsel
from rsel.evaluation.systems import Table
from rsel.qa.generator import KINDS, generate

COLUMNS = ("answer", "ask or answer", "after feedback")
GENERATED = {"train": 10_000, "test": 1000}


def measure(train: Path, test: Path, budget: str, **settings: str) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        rsel.train("can", train, folder, budget=budget, settings=settings)
        return rsel.evaluate(rsel.Answerer.load(folder), test).systems


def interactive(kind: str, budget: str, folder: Path) -> None:
    for split, count in GENERATED.items():
        lines = (json.dumps(asdict(example)) + "\n" for example in generate(count, split, [kind]))
        (folder / split).write_text("".join(lines))
    for feedback in "gates", "attention":
        for name, row in measure(
            folder / "train", folder / "test", budget, feedback=feedback
        ).items():
            cells = (f"{row[column].value:.3f} |" for column in COLUMNS)
            print(f"| {kind} | {feedback} | {name} |", *cells, flush=True)


@click.command(help=__doc__)
@click.argument("babi", type=Path)
@click.option("--task", "tasks", multiple=True, help="1 to 20, or a kind.  [default: all]")
@click.option("--budget", default="45s", show_default=True, help="For a bAbI task.")
@click.option("--interactive-budget", default="90s", show_default=True, help="For a kind.")
def main(babi: Path, tasks: tuple[str, ...], budget: str, interactive_budget: str) -> None:
    for task in tasks or (*map(str, range(1, 21)), *KINDS):
        if task in KINDS:
            with tempfile.TemporaryDirectory() as folder:
                interactive(task, interactive_budget, Path(folder))
        else:
            table = measure(babi / "train.jsonl.gz", babi / "test.jsonl.gz", budget, task=task)
            print(f"| {task} | {table['can']['answer'].value:.3f} |", flush=True)


if __name__ == "__main__":
    main()

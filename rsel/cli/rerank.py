"""`rsel rerank`."""

from pathlib import Path
from typing import Literal

import click

import rsel
from rsel.cli.common import ConsoleProgress, echo_json, index_option, stage_option
from rsel.cli.reading import reading_options
from rsel.data import ReadOptions, read_lists


@click.command()
@click.argument("lists", nargs=-1, required=True)
@index_option
@stage_option
@reading_options
def rerank(
    lists: tuple[str, ...], index: Path, stage: Literal["recall", "rerank"], reading: ReadOptions
) -> None:
    """Score your own candidates.

    Each line of LISTS is {"id", "context", "candidates"} and gets a line {"id", "scores"}.

    \b
    Example:
      rsel rerank lists.jsonl > scores.jsonl
    """
    selector = rsel.Selector.load(index)
    note = ConsoleProgress().note
    for item in read_lists(lists, reading, on_bad=lambda error: note(f"Skipped {error}")):
        scores = selector.rerank(item.context, item.candidates, stage=stage)
        echo_json({"id": item.id, "scores": scores})

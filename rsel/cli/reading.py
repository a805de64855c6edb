"""The options of every command that reads logs."""

import functools
from collections.abc import Callable
from typing import Any

import click

from rsel.data import ReadOptions


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the reading options to a command, which receives them as `reading`."""

    @click.option("--skip-bad", is_flag=True, help="Skip and count bad rows rather than stop.")
    @functools.wraps(command)
    def with_reading(*args: Any, skip_bad: bool, **kwargs: Any) -> Any:
        return command(*args, reading=ReadOptions(skip_bad=skip_bad), **kwargs)

    return with_reading

"""Read JSON Lines conversations, lists and contexts."""

import gzip
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from rsel.data.options import ReadOptions
from rsel.data.report import ReadReport
from rsel.dialogue import CandidateList, Context, Conversation, Turn
from rsel.errors import DataError, RselError

Path = str | os.PathLike[str]
DEFAULTS = ReadOptions()


def parse_context(value: Any) -> Context:
    if isinstance(value, dict):
        value = value.get("messages", value.get("context"))
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, list | tuple):
        raise RselError("this is not a context", 'pass {"messages": [...]}')
    turns: list[Turn] = []
    for position, item in enumerate(value):
        if isinstance(item, str):
            item = Turn("user" if (len(value) - position) % 2 else "assistant", item, position)
        elif isinstance(item, dict):
            if item["role"] not in ("user", "assistant"):
                continue
            extra = {k: json.dumps(v) for k, v in item.items() if k not in ("role", "content")}
            item = Turn(item["role"], (item["content"] or "").strip(), position, metadata=extra)
        if not item.text.strip():
            continue
        if turns and turns[-1].role == item.role:
            turns[-1] = replace(turns[-1], text=f"{turns[-1].text}\n{item.text}")
        else:
            turns.append(item)
    return tuple(turns)


def parse_conversation(value: Any) -> Conversation:
    if isinstance(value, Conversation):
        return value
    return Conversation(value.get("id") if isinstance(value, dict) else None, parse_context(value))


def _lines(source: Path) -> Iterator[str]:
    name = os.fspath(source)
    if name == "-":
        yield from sys.stdin
    else:
        with (gzip.open if name.endswith(".gz") else open)(name, "rt", encoding="utf-8") as file:
            yield from file


def read_contexts(source: Path) -> Iterator[Context]:
    held = ""
    for line in _lines(source):
        held += line
        try:
            value = json.loads(held)
        except ValueError:
            continue
        held = ""
        yield parse_context(value)


def read_records(
    sources: Sequence[Path], options: ReadOptions = DEFAULTS, report: ReadReport | None = None
) -> Iterator[Conversation | CandidateList]:
    for source in sources:
        for number, line in enumerate(_lines(source), 1):
            if not line.strip():
                continue
            if os.fspath(source).endswith(".txt"):
                yield Conversation(None, (Turn("assistant", line.strip()),))
                continue
            row = json.loads(line)
            name = str(row.get("id", number))
            if "candidates" in row:
                labels = tuple(row["labels"]) if "labels" in row else None
                yield CandidateList(name, parse_context(row), tuple(row["candidates"]), labels)
            elif "question" in row:
                yield Conversation(
                    None, (Turn("user", row["question"]), Turn("assistant", row["answer"], 1))
                )
            else:
                yield Conversation(name, parse_context(row))


def read_conversations(
    sources: Sequence[Path],
    options: ReadOptions = DEFAULTS,
    report: ReadReport | None = None,
    on_bad: Callable[[DataError], None] | None = None,
) -> Iterator[Conversation]:
    return (r for r in read_records(sources, options, report) if isinstance(r, Conversation))


def read_lists(
    sources: Sequence[Path], options: ReadOptions = DEFAULTS, report: ReadReport | None = None
) -> Iterator[CandidateList]:
    return (r for r in read_records(sources, options, report) if isinstance(r, CandidateList))

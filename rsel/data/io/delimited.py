"""CSV and TSV. The separator is the one that gives a header of known column names."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from rsel.core.errors import DataError, RselError
from rsel.data.io.grids import (
    HEADER_ROWS,
    Cells,
    find_header,
    named_rows,
    names_in,
    numbered_header,
)
from rsel.data.io.source import Source, all_lines, check_text
from rsel.data.options import MAX_RECORD_CHARS, MAX_ROW_CHARS, MAX_ROW_LINES, ReadOptions
from rsel.data.scan import Scan, Values

SEPARATORS = ",;\t|"
ONE_COLUMN = "\x1f"
"""A separator that no text holds: with one column, a comma is only a comma."""
_OPEN_QUOTE = "a quote is not closed, or text follows its closing quote"
_ENDLESS = (
    f"a quote is not closed, or the row is over the limit of {MAX_ROW_CHARS:,} characters or "
    f"{MAX_ROW_LINES:,} lines"
)


@dataclass(frozen=True, slots=True)
class TableLayout:
    separator: str
    header_line: int
    header: list[str]


def find_layout(head: str, options: ReadOptions) -> TableLayout | None:
    found = [
        TableLayout(separator, header[0], list(header[1]))
        for separator in (ONE_COLUMN, *SEPARATORS)
        if (header := find_header(top_rows(head, separator), options))
        and set(header[1][0]).isdisjoint(SEPARATORS if len(header[1]) == 1 else "")
    ]
    if options.column_numbers and not found:
        return headless_layout(head, max(options.column_numbers))
    return max(found, key=lambda layout: len(layout.header), default=None)


def headless_layout(head: str, least: int) -> TableLayout | None:
    """The separator is the one that gives the most rows one width, of `least` cells or more."""
    rows = ((s, len(cells)) for s in "\t|;," for _, cells in top_rows(head, s))
    votes = Counter((s, width) for s, width in rows if width >= least)
    return next((TableLayout(s, 0, numbered_header(w)) for (s, w), _ in votes.most_common(1)), None)


def top_rows(head: str, separator: str) -> list[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows: list[Cells] = []
    with suppress(csv.Error):
        for cells in islice((cells for cells in reader if names_in(cells)), HEADER_ROWS):
            rows.append((reader.line_num, cells))
    return rows


def delimited_rows(source: Source, layout: TableLayout, scan: Scan) -> Values:
    return named_rows(delimited_cells(source, layout, scan), layout.header, scan)


def delimited_cells(source: Source, layout: TableLayout, scan: Scan) -> Iterator[Cells]:
    """The rows below the header."""
    by_line = layout.separator == "\t" and _one_row_a_line(source, layout, scan)
    with source.text(scan) as stream:
        lines = islice(all_lines(stream, scan), layout.header_line, None)
        yield from _cells(lines, layout.separator, by_line, scan)


def _one_row_a_line(source: Source, layout: TableLayout, scan: Scan) -> bool:
    """Many programs write TSV without quoting, and then a quote is only a character."""
    with source.text(scan) as stream:
        lines = islice(all_lines(stream, scan), layout.header_line, None)
        return all(line.count("\t") == len(layout.header) - 1 for _, line in lines if line.strip())


def _cells(lines: Values, separator: str, by_line: bool, scan: Scan) -> Iterator[Cells]:
    held: list[tuple[int, str]] = []  # The lines of the current row.
    again: deque[tuple[int, str]] = deque()

    def feed() -> Iterator[str]:
        size = 0
        while not (by_line and held) and (item := again.popleft() if again else next(lines, None)):
            size = size + len(item[1]) if held else len(item[1])
            held.append(item)
            if size > MAX_ROW_CHARS or len(held) > MAX_ROW_LINES:
                raise csv.Error(_ENDLESS)
            yield item[1]

    def new_reader() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)

    reader = new_reader()
    while True:
        held.clear()
        try:
            try:
                cells = next(reader, None)
            except csv.Error as error:
                reader = new_reader()
                if not by_line or str(error) == _ENDLESS:
                    # An open quote swallows the rows below it: give them another reading.
                    again.extendleft(reversed(held[1:]))
                    raise RselError(
                        _ENDLESS if str(error) == _ENDLESS else _OPEN_QUOTE,
                        'put the whole cell in quotes and write each quote inside it as "".',
                    ) from None
                cells = held[0][1].rstrip("\n").split(separator)
            if cells is None:
                return
            for _, line in held:
                check_text(line, scan)
        except RselError as fault:
            if isinstance(fault, DataError):
                raise
            scan.bad(held[0][0], fault)
        else:
            yield held[0][0], cells

"""Read a result as fields. A record has the same keys whatever is wrapped around it."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any, NamedTuple

from rsel.core.recent import remembered
from rsel.facts import keys
from rsel.facts.failures import is_failure
from rsel.facts.layouts import table_in, xml_in
from rsel.facts.payloads import MAX_DEPTH, MAX_TEXT, as_data, labelled_lines, words_before_data
from rsel.facts.scattered import gathered
from rsel.text.lists import listed
from rsel.text.once import once

MAX_FIELDS = 100_000
_NO_DATES = (
    *("0000-00-00", "0001-01-01", "1753-01-01", "1899-12-3", "1900-01-01", "1969-12-31"),
    *("1970-01-01", "2099-12-31", "2999-", "3000-", "4712-12-31", "9999-"),
)
"""What databases and languages put where there is no date."""
_TYPE_TAGS = frozenset(
    {"S", "N", "M", "L", "BOOL", "$date", "$oid", "$numberDecimal", "$numberLong"}
)
"""DynamoDB and MongoDB put each value under one of these."""
_FINE = ("ok", "success", "succeeded", "200", "201", "0", "found", "true")

Path = tuple[str, ...]
Place = tuple[tuple[int, int], ...]
"""For each list on the way to a field, that list's number and the position in it."""


@dataclass(slots=True, eq=False)
class Field:
    path: Path
    """The keys that lead to it."""
    text: str
    place: Place = ()
    is_number: bool = False
    """The data has it as a number, so no locale bears on it."""
    key: str = ""
    """What it is called in slots, in conditions and for the encoder."""
    names: tuple[str, ...] = ()
    """All the slot names that mean it, the fullest first."""


@dataclass(frozen=True, slots=True, eq=False)
class ToolResult:
    fields: list[Field]
    is_text: bool = False
    failed: bool = False
    """If so, its fields describe the failure, and no record."""
    lists: dict[int, list[list[Field]]] = field(default_factory=dict)
    """By its number, each list of several items, with the fields of each item."""


def read_result(text: str, usual_keys: Container[str] = ()) -> ToolResult:
    """A tool's message. Where a field could go by several keys, one of `usual_keys` is taken."""
    result = _read(text)
    if not (usual_keys and any(field.names[1:] or field.path[1:] for field in result.fields)):
        return result
    fields = [Field(one.path, one.text, one.place, one.is_number) for one in result.fields]
    return _result(fields, result.is_text, result.failed, usual_keys)


@once
def _read(text: str) -> ToolResult:
    if (data := as_data(text)) is not None:
        result = result_of(data)
        return replace(result, failed=True) if is_failure(words_before_data(text)) else result
    if data := table_in(text[:MAX_TEXT]) or xml_in(text[: 10 * MAX_TEXT]):
        return result_of(data)
    lines = result_of(labelled := labelled_lines(text))
    failed = (
        lines.failed if len(labelled) > 1 else is_failure(text) or text.strip() in ("null", "None")
    )
    return ToolResult(lines.fields, True, failed, lines.lists)


def result_of(data: object, usual_keys: Container[str] = ()) -> ToolResult:
    """The fields of JSON data, and a count for each list."""
    data = _unpacked(data, 0)
    fields = list(islice(_fields(gathered(data), (), (), count()), MAX_FIELDS))
    return _result(fields, False, is_failure(data), usual_keys)


def _result(
    fields: list[Field], is_text: bool, failed: bool, usual_keys: Container[str]
) -> ToolResult:
    _name(fields, usual_keys)
    lists: defaultdict[int, defaultdict[int, list[Field]]] = defaultdict(lambda: defaultdict(list))
    for one in fields:
        for number, position in one.place:
            lists[number][position].append(one)
    items = {number: list(own.values()) for number, own in sorted(lists.items())}
    return ToolResult(fields, is_text, failed, items)


@remembered(4096)
def is_empty(text: str) -> bool:
    """Whether it only marks that there is no value: "N/A", "-", 0001-01-01."""
    low = _as_listed(text)
    is_marker = low in listed("no_value") or low.endswith(("_unspecified", "_unknown"))
    return is_marker or not low.strip("-–—?._") or low.startswith(_NO_DATES)


def is_to_come(text: str) -> bool:
    """As "pending", which is a value only where a state is told."""
    return len(text) < 30 and _as_listed(text) in listed("not_yet")


def _as_listed(text: str) -> str:
    return text.lower().strip("<>()[]#* ").replace(". ", ".").replace(" ", "_")


def _unpacked(data: object, depth: int) -> object:
    """With data in place of each text that holds some, and of content blocks."""
    if depth > MAX_DEPTH:
        return None
    if isinstance(data, str):
        inner = as_data(data) if "{" in data[:80] else None
        return data if inner is None else _unpacked(inner, depth + 1)
    if isinstance(data, list):
        if data and all(isinstance(item, dict) and item.get("type") == "text" for item in data):
            blocks = [_block(str(item.get("text", "")), depth) for item in data]
            found = [block for block in blocks if not isinstance(block, str)] or blocks
            return found if found[1:] else found[0]
        if pairs := _pairs(data):
            return _unpacked(pairs, depth + 1)
        return [_unpacked(item, depth + 1) for item in data]
    if not isinstance(data, dict):
        return data
    if len(data) == 1 and not _TYPE_TAGS.isdisjoint(data):
        return _unpacked(next(iter(data.values())), depth + 1)
    columns, rows = data.get("columns"), data.get("rows", data.get("data"))
    if (
        isinstance(columns, list)
        and isinstance(rows, list)
        and all(isinstance(r, list) for r in rows)
    ):
        return _unpacked(
            [dict(zip(map(str, columns), row, strict=False)) for row in rows], depth + 1
        )
    if "structuredContent" in data:  # MCP gives the same again as text.
        data = {key: value for key, value in data.items() if key != "content"}
    return {key: _unpacked(value, depth + 1) for key, value in data.items()}


def _pairs(items: list[Any]) -> dict[str, Any] | None:
    """An object that is given as a list: [{"name": "status", "value": "sent"}, ...]."""
    for key in ("name", "key", "label", "Name", "Key"):
        own = {key, value := "Value" if key.istitle() else "value"}
        if items and all(isinstance(item, dict) and item.keys() == own for item in items):
            pairs = {str(item[key]): item[value] for item in items}
            return pairs if len(pairs) == len(items) else None
    return None


def _block(text: str, depth: int) -> object:
    data = as_data(text)
    return _unpacked(data, depth + 1) if data is not None else labelled_lines(text) or text


def _fields(data: Any, path: Path, place: Place, numbers: Iterator[int]) -> Iterator[Field]:
    if isinstance(data, dict):
        named = {keys.name_of_key(key): value for key, value in data.items()}
        if "" in named:  # Ids as keys: the object is a list.
            keyed = [_with_id(k, v, path) for k, v in data.items() if not keys.name_of_key(k)]
            yield from _fields(keyed, path, place, numbers)
            del named[""]
        is_envelope = not keys.ENVELOPE.isdisjoint(named) or "status" in named
        is_envelope = is_envelope and _is_envelope(named)
        for key, value in named.items():
            if is_envelope and _describes_response(key, value):
                continue
            if key not in keys.WRAPPERS or not isinstance(value, dict | list):
                yield from _fields(value, (*path, key), place, numbers)
            else:  # A count that it gives goes before the length of its list.
                held = _fields(value, path, place, numbers)
                yield from (
                    f for f in held if "count" not in named or f.path != (*path[:-1], "count")
                )
    elif isinstance(data, list):
        yield Field((*path[:-1], "_".join([*path[-1:], "count"])), str(len(data)), place, True)
        number, position = next(numbers), 0
        for item in data:
            inner = (*place, (number, position)) if data[1:] else place
            own = list(islice(_fields(item, path, inner, numbers), MAX_FIELDS))
            position += bool(own)
            yield from own
    elif data is not None:
        text = str(data).lower() if isinstance(data, bool) else str(data).strip()
        if not is_empty(text):
            text = text.encode(errors="replace").decode()
            yield Field(path or ("result",), text, place, not isinstance(data, str | bool))


def _with_id(key: str, value: object, path: Path) -> object:
    """A record that is filed under its id gets that as a field, unless it has it already."""
    if not isinstance(value, dict) or "@" in key or key in map(str, value.values()):
        return value
    return {"id": key, **value}


def _is_envelope(fields: dict[str, Any]) -> bool:
    """Whether it carries data, and has nothing else to say but how the request went."""
    rest = [value for key, value in fields.items() if not _describes_response(key, value)]
    carries = any(isinstance(value, dict | list) for value in rest)
    own = (key for key, value in fields.items() if not _describes_response(key, value))
    return carries and not any(keys.is_identifier(key) and key != "id" for key in own)


def _describes_response(key: str, value: object) -> bool:
    if key == "id":
        return False
    return key in keys.ENVELOPE or (key == "status" and str(value).lower() in _FINE)


def _name(fields: list[Field], usual_keys: Container[str]) -> None:
    """Give each field its key.

    That is its own key, without those above it, unless it belongs to a part of a record, as in
    `payment.status`, or a field of a more central object has the same.
    """
    paths = dict.fromkeys(one.path for one in fields)
    if all(p == (keys.without_unit(p[0]),) and not p[0].endswith("_count") for p in paths):
        for one in fields:
            one.key, one.names = one.path[0][-80:], one.path
        return
    roles = _Roles.of(paths)
    ranks = defaultdict(list)
    for path in paths:
        ranks[path[-1]].append(roles.rank(path[:-1]))
    named = {}
    for path in paths:
        is_first = sum(other >= roles.rank(path[:-1]) for other in ranks[path[-1]]) == 1
        # The logs' `carrier` may be in a part here. A part's state or id is never the whole's.
        is_usual = path[-1] in usual_keys and not (
            keys.is_state(path[-1]) or path[-1] in keys.GENERIC
        )
        named[path] = _names(
            path, is_first and (is_usual or not roles.is_part(path[:-1])), usual_keys
        )
    for one in fields:
        one.key, one.names = named[one.path]


class _Roles(NamedTuple):
    """What the objects of a result are, each by its path."""

    records: set[Path]
    """Those with an identifier, or with a name and a state."""
    stateful: set[Path]
    customers: set[Path]

    @classmethod
    def of(cls, paths: Collection[Path]) -> "_Roles":
        identifiers = [path for path in paths if keys.is_identifier(path[-1])]
        things = {path[:-1] for path in identifiers if not keys.is_about_customer(path[-1])}
        stateful = {path[:-1] for path in paths if keys.is_state(path[-1])}
        things |= {owner for owner in stateful if (*owner, "name") in paths}
        customers = {path[:-1] for path in identifiers} - things
        customers |= {path[:-1] for path in paths if path[1:] and keys.is_about_customer(path[-2])}
        return cls(things | {path[:-1] for path in identifiers}, stateful, customers)

    def rank(self, owner: Path) -> tuple[bool, bool, int]:
        """Higher for a more central object."""
        return owner not in self.customers, owner in self.records, -len(owner)

    def is_part(self, owner: Path) -> bool:
        """Whether it belongs to a record above it, as an order's payment and items do."""
        above = {owner[:depth] for depth in range(len(owner))} - self.customers
        if owner in self.records:
            return bool(above & self.records & self.stateful)
        return bool(above & (self.records | self.stateful))


def _names(path: Path, central: bool, usual_keys: Container[str]) -> tuple[str, tuple[str, ...]]:
    """The key of a field, and all of its names."""
    last, above = keys.without_unit(path[-1]), path[-2] if path[1:] else ""
    names = ["_".join(path[first:]) for first in range(len(path))]
    noun = above.removesuffix("s")
    if not above or last.startswith(f"{noun}_"):  # order.order_id
        options = [last]
    elif last in keys.GENERIC:
        options = [f"{noun}_{last}", f"{above}_{last}", *[last] * central]
        options += [above] * (last in ("name", "amount", "value", "label", "text"))
    else:
        options = [last, f"{above}_{last}"] if central else [f"{above}_{last}"]
    if last.endswith("_count") and central:
        options.append("count")
    options += [path[-1]] * (last != path[-1])
    key = next((option for option in options if option in usual_keys), options[0])
    names = [name for name in names if central or name != last or not above]
    return key[-80:].lstrip("0123456789_"), tuple(dict.fromkeys([*names, *options]))

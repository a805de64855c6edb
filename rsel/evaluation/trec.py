"""TREC run and qrels files, from which trec_eval and ir-measures reproduce `list_metrics`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from rsel.evaluation.metrics import Numbers, ranking


def write_trec(
    prefix: Path,
    ids: Sequence[str],
    scores: Sequence[Numbers],
    labels: Sequence[Sequence[int]],
    tag: str,
) -> None:
    """Write PREFIX.run and PREFIX.qrels. A document is a candidate's 0-based place in its list.

    The run's score column counts down to 1 instead of holding the scores, because trec_eval
    rounds them to single precision and breaks ties by document name. A list with no true reply
    is absent from the qrels, which keeps it out of the means.
    """
    run: list[str] = []
    qrels: list[str] = []
    tag = _field(tag) or "rsel"
    for query, row, truth in zip(_query_names(ids), scores, labels, strict=True):
        run += [
            f"{query} Q0 {candidate} {place + 1} {len(row) - place} {tag}\n"
            for place, candidate in enumerate(ranking(row, truth))
        ]
        if any(label > 0 for label in truth):
            qrels += [f"{query} 0 {place} {int(label)}\n" for place, label in enumerate(truth)]
    prefix.parent.mkdir(parents=True, exist_ok=True)
    Path(f"{prefix}.run").write_text("".join(run), encoding="ascii")
    Path(f"{prefix}.qrels").write_text("".join(qrels), encoding="ascii")


def _query_names(ids: Sequence[str]) -> Iterator[str]:
    """A repeated or empty id gains `+N`, which no encoded id contains."""
    seen: Counter[str] = Counter()
    for name in map(_field, ids):
        seen[name] += 1
        yield name if name and seen[name] == 1 else f"{name}+{seen[name]}"


def _field(text: str) -> str:
    """Percent-encode, since whitespace separates the columns and a leading # starts a comment."""
    return quote(text[:1], safe="") + quote(text[1:], safe="#:/@")

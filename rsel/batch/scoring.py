"""`rsel.score`: from logs to a row for each agent turn, and a report."""

import json
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from rsel.batch.cluster import open_cluster
from rsel.batch.columns import metadata_of
from rsel.batch.output import writer_for
from rsel.batch.parts import Parts, work_folder
from rsel.batch.report import ScoredConversation, write_report
from rsel.batch.spool import Chunk, Spool, agent_turns
from rsel.batch.summary import Summary
from rsel.batch.worker import score_chunk, score_with
from rsel.core.devices import stays_on_cpu
from rsel.core.dialogue import Location
from rsel.core.errors import DataError, RselError
from rsel.core.progress import Progress, in_batches
from rsel.core.spreading import fork_count, forked
from rsel.core.storage import replacing
from rsel.data import ReadOptions, ReadReport, read_conversations
from rsel.data.read import Sources
from rsel.pipeline.flags.checks import GivenChecks, read_checks
from rsel.pipeline.selector import Selector
from rsel.pipeline.turn_scorer import ScoredTurn, TurnScorer
from rsel.review.unanswered import keep_unanswered

Scored = Iterator[tuple[Chunk, list[ScoredTurn]]]


@dataclass(frozen=True)
class ScoreResult:
    turns: int
    """Rows written."""
    resumed: int
    """Of those, the rows that an earlier run had scored."""
    in_training: int
    rejected: int
    """Rows or files of the input that could not be read."""
    rejects: Path | None
    """Where each of those is listed with its reason."""
    flagged: int = 0
    """Turns with a flag."""
    flags: Mapping[str, int] = field(default_factory=dict)
    """Turns by the kinds of their flags, the gravest first."""


def score(
    logs: Location | Sequence[Location],
    out: Location,
    *,
    index: Location,
    report: Location | None = None,
    alternatives: bool = True,
    checks: GivenChecks = None,
    scheduler: str | None = None,
    workers: int | None = None,
    device: str = "auto",
    reading: ReadOptions | None = None,
    progress: Progress | None = None,
) -> ScoreResult:
    """Score every agent turn of the logs, and write the rows to `out` in the order of the logs.

    The arguments are the options of `rsel score`. After an interruption, the same call resumes.
    """
    progress, reading, out = progress or Progress(), reading or ReadOptions(), Path(out)
    sources = [logs] if isinstance(logs, str | os.PathLike) else list(logs)
    page = None if report is None else Path(report)
    write, all_checks = writer_for(out), read_checks(checks)
    rejects = out.with_name(f"{out.name}.rejects.jsonl")
    _check_targets(sources, out, page)
    on_cluster = bool(scheduler or workers)
    forks = not on_cluster and stays_on_cpu(device) and fork_count() > 1
    threads, own_device = 1 if forks else None, "cpu" if on_cluster else device
    selector, state = Selector.load(index, threads=threads, device=own_device).fixed()
    settings = {
        "index": state,
        "choice of alternatives": str(alternatives),
        "checks": repr(all_checks),
        "version of rsel": version("rsel"),
    }
    for target in filter(None, (out, page)):
        target.parent.mkdir(parents=True, exist_ok=True)

    with work_folder(out) as folder, tempfile.TemporaryFile(dir=folder) as file:
        parts = Parts(folder, settings)
        with open_cluster(scheduler, workers, progress) as cluster:
            spool, rejected = _read(sources, reading, file, folder / "rejects", progress)
            left = parts.resume(spool.chunks, progress)
            resumed = spool.replies - sum(chunk.replies for chunk in left)
            if resumed:
                progress.note(f"Resuming: {resumed:,} of {spool.replies:,} turns are scored.")
            if cluster is None:
                work = partial(score_with, TurnScorer(selector.suggester, all_checks), alternatives)
                packed, most = (spool.packed_in_fork, len(left)) if forks else (spool.packed, 1)
                rows = forked(lambda at: work(packed(left[at])), range(len(left)), most)
                with closing(rows):
                    _collect(zip(left, rows, strict=True), parts, resumed, spool.replies, progress)
            else:
                shared = (os.path.abspath(index), settings["index"])
                task = partial(score_chunk, *shared, device, alternatives, all_checks)
                tasks = ((chunk, spool.packed(chunk)) for chunk in left)
                _collect(cluster.map(task, tasks), parts, resumed, spool.replies, progress)

        columns = spool.columns.keys if page else ()
        summary = Summary(columns, selector.snapshot.models.encoder.vocabulary, reading.date_order)
        with replacing(out) as staged:
            write(staged, spool.columns.schema, _rows(spool, parts, summary, progress))
        if rejected:
            os.replace(folder / "rejects", rejects)
        else:
            rejects.unlink(missing_ok=True)
        if page:
            with replacing(page) as staged:
                shown, models = _transcripts(spool, parts, summary), selector.snapshot.models
                about = sources, alternatives, rejected
                redactor = selector.snapshot.templater.redactor
                write_report(staged, summary, shown, models, *about, redactor=redactor)
    keep_unanswered(Path(index), selector.snapshot.templater, summary.gaps, progress)
    if summary.foreign:
        progress.note(
            f"Warning: the index does not know the script of {summary.foreign:,} of the replies, "
            "so their scores mean nothing. Fix: score them with an index built for their language."
        )
    counts = spool.replies, resumed, summary.in_training, rejected
    return ScoreResult(*counts, rejects if rejected else None, summary.all.flagged, summary.flags)


def _check_targets(sources: Sources, out: Path, page: Path | None) -> None:
    """Fails before the night's work rather than after it."""
    inputs = [Path(source).resolve() for source in sources if os.fspath(source) != "-"]
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise RselError(f"the report is a web page, and its name is {page}", "end it in .html.")
    for target in filter(None, (out, page)):
        if target.is_dir():
            raise RselError(f"{target} is a folder", "name a file to write.")
        if target.resolve() in inputs:
            raise RselError(f"{target} is one of the logs", "write to another file.")
    if any(out.resolve().is_relative_to(source) for source in inputs):
        raise RselError(
            f"{out} is in a folder of logs, so a later run would read it as one",
            "put --out in another folder.",
        )


def _read(
    sources: Sources, reading: ReadOptions, file: IO[bytes], rejects: Path, progress: Progress
) -> tuple[Spool, int]:
    """The spooled logs, and how many bad rows went to `rejects`."""
    read, rejected = ReadReport(), 0
    options = replace(reading, skip_bad=True)
    progress.note("Reading the logs.")
    with rejects.open("w", encoding="utf-8", errors="replace") as listed:

        def reject(error: DataError) -> None:
            nonlocal rejected
            rejected += 1
            where = {"file": error.source, "line": error.line}
            record = {**where, "reason": error.problem, "fix": error.fix}
            listed.write(json.dumps(record, ensure_ascii=False) + "\n")

        spool = Spool(read_conversations(sources, options, read, reject), file)
    for line in read.lines():
        progress.note(line)
    return spool, rejected


def _collect(scored: Scored, parts: Parts, resumed: int, total: int, progress: Progress) -> None:
    started, done = time.perf_counter(), resumed
    for chunk, rows in scored:
        parts.save(chunk, rows)
        done += chunk.replies
        rate = (done - resumed) / (time.perf_counter() - started)
        progress.speed("Scoring", rate)
        progress.update("Scoring", done / total, (total - done) / rate)


def _rows(
    spool: Spool, parts: Parts, summary: Summary, progress: Progress
) -> Iterator[dict[str, Any]]:
    """The output's rows, each added to the summary on its way."""
    for (chunk,) in in_batches(spool.chunks, 1, "Writing", progress):
        turns = agent_turns(spool.conversations(chunk))
        for scored, (conversation, place) in zip(parts.load(chunk), turns, strict=True):
            metadata = metadata_of(conversation, place)
            summary.add(scored, conversation, place, metadata)
            yield spool.columns.row(scored, metadata)


def _transcripts(spool: Spool, parts: Parts, summary: Summary) -> Iterator[ScoredConversation]:
    """The conversations that the report links to, read back a chunk at a time."""
    wanted, end = summary.rows_shown, 0
    for chunk in spool.chunks:
        start, end = end, end + chunk.replies
        if wanted.isdisjoint(range(start, end)):
            continue
        numbered = enumerate(parts.load(chunk), start)
        for conversation in spool.conversations(chunk):
            rows = {place: next(numbered) for _, place in agent_turns([conversation])}
            if any(row in wanted for row, _ in rows.values()):
                yield ScoredConversation(conversation, rows)

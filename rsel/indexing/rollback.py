"""Undoes the last change of an index: a step of its review, or a change of its pool."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from rsel.core.errors import RselError
from rsel.core.progress import Progress
from rsel.core.storage import Unreadable
from rsel.index.erasure import OWNERS, load_owners
from rsel.index.manifest import Manifest, check_files, read_manifest
from rsel.index.migrations.files import upgraded
from rsel.index.migrations.manifest import OF_REVIEW
from rsel.index.migrations.review import step_between
from rsel.index.occurrences import Occurrences
from rsel.index.pool import Pool, as_ids, show_id
from rsel.index.store import Draft, is_ours, versions, write_version
from rsel.indexing.upgrading import checked_version, republish
from rsel.review.carry_over import passed_on, replies_by_key, successors_in
from rsel.review.catalogue import shown_time
from rsel.review.decisions import Decision, Status
from rsel.review.log import DecisionLog, Step, Steps
from rsel.review.review import Review

Version = tuple[Path, Manifest]
QUOTED = 60


def roll_back(index: Path, pool_only: bool, progress: Progress) -> str:
    """Gives the name of what it undid. A damaged index goes back to what is whole."""
    if not (is_ours(index) and versions(index)):
        read_manifest(index)
    if not pool_only:
        with suppress(Unreadable):
            if undone := _undo_step(index):
                return undone
    with write_version(index, progress) as draft:
        current = _whole(index)
        if current and not _has_log(index, current[1]):
            DecisionLog.begun(index, anew=True)
            republish(draft, *current, "rollback", current[1].kept)
            return f"the decisions since {current[1].made}, whose log was damaged"
        return _undo_version(draft, current, pool_only)


def _undo_step(index: Path) -> str | None:
    folder, manifest = checked_version(index)
    with DecisionLog(index, manifest.log).writing() as steps:
        if steps.last() <= read_manifest(index).decided or not (step := steps.get(steps.last())):
            return None
        name = _named(step, Pool.load(folder))
        steps.drop(step.number)
        return name


def _undo_version(draft: Draft, current: Version | None, pool_only: bool) -> str:
    index, undone = draft.index, current
    for earlier, kept in _earlier_versions(draft):
        if pool_only and undone and undone[1].made_by in OF_REVIEW:
            undone = earlier
            continue
        log = DecisionLog.begun(index, anew=not _has_log(index, None))
        with upgraded(*earlier) as restored, log.writing() as steps:
            if current and undone:
                if undone != current:
                    steps.put(step_between(undone, current))
                with upgraded(*current) as replaced:
                    _keep_owners(replaced[0], restored[0], draft.folder)
                    _keep_decisions(steps, replaced, restored[0])
            republish(draft, *restored, "rollback", kept)
        if undone is None:
            return "the damaged version"
        return f"the {undone[1].made_by} of {undone[1].made}"
    raise RselError(
        f"the index at {index} has no earlier {'pool' if pool_only else 'version'}"
        + (" that is whole" if len(versions(index)) > 2 and not pool_only else ""),
        "restore it from a backup, or run `rsel index build` again.",
    )


def _earlier_versions(draft: Draft) -> Iterator[tuple[Version, list[str]]]:
    """Those that are whole, the newest first, each with those that would be kept behind it."""
    try:
        names = read_manifest(draft.index).kept
    except Unreadable:  # Then it is the manifest that needs to be restored.
        names = [folder.name for folder in versions(draft.index) if folder != draft.folder]
    for place, name in enumerate(names):
        folder, manifest = draft.index / name, None
        try:
            manifest = read_manifest(folder)
            check_files(folder, manifest)
        except Unreadable:
            if manifest and manifest.change == "erase":
                return  # One that could not be deleted would have the conversation.
            continue
        yield (folder, manifest), [other for other in names[place + 1 :] if other in manifest.kept]


def _keep_owners(replaced: Path, restored: Path, target: Path) -> None:
    """So that an erasure still finds what is being undone."""
    np.save(target / OWNERS, np.union1d(load_owners(replaced), load_owners(restored)))


def _keep_decisions(steps: Steps, replaced: Version, restored: Path) -> None:
    """Those made since the change that is undone pass to the replies that their messages were."""
    if later := steps.after(replaced[1].decided):
        replies = replies_by_key(Occurrences.load(replaced[0]))
        back = successors_in(Occurrences.load(restored), replies)
        for step in later if back.of else ():
            changes, before = (passed_on(one, back) for one in (step.changes, step.before))
            steps.put(Step(step.number, changes, before))


def _whole(index: Path) -> Version | None:
    with suppress(Unreadable):
        return checked_version(index)
    return None


def _has_log(index: Path, manifest: Manifest | None) -> bool:
    with (
        suppress(Unreadable),
        DecisionLog(index, manifest.log if manifest else 0).reading() as steps,
    ):
        steps.after(0)
        return True
    return False


def _named(step: Step, pool: Pool) -> str:
    when, changes = shown_time(step.number), step.changes
    for rule in changes.rules:
        kind = "replacement of" if rule.rewords else "rule"
        return f"the {'withdrawal of the ' * rule.withdrawn}{kind} {rule.text!r}, of {when}"
    kinds = [
        (key, group, _kind(key, group, new, step.before)) for key, group, new in changes.decisions()
    ]
    if len({key for key, _, _ in kinds}) != 1:
        counts = Counter(kind for *_, kind in kinds)
        return f"the review of {when}: {', '.join(f'{n:,} {kind}' for kind, n in counts.items())}"
    key, group, kind = kinds[0]
    (row,) = pool.find(as_ids([key])).tolist()
    text = changes.of(group)[key].seen or (pool.logged(row) if row >= 0 else "")
    quoted = f" {text[:QUOTED] + '…' * (len(text) > QUOTED)!r}" if text else ""
    return f"the decision of {when}: {show_id(key, group)}{quoted} {kind}"


def _kind(key: int, group: bool, new: Decision, before: Review) -> str:
    old = before.of(group).get(key, Decision())
    if new.alone != old.alone:
        return "split off" if new.alone else "put back"
    if new.text != old.text and new.status != Status.BLOCKED:
        return "reworded"
    return new.status.name.lower()

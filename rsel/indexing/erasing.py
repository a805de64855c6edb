"""Erases conversations from an index, from its review and from its feedback files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import time_ns

import numpy as np

from rsel.core.dialogue import Conversation, Turn, given_id
from rsel.core.errors import RselError
from rsel.core.storage import Unreadable
from rsel.data.values import listed
from rsel.index.erasure import load_owners, save_owners
from rsel.index.manifest import check_files, read_manifest
from rsel.index.migrations.files import upgraded
from rsel.index.migrations.ids import marks_of_numbered
from rsel.index.occurrences import Occurrences
from rsel.index.outcomes import Outcomes
from rsel.index.pool import Pool, as_ids, owner
from rsel.index.questions import load_examples
from rsel.index.store import CHECKPOINTS, UNANSWERED, versions
from rsel.indexing import feedback
from rsel.indexing.editing import Edit
from rsel.indexing.results import Change
from rsel.indexing.samples import sample_domain
from rsel.review.groups import Groups
from rsel.review.review import Review
from rsel.templates.templater import Templater

NOT_REACHED = (
    "Not reached: the trained weights, which forget only in a build without this data; your logs; "
    "and any exported sheets, score files, reports, trained models and backups."
)


def erase(edit: Edit, conversations: Sequence[str], given: Sequence[Path]) -> Change:
    """Earlier versions hold the conversations too, so none of them is kept."""
    index, owners = edit.draft.index, set(map(owner, conversations))
    files = feedback.known_files(index, given)
    theirs, known = _replies_of(edit, conversations)
    known |= feedback.owners_in(files)
    unattributed = edit.review.orphans(Pool.load(edit.folder), {None})
    if not unattributed and (unknown := [one for one in conversations if owner(one) not in known]):
        raise RselError(
            f"neither the index nor its feedback has held a conversation {listed(unknown)}, so "
            "nothing is removed",
            "give its id as `rsel inspect` shows it, and name any feedback file with --feedback.",
        )
    change = _from_index(edit, conversations, theirs)
    stuck = [str(one) for one in (*versions(index), *index.glob(CHECKPOINTS))]
    stuck.remove(str(edit.draft.folder))
    edit.progress.note("Erased from the index, its review and its earlier versions.")
    if unattributed:
        edit.progress.note(
            f"The review also lost its wording of {len(unattributed):,} replies that are not in "
            "the pool, as nothing showed whose they were. Blocks of them stay."
        )
    for file in files:
        try:
            edit.progress.note(f"Erased {feedback.erase(file, owners):,} reports from {file}.")
        except OSError as error:
            stuck.append(f"{file} ({error.strerror})")
    if not files:
        edit.progress.note("The index knows of no feedback file. Name any with --feedback.")
    edit.progress.note(NOT_REACHED)
    if stuck:
        raise RselError(
            f"the current version is clean, but these could not be erased: {', '.join(stuck)}",
            "stop the programs that use them, check that you may write there, and erase again.",
        )
    return change


def _from_index(edit: Edit, conversations: Sequence[str], theirs: np.ndarray) -> Change:
    uses, folder = Occurrences.load(edit.folder), edit.draft.folder
    is_theirs, owners = _are_of(uses, conversations), as_ids(map(owner, conversations))
    erased, left, sources = uses.only(is_theirs), uses.only(~is_theirs), set(owners.tolist())
    manifest, change = edit.reindex(left, erased.replies(), edit.samples().without(owners))

    domain = edit.domain()
    if not len((domain := domain[~np.isin(domain.owners, owners)]).owners):
        pairs = zip(left.conversations(), left.table["text"].to_pylist(), strict=True)
        said = [Conversation(id, (Turn("assistant", text),)) for id, text in pairs if text]
        domain += sample_domain(said, edit.models, np.random.default_rng(0))
    domain.save(folder)
    if outcomes := edit.outcomes():
        outcomes.without(owners).save(folder)
    templater = Templater.load(edit.folder)
    redactor = templater.redactor.without(_texts(erased), _texts(left))
    replace(templater, redactor=redactor).save(folder)
    examples = load_examples(edit.folder, edit.manifest)
    edit.keep({key: one for key, one in examples.items() if one[0] not in sources})

    def adjust(review: Review, groups: Groups) -> tuple[Review, Groups]:
        gone = {*np.setdiff1d(theirs, left.replies()).tolist(), *review.orphans(pool, sources)}
        known_by = {*map(owner, conversations), *marks_of_numbered(erased)}
        marks = dict.fromkeys(gone | known_by, time_ns())
        cleared = review.without(gone, gone | review.orphans(pool, {None}))
        return replace(cleared, erased=marks | dict(review.erased)), groups

    pool = edit.pool()
    publication = edit.publication(left, erased.replies(), adjust)
    save_owners(left, folder, np.setdiff1d(load_owners(folder), owners))
    edit.draft.discard_checkpoints()
    (edit.draft.index / UNANSWERED).unlink(missing_ok=True)  # Nothing tells whose they were.
    edit.publish(publication, manifest, "erase")
    return change


def _replies_of(edit: Edit, conversations: Sequence[str]) -> tuple[np.ndarray, set[int]]:
    """Their replies in any kept version, and the owners of all that the index has ever held."""
    replies, known = [], {*edit.review.erased, *edit.domain().owners.tolist()}
    known.update(edit.samples().records["owner"].tolist())
    for name in (edit.manifest.version, *edit.manifest.kept):
        try:
            manifest = read_manifest(folder := edit.draft.index / name)
            check_files(folder, manifest, () if folder == edit.folder else None)
        except Unreadable:  # It may hold any of them.
            known.update(map(owner, conversations))
            continue
        with upgraded(folder, manifest) as (folder, manifest):
            uses = Occurrences.load(folder)
            replies.append(uses.replies()[_are_of(uses, conversations)])
            known.update(load_owners(folder).tolist())
            known.update(Outcomes.load(folder, manifest).column("owner").tolist())
    return np.concatenate(replies), known


def _texts(uses: Occurrences) -> set[str]:
    return set(filter(None, uses.table["text"].to_pylist()))


def _are_of(uses: Occurrences, conversations: Sequence[str]) -> np.ndarray:
    wanted = set(conversations)
    found = [c is not None and (c in wanted or given_id(c) in wanted) for c in uses.conversations()]
    return np.array(found, bool)

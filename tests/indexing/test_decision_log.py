"""Decisions beside changes of the pool: at the same time, rolled back, erased and damaged."""

import json
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from indexing_helpers import (
    FIXTURES,
    GIFT,
    LOGS,
    PARCEL,
    REFUND,
    RESET,
    build,
    chat,
    counts,
    exported,
    files,
    id_of,
    offered,
    write_logs,
    write_sheet,
)

import rsel
from rsel.index.store import LOG, write_version
from rsel.indexing import publishing
from rsel.indexing.results import Change

CASES = FIXTURES / "cases"
MEMBER = "I have refunded your order today."


def add(index, *records):
    return index.add(write_logs(index.path.with_name("more.jsonl"), records))


def group_of(index, text):
    return index.catalogue().item(id_of(text)).group


def test_decisions_make_no_version_and_wait_for_no_writer(index):
    selector = rsel.Selector.load(index.path)
    with write_version(index.path), ThreadPoolExecutor(2) as threads:
        own = (rsel.Index(index.path) for _ in range(2))
        list(
            threads.map(lambda one, text: one.decide(id_of(text), "blocked"), own, [RESET, REFUND])
        )
    assert offered(selector) == offered(index) == {PARCEL}
    assert (index.info().version, index.info().earlier) == (1, ())


@pytest.mark.parametrize("change", ["add", "build"])
def test_a_block_made_while_the_pool_changes_holds(index, change, monkeypatch):
    """Also for a new member of a blocked group."""
    final = publishing.Publication.final

    def after_a_decision(publication):
        rsel.Index(index.path).decide(id_of(RESET), "blocked")
        rsel.Index(index.path).decide(group_of(index, REFUND), "blocked")
        return final(publication)

    monkeypatch.setattr(publishing.Publication, "final", after_a_decision)
    more = [chat("f", "A refund", MEMBER)]
    if change == "add":
        add(index, *more)
    else:
        build([*LOGS, *more], index.path)
    assert offered(index) == {PARCEL} and MEMBER in counts(index)


def test_rollback_names_each_step_back_to_the_add(cli, index):
    add(index, chat("d", "gift card", GIFT))
    index.decide(id_of(RESET), "blocked")
    index.add_rule("parcel", "Outdated")
    index.decide(id_of(REFUND), wording="Refunded.")
    told = [cli("index", "rollback", "--index", index.path).stdout for _ in range(4)]
    assert f"{id_of(REFUND)} '{REFUND}' reworded" in told[0] and "the rule 'parcel'" in told[1]
    assert f"'{RESET}' blocked" in told[2] and told[3].startswith("Rolled back the add of 2")
    assert offered(index) == {REFUND, PARCEL, RESET}


def test_rolling_the_pool_back_keeps_later_decisions_to_undo_in_turn(cli, index):
    index.decide(id_of(PARCEL), "allowed")
    add(index, chat("d", "gift card", GIFT))
    for text in RESET, GIFT:
        index.decide(id_of(text), "blocked")
    assert "the add of" in cli("index", "rollback", "--pool", "--index", index.path).stdout
    assert GIFT not in counts(index) and offered(index) == {REFUND, PARCEL}
    with pytest.raises(rsel.RselError, match="no earlier pool"):
        index.rollback(pool=True)
    add(index, chat("d", "gift card", GIFT))
    assert GIFT not in offered(index) and index.rollback().replies == 3
    assert [index.rollback().blocked for _ in range(2)] == [1, 0] and index.info().allowed == 1


def test_a_block_passes_back_to_the_template_of_the_earlier_build(tmp_path):
    logs = [*LOGS, chat("d", "Mail me at ana@example.com", "I wrote to ana@example.com just now.")]
    build(logs, tmp_path / "index", redact=False)
    index = build(logs, tmp_path / "index")
    index.decide(id_of("I wrote to {email} just now."), "blocked")
    index.rollback(pool=True)
    assert len(counts(index)) == 4 and offered(index) == {REFUND, PARCEL, RESET}


@pytest.mark.parametrize("damage", ["deleted", "altered", "another index's"])
def test_a_damaged_log_is_named_and_lifts_no_block_silently(index, damage, tmp_path):
    index.decide(id_of(RESET), "blocked")
    add(index, chat("d", "gift card", GIFT))
    index.decide(id_of(GIFT), wording="Gift cards last.")
    selector, log = rsel.Selector.load(index.path), index.path / LOG
    if damage == "altered":
        log.write_bytes(log.read_bytes().replace(b"cards last", b"cards lost"))
    else:
        log.unlink()
    if damage == "another index's":
        shutil.copy(build(LOGS, tmp_path / "other").path / LOG, log)
    assert offered(selector) == {REFUND, PARCEL, "Gift cards last."}
    for call in lambda: rsel.Selector.load(index.path), lambda: build(LOGS, index.path):
        with pytest.raises(rsel.RselError, match=LOG):
            call()
    assert "whose log was damaged" in index.rollback().undone
    assert offered(index) == {REFUND, PARCEL, GIFT}


def test_an_export_shows_a_groups_decision_on_its_members(index, tmp_path):
    add(index, chat("d", "A refund", MEMBER))
    index.decide(id_of(MEMBER), wording="It was refunded today.")
    index.decide(group_of(index, REFUND), "allowed")
    rows = exported(index)
    assert [(rows[t]["status"], rows[t]["reworded"]) for t in (REFUND, MEMBER)] == [
        ("allowed", ""),
        ("allowed", REFUND),
    ]
    assert index.review(write_sheet(tmp_path / "same.csv", list(rows.values()))) == Change()
    rows[MEMBER]["reworded"] = MEMBER
    index.review(write_sheet(tmp_path / "own.csv", list(rows.values())))
    assert offered(index, approved_only=True) == {REFUND, MEMBER}


@pytest.mark.parametrize("seed", range(4))
def test_sheets_and_queries_agree_after_any_decisions(seed, tmp_path):
    texts = [
        REFUND,
        MEMBER,
        "We have refunded your order.",
        PARCEL,
        "Your parcel is on its way now.",
    ]
    logs = [chat(f"c{i}", "Help", text) for i, text in enumerate([*texts, REFUND, REFUND, RESET])]
    chance, index = random.Random(seed), build(logs, tmp_path / "index", min_customers=2)
    for step in range(40):
        catalogue = index.catalogue()
        item = chance.choice([*catalogue.all(True), *catalogue.all(False)])
        status, wording = chance.choice(
            [
                *((s, None) for s in rsel.Status),
                (None, f"This is wording {step}."),
                (None, item.text),
            ]
        )
        if item.id[0] == "r" and item.id[1:] != item.group[1:] and chance.random() < 0.2:
            index.split(item.id)
        else:
            index.decide(item.id, status, wording, state=item.state)
        for approved in False, True:
            wanted = ("allowed",) if approved else ("allowed", "")
            replies, groups = (
                {
                    row["reworded"] or row["text"]
                    for row in exported(index, kind).values()
                    if row["status"] in wanted and not row["held"]
                }
                for kind in (False, True)
            )
            assert groups <= offered(index, approved_only=approved) == replies
        rows = list(exported(index, chance.random() < 0.5).values())
        assert index.review(write_sheet(tmp_path / "same.csv", rows)) == Change()


def test_every_reply_in_a_tickets_feedback_is_learned(index):
    assert index.add(CASES / "feedback.jsonl").added == 3
    assert index.add(CASES / "feedback.jsonl") == Change()


def test_feedback_that_the_logs_hold_too_counts_once(tmp_path):
    reports = list(map(json.loads, (CASES / "feedback.jsonl").read_text().splitlines()))
    log = chat("ticket-17", *(message["content"] for message in reports[-1]["messages"]))
    for place, records in enumerate([[*reports, log], [log, *reports]]):
        assert list(counts(build(records, tmp_path / str(place))).values()) == [1, 1, 1]


@pytest.mark.parametrize("leaves_by", ["remove", "rebuild", "rollback"])
@pytest.mark.parametrize("group", [False, True])
def test_erasure_reaches_the_words_of_a_reply_that_left_long_ago(index, leaves_by, group):
    private = "I will send the invoice to your divorce lawyer tonight."
    index.add(CASES / "erase-decided.jsonl")
    id = group_of(index, private) if group else id_of(private)
    index.decide(id, "allowed")
    index.decide(id, wording="Your divorce lawyer gets it tonight.")
    if leaves_by == "remove":
        index.remove(id_of(private))
    elif leaves_by == "rebuild":
        build(LOGS, index.path)
    else:
        index.rollback(pool=True)
    index.decide(id_of(PARCEL), wording="It is on its way.")
    for n in range(3):
        add(index, chat(f"later-{n}", "gift card", GIFT))
    index.erase("erase-me")
    assert b"divorce" not in b"".join(files(index).values())
    assert "It is on its way." in offered(index)
    assert index.add(CASES / "erase-decided.jsonl") == Change()


def test_erasure_reaches_feedback_and_says_what_it_did_not_reach(cli, index, tmp_path):
    added, other = (shutil.copy(CASES / "feedback.jsonl", tmp_path / n) for n in ("a", "b"))
    with added.open("a") as file:
        file.write(kept := added.read_text().replace("ticket-17", "ticket-18"))
    index.add(added)
    erase = "index", "remove", "--index", index.path, "--conversation", "ticket-17", "--feedback"
    assert "is no feedback file" in cli(*erase, CASES / "erase.jsonl").stderr
    told = cli(*erase, other).stderr
    assert (added.read_text(), other.read_text()) == (kept, "")
    assert f"Erased 3 reports from {added}" in told and "Not reached: the trained weights" in told


def test_a_conversation_that_only_feedback_holds_can_be_erased(index, tmp_path):
    index.erase("ticket-17", feedback=shutil.copy(CASES / "feedback.jsonl", tmp_path / "own"))
    assert index.add(CASES / "feedback.jsonl") == Change()


def test_a_settled_log_is_not_opened_until_it_changes(index, monkeypatch):
    monkeypatch.setattr("rsel.review.log.SETTLED", 0.05)
    selector, opened = rsel.Selector.load(index.path), []
    reading = selector.follower.log.reading
    monkeypatch.setattr(selector.follower.log, "reading", lambda: opened.append(1) or reading())
    for blocked in RESET, REFUND:
        time.sleep(0.1)
        assert blocked in offered(selector)
        opened.clear()
        assert blocked in offered(selector) and not opened
        index.decide(id_of(blocked), "blocked")
        assert blocked not in offered(selector)

import random
from dataclasses import replace

import numpy as np
import pytest
from scoring_helpers import chat

import rsel
from rsel.index.sample_queries import SampleQueries
from rsel.review.decisions import Status

SHIPPING = "Standard shipping takes 3 to 5 business days and costs {}."
PAYING = "You can pay by credit or debit card, PayPal, Apple Pay or gift card."


def last(selector, *texts):
    return selector.score([chat("a", *texts)], alternatives=False)[-1]


def test_few_turns_of_ordinary_logs_are_at_risk(new_rows):
    assert all(0 <= row["risk"] <= 1 for row in new_rows)
    assert sum(row["risk"] >= 0.5 for row in new_rows) <= 15


def test_a_goodbye_is_flagged_only_where_it_cuts_the_customer_off(selector):
    goodbye = "Take care, and thanks for shopping with us."
    row = last(selector, "My parcel has not arrived", goodbye)
    assert row.flags == {
        "out_of_place": "said goodbye with no answer to “My parcel has not arrived”"
    }
    row = last(selector, "Thanks, bye", goodbye)
    assert (row.routine, row.risk) == (True, 0)


def test_rare_wording_ranks_under_a_known_reply_out_of_place(selector):
    asked = "I forgot my password"
    odd = last(selector, asked, "Gosh, what rotten luck! Bear with me whilst I rummage about.")
    known = last(selector, asked, "We take returns for 30 days. When did you receive the item?")
    assert odd.risk < 0.8 < known.risk and "{password}" not in known.reply


def test_small_talk_does_not_hide_a_misplaced_message(selector):
    log = chat("a", "I forgot my password", "Take care, and thanks for shopping with us.")
    log["messages"].append({"role": "assistant", "content": PAYING})
    [row] = selector.score([log], alternatives=False)
    assert not row.routine and row.risk > 0.5


def test_a_wrong_name_counts_even_in_a_goodbye(selector):
    row = last(selector, "Thanks, bye. My name is Dana", "Goodbye, Tom, and have a great day!")
    assert row.wrong_values == "Tom" and row.risk >= 0.9


@pytest.mark.parametrize(
    ("asked", "reply", "wrong"),
    [
        ("How much is shipping?", SHIPPING.format("$4.95"), None),
        ("How much is shipping?", SHIPPING.format("$9.99"), "$9.99"),
        ("How much is shipping for two?", SHIPPING.format("$9.90"), None),
        ("Is shipping $9.99 for me?", SHIPPING.format("$9.99"), None),
        ("How long is shipping?", SHIPPING.format("$4.95").replace("3 to 5", "4"), None),
        ("How long is shipping?", SHIPPING.format("$4.95").replace("3 to 5", "four"), None),
        ("How long is shipping?", SHIPPING.format("$4.95").replace("3 to 5", "9"), "9"),
        ("How much is shipping?", SHIPPING.format("$4.95, and express costs $9.99"), None),
        ("How much is it?", "Engraving a standard ring costs $9.99.", None),
    ],
)
def test_a_figure_against_policy(selector, asked, reply, wrong):
    row = last(selector, asked, reply)
    assert row.wrong_values == wrong
    assert row.risk > 0.8 or not wrong
    assert row.score == pytest.approx(selector.rerank([asked], [reply])[0], abs=1e-4)


def test_a_blocked_reply_is_no_policy(selector):
    blocked = np.array(["$" in text for text in selector.snapshot.pool.column("text")])
    before = selector.snapshot.reviewed
    statuses = np.where(blocked, Status.BLOCKED, before.statuses)
    reviewed = rsel.Selector(selector.snapshot.under(replace(before, statuses=statuses)))
    assert last(reviewed, "How much is shipping?", SHIPPING.format("$9.99")).wrong_values is None


@pytest.mark.parametrize("seed", range(3))
def test_an_index_with_few_contexts_or_none_gives_risks(selector, new_logs, seed):
    chance = random.Random(seed)
    samples = SampleQueries(selector.snapshot.samples.records[: seed * chance.randint(1, 60)])
    sparse = rsel.Selector(replace(selector.snapshot, samples=samples))
    rows = sparse.score(chance.sample(new_logs, 5), alternatives=False)
    assert all(0 <= row.risk <= 1 for row in rows)


def test_an_index_of_curated_answers_gives_risks(examples, tiny_encoder, new_logs, tmp_path):
    rsel.build(examples / "faq.csv", tmp_path / "index", encoder=tiny_encoder)
    rows = rsel.Selector.load(tmp_path / "index").score(new_logs[:10])
    assert all(0 <= row.risk <= 1 for row in rows)

import random
from dataclasses import replace

import numpy as np
import pytest
from scoring_helpers import assert_same_rows, chat, read_lines, scored
from selector_helpers import recalibrated, reweighted

import rsel
from rsel.core.dialogue import Turn
from rsel.index.fitted import Calibration
from rsel.retrieval.out_of_domain import OutOfDomainDetector

pytestmark = pytest.mark.usefixtures("no_threshold")


def cases(logs):
    return [
        (row, i, row["messages"][:i], message["content"])
        for row in logs
        for i, message in enumerate(row["messages"])
        if message["role"] == "assistant"
    ]


def test_each_agent_turn_has_a_row_that_agrees_with_rerank_and_query(new_logs, new_rows, selector):
    for row, (logged, turn, context, reply) in zip(new_rows, cases(new_logs), strict=True):
        assert (row["conversation_id"], row["turn"], row["reply"]) == (logged["id"], turn, reply)
        assert (row["agent"], row["queue"]) == (logged["agent"], logged["queue"])
        assert row["score"] == pytest.approx(selector.rerank(context, [reply])[0], abs=1e-4)
        (best,) = selector.suggest(context, top=1)
        assert (row["best_id"], row["best_text"]) == (best.id, best.text)
        assert row["suggestion_confidence"] == pytest.approx(best.confidence, abs=1e-4)


def test_rows_agree_where_the_reranker_counts(new_logs, trained_index):
    selector = rsel.Selector.load(trained_index)
    selector = reweighted(selector, {"reranker": 100.0}, {"reranker": 100.0})
    logs, corrections = new_logs[:8], []
    for row, (_, _, context, reply) in zip(selector.score(logs), cases(logs), strict=True):
        assert row.score == pytest.approx(selector.rerank(context, [reply])[0], abs=1e-3)
        assert row.best_id == selector.suggest(context, top=1)[0].id
        corrections.append(row.score - selector.rerank(context, [reply], stage="recall")[0])
    assert np.std(corrections) > 0.01


def test_the_best_reply_is_on_the_scale_of_the_given_one(new_rows):
    same = [row for row in new_rows if row["best_text"] == row["reply"]]
    assert len(same) > 20
    for row in same:
        assert row["best_confidence"] == pytest.approx(row["confidence"], abs=1e-4)


def test_percentile_is_the_share_of_the_pool_that_scores_lower(new_logs, new_rows, selector):
    pool = selector.snapshot.retriever.pool.column("text")
    for row, (_, _, context, reply) in list(zip(new_rows, cases(new_logs), strict=True))[::20]:
        own, *others = selector.rerank(context, [reply, *pool], stage="recall")
        assert row["percentile"] == pytest.approx(100 * np.mean(np.array(others) < own), abs=1.5)


def test_wrong_replies_stand_out(new_rows):
    last = {row["conversation_id"]: row["confidence"] for row in new_rows}
    wrong = [last[id] for id in ("new-007", "new-019", "new-033", "new-048")]
    confidences = [row["confidence"] for row in new_rows]
    assert np.median(wrong) < np.median(confidences)
    # This random encoder knows only shared words, which two of them have with their questions.
    assert max(wrong[:2]) < np.quantile(confidences, 0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_row_ignores_order_neighbours_and_later_turns(
    seed, new_logs, new_rows, trained_index, tmp_path
):
    chance = random.Random(seed)
    logs = [
        {**row, "messages": row["messages"][: chance.randint(2, len(row["messages"]))]}
        for row in chance.sample(new_logs, 25)
    ]
    known = {(row["conversation_id"], row["turn"]): row for row in new_rows}
    expected = [known[row["id"], turn] for row, turn, _, _ in cases(logs)]
    assert_same_rows(scored(logs, trained_index, tmp_path), expected)


def test_a_conversation_longer_than_the_window(new_logs, selector, trained_index, tmp_path):
    messages = [message for row in new_logs[:25] for message in row["messages"]]
    rows = scored([{"id": "long", "messages": messages}], trained_index, tmp_path)
    assert len(rows) == len(messages) // 2 > 64
    for row in rows[::7]:
        context = messages[: row["turn"]]
        assert row["score"] == pytest.approx(selector.rerank(context, [row["reply"]])[0], abs=1e-4)
        assert row["best_text"] == selector.suggest(context, top=1)[0].text


def test_an_opening_turn_is_scored_and_a_bots_is_not(selector, trained_index, tmp_path):
    turns = [("assistant", "Hello!"), ("user", "Hi"), ("bot", "One moment."), ("agent", "Yes?")]
    messages = [{"role": role, "content": text} for role, text in turns]
    opening, later = scored([{"id": "a", "messages": messages}], trained_index, tmp_path)
    assert (opening["turn"], opening["best_id"], later["turn"]) == (0, None, 3)
    assert opening["score"] == pytest.approx(selector.rerank([], ["Hello!"])[0], abs=1e-4)
    assert later["score"] == pytest.approx(selector.rerank(messages[:3], ["Yes?"])[0], abs=1e-4)


def test_only_an_unfamiliar_question_is_unanswered(trained_index):
    selector = rsel.Selector.load(trained_index)
    known = "Where is my order?"
    logs = [[known, "It ships today."], ["Quixotic zebras vex jaguars", "Do they?"]]
    detector = replace(
        OutOfDomainDetector.of([known], [0], selector.snapshot.models.encoder), familiar=0.99
    )
    unsure = Calibration(confidence=[0.0] * 8 + [-3.0])
    rows = recalibrated(selector, unsure, detector=detector).score(logs)
    assert all(row.suggestion_confidence < 0.05 for row in rows)
    assert [row.unanswered for row in rows] == [False, True]


def test_in_training_marks_the_builds_conversations(examples, trained_index, tmp_path):
    seen = read_lines(examples / "support.jsonl")[0]
    logs = [{**seen, "id": "renamed"}, chat("new", "Is it raining?", "It is.")]
    marks = {
        (r["conversation_id"], r["in_training"]) for r in scored(logs, trained_index, tmp_path)
    }
    assert marks == {("renamed", True), ("new", False)}


def test_no_alternatives_changes_only_their_columns(new_logs, new_rows, trained_index, tmp_path):
    empty = dict.fromkeys(["best_id", "best_text", "best_confidence", "suggestion_confidence"])
    empty["unanswered"] = None
    rows = scored(new_logs, trained_index, tmp_path, alternatives=False)
    assert_same_rows(rows, [row | empty for row in new_rows])


def test_each_text_is_encoded_once(trained_index):
    selector = rsel.Selector.load(trained_index)
    graphs, encoded = selector.snapshot.models.encoder.graphs, []
    network = graphs["turn"]
    graphs["turn"] = lambda **arrays: encoded.append(len(arrays["ids"])) or network(**arrays)
    words = ["parcel", "refund", "order", "card", "gift", "late", "box", "email", "size", "help"]
    texts = [f"{a} {b} {c}" for a in words[:3] for b in words for c in words]
    turns = [Turn(("user", "assistant")[i % 2], text, i) for i, text in enumerate(texts)]
    assert len(selector.score([turns], alternatives=False)) == 150
    assert sum(encoded) == 300


def test_a_selector_scores_conversations_in_memory(selector, new_logs, new_rows):
    for found, row in zip(selector.score(new_logs), new_rows, strict=True):
        assert (found.conversation_id, found.turn) == (row["conversation_id"], row["turn"])
        assert found.score == pytest.approx(row["score"], abs=1e-4)
        assert found.best_text == row["best_text"]
    assert selector.score([]) == []
    for one in new_logs[0], new_logs[0]["messages"], ["Hi", "Hello"], "Hi":
        with pytest.raises(rsel.RselError):
            selector.score(one)

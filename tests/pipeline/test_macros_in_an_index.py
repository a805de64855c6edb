"""Macros by each route that leaves an index. The samples are model-written."""

import json
from pathlib import Path

import pytest

import rsel
from rsel.server.variations import filled

SAMPLES = Path(__file__).parent.parent / "templates" / "samples"
CONTEXTS = [
    json.loads(line)
    for line in (SAMPLES / "macro-syntax-sent-raw.contexts.jsonl").read_text().splitlines()
]
FILLED = {
    "Hi Miriam, you can change it until we pack the order.",
    "Within two days.",
    "Hello Miriam, we ship to 30 countries.",
    "Follow it at https://help.example/t/88 any time.",
    "Hello Miriam, the invoice is in your account.",
}


@pytest.fixture(scope="module")
def macros(tiny_encoder, tmp_path_factory):
    index = tmp_path_factory.mktemp("macros") / "index"
    rsel.build(SAMPLES / "macro-syntax-sent-raw.csv", index, encoder=tiny_encoder, device="cpu")
    return index


def ready(selector, context):
    pool, query = selector.snapshot.pool, selector.prepare(context)
    replies = (query.fill(pool[row]) for row in range(len(pool)))
    return {reply.text for reply in replies if reply.ready}


def test_with_facts_each_is_filled_and_without_them_only_fallbacks_are_ready(macros):
    selector = rsel.Selector.load(macros)
    assert ready(selector, CONTEXTS[0]) == FILLED
    for context in CONTEXTS:
        assert selector.suggest(context, ready_only=True)[0].text in FILLED
    assert ready(selector, "Can I get an invoice?") == {
        "Hi there, you can change it until we pack the order.",
        "Hello there, we ship to 30 countries.",
    }


def test_no_syntax_is_completed(macros):
    selector = rsel.Selector.load(macros)
    prefixes = ["", "Hi", "Hi ", "Hello ", "Hello #", "Follow it at ", "Within an hour", "tick"]
    offers = [selector.complete("Hello", prefix).completion for prefix in prefixes]
    assert any(offers)
    assert not any(part in offer for offer in offers for part in ("{", "%", "#", "ticket", "else"))


def test_a_rewording_of_a_logged_reply_is_a_macro(index_copy, cli):
    first = rsel.Selector.load(index_copy).suggest("Do you sell gift cards?", min_confidence=0)[0]
    sheet = index_copy.parent / "sheet.csv"
    macro = "{% if vip %}Yes.{% else %}No.{% endif %}"
    sheet.write_text(f"id,status,reworded\n{first.id},allowed,{macro}\n")
    assert cli("index", "review", sheet, "--index", index_copy).exit_code == 0
    selector = rsel.Selector.load(index_copy)
    entry = selector.snapshot.pool[selector.snapshot.pool.locate([first.id])[0]]
    assert entry.conversation is not None
    assert selector.prepare("Hi", {"vip": True}).fill(entry).text == "Yes."
    assert not selector.prepare("Hi").fill(entry).ready


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi {{ name | default: 'there' }}", None),
        ("It is {{order.status}}", None),
        ("Hi %{name}", None),
        ("Hi {name}, {{slots.name}}: order #{name}", {"text": "Hi Jo, Jo: order #Jo"}),
    ],
)
def test_rasa_is_sent_no_macro(text, expected):
    assert filled({"text": text}, {"name": "Jo"}) == expected

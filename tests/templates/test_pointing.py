"""Which of a customer's own words fill a slot, once logs have shown how agents choose."""

import random

import pytest
from templating_helpers import after, fitted, talk

from rsel.values.document import read

GIVEN = ["Rosa", "Marco", "Helen", "Peter", "Laura", "David", "Sofia", "Oscar"]
PLACES = ["Garden", "Corner", "Harbor", "Market", "Little", "Golden", "Royal", "Uncle"]


@pytest.fixture(scope="module")
def templater():
    chance, logs = random.Random(0), []
    for number in range(120):
        venue = f"{chance.choice(PLACES)} {chance.choice(GIVEN)}"
        asked, size = chance.sample(range(2, 9), 2)
        first, last = (f"March {day}" for day in chance.sample(range(1, 28), 2))
        dates = [f"check in on {first}", f"check out on {last}"]
        chance.shuffle(dates)
        result = {"venue": venue, "guests": size, "check_in_date": first, "check_out_date": last}
        messages = [
            f"U: {chance.choice(['Please book', 'We want to stay at', 'I would like'])} {venue}.",
            f"U: We {' and '.join(dates)}.",
            f"A: So that is {venue}, from {first} to {last}?",
            "U: yes",
            result,
            "A: It is booked.",
            f"U: Is it for {asked} guests?",
            f"A: No, it is for {size} guests.",
        ]
        logs.append(talk(*messages, id=f"chat-{number}"))
    return fitted(logs)


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("I would like Trader Vic's, please.", "Trader Vic's"),
        ("can you book Crazy Donna for us", "Crazy Donna"),
        ("Quiero reservar en Casa Carmen.", "Casa Carmen"),
        ("Nous voudrions aller à Chez Pierre.", "Chez Pierre"),
    ],
)
def test_a_name_with_a_persons_name_in_it_stays_whole(templater, message, name):
    filled = after(f"U: {message}", templater=templater).fill("So that is {venue}?")
    assert filled.text == f"So that is {name}?"


def test_a_name_that_turns_out_to_hold_a_password_fills_nothing(templater):
    live = after("U: can you book Casa Donna", "U: my password is Donna", templater=templater)
    assert "Donna" not in live.fill("So that is {venue}?").text
    assert not any("Donna" in value for value in live.values())


@pytest.mark.parametrize(
    "message",
    [
        "I want to check out on April 9 and check in on April 5.",
        "check in April 5, check out April 9",
        "Our check-out is April 9. The check-in is April 5.",
    ],
)
def test_the_words_of_a_slots_name_point_to_its_value(templater, message):
    live = after(f"U: {message}", templater=templater)
    assert live.fill("from {check_in_date} to {check_out_date}").text == "from April 5 to April 9"


@pytest.mark.parametrize("message", ["Is that for 4 guests?", "Are there 4 of us on it?"])
def test_a_figure_that_is_only_asked_about_does_not_replace_the_records(templater, message):
    live = after({"guests": 7}, "A: It is booked.", f"U: {message}", templater=templater)
    assert live.fill("No, it is for {guests} guests.").text == "No, it is for 7 guests."


def test_a_street_in_mixed_case_gives_no_number():
    kinds = [span.value.kind for span in read("make it to 401 Sherwood drive", None).spans]
    assert kinds == ["address"]


@pytest.mark.parametrize(
    ("facts", "reply", "expected"),
    [
        ({"carrier": "Pending"}, "It ships with {carrier}.", None),
        ({"carrier": "pendiente"}, "Lo enviamos con {carrier}.", None),
        ({"order": {"courier": "en attente"}}, "{courier} vous livrera.", None),
        ({"carrier": "待处理"}, "由{carrier}配送。", None),
        ({"approval": "pending"}, "It is {approval}.", "It is pending."),
        ({"status": "pendiente"}, "Estado: {status}", "Estado: pendiente"),
    ],
)
def test_what_is_still_to_come_fills_only_the_place_of_a_state(facts, reply, expected):
    filled = after("U: hi", facts).fill(reply)
    assert (filled.text, filled.ready) == (expected or reply, expected is not None)

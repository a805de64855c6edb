import pytest
from browsing_helpers import shows, start
from indexing_helpers import chat, write_logs
from playwright.sync_api import expect as expect_soon
from reviewing_helpers import (
    HEAD,
    LOCKED,
    MARKUP,
    MEMBERS,
    MONEY,
    PARCEL,
    WHERE,
    group_id,
    index_in,
)
from serving_helpers import serving

import rsel
from rsel.review.decisions import Status

pytestmark = pytest.mark.usefixtures("no_threshold")

TOP = "#found > :nth-child(-n + 3) > .own"


@pytest.fixture
def index(tmp_path):
    return rsel.Index(index_in(tmp_path))


@pytest.fixture
def desk(index, tmp_path):
    with serving(index.path, tmp_path / "feedback.jsonl") as client:
        yield client


def open_list(page, desk):
    page.goto(f"{desk.url}/#replies")
    expect_soon(page.locator("#found > li")).to_have_count(30)
    page.keyboard.press("Enter")
    expect_soon(page.locator("#found > li").first).to_be_focused()


def keys(page, typed, told):
    page.keyboard.type(typed)
    shows(page, "#saved", told)


def test_a_review_by_keyboard(page, desk, index):
    open_list(page, desk)
    shows(page, "#found > :first-child .example .text", [MONEY])
    keys(page, "ab", "Blocked.")
    shows(page, f"{TOP} .status", ["allowed", "blocked", "unreviewed"])
    expect_soon(page.locator("#coverage")).to_contain_text("cover 14.0% of what agents sent")
    keys(page, "z", f"Undid the block of “{PARCEL}”.")
    shows(page, f"{TOP} .status", ["allowed", "unreviewed", "unreviewed"])

    page.keyboard.type("r")
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(MARKUP)
    keys(page, "\n", "Reworded.")
    shows(page, "#found > :nth-child(2) :is(.wording, .was) .text", [MARKUP, PARCEL])
    assert page.title() == "rsel" and page.locator("main script, main img").count() == 0
    keys(page, "z", f"Undid the rewording of “{PARCEL}”.")
    assert (index.info().allowed, index.info().blocked, index.info().reworded) == (3, 0, 0)

    page.keyboard.type("ko")
    shows(page, ".member .wording", [HEAD, HEAD, HEAD])
    shows(page, ".member .was .text", MEMBERS)
    keys(page, "jjs", "Split off.")
    shows(page, f"{TOP} .wording", [HEAD, MEMBERS[0], PARCEL])
    shows(page, ".member .wording", [HEAD, HEAD])
    keys(page, "b", "Blocked.")
    keys(page, "ks", "Put back.")
    shows(page, ".member .wording", [HEAD, MEMBERS[0], HEAD])
    keys(page, "z", f"Undid putting back “{MEMBERS[0]}”.")
    keys(page, "zz", f"Undid splitting off “{MEMBERS[0]}”.")
    shows(page, ".member .wording", [HEAD, HEAD, HEAD])
    assert (index.info().allowed, index.info().blocked) == (3, 0)

    page.keyboard.type("o" + "j" * 30)
    expect_soon(page.locator("#found > li")).to_have_count(index.info().groups)
    page.keyboard.type("/its way\n")
    shows(page, "#found .wording", [PARCEL])
    page.fill("#words", "")
    page.select_option("#status", "allowed")
    shows(page, "#found .wording", [HEAD])


def test_a_change_that_another_overtook_is_shown_and_its_text_kept(page, desk, index):
    open_list(page, desk)
    index.decide(group_id(HEAD), wording="Refunded.")
    index.decide(group_id(PARCEL), Status.BLOCKED)
    keys(page, "r Sorry!\n", "A change was not saved.")
    shows(page, "#found > :first-child .wording", "Refunded.")
    expect_soon(page.locator(".editor textarea")).to_have_value(f"{HEAD} Sorry!")
    keys(page, "jaa", "Allowed.")
    shows(page, f"{TOP} .status", ["allowed", "blocked", "allowed"])
    expect_soon(page.locator(".failure")).to_contain_text(["Someone else has changed"] * 2)

    page.keyboard.type("/refunded\n")
    shows(page, "#found .wording", ["Refunded."])
    page.click(".editor >> text=Save")
    shows(page, "#found .wording", [f"{HEAD} Sorry!"])


def test_undo_does_not_pass_over_a_change_that_was_refused(page, desk, index):
    open_list(page, desk)
    index.decide(group_id(PARCEL), wording="It is coming.")
    keys(page, "ba", "A change was not saved.")
    keys(page, "z", f"Nothing is undone: your change to “{PARCEL}” was not saved.")
    assert index.info().blocked == 3
    keys(page, "z", f"Undid the block of “{HEAD}”.")
    assert index.info().blocked == 0


def test_held_replies_are_listed_and_released(page, desk, index, tmp_path):
    private = "We will leave it under the mat."
    index.add(write_logs(tmp_path / "more.jsonl", [chat("p", "Where?", private)]), min_customers=3)
    desk.service.index.refresh()
    open_list(page, desk)
    page.select_option("#status", "held")
    shows(page, "#found :is(.wording, .status)", [private, "held"])
    page.click("#found >> text=Allow >> nth=-1")
    shows(page, "#saved", "Allowed.")
    assert desk.suggest(["Where?"], prefix="We will leave")[0]["text"] == private


def test_a_gap_gets_a_reply_unless_the_server_is_read_only(page, desk, index):
    page.goto(f"{desk.url}/#gaps")
    shows(page, ".question", [MONEY, WHERE, LOCKED])
    page.keyboard.type("w")
    page.keyboard.insert_text("<b>Refunds</b> take a few days.")
    keys(page, "\n", "Added to the pool.")
    shows(page, ".gap:first-child .group:first-child .wording", "<b>Refunds</b> take a few days.")
    assert index.info().allowed == 1

    desk.service.read_only = True
    page.reload()
    expect_soon(page.locator(".question").first).not_to_have_text(MONEY)
    assert page.is_visible("#read-only")
    page.keyboard.type("wjabrz")
    assert page.locator("#review :is(button, textarea):visible:not([data-key=o])").count() == 0


def test_a_policy_is_previewed_changed_and_undone(page, desk, index):
    page.goto(f"{desk.url}/#policies")
    shows(page, "#no-rules:visible", "There are no rules or replacements.")
    page.fill("#old", "refunded")
    page.fill("#new", "<i>repaid</i>")
    page.keyboard.press("Enter")
    shows(page, "#found-replies .was .text", [HEAD, *MEMBERS])
    # The row moves to the other list, so `uncheck` would try again on the next box.
    page.locator("#found-replies input").last.click()
    shows(page, "#left-replies .wording", [MEMBERS[1]])
    page.click("text=Confirm: reword 2 replies")
    shows(page, "#rules .rule", ["“refunded” → “<i>repaid</i>”"])
    assert index.catalogue().item(group_id(HEAD)).reworded == "I have <i>repaid</i> your order."
    page.click("text=Withdraw")
    shows(page, "#rules .rule", [])
    page.click("#take-back")
    shows(page, "#saved", "Undid withdrawing “refunded”.")

    page.fill("#old", "today")
    page.select_option("#action", "block")
    page.fill("#reason", "We promise no day")
    page.keyboard.press("Enter")
    page.click("text=Confirm: block 1 reply")
    shows(page, "#saved", "Blocked.")
    page.click("nav >> text=Replies")
    shows(page, "#found > :first-child .rule", "Reworded by the rule “refunded” → “<i>repaid</i>”")
    page.select_option("#status", "blocked")
    shows(page, ".member:first-child .rule", "Blocked by the rule “today”: We promise no day")

    index.write(old := "A refund takes 3 days.")
    page.click("nav >> text=Policies")
    page.click("#write")
    keys(page, "A refund takes 9 days.\n", "Added to the pool.")
    shows(page, ".contradicted li", [old])
    expect_soon(page.locator("#rules .rule").first).to_contain_text("“3 days”: it contradicts")


def test_a_doubtful_wording_is_questioned_and_conditions_are_written(page, desk, index):
    open_list(page, desk)
    page.keyboard.type("r")
    page.fill(".editor textarea", " ")
    page.keyboard.press("Enter")
    expect_soon(page.locator(".editor .failure")).to_contain_text("the box is empty")
    page.fill(".editor textarea", "Sorry, {nmae}.")
    keys(page, "\n", "A change was not saved.")
    expect_soon(page.locator(".own .failure")).to_contain_text("Did you mean {name}?")
    assert index.info().reworded == 0
    keys(page, "r\n", "Reworded.")
    keys(page, "cstatus=refunded\n", "Conditions saved.")
    shows(page, "#found .when", ["When (written): status=refunded"])


def test_a_question_without_a_suggestion_is_the_first_gap_until_it_closes(
    page, desk, index, default_threshold, monkeypatch
):
    monkeypatch.setattr("rsel.server.gaps.MOST_TRIED", 1)
    question = "Do you ship to other countries?"
    index.add_rule("worldwide", "Not to every country")
    start(page, desk, question)
    expect_soon(page.locator("#hint")).to_contain_text("nothing to suggest")
    page.reload()
    expect_soon(page.locator("#hint")).to_contain_text("nothing to suggest")
    page.click("nav >> text=Gaps")
    facts = page.locator(".gap:first-child > .own .tools > .soft")
    expect_soon(facts).to_have_text("No confident reply · unanswered 1 time")
    page.keyboard.type("wWe ship worldwide.")
    blocked = (
        "It will not be suggested: it is blocked by the rule “worldwide”: Not to every country."
    )
    keys(page, "\n", blocked)
    expect_soon(facts).not_to_contain_text("Closed")
    keys(page, "wWe ship to most countries.\n", "Added to the pool.")
    expect_soon(facts).to_contain_text("Closed")

    page.reload()  # The first call now ends at that closed gap.
    shows(page, ".question", [MONEY])
    keys(page, "ja", "Allowed.")
    expect_soon(facts).to_contain_text("Closed")

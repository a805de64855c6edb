"""The README's example with the real encoder, which is downloaded, and with every default."""

import json
import os
import re
import subprocess
import sys

import pytest

import rsel


def run(*arguments, cwd):
    """As a user's shell would, without the settings of the other tests."""
    env = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    line = [sys.executable, "-c", "from rsel.cli import main; main()", *map(str, arguments)]
    done = subprocess.run(line, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def quick_start(pytestconfig, examples, tmp_path_factory):
    """The folder in which the README's commands ran, what the last printed, and what it shows."""
    readme, folder = (pytestconfig.rootpath / "README.md").read_text(), tmp_path_factory.mktemp("r")
    (folder / "examples").symlink_to(examples)
    line = re.search(r"```sh\n(.*)\n", readme)[1]
    *_, printed = (run(*one.split(), cwd=folder) for one in re.findall(r"bin/rsel ([^&]+)", line))
    return folder, printed, re.search(r"```text\n(.*?)```", readme, re.S)[1]


@pytest.fixture(scope="module")
def selector(quick_start):
    return rsel.Selector.load(quick_start[0] / "rsel-index")


def test_it_prints_what_the_readme_shows(quick_start):
    """The processor's rounding in training decides the percentage, and whether others follow."""
    _, printed, shown = quick_start
    assert re.sub(r"\d+%", "", printed).startswith(re.sub(r"\d+%", "", shown))


@pytest.mark.parametrize("status", ["cancelled", "processing", "delivered", "returned", "lost"])
def test_only_a_shipped_order_is_on_its_way(selector, examples, status):
    context = json.loads((examples / "context.json").read_text())
    found = selector.suggest(context, facts={"status": status})
    assert not any("on its way" in one.text or "has your parcel" in one.text for one in found)
    assert bool(found) or "status" in found.reason


def test_it_speaks_on_its_subject_only(selector):
    assert "photo" in selector.suggest(["My lamp arrived broken"])[0].text
    assert not selector.suggest(["What time is it?"])


def test_only_wrong_replies_of_the_later_logs_are_flagged(selector, examples):
    logs = map(json.loads, (examples / "new-logs.jsonl").read_text().splitlines())
    flagged = {(row.conversation_id, row.turn) for row in selector.score(logs) if row.flags}
    assert flagged - {("new-033", 3)} == {("new-007", 3), ("new-019", 3), ("new-048", 3)}


@pytest.mark.parametrize(
    "turns",
    [
        ["I want to send a kettle back", "Print the label that I have emailed.", "out of ink"],
        ["my card keeps being declined"],
        ["Bonjour", "Hello! How can I help?", "J'ai oublié mon password"],
    ],
)
def test_what_rsel_would_suggest_is_not_out_of_place(selector, turns):
    best = selector.suggest(turns, min_confidence=0)[0].text
    roles = ["user", "assistant"] * 2
    messages = [{"role": r, "content": t} for r, t in zip(roles, [*turns, best], strict=False)]
    assert "out_of_place" not in selector.score([{"messages": messages}])[-1].flags


def test_an_faq_reads_a_follow_up_with_what_came_before_and_a_new_subject_without(quick_start):
    folder, answers = quick_start[0], {}
    for thing, price in ("gift wrapping", 3), ("express delivery", 12), ("engraving", 8):
        answers[f"Do you offer {thing}?"] = f"Yes, we offer {thing}."
        answers[f"How much does {thing} cost?"] = f"It costs ${price}."
    answers["When does the shop open?"] = "At nine."
    (folder / "faq.csv").write_text("\n".join(["question,answer", *map(quoted, answers.items())]))
    run("index", "build", "faq.csv", "--from", "rsel-index", "--out", "faq", cwd=folder)
    faq = rsel.Selector.load(folder / "faq")

    def first(thing, question):
        found = faq.suggest([f"Do you offer {thing}?", f"Yes, we offer {thing}.", question])
        return found[0].text if found else None

    assert first("gift wrapping", "How much does it cost?") == "It costs $3."
    assert first("engraving", "And what is the price?") == "It costs $8."
    assert first("engraving", "Never mind. When do you open?") == "At nine."
    assert first("engraving", "Who won the football last night?") is None


def quoted(cells):
    return ",".join(f'"{cell}"' for cell in cells)

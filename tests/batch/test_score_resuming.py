import subprocess
import sys

import pytest
from scoring_helpers import (
    CHUNK_REPLIES,
    Recorder,
    assert_same_rows,
    chat,
    read_lines,
    scored,
    write_lines,
)

import rsel

pytestmark = pytest.mark.usefixtures("small_chunks")

DOOMED = f"""
import os, signal, sys
sys.modules["torch"] = None
from rsel.batch import spool
from rsel.cli import main

spool.CHUNK_REPLIES = {CHUNK_REPLIES}
ending, spared = sys.argv.pop(1), [None] * int(sys.argv.pop(1))

def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(ending):
        spared.pop() if spared else os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
main()
"""
"""`rsel`, killed as it is about to put a file of some ending in place, after sparing a few."""


def interrupt(records, index, folder, chunks=2):
    def stop(count):
        if count == chunks:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scored(records, index, folder, progress=Recorder(stop))


def test_killed_processes_resume(cli, new_logs, new_rows, trained_index, tmp_path):
    out, parts = tmp_path / "out.jsonl", tmp_path / ".out.jsonl.parts"
    arguments = ["score", write_lines(tmp_path / "log.jsonl", new_logs), "--index", trained_index]
    arguments += ["--out", out, "--report", tmp_path / "report.html"]
    moments = [(".part", "2", 2, False), (".jsonl", "0", 6, False), (".html", "0", 6, True)]
    for ending, spared, saved, written in moments:
        assert subprocess.run([sys.executable, "-c", DOOMED, ending, spared, *arguments]).returncode
        assert (len(list(parts.glob("*.part"))), out.exists()) == (saved, written)
    assert "Resuming: 194 of 194 turns" in cli(*arguments).stderr
    assert_same_rows(read_lines(out), new_rows)
    assert {path.name for path in tmp_path.iterdir()} == {"log.jsonl", "out.jsonl", "report.html"}


def test_a_damaged_part_is_redone(new_logs, new_rows, trained_index, tmp_path):
    interrupt(new_logs, trained_index, tmp_path, chunks=6)
    part = next(tmp_path.glob(".*/*.part"))
    part.write_bytes(part.read_bytes()[:100])
    progress = Recorder()
    assert_same_rows(scored(new_logs, trained_index, tmp_path, progress=progress), new_rows)
    assert progress.shares == [1]


def test_a_changed_input_is_noticed(new_logs, new_rows, selector, trained_index, tmp_path):
    interrupt(new_logs, trained_index, tmp_path)
    first, *others = new_logs
    messages = [*first["messages"][:3], {"role": "assistant", "content": "Go away."}]
    logs = [{**row, "queue": "moved"} for row in [{**first, "messages": messages}, *others]]
    progress = Recorder()
    rows = scored(logs, trained_index, tmp_path, progress=progress)
    assert any(note.startswith("The input changed") for note in progress.notes)
    assert len(progress.shares) == 5  # The second chunk still stands.
    assert rows[1]["score"] == pytest.approx(
        selector.rerank(messages[:3], ["Go away."])[0], abs=1e-4
    )
    assert_same_rows(rows[2:], [row | {"queue": "moved"} for row in new_rows[2:]])


def test_a_changed_option_is_noticed(new_logs, trained_index, tmp_path):
    interrupt(new_logs, trained_index, tmp_path, chunks=1)
    progress = Recorder()
    rows = scored(new_logs, trained_index, tmp_path, alternatives=False, progress=progress)
    assert any(note.startswith("The choice of alternatives changed") for note in progress.notes)
    assert {row["best_id"] for row in rows} == {None}


def test_a_review_is_noticed_and_honoured(cli, new_logs, new_rows, index_copy, tmp_path):
    interrupt(new_logs, index_copy, tmp_path, chunks=1)
    blocked = new_rows[0]["best_id"]
    (tmp_path / "review.csv").write_text(f"id,status\n{blocked},blocked\n")
    assert cli("index", "review", tmp_path / "review.csv", "--index", index_copy).exit_code == 0
    progress = Recorder()
    rows = scored(new_logs, index_copy, tmp_path, progress=progress)
    assert any(note.startswith("The index changed") for note in progress.notes)
    assert blocked not in {row["best_id"] for row in rows}


def test_two_runs_cannot_share_an_output(trained_index, tmp_path):
    logs = [chat("a", "Hi", "Hello")]

    def intrude(count):
        with pytest.raises(rsel.RselError, match="another process is writing"):
            scored(logs, trained_index, tmp_path)

    progress = Recorder(intrude)
    assert len(scored(logs, trained_index, tmp_path, progress=progress)) == 1
    assert progress.shares == [1]


def test_progress_shows_speed_and_time_left(cli, new_logs, trained_index, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", new_logs)
    options = ("--index", trained_index, "--out", tmp_path / "out.csv", "--no-alternatives")
    lines = cli("score", log, *options).stderr.splitlines()
    first = next(line for line in lines if line.startswith("Scoring"))
    assert " left, " in first and first.endswith(" turns a second")

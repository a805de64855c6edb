import subprocess
import sys
import time

import pytest
from scoring_helpers import Recorder, assert_same_rows, chat, read_lines, scored, write_lines

import rsel

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from rsel.cli import main; main()"


def interrupt(records, index, folder, chunks=2):
    def stop(count):
        if count == chunks:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scored(records, index, folder, progress=Recorder(stop))


def test_killed_processes_resume(long_log, long_rows, trained_index, tmp_path):
    out, parts = tmp_path / "out.jsonl", tmp_path / ".out.jsonl.parts"
    command = [sys.executable, "-c", WITHOUT_TORCH, "score", "--index", trained_index]
    command += [write_lines(tmp_path / "log.jsonl", long_log), "--out", out]
    command += ["--report", tmp_path / "report.html"]
    moments = [
        parts.exists,
        lambda: len(list(parts.glob("*.part"))) >= 2,
        lambda: len(list(parts.glob("*.part"))) >= 5,
    ]
    for reached in moments:
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while not reached() and process.poll() is None:
                time.sleep(0.002)
            process.kill()
        assert not out.exists()
    saved = sum(len(read_lines(part)[0]) for part in parts.glob("*.part"))
    last = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"Resuming: {saved:,} of 1,940 turns" in last.stderr
    assert_same_rows(read_lines(out), long_rows)
    assert {path.name for path in tmp_path.iterdir()} == {"log.jsonl", "out.jsonl", "report.html"}


def test_what_a_crash_left_half_written_is_redone(long_log, long_rows, trained_index, tmp_path):
    interrupt(long_log[:180], trained_index, tmp_path, chunks=3)
    part = next(tmp_path.glob(".*/*.part"))
    part.write_bytes(part.read_bytes()[:100])
    (tmp_path / ".scores.jsonl.partial").write_text("half a row")
    progress = Recorder()
    rows = scored(long_log[:180], trained_index, tmp_path, progress=progress)
    assert_same_rows(rows, long_rows[:582])
    assert progress.shares == [1]
    assert {path.name for path in tmp_path.iterdir()} == {"log.jsonl", "scores.jsonl"}


def test_a_changed_input_is_noticed(long_log, long_rows, selector, trained_index, tmp_path):
    interrupt(long_log[:180], trained_index, tmp_path)
    first = long_log[0]
    messages = [*first["messages"][:3], {"role": "assistant", "content": "Go away."}]
    logs = [
        {**row, "queue": "moved"} for row in [{**first, "messages": messages}, *long_log[1:180]]
    ]
    progress = Recorder()
    rows = scored(logs, trained_index, tmp_path, progress=progress)
    assert any(note.startswith("The input changed") for note in progress.notes)
    assert len(progress.shares) == 2  # The second of the three chunks still stands.
    assert rows[1]["score"] == pytest.approx(
        selector.rerank(messages[:3], ["Go away."])[0], abs=1e-4
    )
    assert_same_rows(rows[2:], [row | {"queue": "moved"} for row in long_rows[2:582]])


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


def test_progress_shows_speed_and_time_left(cli, long_log, trained_index, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", long_log[:120])
    options = ("--index", trained_index, "--out", tmp_path / "out.csv", "--no-alternatives")
    lines = cli("score", log, *options).stderr.splitlines()
    first = next(line for line in lines if line.startswith("Scoring"))
    assert " left, " in first and first.endswith(" turns a second")

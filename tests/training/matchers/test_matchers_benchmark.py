"""The matchers' two benchmarks, for a step on the toy task."""

import gzip
from pathlib import Path

import knowledge
import matchers
import pytest
import toy_task


@pytest.fixture
def run(toy, tmp_path, monkeypatch):
    """Gives a benchmark's exit status and its table."""
    (tmp_path / "kdconv").mkdir()
    for name, path in [("train", toy.logs), ("dev-1in10", toy.lists), ("knowledge", toy.knowledge)]:
        (tmp_path / "kdconv" / f"{name}.jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))

    def table(benchmark, options):
        shared = f"--split dev --steps 1 --set hidden=4 --out {tmp_path}"
        monkeypatch.setattr("sys.argv", ["x", str(tmp_path), *shared.split(), *options.split()])
        with pytest.raises(SystemExit) as stop:
            benchmark.main()
        lines = Path(tmp_path, f"{benchmark.__name__}.md").read_text().splitlines()[4:]
        return stop.value.code, [line.strip("| ").split(" | ") for line in lines]

    return table


def test_the_table_goes_on_past_a_failure_and_repeats_no_run(run, tmp_path):
    code, rows = run(matchers, "--corpus kdconv --models dam dual-encoder")  # DAM has no `hidden`.
    assert code == 1 and [row[0] for row in rows] == ["BM25", "`dam`", "`dual-encoder`"]
    assert ["failed" in row[1] for row in rows] == [False, True, False]
    assert "dual-encoder" in (tmp_path / "matchers.svg").read_text()

    (graph,) = tmp_path.glob("*/*.onnx")
    written = graph.stat().st_mtime_ns
    assert run(matchers, "--corpus kdconv --models dual-encoder")[0] == 0
    assert graph.stat().st_mtime_ns == written


def test_the_knowledge_table_goes_on_past_a_missing_corpus(run):
    code, rows = run(knowledge, "--corpora absent kdconv --models gsmn")
    assert code == 1 and ["failed" in row[2] for row in rows] == [True, False]


def test_shuffled_knowledge_keeps_its_keys_and_sentences_but_not_their_pairs():
    shuffled = knowledge.shuffle(toy_task.FACTS, 0)
    assert shuffled != toy_task.FACTS
    assert list(map(sorted, zip(*shuffled, strict=True))) == list(
        map(sorted, zip(*toy_task.FACTS, strict=True))
    )

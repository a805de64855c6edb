import json
import os
import subprocess
import sys

import pytest

from rsel.core.spreading import threaded

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")

START = """
import os, sys, threading
from rsel.core import spreading
spreading.BATCH, here = 8, os.getpid()
"""


def run(program, *arguments):
    """In a process of its own, as the tests' has threads. It returns once no fork is left."""
    command = [sys.executable, "-c", START + program, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_results_come_in_order_from_forks_and_whole_if_one_is_lost():
    ended = run("""
def work(items, fatal=None):
    if fatal in items and os.getpid() != here:
        os._exit(1)
    return [(item, os.getpid() != here) for item in items]

def report(function, count=100):
    items, forked = zip(*sum(spreading.spread(function, range(count)), []))
    print(items == tuple(range(count)), sorted(set(forked[-4:])))

report(work)
report(work, 20)
report(lambda items: work(items, 99))
threading.Thread(target=threading.Event().wait, daemon=True).start()
report(work)
""")
    assert ended.stdout.splitlines() == ["True [True]", *["True [False]"] * 3], ended.stderr


def test_forks_end_with_a_parent_that_is_killed():
    ended = run("for _ in spreading.spread(sum, range(100)): os.kill(here, 9)")
    assert ended.returncode == -9


def test_templates_are_the_same_on_several_cores(examples):
    program = """
from rsel import Progress
from rsel.indexing.logs import induce_templates, read_logs
from rsel.templates import learning
learning.SAMPLE, read = 200, read_logs(sys.argv[1], None, Progress())[:150]
several = induce_templates(read, True, Progress())
forked = os.times().children_user > 0
os.environ["OMP_NUM_THREADS"] = "1"
one = induce_templates(read, True, Progress())
whole = lambda logs: (
    [(turn.text, turn.template) for one in logs.conversations for turn in one.turns],
    logs.facts,
    logs.templater.model.policy,
)
print(forked, whole(several) == whole(one))
"""
    ended = run(program, examples / "support.jsonl")
    assert ended.stdout == "True True\n", ended.stderr


def test_logs_get_the_same_scores_on_several_cores(examples, trained_index, tmp_path):
    program = """
import faiss, numpy, rsel
from rsel.batch import spool
spool.CHUNK_REPLIES, (logs, index, out) = 16, sys.argv[1:]
used = faiss.IndexFlatIP(8)  # Its threads are then running, and no fork has them.
used.add(vectors := numpy.ones((1000, 8), "f")), used.search(vectors, 1)
rsel.score(logs, f"{out}/several.jsonl", index=index, device="cpu")
print(os.times().children_user > 0)
os.environ["OMP_NUM_THREADS"] = "1"
rsel.score(logs, f"{out}/one.jsonl", index=index, device="cpu")
"""
    ended = run(program, examples / "new-logs.jsonl", trained_index, tmp_path)
    assert ended.stdout == "True\n", ended.stderr
    several, one = (
        [json.loads(line) for line in (tmp_path / f"{name}.jsonl").read_text().splitlines()]
        for name in ("several", "one")
    )
    assert len(one) > 64
    assert several == [pytest.approx(row, abs=1e-3) for row in one]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_threads_keep_the_order_and_pass_an_error_on(threads):
    assert threaded(lambda n: n * n, range(50), threads) == [n * n for n in range(50)]
    with pytest.raises(ZeroDivisionError):
        threaded(lambda n: 1 / (n - 30), range(50), threads)

import ir_measures
import numpy as np
import pytest
from ir_measures import AP, RR, P, R

from rsel.evaluation.metrics import list_metrics
from rsel.evaluation.trec import write_trec

AWKWARD_IDS = ["a", "a", "a+2", "a b", "a%20b", "a\tb\n", "", "", "#1", "对话\u30001", "a"]


@pytest.mark.parametrize("seed", range(10))
def test_ir_measures_reproduces_our_figures(tmp_path, seed):
    random = np.random.default_rng(seed)
    shape = len(AWKWARD_IDS), 12
    # Exact ties, and differences too small for single precision.
    scores = (random.integers(1, 4, shape) + 1e-12 * random.integers(0, 2, shape)).tolist()
    labels = random.binomial(1, 0.15, shape).tolist()
    labels[-1] = [0] * 12

    write_trec(tmp_path / "out", AWKWARD_IDS, scores, labels, "my run")

    measures = {f"R12@{k}": R @ k for k in (1, 2, 5, 10)} | {"MRR": RR, "MAP": AP, "P@1": P @ 1}
    theirs = ir_measures.calc_aggregate(
        measures.values(),
        ir_measures.read_trec_qrels(str(tmp_path / "out.qrels")),
        ir_measures.read_trec_run(str(tmp_path / "out.run")),
    )
    ours = {name: metric.value for name, metric in list_metrics(scores, labels).items()}
    assert ours == pytest.approx({name: theirs[measure] for name, measure in measures.items()})


def test_file_contents(tmp_path):
    write_trec(tmp_path / "new" / "v1.2", ["c 7#3"], [[0.9, 0.1, 0.9]], [[1, 0, 0]], "esim")

    assert (tmp_path / "new" / "v1.2.run").read_text().splitlines() == [
        "c%207#3 Q0 2 1 3 esim",
        "c%207#3 Q0 0 2 2 esim",
        "c%207#3 Q0 1 3 1 esim",
    ]
    qrels = (tmp_path / "new" / "v1.2.qrels").read_text()
    assert qrels == "c%207#3 0 0 1\nc%207#3 0 1 0\nc%207#3 0 2 0\n"

import json
import runpy
import shutil
import subprocess
import sys

import pytest

import rsel
from rsel.core.dialogue import Rewrite, Turn
from rsel.data.rewrites import read_rewrites
from rsel.evaluation.rewriting import rewrite_metrics

CONTEXT = ["Do you sell the wool blanket?", "Good choice!", "Can I return it?"]
REWRITE = "Can I return the wool blanket?"


def test_the_script_reproduces_the_examples(examples, tmp_path):
    runpy.run_path(str(examples / "compose_rewrites.py"))["main"](tmp_path)
    assert (tmp_path / "rewrites.jsonl").read_text() == (examples / "rewrites.jsonl").read_text()


def test_a_turn_is_completed_and_then_left_alone(either):
    rewriter = rsel.Rewriter.load(either)
    assert rewriter.rewrite(CONTEXT) == REWRITE
    for complete in REWRITE, "I forgot   my PASSWORD.":
        assert rewriter.rewrite([*CONTEXT[:2], complete]) == complete


@pytest.mark.parametrize("name", ["rewriter", "rewriter-tagger"])
def test_it_learns_on_a_gpu(name, cuda, rewriter_folder):
    assert rsel.Rewriter.load(rewriter_folder(name, device=cuda)).rewrite(CONTEXT) == REWRITE


def test_it_rewrites_on_a_gpu(onnx_gpu, either):
    assert rsel.Rewriter.load(either, device=onnx_gpu).rewrite(CONTEXT) == REWRITE


def test_an_unknown_word_is_copied_as_it_is_written(either):
    context = ["Do you sell the red Zqx9?", *CONTEXT[1:]]
    assert rsel.Rewriter.load(either).rewrite(context) == "Can I return the red Zqx9?"


def test_what_cannot_be_rewritten_comes_back(either):
    rewriter = rsel.Rewriter.load(either)
    assert rewriter.rewrite([]) == ""
    for context in CONTEXT[-1:], [*CONTEXT[:2], " ".join(["it"] * 49)], ["a", "b" * 5000]:
        assert rewriter.rewrite(context) == context[-1]
    for context in ["😀", "😀"], CONTEXT * 167, ["x " * 5000, "?"], ["\u200b", "\u0301 it"]:
        assert rewriter.rewrite(context)


def test_the_command_answers_each_context_without_torch(either):
    program = (
        "import sys; from rsel.cli import main; main(standalone_mode=False);"
        "assert 'torch' not in sys.modules"
    )
    lines = "".join(json.dumps({"messages": c}) + "\n" for c in (CONTEXT, ["Hello"]))
    command = [sys.executable, "-c", program, "rewrite", "--context", "-", "--model", either]
    printed = subprocess.check_output([*command, "--json"], input=lines, text=True)
    assert list(map(json.loads, printed.splitlines())) == [
        {"rewrite": REWRITE},
        {"rewrite": "Hello"},
    ]


def test_eval_compares_with_copying(either, cli, examples):
    result = json.loads(
        cli("eval", examples / "rewrites.jsonl", "--model", either, "--json").stdout
    )
    copying, model = ({k: v["value"] for k, v in s.items()} for s in result["systems"].values())
    assert (result["task"], result["cases"]) == ("rewrites", 300)
    assert (copying["EM changed"], copying["EM unchanged"]) == (0, 1)
    assert min(model.values()) > 0.9 and model["BLEU"] > copying["BLEU"]


@pytest.mark.parametrize("switch", [{"output": "gen"}, {"output": "ptr-gen"}, {"cell": "lstm"}])
def test_the_papers_variants_learn_and_export(switch, rewriter_folder):
    folder = rewriter_folder("rewriter", steps=300, **switch)
    assert rsel.Rewriter.load(folder).rewrite(CONTEXT) == REWRITE


def test_the_tagger_learns_over_frozen_layers(rewriter_folder):
    folder = rewriter_folder("rewriter-tagger", frozen=1)
    assert rsel.Rewriter.load(folder).rewrite(CONTEXT) == REWRITE


def test_metrics_count_chinese_by_character():
    example = Rewrite((Turn("user", "梅西"), Turn("user", "他是谁呢")), "梅西是谁呢")
    found = rewrite_metrics([example], ["梅西是谁"], [example.text])
    assert found["EM"].value == 0 and found["complete kept"].value == 1
    assert found["ROUGE-1"].value == pytest.approx(8 / 9)
    assert found["BLEU"].value == pytest.approx(0.7788, abs=1e-4)  # Only brevity: exp(1 - 5/4).


@pytest.mark.parametrize(
    "text",
    [
        "你好\t\t在\t\t它呢\t\t你好呢\n",
        "\ufeffA\tB\tturn\tRewrite\r\n\r\n你好\t在\t它呢\t你好呢\r\n",
        '"你好"\t""\t"在"\t"它呢"\t"你好呢"\n',
        "a\tb\tturn\trewrite\tremarks\n你好\t在\t它呢\t你好呢\tchecked\n",
        '{"context": ["你好", "在", "它呢"], "rewrite": "你好呢"}\n\n',
        '[\n {"Messages": ["你好", "在", "它呢"],\n  "Rewrite": "你好呢"}\n]',
    ],
)
def test_each_spelling_of_a_file_reads_alike(text, tmp_path):
    (tmp_path / "data").write_bytes(text.encode())
    (example,) = read_rewrites([tmp_path / "data"])
    assert [turn.text for turn in example.context] == ["你好", "在", "它呢"]
    assert example.text == "你好呢"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no rewrite"),
        ("a\tb\tc\nonly one cell\n", "data:2"),
        ('{"context": ["a", "b"]}\n', "rewrite"),
        ("a\tb\tc\n", "too few"),
        ("a\tb\tturn\trewrite\nw\tx\ty\t\n", "the rewrite is empty"),
        ("rewrite\ta\tturn\nx\ty\tz\n", "lacks an earlier turn"),
    ],
)
def test_bad_training_data_is_explained(text, message, cli, tmp_path):
    (tmp_path / "data").write_text(text)
    result = cli("train", "rewriter", tmp_path / "data", "--out", tmp_path / "out")
    assert result.exit_code == 1 and message in result.stderr and not (tmp_path / "out").exists()


def test_a_damaged_or_other_model_is_named(rewriter_folder, cli, examples, tmp_path):
    folder = shutil.copytree(rewriter_folder("rewriter"), tmp_path / "model")
    assert (
        "'rewriter', which is not"
        in cli("rerank", examples / "lists.jsonl", "--model", folder).stderr
    )
    (folder / "rewriter_step.onnx").write_bytes(b"")
    with pytest.raises(rsel.RselError, match=r"rewriter_step\.onnx is truncated or altered"):
        rsel.Rewriter.load(folder)

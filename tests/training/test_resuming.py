import json
import shlex

import pytest

import rsel
from rsel.core.model_folder import WORKSPACE
from rsel.index.sentences import SENTENCES
from rsel.training.first_stage import PASSES
from rsel.training.loop import Need

STEPS = (30, 25)


class Watcher(rsel.Progress):
    """Collects notes, and interrupts the build late in one stage."""

    def __init__(self, stage=None, share=0.8):
        self.stage, self.share, self.notes = stage, share, []

    def note(self, text):
        self.notes.append(text)

    def update(self, stage, share_done, seconds_left):
        if stage == self.stage and share_done > self.share:
            raise KeyboardInterrupt


def files_of(index):
    return json.loads((index / "manifest.json").read_text())["files"]


@pytest.fixture(scope="module")
def logs(examples, tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs") / "logs.jsonl"
    logs.write_text("\n".join((examples / "support.jsonl").read_text().splitlines()[:120]))
    return logs


@pytest.fixture(scope="module")
def build(logs, tiny_encoder):
    def run(out, progress, seed=0, device="cpu"):
        options = {"encoder": tiny_encoder, "steps": STEPS, "device": device, "seed": seed}
        rsel.build(logs, out, progress=progress, **options)
        return files_of(out)

    return run


@pytest.fixture(scope="module")
def whole(build, tmp_path_factory):
    return build(tmp_path_factory.mktemp("whole"), Watcher())


def test_an_interrupted_build_resumes_and_ends_with_the_same_index(build, whole, tmp_path):
    for stage in ("Training the encoder", "Training the reranker"):
        with pytest.raises(KeyboardInterrupt):
            build(tmp_path / "index", Watcher(stage))
    files = build(tmp_path / "index", watcher := Watcher())
    assert "Training the encoder resumes from its checkpoint at step 30." in watcher.notes
    assert "Training the reranker resumes from its checkpoint at step 20." in watcher.notes
    assert files == whole
    assert not (tmp_path / "index" / "checkpoints").exists()


def test_muon_resumes_too(build, whole, tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):  # AdamW's checkpoint, which Muon cannot go on from.
        build(tmp_path / "index", Watcher("Training the encoder", 0.7))
    monkeypatch.setattr("rsel.training.first_stage.MUON_FROM", 0)
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "index", first := Watcher("Training the encoder", 0.7))
    files = build(tmp_path / "index", second := Watcher())
    assert "Training the encoder starts anew" in first.notes[-1]
    assert "Training the encoder resumes from its checkpoint at step 20." in second.notes
    assert whole != files == build(tmp_path / "whole", Watcher())


def test_a_build_resumes_on_a_gpu(cuda, build, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "index", Watcher("Training the reranker"), device=cuda)
    build(tmp_path / "index", watcher := Watcher(), device=cuda)
    assert "Training the reranker resumes from its checkpoint at step 20." in watcher.notes


@pytest.mark.parametrize("fault", ["other settings", "truncated", "another network"])
def test_an_unusable_checkpoint_is_passed_over(build, tmp_path, fault):
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "index", Watcher("Training the encoder", 0.7))
    (checkpoint,) = (tmp_path / "index" / "checkpoints").iterdir()
    if fault == "truncated":
        checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    if fault == "another network":
        checkpoint.write_bytes(checkpoint.read_bytes().replace(b"by_distance", b"by_position"))
    watcher = Watcher("Training the encoder", 0)
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "index", watcher, seed=int(fault == "other settings"))
    assert "Training the encoder starts anew" in watcher.notes[-1]


def advised(result):
    """The arguments of the command that ends a warning."""
    assert result.exit_code == 0 and "Warning: --budget ended training" in result.stderr
    return shlex.split(result.stderr.splitlines()[-1])[1:]


def test_a_build_that_ran_out_of_time_says_so_and_its_advice_gives_the_whole_build(
    cli, logs, tiny_encoder, build, tmp_path, monkeypatch
):
    monkeypatch.setattr(Need, "steps", lambda need, _: STEPS[need.passes != PASSES])
    whole = build(tmp_path / "whole", Watcher())
    out, options = tmp_path / "my index", ("--encoder", tiny_encoder, "--device", "cpu")
    command = advised(cli("index", "build", logs, "--budget", "0.001s", "--out", out, *options))
    assert shlex.join(command) in cli("index", "info", "--index", out).stdout
    assert rsel.Index(out).info().cut_short

    continued = cli(*command)
    assert "resumes from its checkpoint at step 1." in continued.stderr
    assert "takes up to 30 steps: about" in continued.stderr and "Warning" not in continued.stderr
    # The heads of groups are carried over from the index that a build replaces.
    assert files_of(out) | {SENTENCES: ""} == whole | {SENTENCES: ""}
    assert "Warning" not in cli("index", "info", "--index", out).stdout
    assert not (out / "checkpoints").exists()


@pytest.mark.parametrize("model", ["dual-encoder", "rewriter", "rewriter-tagger", "can"])
def test_each_kind_of_model_goes_on_after_its_budget_and_after_an_interrupt(
    model, cli, logs, examples, tiny_encoder, tmp_path, monkeypatch
):
    data, options = examples / "rewrites.jsonl", ["--set", "width=16", "--set", "heads=2"]
    if model == "rewriter-tagger":
        options += ["--encoder", tiny_encoder]
    elif model == "dual-encoder":
        data, options = logs, ["--set", "hidden=8"]
    elif model == "can":
        data, options = tmp_path / "stories.jsonl", []
        data.write_text(cli("stories", "train", "--count", 60).stdout)
    monkeypatch.setattr(Need, "steps", lambda *_: 3)
    out = tmp_path / "model"
    options += ["--out", out, "--device", "cpu"]
    command = advised(cli("train", model, data, "--budget=0.001s", *options))
    before = (out / "model.json").read_bytes()

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("rsel.training.job.publish", interrupt)
        assert "resumes from its checkpoint at step 1." in cli(*command).stderr
    assert (out / "model.json").read_bytes() == before
    finished = cli(*command)
    assert "resumes from its checkpoint at step 3." in finished.stderr
    assert finished.exit_code == 0 and "Warning" not in finished.stderr
    assert not (out / WORKSPACE).exists()

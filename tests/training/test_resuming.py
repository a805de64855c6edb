import json

import pytest

import rsel


class Watcher(rsel.Progress):
    """Collects notes, and interrupts the build late in one stage."""

    def __init__(self, stage=None):
        self.stage, self.notes = stage, []

    def note(self, text):
        self.notes.append(text)

    def update(self, stage, share_done, seconds_left):
        if stage == self.stage and share_done > 0.8:
            raise KeyboardInterrupt


@pytest.fixture(scope="module")
def build(examples, tiny_encoder, tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs") / "logs.jsonl"
    logs.write_text("\n".join((examples / "support.jsonl").read_text().splitlines()[:120]))

    def run(out, progress, seed=0, device="cpu"):
        options = {"encoder": tiny_encoder, "steps": (30, 20), "device": device, "seed": seed}
        rsel.build(logs, out, progress=progress, **options)
        return json.loads((out / "manifest.json").read_text())["files"]

    return run


def test_an_interrupted_build_resumes_and_ends_with_the_same_index(build, tmp_path):
    for stage in ("Training the encoder", "Training the reranker"):
        with pytest.raises(KeyboardInterrupt):
            build(tmp_path / "index", Watcher(stage))
    files = build(tmp_path / "index", watcher := Watcher())
    assert "Training the encoder resumes from its checkpoint at step 30." in watcher.notes
    assert "Training the reranker resumes from its checkpoint at step 15." in watcher.notes
    assert files == build(tmp_path / "whole", Watcher())
    assert not (tmp_path / "index" / "checkpoints").exists()


def test_a_build_resumes_on_a_gpu(cuda, build, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "index", Watcher("Training the reranker"), device=cuda)
    build(tmp_path / "index", watcher := Watcher(), device=cuda)
    assert "Training the reranker resumes from its checkpoint at step 15." in watcher.notes


@pytest.mark.parametrize("fault", ["other settings", "cut short"])
def test_an_unusable_checkpoint_is_passed_over(build, tmp_path, fault):
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "index", Watcher("Training the encoder"))
    (checkpoint,) = (tmp_path / "index" / "checkpoints").iterdir()
    if fault == "cut short":
        checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    build(tmp_path / "index", watcher := Watcher(), seed=int(fault == "other settings"))
    assert not any("resumes" in note for note in watcher.notes)

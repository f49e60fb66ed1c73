"""A run that is stopped in any way ends, once resumed, as an unbroken one does."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from support import COMMAND, largest_difference, mmtrain, read_json, refused, scores_by_epoch, write, write_image

import mmtrain as library
from mmtrain.data import builder

STOPPER = """
import os, keras
class Stop(keras.callbacks.Callback):
    steps = 0
    def on_train_batch_end(self, batch, logs=None):
        self.steps += 1
        if self.steps == int(os.environ.get("STEP", 0)):
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))
"""
TEXT = ["data=text_pairs", "model=siamese_bilstm", "train.epochs=5"]


def assert_same_run(run, other):
    assert largest_difference(run, other) == 0
    assert scores_by_epoch(run) == scores_by_epoch(other)
    assert read_json(Path(run, "metrics.json")) == read_json(Path(other, "metrics.json"))


def test_kill_9_then_sigterm_then_ctrl_c_in_mid_epoch(project, demo_run):
    write("stopper.py", STOPPER)
    start = [*TEXT, "train.callbacks=[stopper.Stop]", "train.checkpoint_seconds=0", "hydra.run.dir=run"]
    mmtrain(*start, env={"STEP": "45", "SIGNAL": "9"}, status=-9)
    for number in (signal.SIGTERM, signal.SIGINT):
        stop = {"STEP": "40", "SIGNAL": str(number.value)}
        done = mmtrain("resume", "run", "train.checkpoint_seconds=999", env=stop, status=128 + number)
        assert "mmtrain resume run" in done.stderr and "Traceback" not in done.stderr
    assert read_json("run/run.json")["status"] == "interrupted"
    last = mmtrain("resume", "run", "train.callbacks=[]").stdout  # The kill may come before step 45 is on the disk.
    assert re.search("from epoch 4, step 2[67]", last), "a callback counted steps that were passed over"
    assert_same_run("run", demo_run("text_pairs", "siamese_bilstm"))


def test_the_compiled_bilstm_resumes_exactly_and_scores_as_the_fused_one(project, monkeypatch):
    write("stopper.py", STOPPER)
    job = [*TEXT, "train.epochs=2", "train.batch_size=16", "train.report=false"]
    mmtrain(*job, "train.callbacks=[stopper.Stop]", "hydra.run.dir=run", env={"STEP": "80", "SIGNAL": "15"}, status=143)
    mmtrain("resume", "run", "train.callbacks=[]")
    mmtrain(*job, "hydra.run.dir=unbroken")
    assert_same_run("run", "unbroken")
    monkeypatch.setattr("mmtrain.training.fit.STEPS_WORTH_COMPILING", 10**9)
    fused = library.train(job)
    assert largest_difference("run", fused.path) > 0, "the two took one path"
    assert read_json("run/metrics.json")["test"]["loss"] == pytest.approx(fused.metrics["test"]["loss"], abs=0.02)


def test_extending_past_a_damaged_checkpoint_with_augmentation_and_batch_norm(project, demo_run):
    mmtrain("data=masks", "train.epochs=3", "hydra.run.dir=run")
    newest = max(Path("run/checkpoints").glob("step-*"))
    newest.write_bytes(newest.read_bytes()[:-100])
    assert "damaged" in mmtrain("resume", "run", "train.epochs=5").stderr
    assert_same_run("run", demo_run("masks"))
    assert "is finished" in mmtrain("resume", "run").stdout


def train_on_a_disk(options):
    """Train into a disk of its own, and copy what it holds afterwards to `run`."""
    if subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    script = f'mkdir disk; mount -t tmpfs -o {options} none disk; "$@"; code=$?; cp -r disk/run run; exit $code'
    command = ["unshare", "-m", "sh", "-c", script, "sh", *COMMAND, *TEXT, "hydra.run.dir=disk/run"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_full_disk_loses_nothing(project, demo_run):
    demo, done = demo_run("text_pairs", "siamese_bilstm"), train_on_a_disk("size=6m")
    assert done.returncode == 1 and "disk is full" in done.stderr and "resume" in done.stderr, done.stderr
    assert "from epoch" in mmtrain("resume", "run").stdout
    assert_same_run("run", demo)


def test_a_read_only_folder_is_named(project):
    done = train_on_a_disk("ro")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert all(words in done.stderr for words in ("disk/run", "Read-only", "hydra.run.dir"))


def test_a_run_is_never_overwritten_or_trained_twice_at_once(project, demo_run):
    shutil.copytree(demo_run("text_pairs", "siamese_bilstm"), "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir() if path.is_file()}
    assert "mmtrain resume run" in refused("hydra.run.dir=run")
    assert "train.start_from=run" in refused("resume", "run", "train.batch_size=8")
    with FileLock("run/checkpoints/lock"):
        assert "Another process" in refused("resume", "run", "train.epochs=9")
    assert before == {path: path.read_bytes() for path in Path("run").iterdir() if path.is_file()}
    write("mine/config.yaml", "my own")
    assert "overwrite config.yaml" in refused("hydra.run.dir=mine")


@pytest.fixture
def photos(project):
    for number in range(40):
        write_image(f"photos/{number % 2}/{number}.png", np.random.default_rng(number).integers(0, 255, (8, 8)))
    return [
        "data=image_folders",
        "data.source.path=photos",
        "train.epochs=1",
        "train.batch_size=4",
        "train.report=false",
    ]


def test_changed_data_is_refused_but_a_copy_is_not(photos):
    run = library.train(photos).path
    shutil.copytree("photos", "copy", copy_function=shutil.copy)
    write_image("photos/1/7.png", np.zeros((8, 8)))
    with pytest.raises(library.UserError, match=r"content of image differs in 1 of 40 rows, first at photos/1/7.png"):
        library.resume(run, ["train.epochs=2"])
    os.remove("photos/1/7.png")
    with pytest.raises(library.UserError, match="had 40 rows, and now has 39"):
        library.resume(run, ["train.epochs=2"])
    assert len(library.resume(run, ["train.epochs=2", "data.source.path=copy"]).history) == 2


def test_a_bad_file_met_while_streaming_costs_no_progress(photos, monkeypatch):
    monkeypatch.setattr(builder, "EAGER_ROWS", 10)
    monkeypatch.setattr(builder, "SAMPLE_ROWS", 1)
    monkeypatch.setattr("mmtrain.training.blocks.MOST_STEPS", 1)
    clean = library.train(photos)
    data = library.runs.prepare.new_data(clean.config)
    batches = data.batches("train", 4)
    late = Path(data.loader.parts.place(int(batches.drawn()[batches.plan()[4][0], 0])))
    good = late.read_bytes()
    late.write_bytes(good[:40])
    with pytest.raises(library.UserError, match=late.name):
        library.train([*photos, "hydra.run.dir=run"])
    assert max(Path("run/checkpoints").glob("step-*")).name == "step-000000-000000004.npz"
    shutil.copytree("run", "skipping")
    assert library.resume("skipping", ["data.on_bad_row=skip"]).metrics["rows"]["skipped"] == 1
    late.write_bytes(good)
    assert_same_run(library.resume("run").path, clean.path)

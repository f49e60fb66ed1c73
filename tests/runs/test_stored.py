"""Run folders of every format version open, predict the same and resume.

`pretrained` carries its preset, a tiny vision transformer with random weights, and names it as `run/preset`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import read_json, refused, write

import mmtrain
from mmtrain.runs.folder import FORMAT

STORED = Path(__file__).parents[1] / "stored"
RUNS = sorted(path.parent for path in STORED.glob("format-*/*/run.json"))


def test_this_format_is_stored():
    assert len([run for run in RUNS if run.parent.name == f"format-{FORMAT}"]) >= 6


@pytest.mark.parametrize("stored", RUNS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_run_predicts_the_same_and_resumes(project, stored):
    shutil.copytree(stored, "run")
    run = mmtrain.load("run")
    found, expected = run.evaluate(), run.metrics["test"]
    np.testing.assert_allclose(found["loss"], expected["loss"], rtol=1e-4)
    assert found.keys() == expected.keys()
    before = run.history
    after = mmtrain.resume("run", ["train.epochs=3"]).history
    assert after[:2] == before and after[2]["loss"] < before[0]["loss"]


def test_a_newer_format_is_refused_by_name(project):
    shutil.copytree(RUNS[0], "run")
    write("run/run.json", json.dumps(read_json("run/run.json") | {"format_version": FORMAT + 1}))
    for command in ("evaluate", "resume"):
        assert f"format version {FORMAT + 1}" in refused(command, "run")

"""Every built-in data option with every built-in model, against tests/golden. See docs/testing.md."""

import itertools
import math
import os
from pathlib import Path

import pytest
from support import write

import mmtrain
from mmtrain.testing import UPDATE, assert_golden, assert_text, snapshot

GOLDEN = Path(__file__).parent / "golden"


def options(group):
    return sorted(file.stem for file in (GOLDEN.parents[1] / "conf" / group).glob("*.yaml"))


PAIRINGS = [f"{data}-{model}" for data, model in itertools.product(options("data"), options("model"))]
PAIRINGS = [pairing for pairing in PAIRINGS if not pairing.endswith("-pretrained")]  # It needs a download.


def overrides(pairing):
    return [f"{group}={option}" for group, option in zip(("data", "model"), pairing.split("-"), strict=True)]


def distinct_pairings():
    """The first of the valid pairings that have the same data and network."""
    found = {}
    for pairing in PAIRINGS:
        if (file := GOLDEN / f"{pairing}.txt").exists():
            found.setdefault(file.read_text("utf-8").partition("[dataset]")[2], pairing)
    return [pairing for text, pairing in found.items() if text]


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_a_pairing_builds_or_is_refused_as_before(pairing, project):
    try:
        text = snapshot(overrides(pairing))
    except mmtrain.UserError as error:
        text = f"[refused]\n{error}\n"
    assert_text(text, GOLDEN / f"{pairing}.txt")


def test_no_golden_file_is_left_over():
    assert {file.stem for file in GOLDEN.iterdir()} <= set(PAIRINGS)


@pytest.mark.parametrize(
    "pairing", ["text_pairs-dual_cnn", "images-siamese_bilstm", "images-cnn", "images-unet", "masks-cnn"]
)
def test_a_model_that_does_not_fit_is_refused_before_a_run_begins(pairing, project):
    with pytest.raises(mmtrain.UserError, match="model"):
        mmtrain.train(overrides(pairing))
    assert not os.listdir(project)


@pytest.mark.parametrize("pairing", distinct_pairings())
def test_a_pairing_trains(pairing, project):
    metrics = mmtrain.train([*overrides(pairing), "train.epochs=1", "train.report=false"]).metrics
    assert math.isfinite(metrics["test"]["loss"])
    assert f"parameters: {metrics['parameters']}\n" in (GOLDEN / f"{pairing}.txt").read_text("utf-8")


def test_the_helper_in_a_users_project(project, monkeypatch):
    write("rows.csv", "size,kind\n" + "".join(f"{row},{row % 2}\n" for row in range(20)))
    source = f"source: {{type: table, path: '{project / 'rows.csv'}'}}"
    write("conf/data/mine.yaml", source + "\ninputs: {size: number}\ntargets: {kind: category}\n")
    golden = project / "golden" / "mine.txt"
    monkeypatch.delenv(UPDATE, raising=False)
    with pytest.raises(AssertionError, match=f"no golden file.*{UPDATE}=1"):
        assert_golden(["data=mine"], golden)
    with monkeypatch.context() as updating:
        updating.setenv(UPDATE, "1")
        assert_golden(["data=mine"], golden)
    written = golden.read_text("utf-8")
    assert 'data.source.path: "./rows.csv"' in written
    assert "inputs.size: float32 (None, 1)" in written
    assert_golden({"data": "mine"}, golden)  # A second model in the process has the same names.
    with pytest.raises(AssertionError) as failure:
        assert_golden(["data=mine", "model.hidden=[7]"], golden)
    assert "-model.hidden: [128]\n+model.hidden: [7]" in str(failure.value)
    assert "+hidden.0/kernel: (16, 7)" in str(failure.value)
    assert golden.read_text("utf-8") == written

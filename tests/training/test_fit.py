"""What training does by default, through the Python interface."""

from pathlib import Path

import numpy as np
import pandas
import pytest
from sklearn import metrics
from support import data_config, largest_difference, read_csv, read_json, weights_of, write

import mmtrain
from mmtrain.backend import keras
from mmtrain.training.checkpoints import State

rng = np.random.default_rng(0)
QUICK = {"epochs": 1, "report": False}
NUMBERS = [{"x": x, "y": x > 0.5, "w": 1 + 20 * (x > 0.5)} for x in rng.random(100).tolist()]


def test_inputs_and_targets_are_bound_by_name(project):
    table = pandas.DataFrame({"before": rng.normal(size=300), "after #2": rng.normal(size=300)}, index=range(7, 307))
    table["z"], table["a/b"] = 1000 + 50 * table["before"], table["after #2"] > 0
    config = data_config({"before": "number", "after #2": "number"}, {"z": "number", "a/b": "category"})
    run = mmtrain.train(config | {"train": {"epochs": 25}}, table)
    scored = mmtrain.load(run.path).predict(table[["after #2", "before"]])
    assert list(scored.index) == list(table.index)
    assert metrics.r2_score(table["z"], scored["predicted_z"]) > 0.9
    found = run.evaluate(table)
    assert found["z"]["mae"] == pytest.approx(metrics.mean_absolute_error(table["z"], scored["predicted_z"]), rel=1e-4)
    assert found["a/b"]["roc_auc"] == pytest.approx(metrics.roc_auc_score(table["a/b"], scored["probability_a/b_true"]))
    assert found["a/b"]["accuracy"] > 0.9


@pytest.mark.parametrize(("target", "data"), [({"class_weights": {"true": 21}}, {}), ({}, {"row_weight": "w"})])
def test_weights_change_the_loss_as_they_say(project, target, data):
    config = data_config({"x": "number"}, {"y": {"type": "category"} | target}, data=data, train={**QUICK, "epochs": 5})
    run = mmtrain.train(config, NUMBERS)
    scored = run.predict(NUMBERS)
    right = np.where(scored["y"], scored["probability_y_true"], scored["probability_y_false"])
    assert run.evaluate(NUMBERS)["loss"] == pytest.approx(np.mean(-np.log(right) * scored["w"]), rel=1e-4)
    assert scored["probability_y_true"].mean() > 0.6


def test_batch_norm_keeps_up_on_sixty_images(project):
    rows = [{"x": rng.normal(n % 3, 2, (16, 16, 3)) * 40, "y": n % 3} for n in range(60)]
    split = {"split": {"validation": 0, "test": 0}}
    run = mmtrain.train(data_config({"x": "image"}, {"y": "category"}, data=split, train={**QUICK, "epochs": 6}), rows)
    assert run.history[-1]["accuracy"] > 0.9 and run.evaluate(rows)["y"]["accuracy"] > 0.9
    assert set(run.metrics) == {"rows", "parameters"}


def test_a_stalled_run_slows_down_stops_and_keeps_its_best_weights(project):
    rows = [{"x": f"word{n} word{n}", "y": label} for n, label in enumerate(rng.integers(0, 2, 60).tolist())]
    more = {"train": {"patience": 5, "report": False}, "optimizer": {"learning_rate": 0.01}}
    run = mmtrain.train(data_config({"x": {"type": "text", "min_count": 1}}, {"y": "category"}, **more), rows)
    losses = [line["val_loss"] for line in run.history]
    assert len(losses) == np.argmin(losses) + 6
    assert run.history[-1]["learning_rate"] == pytest.approx(run.history[-2]["learning_rate"] / 2)
    assert run.metrics["validation"]["loss"] == pytest.approx(min(losses))


class Sabotage(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 2:
            self.model.weights[-1].assign(self.model.weights[-1] * np.nan)


def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_checkpoint(project):
    config = data_config({"x": "number"}, {"y": "category"}, train={"callbacks": [f"{__name__}.Sabotage"]})
    with pytest.raises(mmtrain.RunError, match="NaN.*epoch 3"):
        mmtrain.train(config | {"hydra.run.dir": "run"}, NUMBERS)
    state = State.read(max(Path("run/checkpoints").glob("step-*")))
    assert state.epoch == 2 and all(np.isfinite(value).all() for value in state.variables)
    assert read_json("run/run.json")["status"] == "failed"


def test_blocks_of_steps_train_as_single_steps_do(project):
    write(
        "watching.py",
        "import keras\nclass Each(keras.callbacks.Callback):\n    def on_batch_end(self, *a, **k): pass\n",
    )
    config = ["data=text_pairs", "train.epochs=1", "train.report=false"]
    blocks, steps = mmtrain.train(config), mmtrain.train([*config, "train.callbacks=[watching.Each]"])
    assert blocks.path != steps.path and largest_difference(blocks.path, steps.path) == 0


@pytest.mark.parametrize("job", ["data=mixed", "data=masks data.targets.mask.loss=dice", "data=image_pairs"])
def test_float64_trains_saves_and_scores_each_kind_of_target(project, job):
    run = mmtrain.train([*job.split(), "train.precision=float64", "train.epochs=1", "train.report=false"])
    assert {array.dtype.name for array in weights_of(run.path).values() if array.dtype.kind == "f"} == {"float64"}
    assert mmtrain.load(run.path).evaluate()["loss"] == pytest.approx(run.metrics["test"]["loss"])


def test_bfloat16_trains_but_saves_float32(project):
    run = mmtrain.train(["data=image_folders", "train.epochs=3", "train.report=false", "train.precision=bfloat16"])
    assert run.metrics["test"]["label"]["accuracy"] > 0.8
    assert {layer.compute_dtype for layer in mmtrain.load(run.path).model._flatten_layers()} == {"float32"}


def test_a_run_starts_from_anothers_weights_and_vocabulary(project, demo_run):
    earlier = demo_run("text_pairs", "siamese_bilstm")
    rows = mmtrain.load(earlier).config.data.source.read().columns
    config = data_config({"first": "text", "second": "text"}, {"relation": "category"})
    run = mmtrain.train(config | {"train": QUICK | {"start_from": str(earlier)}}, pandas.DataFrame(rows)[:40])
    assert run.history[0]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("body", "key", "words"),
    [
        ("def make(column):\n    return 1 / 0", "model.towers.number.type", r"line 3, in make.*ZeroDivision"),
        (
            "def make(inputs, targets):\n    return keras.Sequential([keras.Input((1,)), keras.layers.Dense(2)])",
            "model.type",
            "softmax",
        ),
        ("def make(truth, prediction):\n    return truth.nothing", "data.targets.y.loss", r"line 3, in make.*nothing"),
        (
            "class make(keras.callbacks.Callback):\n    def on_epoch_end(self, *a, **k): 1 / 0",
            "train.callbacks",
            "line 3",
        ),
    ],
)
def test_errors_in_users_code_point_at_their_line(project, body, key, words):
    module = key.replace(".", "_")
    write(f"{module}.py", f"import keras\n{body}\n")
    path = f"{module}.make"
    config = data_config({"x": "number"}, {"y": "category"}, train=QUICK) | {
        key: [path] if "callbacks" in key else path
    }
    with pytest.raises(mmtrain.UserError, match=f"(?s){words}"):
        mmtrain.train(config, NUMBERS)
    assert len(list(Path("outputs").glob("*"))) == ("callbacks" in key), "only a run that trained leaves a folder"


def test_datasets_have_known_shapes_and_a_new_order_each_pass(project):
    data = mmtrain.datasets(["data=mixed", "train.batch_size=16"])
    inputs, targets, weights = data.train.element_spec
    shapes = {name: spec.shape.as_list()[1:] for name, spec in (inputs | targets).items()}
    assert shapes == {
        "photo": [8, 8, 1],
        "note": [None],
        "weight": [1],
        "region": [],
        "digit": [],
        "price": [1],
        "tags": [3],
    }
    assert set(weights) == set(targets) and data.columns["tags"].classes == ["fragile", "gift", "urgent"]
    first, second, held, again = (
        np.concatenate([batch[1]["price"] for batch in split]).ravel().tolist()
        for split in (data.train, data.train, data.test, data.test)
    )
    assert first != second and sorted(first) == sorted(second) and held == again
    assert len(mmtrain.datasets(["data=images"]).train.element_spec) == 2


def test_the_minimal_siamese_is_the_textbook_network(project, demo_run):
    run = mmtrain.load(demo_run("text_pairs", "siamese_bilstm_minimal"))
    words = run.columns["first"].vocabulary_size
    assert run.metrics["parameters"] == 100 * words + 2 * 4 * 64 * (100 + 64 + 1) + 128 * 3 + 3
    assert list(read_csv(run.path / "history.csv")[0])[:5] == [
        "epoch",
        "seconds",
        "examples_per_second",
        "loss",
        "val_loss",
    ]

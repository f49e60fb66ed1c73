"""TensorBoard and MLflow, with the real libraries and local stores."""

import json
import sys

import pytest
from support import mmtrain, read_csv, read_json, write

from mmtrain.config.validate import validate
from mmtrain.errors import UserError
from mmtrain.runs.folder import RunFolder

CONFIG = """
source: {type: table, path: rows.csv}
inputs: {"size (m²)": {type: number}}
targets: {kind: {type: category}}
"""


@pytest.fixture(scope="module", autouse=True)
def _local_only():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)
        yield


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    """A run of two epochs, which was then resumed from another folder for two more."""
    home = tmp_path_factory.mktemp("tracked")
    write(home / "rows.csv", "size (m²),kind\n" + "".join(f"{at},{at > 30}\n" for at in range(60)))
    write(home / "conf/data/rows.yaml", CONFIG)
    done = mmtrain("data=rows", "train.epochs=2", "train.callbacks=[tensorboard,mlflow]", "hydra.run.dir=run", cwd=home)
    assert done.stderr == ""
    mmtrain("resume", home / "run", "train.epochs=4", cwd=tmp_path_factory.mktemp("elsewhere"))
    return home / "run"


def mlflow_run(folder):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{folder.parent / 'mlflow.db'}")
    (run,) = client.search_runs([client.get_experiment_by_name("mmtrain").experiment_id])
    return client, run


def board(folder, tag):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    events = EventAccumulator(str(folder / "tensorboard"), {"tensors": 0}).Reload()
    return [(event.step, make_ndarray(event.tensor_proto).item()) for event in events.Tensors(tag)]


def history(folder, column):
    return [(int(line["epoch"]), pytest.approx(float(line[column]))) for line in read_csv(folder / "history.csv")]


def config_with(folder, *callbacks):
    raw = RunFolder(folder).raw_config()
    return validate(raw | {"train": raw["train"] | {"callbacks": list(callbacks)}})


@pytest.mark.parametrize("column", ["loss", "val_accuracy", "learning_rate"])
def test_a_resumed_run_continues_both_logs(tracked, column):
    client, run = mlflow_run(tracked)
    points = sorted((point.step, point.value) for point in client.get_metric_history(run.info.run_id, column))
    assert points == history(tracked, column)
    assert board(tracked, column) == history(tracked, column)
    assert len(points) == 4


def test_mlflow_has_the_config_and_the_status(tracked):
    _, run = mlflow_run(tracked)
    assert run.info.status == "FINISHED"
    assert run.data.params["optimizer.learning_rate"] == "0.001"
    assert run.data.params["data.inputs.size _28_m²_29_.type"] == "number"


def test_final_scores_reach_both(tracked):
    loss = pytest.approx(read_json(tracked / "metrics.json")["test"]["loss"])
    assert mlflow_run(tracked)[1].data.metrics["test/loss"] == loss
    assert board(tracked, "test/loss")[-1][1] == loss
    assert "test/kind/accuracy" in mlflow_run(tracked)[1].data.metrics


def test_an_epoch_that_is_repeated_is_logged_once(tracked):
    from mmtrain.training.tracking import build_callbacks

    (tracker,) = build_callbacks(config_with(tracked, "mlflow"), tracked)
    tracker.on_epoch_end(3, {"loss": 9.0})
    client, run = mlflow_run(tracked)
    assert len(client.get_metric_history(run.info.run_id, "loss")) == 4


def test_trackers_leave_steps_in_blocks_and_only_the_chief_has_them(tracked, monkeypatch):
    from mmtrain.training.hooks import watches_batches
    from mmtrain.training.tracking import build_callbacks

    config = config_with(tracked, "tensorboard", "mlflow", "keras.callbacks.History")
    assert [watches_batches(each) for each in build_callbacks(config, tracked)] == [False] * 3
    monkeypatch.setenv("TF_CONFIG", json.dumps({"task": {"type": "worker", "index": 1}}))
    assert [type(each).__name__ for each in build_callbacks(config, tracked)] == ["History"]


@pytest.mark.parametrize("name", ["tensorboard", "mlflow"])
def test_a_missing_extra_is_named(tracked, monkeypatch, name):
    from mmtrain.training.tracking import build_callbacks

    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(UserError, match=rf"mmtrain\[{name}\]"):
        build_callbacks(config_with(tracked, name), tracked)


def test_wrong_options_are_named(tracked):
    from mmtrain.training.tracking import build_callbacks

    with pytest.raises(UserError, match="Did you mean 'log_dir'"):
        build_callbacks(config_with(tracked, {"type": "tensorboard", "logdir": "x"}), tracked)
    with pytest.raises(UserError, match="tracking_uri"):
        build_callbacks(config_with(tracked, {"type": "mlflow", "tracking_uri": "nonsense://"}), tracked)

"""The callbacks that `train.callbacks` names: TensorBoard's, MLflow's and the user's own."""

import atexit
import importlib.util
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import filelock

from mmtrain import terminal
from mmtrain.backend import keras, tf
from mmtrain.config.spec import CallbackSpec, Config
from mmtrain.errors import UserError, suggest, user_code
from mmtrain.files import write_json
from mmtrain.runs.folder import RunFolder
from mmtrain.spec import flattened, import_object
from mmtrain.training import cluster

Values = dict[str, Any]


class Tracker(keras.callbacks.Callback):
    """Logs each epoch's scores. It has no hooks for batches, which would have the run take one step at a time."""

    options: ClassVar[tuple[str, ...]]

    def on_epoch_end(self, epoch: int, logs: Values) -> None:
        self.log({name: float(value) for name, value in logs.items() if _is_number(value)}, epoch + 1)

    def log(self, values: dict[str, float], epoch: int) -> None:
        raise NotImplementedError

    def finish(self, scores: dict[str, float], epoch: int) -> None:
        """Log the final scores, which are those of the weights of `epoch`."""
        self.log(scores, epoch)


class TensorBoard(Tracker):
    """Writes to `tensorboard/` in the run's folder, or to a folder named after the run under `log_dir`."""

    options = ("log_dir",)

    def __init__(self, config: Config, folder: RunFolder, log_dir: str | None = None) -> None:
        super().__init__()
        name = f"{folder.path.parent.name}_{folder.path.name}"
        path = Path(folder.record()["working_folder"], os.path.expanduser(log_dir), name) if log_dir else None
        self.writer = tf.summary.create_file_writer(str(path or folder.path / "tensorboard"))

    def log(self, values: dict[str, float], epoch: int) -> None:
        with self.writer.as_default(step=epoch):
            for name, value in values.items():
                tf.summary.scalar(name, value)
        self.writer.flush()


class MLflow(Tracker):
    """Logs to one MLflow run, whose id is kept in `mlflow.json`. Once training is under way, a fault only warns."""

    options = ("tracking_uri", "experiment")

    def __init__(
        self, config: Config, folder: RunFolder, tracking_uri: str | None = None, experiment: str | None = None
    ) -> None:
        super().__init__()
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
        import mlflow

        logging.getLogger("alembic").setLevel(logging.WARNING)
        self.folder, started_in = folder, Path(folder.record()["working_folder"])
        local = f"sqlite:///{(started_in if started_in.is_dir() else Path.cwd()) / 'mlflow.db'}"
        experiment = str(experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME", "mmtrain"))
        (locks := Path(config.cache_dir).expanduser()).mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(locks / "mlflow.lock"):  # The jobs of a sweep would all create the store at once.
                self.client = mlflow.MlflowClient(tracking_uri or os.environ.get("MLFLOW_TRACKING_URI", local))
                self.run_id = self._run_id(config, experiment)
            self.logged = {point.step for point in self.client.get_metric_history(self.run_id, "loss")}
        except Exception as error:  # Each kind of store has errors of its own.
            raise UserError(
                f"train.callbacks: MLflow cannot use its store: {error}\nCheck its `tracking_uri`. To log an earlier "
                f"run to another store, delete {folder.path / 'mlflow.json'}."
            ) from None

    def _run_id(self, config: Config, experiment: str) -> str:
        from mlflow.entities import Param

        if (self.folder.path / "mlflow.json").exists():
            return self.folder.json("mlflow.json")["run_id"]
        known = self.client.get_experiment_by_name(experiment)
        experiment_id = known.experiment_id if known else self.client.create_experiment(experiment)
        tags = {"mmtrain.folder": str(self.folder.path)}
        run_id = self.client.create_run(experiment_id, tags=tags, run_name=self.folder.path.name).info.run_id
        settings = flattened(config.model_dump(mode="json", exclude={"train": {"callbacks"}}))
        self.client.log_batch(run_id, params=[Param(_key(key), str(value)[:6000]) for key, value in settings.items()])
        write_json(self.folder.path / "mlflow.json", {"run_id": run_id})
        return run_id

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            terminal.warn(f"MLflow missed an update; history.csv and metrics.json have it all. {error}")

    def _set_status(self, status: str = "KILLED") -> None:
        with self._surviving():
            (self.client.update_run if status == "RUNNING" else self.client.set_terminated)(self.run_id, status)

    def on_train_begin(self, logs: Values | None = None) -> None:
        self._set_status("RUNNING")
        atexit.register(self._set_status)

    def on_train_end(self, logs: Values | None = None) -> None:
        atexit.unregister(self._set_status)
        self._set_status("FINISHED")

    def on_epoch_end(self, epoch: int, logs: Values) -> None:
        if epoch + 1 not in self.logged:  # A run that was killed before its checkpoint repeats an epoch.
            super().on_epoch_end(epoch, logs)

    def log(self, values: dict[str, float], epoch: int) -> None:
        from mlflow.entities import Metric

        metrics = [Metric(_key(name), value, int(time.time() * 1000), epoch) for name, value in values.items()]
        with self._surviving():
            self.client.log_batch(self.run_id, metrics)

    def finish(self, scores: dict[str, float], epoch: int) -> None:
        super().finish(scores, epoch)
        self._set_status("FINISHED")


TRACKERS: dict[str, Any] = {"tensorboard": TensorBoard, "mlflow": MLflow}


def build_callbacks(config: Config, folder: Path) -> list[keras.callbacks.Callback]:
    """Every worker runs the user's callbacks; only the chief logs."""
    specs = [spec for spec in config.train.callbacks if spec.type not in TRACKERS or cluster.is_chief()]
    return [_tracker(spec, config, RunFolder(folder)) if spec.type in TRACKERS else _own(spec) for spec in specs]


def log_scores(config: Config, path: Path) -> None:
    """Give the trackers the scores in a finished run's `metrics.json`, which are taken after `fit` has ended."""
    folder = RunFolder(path)
    for spec in (spec for spec in config.train.callbacks if spec.type in TRACKERS):
        metrics = folder.json("metrics.json")
        scores = flattened({split: metrics[split] for split in ("validation", "test") if split in metrics}, "/")
        _tracker(spec, config, folder).finish(scores, folder.record()["best_epoch"])


def _tracker(spec: CallbackSpec, config: Config, folder: RunFolder) -> Tracker:
    tracker, options = TRACKERS[spec.type], spec.model_extra or {}
    if importlib.util.find_spec(spec.type) is None:
        raise UserError(f"train.callbacks: {spec.type} needs an extra: pip install 'mmtrain[{spec.type}]'")
    for key in set(options) - set(tracker.options):
        raise UserError(f"train.callbacks: {spec.type} has no option {key!r}. {suggest(key, tracker.options)}")
    return tracker(config, folder, **options)


def _own(spec: CallbackSpec) -> keras.callbacks.Callback:
    with user_code(f"The callback {spec.type}"):
        callback = import_object(spec.type)(**spec.model_extra or {})
    if not isinstance(callback, keras.callbacks.Callback):
        raise UserError(f"train.callbacks: {spec.type} must give a keras.callbacks.Callback.")
    return callback


def _key(name: str) -> str:
    """A name in the characters that MLflow allows."""
    return re.sub(r"[^\w./ -]", lambda match: f"_{ord(match[0]):x}_", name)[:250]


def _is_number(value: Any) -> bool:
    """Users' callbacks may add anything to the logs."""
    return hasattr(value, "__float__") and not getattr(value, "shape", ())

"""The Python interface."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mmtrain import runner
from mmtrain.config.compose import Composer, Job
from mmtrain.data.rows import Rows
from mmtrain.runs import prepare
from mmtrain.runs.run import Run

if TYPE_CHECKING:
    from mmtrain.data.dataset import Datasets

Given = Sequence[str] | Mapping[str, Any]


def _job(config: Given, rows: Any) -> tuple[Job, Rows | None]:
    """A path in `rows` becomes the source's, so that the run can be resumed; other rows are passed on."""
    is_path = isinstance(rows, str | os.PathLike)
    usual = {"type": "folders" if os.path.isdir(rows) else "table", "path": os.fspath(rows)} if is_path else "python"
    job = Composer().job(config.split() if isinstance(config, str) else config, None if rows is None else usual)
    data = job.config.data
    if is_path and "path" in data.source.option_names():
        return replace(job, config=job.config.but(data=data.but(source=data.source.but(path=os.fspath(rows))))), None
    return job, None if rows is None else data.source.read(os.fspath(rows)) if is_path else prepare.as_rows(rows)


def train(config: Given = (), rows: Any = None) -> Run:
    """Train a run. `config` is a list of overrides or a dict; `rows` a path, a DataFrame or a list of dicts."""
    return runner.train(*_job(config, rows))  # type: ignore[return-value]


def resume(run: str | os.PathLike[str], overrides: Sequence[str] = (), rows: Any = None) -> Run:
    """Continue a run. One that was trained on a DataFrame or a list needs the same `rows` again."""
    return runner.resume(os.fspath(run), overrides, None if rows is None else prepare.as_rows(rows))  # type: ignore[return-value]


def load(run: str | os.PathLike[str]) -> Run:
    """Open a run's folder. If its config names users' code, that code is run."""
    return Run(run)


def datasets(config: Given = (), rows: Any = None) -> "Datasets":
    """`tf.data` datasets of the config's splits, for any Keras model."""
    job, given = _job(config, rows)
    data = prepare.new_data(job.config, given)
    data.loader.parts.tell_skipped()
    from mmtrain.data.dataset import Datasets

    return Datasets.of(data, job.config.batch_size, job.config.seed)

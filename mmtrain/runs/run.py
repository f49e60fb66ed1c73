"""A finished run, as `mmtrain.load` and `mmtrain.train` return it."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mmtrain import startup
from mmtrain.data.batches import Batches
from mmtrain.data.columns.base import Column
from mmtrain.data.examples.base import Examples
from mmtrain.data.examples.rows import EachRow
from mmtrain.data.loader import Loader
from mmtrain.data.parts import Parts
from mmtrain.data.rows import Rows
from mmtrain.data.schema import Columns
from mmtrain.data.sources.base import Source
from mmtrain.errors import UserError
from mmtrain.runs import prepare
from mmtrain.runs.folder import RunFolder

if TYPE_CHECKING:
    import keras
    import pandas

    from mmtrain.models.predictor import Predictor


class Run:
    """A run's scores and model. The model is loaded when it is first needed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.folder = RunFolder(os.fspath(path))
        prepare.find_code(self.folder)
        self.config = self.folder.config()
        self.preprocessing = self.folder.preprocessing()

    def __repr__(self) -> str:
        return f"Run({self.folder.shown!r})"

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        return self.folder.json("metrics.json")

    @property
    def history(self) -> list[dict[str, float]]:
        """The lines of `history.csv`."""
        return self.folder.history()

    @property
    def columns(self) -> dict[str, Column]:
        """The model's fitted inputs and targets."""
        return self.preprocessing.model.all

    @cached_property
    def model(self) -> "keras.Model":
        """The Keras model with the best weights. It takes batches as `mmtrain.datasets` gives them."""
        from mmtrain.backend import set_threads
        from mmtrain.runs.weights import load_model

        set_threads(self.config.small_matrices)
        return load_model(self.folder, self.config, self.preprocessing.model)

    @cached_property
    def predictor(self) -> "Predictor":
        from mmtrain.models.predictor import Predictor

        return Predictor(self.model, self.preprocessing.model, self.config.names_code("model"))

    def read(self, given: Any) -> Rows:
        """New rows: a path of the kind trained on, any table or folder of images, a DataFrame or a list of dicts."""
        if not isinstance(given, str | os.PathLike):
            return prepare.as_rows(given)
        path, source = os.fspath(given), self.config.data.source
        is_folder = os.path.isdir(os.path.expanduser(path))
        if "." in source.type or is_folder == (source.type in ("folders", "files")):
            return source.read(path)
        rows = Source.model_validate({"type": "folders" if is_folder else "table", "path": path}).read()
        if is_folder and len(images := list(self.preprocessing.rows.images.values())) == 1 and images[0].sources:
            rows.columns[images[0].sources[0]] = rows.columns["image"]
        return rows

    def batches(self, rows: Rows, columns: Columns, examples: Examples, facing: Columns, skip: bool) -> Batches:
        """New rows, read with `columns`, as batches of `facing`. They go by no cache."""
        self.folder.existing("model.keras")
        data = self.config.data
        advice = "Mend the data, or add --skip-bad-rows (in Python, skip_bad_rows=True)."
        parts = Parts([rows], skip or data.on_bad_row == "skip", advice)
        weight = data.row_weight if columns.targets and data.row_weight and rows.find(data.row_weight) else None
        loader = Loader(parts, columns.of_any_size() if self.preprocessing.rows.masks else columns, None, weight)
        parts.enforce()
        with startup.loading_meanwhile(self.config.names_code()):
            loader.encode(loader.columns)
            parts.enforce()
        good = parts.good(np.arange(len(rows)))
        return Batches(loader, good, examples, facing, self.config.batch_size, data.split.seed)

    def predict(self, rows: Any, embeddings: bool = False, skip_bad_rows: bool = False) -> "pandas.DataFrame":
        """The given rows with `predicted_TARGET` and `probability_TARGET_CLASS`. Masks come as arrays."""
        import pandas

        from mmtrain.runs.predict import predict

        found = predict(self, self.read(rows), embeddings, skip_bad_rows)
        return pandas.DataFrame(found, index=rows.index if isinstance(rows, pandas.DataFrame) else None)

    def evaluate(self, rows: Any = None, skip_bad_rows: bool = False) -> dict[str, Any]:
        """`{"loss": x, TARGET: {METRIC: x}}` for labelled rows, by default those of the test split."""
        config, learned = self.config, self.preprocessing
        if rows is None:
            data = prepare.saved_data(self.folder, config)
            if not len(data.rows("test")):
                raise UserError(f"{self.folder.shown} has no test split. Name labelled data to evaluate on.")
            batches = data.batches("test", config.batch_size, whole=learned.scores_whole_rows)
        elif config.data.examples.holds_out_classes:
            batches = self._pairs(self.read(rows), skip_bad_rows)
        else:
            examples = EachRow() if learned.scores_whole_rows else config.data.examples
            batches = self.batches(self.read(rows), learned.rows, examples, learned.model, skip_bad_rows)
        from mmtrain.models.scoring import score

        metrics = score(self.predictor, batches.for_scoring()).metrics
        if rows is not None:
            batches.loader.parts.tell_skipped("are not scored")
        return metrics

    def _pairs(self, rows: Rows, skip: bool) -> Batches:
        """A table of pairs as it stands; or pairs drawn from rows of any classes."""
        columns, facing = self.preprocessing.rows, self.preprocessing.model
        if facing.are_in(rows):
            return self.batches(rows, facing, EachRow(), facing, skip)
        (target,) = columns.targets.values()
        found = Loader(Parts([rows], skip=True), columns.but(inputs={}), None).class_names() or []
        widened = columns.but(targets={target.name: target.widen(list(filter(None, found)))})
        return self.batches(rows, widened, self.config.data.examples, facing, skip)

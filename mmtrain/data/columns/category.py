"""The `category` type: one class a row."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mmtrain.data import metrics
from mmtrain.data.classes import Classified, class_name, in_order
from mmtrain.data.columns.base import Input
from mmtrain.data.rows import is_empty
from mmtrain.errors import BadValue, UserError, some
from mmtrain.spec import learned


class CategoryInput(Input):
    """A class as an id from 1. An empty cell, or a class that training never saw, is id 0."""

    dtype: ClassVar[str] = "int32"
    kind: ClassVar[str] = "category"
    inheritable: ClassVar[tuple[str, ...]] = ("classes",)

    classes: list[str] = learned([])

    @property
    def vocabulary_size(self) -> int:
        return len(self.classes) + 1

    def parse(self, cell: Any, decimal: str) -> str:
        return "" if is_empty(cell) else class_name(cell, decimal)

    def learn(self, values: Sequence[str]) -> Self:
        return self.but(classes=in_order(filter(None, values), self.name))

    def encode(self, values: Sequence[str]) -> np.ndarray:
        ids = {name: index for index, name in enumerate(self.classes, 1)}
        return np.array([ids.get(value, 0) for value in values], self.dtype)


class CategoryTarget(Classified):
    """One class a row. The model gives a probability for each."""

    dtype: ClassVar[str] = "int32"
    activation: ClassVar[str] = "softmax"
    losses: ClassVar[tuple[str, ...]] = ("cross_entropy", "contrastive")

    @property
    def classes(self) -> list[str]:
        return list(self.counts)

    def parse(self, cell: Any, decimal: str) -> str:
        if is_empty(cell):
            raise BadValue("the target is empty")
        return class_name(cell, decimal)

    def learn(self, values: Sequence[str]) -> Self:
        if len(classes := set(values)) < 2:
            raise UserError(f"The target {self.name} has only the class {some(classes)!r} in training; it needs two.")
        return self.counted(values)

    def widen(self, values: Sequence[str]) -> Self:
        return self.with_classes(values)

    def encode(self, values: Sequence[str]) -> np.ndarray:
        return np.array([self.id_of(value) for value in values], self.dtype)

    def weights(self, truth: np.ndarray) -> np.ndarray:
        return self.weight_by_id[truth]

    def metric_names(self) -> list[str]:
        return ["accuracy", "macro_f1", *(["roc_auc"] if self.units in (0, 2) else [])]

    def tally(self, truth: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """The true class, the predicted one, and the last class's probability."""
        return np.column_stack([truth, prediction.argmax(1), prediction[:, -1]])

    def score(self, tallies: np.ndarray) -> dict[str, float]:
        truth, predicted = tallies[:, :2].astype(int).T
        hits, true, claimed = metrics.class_counts(truth, predicted, self.units)
        scores = {"accuracy": float(hits.sum() / len(truth)), "macro_f1": metrics.macro_mean(2 * hits, true + claimed)}
        return scores | ({"roc_auc": metrics.roc_auc(truth == 1, tallies[:, 2])} if self.units == 2 else {})

    def decode(self, prediction: np.ndarray) -> dict[str, list[Any]]:
        predicted = np.array(self.classes, object)[prediction.argmax(1)].tolist()
        return {f"predicted_{self.name}": predicted} | self.probabilities(prediction)

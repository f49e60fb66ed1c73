"""The `multilabel` type: any number of classes a row."""

import ast
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np

from mmtrain.data import metrics
from mmtrain.data.classes import Classified, class_name
from mmtrain.data.rows import is_empty
from mmtrain.errors import BadValue, UserError


class Multilabel(Classified):
    """A list of classes, or their names in one cell. A blank cell has none; a null is a missing target."""

    activation: ClassVar[str] = "sigmoid"
    losses: ClassVar[tuple[str, ...]] = ("binary_cross_entropy",)

    separator: str | None = None
    """What stands between the names in a cell; by default any of `,`, `;` and `|`."""

    @property
    def classes(self) -> list[str]:
        return list(self.counts)

    def parse(self, cell: Any, decimal: str) -> list[str]:
        if isinstance(cell, str):
            cell = self._names(cell.strip())
        elif is_empty(cell):
            raise BadValue("the target is missing; for no classes, give an empty list")
        return sorted({class_name(name) for name in np.atleast_1d(cell).tolist() if not is_empty(name)})

    def _names(self, text: str) -> list[Any]:
        if not (text.startswith("[") and text.endswith("]")):
            return text.split(self.separator) if self.separator else re.split("[,;|]", text)
        try:
            return list(ast.literal_eval(text))
        except (ValueError, SyntaxError):
            return self._names(text[1:-1])

    def learn(self, values: Sequence[list[str]]) -> Self:
        fitted = self.counted(chain.from_iterable(values))
        if not fitted.units:
            raise UserError(f"The target {self.name} has no classes in the training rows.")
        return fitted.but(shape=(fitted.units,))

    def widen(self, values: Sequence[list[str]]) -> Self:
        widened = self.with_classes(chain.from_iterable(values))
        return widened.but(shape=(widened.units,))

    def encode(self, values: Sequence[list[str]]) -> np.ndarray:
        present = np.zeros((len(values), self.units), bool)
        for row, names in zip(present, values, strict=True):
            row[[self.id_of(name) for name in names]] = True
        return present

    def weights(self, truth: np.ndarray) -> np.ndarray:
        """The mean weight of an example's classes."""
        count = truth.sum(1)
        return np.where(count > 0, truth @ self.weight_by_id / np.maximum(count, 1), 1).astype(np.float32)

    def metric_names(self) -> list[str]:
        return ["accuracy", "macro_f1", "micro_f1"]

    def tally(self, truth: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.stack([truth > 0.5, prediction > 0.5], 1)

    def score(self, tallies: np.ndarray) -> dict[str, float]:
        truth, predicted = tallies[:, 0], tallies[:, 1]
        hits, both = (truth & predicted).sum(0), truth.sum(0) + predicted.sum(0)
        return {
            "accuracy": float((truth == predicted).all(1).mean()),
            "macro_f1": metrics.macro_mean(2 * hits, both),
            "micro_f1": float(2 * hits.sum() / max(both.sum(), 1)),
        }

    def decode(self, prediction: np.ndarray) -> dict[str, list[Any]]:
        names = np.array(self.classes, object)
        predicted = [(self.separator or ";").join(names[row > 0.5]) for row in prediction]
        return {f"predicted_{self.name}": predicted} | self.probabilities(prediction)

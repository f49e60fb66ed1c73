"""The `number` type."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mmtrain.data import metrics
from mmtrain.data.columns.base import Target
from mmtrain.data.normalize import Normalized
from mmtrain.data.rows import EITHER_MARK, is_empty
from mmtrain.errors import BadValue
from mmtrain.spec import learned

MISSING = frozenset({"na", "n/a", "#n/a", "nan", "none", "null", "?"})
WORDS = {"true": 1.0, "false": 0.0}
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '\u00a0\u202f\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
SWAPPED = str.maketrans(",.", ".,")


def _plain(text: str, decimal: str) -> str:
    """A number as Python writes it: with a point, and nothing between its thousands."""
    grouped = GROUPED.fullmatch(text)
    if grouped and grouped[1] not in (decimal or EITHER_MARK):
        text = text.replace(grouped[1], "")
    return text.translate(SWAPPED) if "," in decimal else text


def _cause(text: str, decimal: str) -> str:
    if sign := next((each for each in text if each == "%" or unicodedata.category(each) == "Sc"), None):
        return f", as {sign} may change its scale. Format the column as plain numbers, or convert it in a `reader`"
    if re.fullmatch(r"[-+\d\s.,]*[.,][\d\s]*", text):
        doubt = f"with the decimal mark {decimal!r}" if len(decimal) == 1 else "whose decimal mark is known"
        return f" {doubt}. Set data.source.decimal to '.' or ','"
    return ""


def parse_number(cell: Any, decimal: str) -> float:
    """A cell as a number; NaN if it is missing."""
    if is_empty(cell):
        return math.nan
    if isinstance(cell, str):
        text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
        if text in MISSING or text in WORDS:
            return WORDS.get(text, math.nan)
        value: Any = _plain(text, decimal)
    else:
        value = cell
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise BadValue(f"{cell!r} is not a number{_cause(str(cell), decimal)}") from None
    if abs(number) > np.finfo(np.float32).max.item():
        raise BadValue(f"{cell!r} is too large for a model's numbers")
    return number


class NumberInput(Normalized):
    """A number. A missing one counts as the training rows' mean."""

    kind: ClassVar[str] = "number"

    filler: float = learned(0.0)

    def parse(self, cell: Any, decimal: str) -> float:
        return parse_number(cell, decimal)

    def learn(self, values: Sequence[float]) -> Self:
        array = np.array(values, np.float64)
        known = array[~np.isnan(array)]
        filler = float(known.mean()) if known.size else 0.0
        return self.measure([array[:, None]], most=len(array)).but(shape=(1,), filler=filler)

    def encode(self, values: Sequence[float]) -> np.ndarray:
        return np.nan_to_num(np.array(values, np.float64), nan=self.filler).reshape(-1, 1)

    def collate(self, encoded: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return self.normalized(np.reshape(encoded, (-1, 1)))


class NumberTarget(Target):
    """A number, predicted and scored in its own units. The loss is taken in units of its standard deviation."""

    losses: ClassVar[tuple[str, ...]] = ("mse", "mae", "huber")

    mean: float = learned(0.0)
    deviation: float = learned(1.0)

    def parse(self, cell: Any, decimal: str) -> float:
        if math.isnan(number := parse_number(cell, decimal)):
            raise BadValue("the target is empty" if is_empty(cell) else f"the target is missing ({cell!r})")
        return number

    def learn(self, values: Sequence[float]) -> Self:
        return self.but(shape=(1,), mean=float(np.mean(values)), deviation=float(np.std(values)) or 1.0)

    def encode(self, values: Sequence[float]) -> np.ndarray:
        return np.array(values, np.float64).reshape(-1, 1)

    def collate(self, encoded: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return np.reshape(encoded, (-1, 1)).astype(np.float32)

    def metric_names(self) -> list[str]:
        return ["mae", "rmse", "pearson", "spearman"]

    def tally(self, truth: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.hstack([truth, prediction], dtype=np.float64)

    def score(self, tallies: np.ndarray) -> dict[str, float]:
        truth, predicted = tallies.T
        return {
            "mae": float(np.abs(truth - predicted).mean()),
            "rmse": float(np.sqrt(np.square(truth - predicted).mean())),
            "pearson": metrics.pearson(truth, predicted),
            "spearman": metrics.pearson(metrics.ranks(truth), metrics.ranks(predicted)),
        }

    def decode(self, prediction: np.ndarray) -> dict[str, list[Any]]:
        return {f"predicted_{self.name}": prediction[:, 0].tolist()}

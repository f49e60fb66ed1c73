"""What the report makes of each type of target: its baseline, its breakdown, and how wrong an example is."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mmtrain.data.columns.base import Target
from mmtrain.data.columns.category import CategoryTarget
from mmtrain.data.columns.mask import Mask
from mmtrain.data.columns.multilabel import Multilabel
from mmtrain.data.columns.number import NumberTarget
from mmtrain.data.metrics import class_counts
from mmtrain.errors import some
from mmtrain.reports.charts import MOST_POINTS, scatter_chart
from mmtrain.reports.page import number
from mmtrain.reports.pictures import class_colour

MOST_CLASSES = 16


@dataclass
class Verdict:
    """How the model did on one example."""

    severity: float
    lines: dict[str, str]
    masks: tuple[np.ndarray, np.ndarray] | None = None
    """The true and the predicted class ids."""


@dataclass
class View:
    """A type whose tallies only its own code understands: it gets scores and intervals, and no more."""

    target: Any
    training_rows: int

    baseline_name: ClassVar[str] = ""
    candidates: ClassVar[int] = 12
    """How many of the examples with the largest `errors` are predicted again, for their verdicts."""

    def baseline(self, tallies: np.ndarray) -> dict[str, float]:
        """The scores of the best constant answer that the training rows suggest."""
        return {}

    def errors(self, tallies: np.ndarray) -> np.ndarray:
        """How wrong each example is; 0 if it is right."""
        return np.zeros(len(tallies))

    def verdict(self, truth: np.ndarray, prediction: np.ndarray) -> Verdict:
        raise NotImplementedError

    def breakdown(self, tallies: np.ndarray) -> dict[str, Any]:
        """What the template shows under `confusion`, `classes` and `residuals`."""
        return {}


class ClassView(View):
    baseline_name = "majority class"

    @property
    def counts(self) -> np.ndarray:
        return np.array(list(self.target.counts.values()))

    def class_table(self, hits: np.ndarray, true: np.ndarray, claimed: np.ndarray, unit: str) -> dict[str, Any]:
        """Each class that occurs or, of many, those with the most errors."""
        names, occurring = list(self.target.counts), np.flatnonzero(true + claimed)
        worst = occurring[np.argsort((2 * hits - true - claimed)[occurring], kind="stable")][:MOST_CLASSES]
        lines = [
            {
                "id": at,
                "name": names[at],
                "count": int(true[at]),
                "precision": float(hits[at] / claimed[at]) if claimed[at] else None,
                "recall": float(hits[at] / true[at]) if true[at] else None,
                "f1": float(2 * hits[at] / (true[at] + claimed[at])),
            }
            for at in sorted(worst.tolist())
        ]
        return {"lines": lines, "total": len(occurring), "unit": unit}


class CategoryView(ClassView):
    candidates = 256

    def baseline(self, tallies: np.ndarray) -> dict[str, float]:
        constant = np.broadcast_to([self.counts.argmax(), 0.5], (len(tallies), 2))
        return self.target.score(np.column_stack([tallies[:, 0], constant]))

    def errors(self, tallies: np.ndarray) -> np.ndarray:
        """Only with two classes do the tallies tell how sure the model was."""
        truth, predicted, last = tallies.T
        return (truth != predicted) * (np.abs(truth - last) if self.target.units == 2 else 1.0)

    def verdict(self, truth: np.ndarray, prediction: np.ndarray) -> Verdict:
        names, ids = self.target.classes, {"true": int(truth), "predicted": int(prediction.argmax())}
        lines = {role: f"{names[at]} ({prediction[at]:.0%})" for role, at in ids.items()}
        return Verdict(-float(prediction[ids["true"]]), lines)

    def breakdown(self, tallies: np.ndarray) -> dict[str, Any]:
        truth, predicted = tallies[:, :2].astype(int).T
        hits, true, claimed = class_counts(truth, predicted, self.target.units)
        table = self.class_table(hits, true, claimed, "examples")
        names = [line["name"] for line in table["lines"]] + ["(others)"] * (table["total"] > MOST_CLASSES)
        places = np.full(self.target.units, len(names) - 1)
        places[[line["id"] for line in table["lines"]]] = range(len(table["lines"]))
        counts = np.bincount(places[truth] * len(names) + places[predicted], minlength=len(names) ** 2)
        return {"classes": table, "confusion": {"names": names, "counts": counts.reshape(len(names), -1).tolist()}}


class MultilabelView(ClassView):
    baseline_name = "majority of each class"

    def baseline(self, tallies: np.ndarray) -> dict[str, float]:
        truth = tallies[:, 0]
        usual = np.broadcast_to(self.counts > self.training_rows / 2, truth.shape)
        return self.target.score(np.stack([truth, usual], 1))

    def errors(self, tallies: np.ndarray) -> np.ndarray:
        return (tallies[:, 0] != tallies[:, 1]).sum(1)

    def verdict(self, truth: np.ndarray, prediction: np.ndarray) -> Verdict:
        names, sides = np.array(self.target.classes, object), {"true": truth, "predicted": prediction}
        lines = {role: some(names[values > 0.5], 8) or "(none)" for role, values in sides.items()}
        return Verdict(float(np.abs(truth - prediction).sum()), lines)

    def breakdown(self, tallies: np.ndarray) -> dict[str, Any]:
        truth, predicted = tallies[:, 0], tallies[:, 1]
        return {"classes": self.class_table((truth & predicted).sum(0), truth.sum(0), predicted.sum(0), "examples")}


class MaskView(ClassView):
    candidates = 6

    def baseline(self, tallies: np.ndarray) -> dict[str, float]:
        true, is_usual = tallies[:, 1].sum(0), np.arange(self.target.units) == self.counts.argmax()
        return self.target.score(np.array([[true * is_usual, true, true.sum() * is_usual]]))

    def errors(self, tallies: np.ndarray) -> np.ndarray:
        hits, true = tallies[:, :2].sum(2).T
        return (true - hits) / np.maximum(true, 1)

    def verdict(self, truth: np.ndarray, prediction: np.ndarray) -> Verdict:
        predicted = prediction.argmax(-1).astype(np.int16)
        wrong = float(((truth != predicted) & (truth >= 0)).sum() / max((truth >= 0).sum(), 1))
        return Verdict(wrong, {"wrong": f"{wrong:.1%} of the pixels"}, (truth, predicted))

    def breakdown(self, tallies: np.ndarray) -> dict[str, Any]:
        hits, true, claimed = tallies.sum(0)
        table = self.class_table(hits, true, claimed, "pixels")
        for line in table["lines"]:
            line |= {"iou": line["f1"] / (2 - line["f1"]), "colour": f"#{bytes(class_colour(line['id'])).hex()}"}
        return {"classes": table}


class NumberView(View):
    baseline_name = "training mean"

    def baseline(self, tallies: np.ndarray) -> dict[str, float]:
        return self.target.score(np.column_stack([tallies[:, 0], np.full(len(tallies), self.target.mean)]))

    def errors(self, tallies: np.ndarray) -> np.ndarray:
        return np.abs(tallies[:, 0] - tallies[:, 1])

    def verdict(self, truth: np.ndarray, prediction: np.ndarray) -> Verdict:
        true, predicted = truth.item(), prediction.item()
        return Verdict(abs(true - predicted), {"true": number(true), "predicted": number(predicted)})

    def breakdown(self, tallies: np.ndarray) -> dict[str, Any]:
        truth, predicted = tallies[:: len(tallies) // MOST_POINTS + 1].T
        fit = scatter_chart({"examples": zip(truth, predicted, strict=True)}, "true", "predicted")
        residuals = {"examples": zip(predicted, truth - predicted, strict=True)}
        errors = scatter_chart(residuals, "predicted", "true − predicted", level=0)
        return {"residuals": {"Predicted against true": fit, "Residuals": errors}}


_VIEWS: dict[Any, type[View]] = {
    CategoryTarget.tally: CategoryView,
    Multilabel.tally: MultilabelView,
    Mask.tally: MaskView,
    NumberTarget.tally: NumberView,
}


def view_of(target: Target, training_rows: int) -> View:
    """Views read tallies, so a user's subclass keeps its parent's view for as long as it keeps its `tally`."""
    return _VIEWS.get(type(target).tally, View)(target, training_rows)

"""The examples that the model gets most wrong, with their inputs as people can read them."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from PIL import Image

from mmtrain.data.batches import Batches
from mmtrain.data.columns.base import Input
from mmtrain.data.examples.pairs import SIDES
from mmtrain.data.rows import is_empty
from mmtrain.errors import some
from mmtrain.models.predictor import Predictor
from mmtrain.models.scoring import Scores
from mmtrain.reports.pictures import data_url, overlay, thumbnail
from mmtrain.reports.sample import batch_size, within
from mmtrain.reports.views import Verdict, View

SHOWN, MOST_INPUTS, MOST_CHARACTERS, SIDE, MASK_SIDE = 12, 12, 400, 112, 168


@dataclass
class Mistake:
    places: list[str]
    verdict: dict[str, str]
    pictures: list[tuple[str, str]] = field(default_factory=list)
    """Captions and data URLs."""
    texts: dict[str, str] = field(default_factory=dict)


@dataclass
class Mistakes:
    worst: list[Mistake]
    wrong: int
    """How many examples are wrong at all."""
    is_sampled: bool
    """Whether there may be worse ones, which were not looked at."""


def find_mistakes(view: View, predictor: Predictor, batches: Batches, scores: Scores, seconds: float) -> Mistakes:
    """`batches` are those that gave `scores`."""
    name = view.target.name
    errors = _by_example(view.errors(scores.tallies[name]), scores.rows, batches)
    wrong = np.random.default_rng(0).permutation(np.flatnonzero(errors > 0))
    wrong = wrong[np.argsort(-errors[wrong], kind="stable")]
    verdicts: dict[int, Verdict] = {}
    size = 1 if batches.columns.masks else batch_size(batches)
    for numbers, batch in within(seconds, batches, wrong[: view.candidates], size):
        found = map(view.verdict, batch.targets[name], predictor(batch.inputs)[name])
        verdicts |= dict(zip(numbers.tolist(), found, strict=True))
    worst = sorted(verdicts, key=lambda at: -verdicts[at].severity)[:SHOWN]
    is_sampled = len(verdicts) < len(wrong) and errors[wrong[len(verdicts)]] == errors[wrong[0]]
    return Mistakes([_mistake(batches, at, verdicts[at]) for at in worst], len(wrong), bool(is_sampled))


def _by_example(values: np.ndarray, scored: np.ndarray, batches: Batches) -> np.ndarray:
    """Values in the order of scoring, in that of the examples. Those made of the same rows keep their order in both."""

    def in_order(rows: np.ndarray) -> np.ndarray:
        good = np.flatnonzero(~np.isin(rows, list(batches.loader.parts.bad)).any(1))
        return good[np.lexsort(rows[good].T)]

    ordered = np.zeros(len(batches.drawn()))
    ordered[in_order(batches.drawn())] = values[in_order(scored)]
    return ordered


def _mistake(batches: Batches, example: int, verdict: Verdict) -> Mistake:
    made, (rows,), _ = batches.encoded(np.array([example]))
    mistake = Mistake([batches.loader.parts.place(row) for row in rows.tolist()], verdict.lines)
    side, pictures = MASK_SIDE if verdict.masks else SIDE, []
    for name, column in islice(batches.columns.inputs.items(), MOST_INPUTS):
        shown = _shown(column, made[name][0], side) if column.stored else _cell(batches, name, rows)
        if isinstance(shown, str):
            mistake.texts[name] = shown if len(shown) <= MOST_CHARACTERS else f"{shown[:MOST_CHARACTERS]}…"
        else:
            pictures.append((name, shown))
    if verdict.masks and pictures:
        masks = zip(("true", "predicted"), verdict.masks, strict=True)
        pictures += [(role, overlay(pictures[0][1], ids)) for role, ids in masks]
    mistake.pictures = [(caption, data_url(picture)) for caption, picture in pictures]
    return mistake


def _cell(batches: Batches, name: str, rows: np.ndarray) -> str:
    """The value as it was read, before it became ids."""
    row = rows[0]
    if batches.examples.holds_out_classes:
        name, _, side = name.rpartition("_")
        row = rows[SIDES.index(side)]
    value = batches.loader.values[name][row]
    return "(empty)" if is_empty(value) else str(value)


def _shown(column: Input, array: np.ndarray, side: int) -> Image.Image | str:
    if column.kind == "image" or (array.ndim in (2, 3) and min(array.shape[:2]) >= 8):
        if (nodata := getattr(column, "nodata", None)) is not None:
            array = np.where(array[..., :3] == nodata, np.float32("nan"), array[..., :3])
        return thumbnail(array, side)
    first = ", ".join(f"{value:.4g}" for value in array.flat[:8].tolist())
    return f"{first}{', …' * (array.size > 8)} (shape {some(array.shape)})"

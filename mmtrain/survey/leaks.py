"""Columns that probably give the target away, and that new data would not have."""

import numpy as np

from mmtrain.data.metrics import ranks
from mmtrain.data.split import numbered
from mmtrain.survey import names
from mmtrain.survey.profile import Profile

FEWEST_ROWS = 20
DECIDES, RELATED = 0.98, 0.1


def _values(column: Profile, kind: str) -> np.ndarray:
    return column.numbers if kind == "number" else numbered([str(cell) for cell in column.cells]).astype(float)


def strength(column: Profile, kind: str, target: Profile, target_kind: str) -> float:
    """How much better than chance a row's target is told by its neighbour's in the column's order: 1 at best."""
    given, wanted = _values(column, kind), _values(target, target_kind)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(given) & ~np.isnan(wanted)))
    if len(rows) < FEWEST_ROWS:
        return 0
    given, wanted = given[rows], wanted[rows]
    order = np.argsort(given, kind="stable")
    if target_kind == "number":
        wanted = ranks(wanted)
        errors, chance, unavoidable = np.diff(wanted[order]) ** 2, 2 * wanted.var(), 0
    else:
        shares = np.unique(wanted, return_counts=True)[1] / len(wanted)
        errors, chance, unavoidable = np.diff(wanted[order]) != 0, 1 - (shares**2).sum(), len(shares) - 1
    if kind != "number":  # Classes have no order, so only rows of one class are neighbours.
        errors, unavoidable = errors[np.diff(given[order]) == 0], 0
    expected = chance * len(errors) - unavoidable
    return float(1 - (errors.sum() - unavoidable) / expected) if expected >= 4 else 0


def why_leak(column: Profile, kind: str, target: Profile, target_kind: str, beside_content: bool) -> str | None:
    """The reason to suspect a number or category. Beside texts or images, a score is a label, not a measurement."""
    told = strength(column, kind, target, target_kind)
    if told >= DECIDES:
        return f"a likely leak: it alone tells {target.name}"
    if names.says(column.name, names.ANSWERS) or (beside_content and names.says(column.name, names.JUDGEMENTS)):
        return "a likely leak: it looks like another label"
    if told >= RELATED and (wanted := set(names.words(target.name))) and wanted < set(names.words(column.name)):
        return f"a likely leak: it seems to be made from {target.name}"
    return None

"""Dividing rows into training, validation and test."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from mmtrain.spec import Name, Spec, invalid

SPLITS = ("train", "validation", "test")
Part = Annotated[float | str, BeforeValidator(lambda value: 0 if value is None else value)]


def numbered(values: Sequence[Any]) -> np.ndarray:
    """An id for each value, by first appearance."""
    ids: dict[Any, int] = {}
    return np.array([ids.setdefault(value, len(ids)) for value in values], np.int64)


class Split(Spec):
    """How the rows are divided. Drawn splits are stratified by the first category target."""

    validation: Part = 0.15
    """A share of the rows, 0 for none, or another path that is read with the source's options."""
    test: Part = 0.15
    """As `validation`."""
    group: Name | None = None
    """A column whose rows stay together."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """Cross-validation: the rows outside the test split form this many folds, in place of `validation`."""
    fold: NonNegativeInt = 0
    """The fold that validates, from 0."""
    seed: NonNegativeInt = 0
    """The split's own seed, so that runs with other seeds see the same rows."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in SPLITS[1:]:
            if not 0 <= self.share(name) < 1:
                raise invalid(name, f"give a share from 0 up to 1, or a path; got {self.share(name):g}.")
        if not self.folds and self.share("validation") + self.share("test") >= 1:
            raise invalid("validation", "with `test`, this leaves no rows to train on.")
        if self.folds and isinstance(self.validation, str):
            raise invalid("folds", "cross-validation draws its own validation rows. Remove the `validation` path.")
        if self.fold >= (self.folds or 1):
            raise invalid("fold", f"must be below data.split.folds ({self.folds or 'not set'}); folds count from 0.")
        return self

    def share(self, name: str) -> float:
        part = getattr(self, name)
        return 0 if isinstance(part, str) else part

    def paths(self) -> dict[str, str]:
        return {name: part for name in SPLITS[1:] if isinstance(part := getattr(self, name), str)}

    def assign(self, strata: np.ndarray, groups: np.ndarray, least: int = 1) -> np.ndarray:
        """An index into SPLITS for each row. A split that is drawn gets at least `least` groups, if there are enough.

        Each stratum's groups are spread evenly along one line, so that any stretch of it is a stratified sample.
        """
        rng = np.random.default_rng(self.seed)
        _, firsts, group_of_row, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
        _, stratum, members = np.unique(strata[firsts], return_inverse=True, return_counts=True)
        order = np.lexsort([rng.random(len(firsts)), stratum])
        rank = np.empty(len(order))
        rank[order] = np.arange(len(order)) - np.repeat(np.cumsum(members) - members, members)
        position = (rank + rng.uniform(0.01, 0.99, len(members))[stratum]) / members[stratum]
        # A stratum's last group goes to the training end of the line, so that a rare class is trained on.
        line = np.argsort(position + (rank == members[stratum] - 1), kind="stable")
        assigned = np.zeros(len(line), np.int8)
        for name in ("test",) if self.folds else ("test", "validation"):
            if self.share(name):
                nearest = np.abs(np.cumsum(sizes[line]) - self.share(name) * len(groups)).argmin() + 1
                count = max(0, min(max(nearest, least), len(line) - least))
                assigned[line[:count]], line = SPLITS.index(name), line[count:]
        if self.folds:
            assigned[self._fold(line[np.lexsort([position[line], stratum[line]])], sizes)] = SPLITS.index("validation")
        return assigned[group_of_row]

    def _fold(self, groups: np.ndarray, sizes: np.ndarray) -> list[int]:
        """Deal the groups out in order, each to the fold that has the fewest rows."""
        filled, chosen = [0] * (self.folds or 1), []
        for group, size in zip(groups.tolist(), sizes[groups].tolist(), strict=True):
            fold = filled.index(min(filled))
            filled[fold] += size
            chosen += [group] if fold == self.fold else []
        return chosen

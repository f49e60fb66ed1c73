"""Class names, and what the targets that have classes share."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat

from mmtrain import limits
from mmtrain.data.columns.base import Target
from mmtrain.errors import BadValue, UserError, suggest
from mmtrain.spec import Name, learned


def class_name(cell: Any, decimal: str = ".") -> str:
    """A cell as a class name: as typed, but `1.0` is `1`, and `TRUE` is `true`."""
    if isinstance(cell, list | dict):
        raise BadValue(f"{cell!r} is not one class. For several classes a row, use the type multilabel")
    return _tidy(str(cell), decimal)


@lru_cache(maxsize=4096)
def _tidy(text: str, decimal: str) -> str:
    text = unicodedata.normalize("NFC", text.strip())
    if whole := re.fullmatch(rf"(0|-?[1-9]\d*)[.{decimal}]0+", text):
        return whole[1]
    return text.lower() if text.lower() in ("true", "false") else text


def in_order(names: Iterable[str], column: str) -> list[str]:
    """Distinct class names: whole numbers by value, then the rest."""
    distinct = set(names)
    if len(distinct) > limits.CLASSES:
        raise UserError(f"{column} has {len(distinct):,} classes; the limit is {limits.CLASSES:,}. Is it an id?")
    return sorted(
        distinct, key=lambda name: (0, int(name), name) if re.fullmatch(r"-?\d{1,18}", name) else (1, 0, name)
    )


class Classified(Target):
    """A target with named classes."""

    class_weights: dict[Name, NonNegativeFloat] | Literal["balanced"] | None = None
    """A weight for some classes (the rest have 1), or `balanced` for the inverse of their frequency in training."""

    counts: dict[str, int] = learned({})
    """How often each class occurs in training, in the order of the model's outputs."""

    @cached_property
    def ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.counts)}

    @property
    def units(self) -> int:
        return len(self.counts)

    @property
    def weighted(self) -> bool:
        return self.class_weights is not None

    @cached_property
    def weight_by_id(self) -> np.ndarray:
        if self.class_weights == "balanced":
            counts = np.maximum(list(self.counts.values()), 1)
            return (counts.sum() / (len(counts) * counts)).astype(np.float32)
        given = {class_name(name): weight for name, weight in (self.class_weights or {}).items()}
        return np.array([given.get(class_name(name), 1) for name in self.counts], np.float32)

    def with_counts(self, counts: Mapping[str, int]) -> Self:
        known = {class_name(name) for name in counts}
        for name in self.class_weights if isinstance(self.class_weights, dict) else ():
            if class_name(name) not in known:
                key = f"data.targets.{self.name}.class_weights"
                raise UserError(f"{key}: the training rows have no class {name!r}. {suggest(name, counts)}")
        return self.but(counts=dict(counts))

    def counted(self, names: Iterable[str]) -> Self:
        counts = Counter(names)
        return self.with_counts({name: counts[name] for name in in_order(counts, self.name)})

    def with_classes(self, names: Iterable[str]) -> Self:
        every = in_order([*self.counts, *names], self.name)
        return self.but(counts={name: self.counts.get(name, 0) for name in every})

    def id_of(self, name: str) -> int:
        if name not in self.ids:
            raise BadValue(f"the class {name!r} is not in the training rows. {suggest(name, self.counts)}")
        return self.ids[name]

    def probabilities(self, prediction: np.ndarray) -> dict[str, list[Any]]:
        return {f"probability_{self.name}_{name}": prediction[:, index].tolist() for name, index in self.ids.items()}

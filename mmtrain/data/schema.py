"""The named inputs and targets of a data set, and their saved form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator

from mmtrain.data.columns.base import Column, Input, Target
from mmtrain.data.columns.image import Image
from mmtrain.data.columns.mask import Mask
from mmtrain.data.rows import Rows
from mmtrain.spec import Name, Spec


class Columns(Spec):
    """Inputs and targets by name."""

    inputs: dict[Name, SerializeAsAny[Input]] = Field(min_length=1)
    """What the model is given."""
    targets: dict[Name, SerializeAsAny[Target]] = Field(min_length=1)
    """What it predicts."""

    @field_validator("inputs", "targets")
    @classmethod
    def _give_names(cls, columns: dict[str, Column]) -> dict[str, Column]:
        return {name: column.but(name=name) for name, column in columns.items()}

    @property
    def all(self) -> dict[str, Column]:
        return {**self.inputs, **self.targets}

    @property
    def images(self) -> dict[str, Image]:
        return {name: column for name, column in self.inputs.items() if isinstance(column, Image)}

    @property
    def masks(self) -> dict[str, Mask]:
        return {name: column for name, column in self.targets.items() if isinstance(column, Mask)}

    def key(self, name: str) -> str:
        """Where the config describes a column."""
        return f"data.{'inputs' if name in self.inputs else 'targets'}.{name}"

    def are_in(self, rows: Rows) -> bool:
        """Whether `rows` have every column that these are read from."""
        return all(rows.find(source) for column in self.all.values() for source in column.sources)

    def map(self, change: Callable[[Any], Any]) -> "Columns":
        return Columns.model_construct(
            inputs={name: change(column) for name, column in self.inputs.items()},
            targets={name: change(column) for name, column in self.targets.items()},
        )

    def of_any_size(self) -> "Columns":
        """These columns for rows that tiles or patches are cut from."""

        def freed(image: Image) -> Image:
            return image.but(any_size=True, shape=(None, None, *image.shape[2:]))

        return self.map(lambda column: freed(column) if isinstance(column, Image) else column)

    def saved(self) -> dict[str, Any]:
        roles: dict[str, Any] = {"inputs": self.inputs, "targets": self.targets}
        return {role: {name: column.saved() for name, column in named.items()} for role, named in roles.items()}


@dataclass(frozen=True)
class Preprocessing:
    """All that was learned from the training rows: `preprocessing.json`."""

    rows: Columns
    """The columns of a row."""
    model: Columns
    """The columns of an example, as the model sees them."""

    @property
    def scores_whole_rows(self) -> bool:
        """Whether masks are scored and predicted on whole images, by tiles.

        They are not if the user's function does more than cut, as tiles would then not look like its examples.
        """

        def is_cut(row: Image, example: Image) -> bool:
            if row.shape[-1] != example.shape[-1]:
                return False
            before, after = np.array([row.mean, row.gain]), np.array([example.mean, example.gain])
            shifted = np.abs(before[0] - after[0]) * before[1] > 2
            return not (shifted | (after[1] > 4 * before[1]) | (before[1] > 4 * after[1])).any()

        return bool(self.model.masks) and all(map(is_cut, self.rows.images.values(), self.model.images.values()))

    def saved(self) -> dict[str, Any]:
        return self.model.saved() | ({} if self.rows is self.model else {"rows": self.rows.saved()})

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "Preprocessing":
        model = Columns.restore({role: saved[role] for role in Columns.option_names()})
        return cls(Columns.restore(saved["rows"]) if "rows" in saved else model, model)

"""The `data` group of the config."""

from typing import Literal, Self

from pydantic import Field, SerializeAsAny, model_validator

from mmtrain.data.columns.mask import Mask
from mmtrain.data.examples.base import Examples
from mmtrain.data.schema import Columns
from mmtrain.data.sources.base import Source
from mmtrain.data.split import Split
from mmtrain.spec import Name, invalid


class DataSpec(Columns):
    """Where the rows come from, how they are split, and how each column is read."""

    source: SerializeAsAny[Source]
    """Where the rows come from."""
    split: Split = Split.model_construct()
    """How the rows are divided."""
    examples: SerializeAsAny[Examples] = Field(default="rows", validate_default=True)
    """How rows become examples, after the split."""
    row_weight: Name | None = None
    """A column of weights for the loss."""
    on_bad_row: Literal["stop", "skip"] = "stop"
    """Whether a row that cannot be used ends the run, or is left out and listed."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, target in self.targets.items():
            if name in self.inputs:
                raise invalid(f"targets.{name}", "this name is an input too. Remove it from `inputs`.")
            for given in self.inputs.values():
                if target.sources and given.sources == target.sources and not (given.reader or target.reader):
                    raise invalid(f"inputs.{given.name}", f"reads the target's column {target.sources[0]!r}: a leak.")
        if self.masks:
            if len(self.images) != len(self.inputs) or len(self.masks) != len(self.targets):
                raise invalid("targets", "with a mask, every input must be an image and every target a mask.")
            if len({(image.size, image.fit) for image in self.images.values()}) > 1:
                raise invalid("inputs", "images that share a mask need the same `size` and `fit`.")
        self.examples.check(self)
        return self

    def row_columns(self) -> Columns:
        """The columns of a row, not yet fitted."""
        size = next(({"size": image.size, "fit": image.fit} for image in self.images.values()), {})
        columns = self.map(lambda column: column.but(**size) if isinstance(column, Mask) else column)
        return columns.of_any_size() if self.examples.cuts else columns

"""What a tower is."""

import inspect
import re
from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import ConfigDict

from mmtrain.data.cache import Cache
from mmtrain.data.columns.base import Input
from mmtrain.errors import user_code
from mmtrain.spec import Component, import_object


def slug(name: str) -> str:
    """A column's name as a layer's name. Different names stay different."""
    return re.sub(r"[^A-Za-z0-9_]|^_", lambda match: f"x.{ord(match[0]):x}.", name)


class Tower(Component):
    """Turns an input into a vector or, for masks, into a map of features."""

    package: ClassVar[str] = "mmtrain.models.towers"
    reads: ClassVar[tuple[str, ...]] = ("image", "text", "number", "category", "array")
    """The input types that it suits."""
    small_matrices: ClassVar[bool] = False
    """Whether its operations are too small to gain from several threads each."""

    @classmethod
    def adapter(cls) -> Any:
        return OwnTower

    @property
    def compares(self) -> bool:
        """Whether, when two inputs share it, the vector of one depends on the other."""
        return False

    def alone(self) -> "Tower":
        """This tower where each input's vector must stand on its own."""
        return self

    def using(self, cache: Cache) -> "Tower":
        """This tower, with a place to keep what it fetches."""
        return self

    def adapt(self, column: Input) -> Input:
        """The input, not yet fitted, as this tower needs it to be prepared."""
        return column

    def build(self, column: Any, name: str) -> Any:
        """A Keras layer or model for one batch of the fitted `column`."""
        raise NotImplementedError

    def apply(self, column: Any, name: str, inputs: Sequence[Any]) -> list[Any]:
        """The vectors of the inputs that share this tower."""
        layer = self.build(column, name)
        return [layer(tensor) for tensor in inputs]

    def initialize(self, column: Any, model: Any, name: str) -> None:
        """Set the first weights of the layer `name`, in a new run only."""


class OwnTower(Tower):
    """A user's `function(column, **options)` that returns a layer, or their layer class, given the options."""

    model_config = ConfigDict(extra="allow")

    def build(self, column: Any, name: str) -> Any:
        make = import_object(self.type)
        return make(*([] if inspect.isclass(make) else [column]), **self.model_extra or {})

    def apply(self, column: Any, name: str, inputs: Sequence[Any]) -> list[Any]:
        with user_code(f"The tower {self.type}"):
            return super().apply(column, name, inputs)

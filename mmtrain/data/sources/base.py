"""What a source is."""

from typing import ClassVar

from mmtrain.data.rows import Rows
from mmtrain.spec import Component


class Source(Component):
    """Where the rows come from."""

    package: ClassVar[str] = "mmtrain.data.sources"

    def read(self, path: str | None = None) -> Rows:
        """The rows of this source, or of another `path` of the same kind: a test file, or data to predict."""
        raise NotImplementedError

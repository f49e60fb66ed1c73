"""`examples: rows`, the default."""

from mmtrain.data.examples.base import Examples


class EachRow(Examples):
    """One example for each row."""

    type: str = "rows"
    """The default."""

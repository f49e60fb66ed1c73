"""The `bilstm` tower."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from mmtrain.data.columns.base import Input
from mmtrain.data.columns.text import Text
from mmtrain.models.towers.base import Tower


class Bilstm(Tower):
    """An embedding and a bidirectional LSTM."""

    reads: ClassVar[tuple[str, ...]] = ("text",)
    small_matrices: ClassVar[bool] = True

    embedding_size: PositiveInt = 100
    """The width of a token's vector."""
    units: PositiveInt = 64
    """The width of each direction."""
    pooling: Literal["max", "final"] = "max"
    """The maximum of the states over time, or the last state of each direction."""
    overlap: bool = True
    """When two texts share the tower, mark each word that the other has too. It works for unknown words as well."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0
    """The share of words that are read as unknown in training."""
    keep_rare_words: bool = False
    """Whether an input without `min_count` keeps every training token, or only those of two or more rows."""

    @property
    def compares(self) -> bool:
        return self.overlap

    def alone(self) -> Tower:
        return self.but(overlap=False)

    def adapt(self, column: Input) -> Input:
        if not isinstance(column, Text):
            return column
        return column.but(min_count=column.min_count or (1 if self.keep_rare_words else 2), spell_unknown=self.overlap)

    def build(self, column: Any, name: str) -> Any:
        from mmtrain.models.recurrent import TextBiLSTM

        words = getattr(column, "word_ids", column.vocabulary_size)
        options = self.model_dump(include={"embedding_size", "units", "pooling", "overlap", "dropout"})
        return TextBiLSTM(words=words, spelled=words < column.vocabulary_size, name=name, **options)

    def apply(self, column: Any, name: str, inputs: Sequence[Any]) -> list[Any]:
        return list(self.build(column, name)(list(inputs)))

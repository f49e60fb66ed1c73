"""The `bilstm` tower."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from mmtrain import terminal
from mmtrain.data.columns.base import Input
from mmtrain.data.columns.text import Text
from mmtrain.errors import UserError
from mmtrain.models import word_vectors
from mmtrain.models.towers.base import Tower
from mmtrain.spec import Name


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
    keep_rare_words: bool = False
    """Whether an input without `min_count` keeps every training token, or only those of two or more rows."""
    vectors: Name | None = None
    """A GloVe or fastText text file that the embedding starts from. Its width replaces `embedding_size`."""
    vector_words: NonNegativeInt = 10_000
    """How many of that file's first words join the vocabulary, even if no training row has them."""

    @property
    def compares(self) -> bool:
        return self.overlap

    def alone(self) -> Tower:
        return self.but(overlap=False)

    def adapt(self, column: Input) -> Input:
        if not isinstance(column, Text):
            return column
        if self.vectors:
            width = word_vectors.vector_width(self.vectors)
            words = word_vectors.first_words(self.vectors, width, self.vector_words * (column.tokens == "words"))
            column = column.but(vector_width=width, given_words=words)
        return column.but(min_count=column.min_count or (1 if self.keep_rare_words else 2), spell_unknown=self.overlap)

    def build(self, column: Any, name: str) -> Any:
        from mmtrain.models.recurrent import TextBiLSTM

        words = getattr(column, "word_ids", column.vocabulary_size)
        options = self.model_dump(include={"embedding_size", "units", "pooling", "overlap"})
        options["embedding_size"] = getattr(column, "vector_width", 0) or self.embedding_size
        return TextBiLSTM(words=words, spelled=words < column.vocabulary_size, name=name, **options)

    def apply(self, column: Any, name: str, inputs: Sequence[Any]) -> list[Any]:
        return list(self.build(column, name)(list(inputs)))

    def initialize(self, column: Any, model: Any, name: str) -> None:
        from mmtrain.models.recurrent import UNKNOWN

        if not self.vectors:
            return
        embedding = model.get_layer(name).embedding
        (table,) = embedding.get_weights()
        ids = {token: at for token, at in column.tokenizer.get_vocab().items() if UNKNOWN < at < len(table)}
        found = word_vectors.read_vectors(self.vectors, column.vector_width, ids, column.lowercase)
        if not found:
            raise UserError(f"model.towers: {self.vectors} has none of the words of {column.name}.")
        terminal.say(f"{self.vectors} has vectors for {len(found):,} of {len(ids):,} words.")
        vectors = np.stack(list(found.values()))
        table *= vectors.std() / table.std()  # The other words start at random, on the file's scale.
        table[list(found)] = vectors
        embedding.set_weights([table])

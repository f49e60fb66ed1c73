"""The `text` type."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import PositiveInt

from mmtrain import limits, terminal
from mmtrain.data.arrays import Ragged
from mmtrain.data.columns.base import Input
from mmtrain.data.rows import is_empty
from mmtrain.errors import BadValue
from mmtrain.spec import learned

if TYPE_CHECKING:
    from tokenizers import Tokenizer

CHUNK = 25_000


class Text(Input):
    """Text as token ids: 0 pads, 1 is unknown. With `pattern`, the text is that UTF-8 file's."""

    dtype: ClassVar[str] = "int32"
    kind: ClassVar[str] = "text"

    lowercase: bool = True
    """Whether to lower the case first."""
    tokens: Literal["words", "characters", "subwords"] = "words"
    """What a token is. Scripts without spaces are split into characters."""
    min_count: PositiveInt | None = None
    """In how many training rows a token must occur to join the vocabulary; by default the tower decides."""
    max_length: PositiveInt = 2048
    """The most tokens that are read of a text. You are told how many rows that cuts short."""

    spell_unknown: bool = learned(False)
    tokenizer_json: dict[str, Any] = learned({})
    word_ids: int = learned(0)
    """Ids from this one on only continue the spelling of a word outside the vocabulary."""
    preset_id: str = learned("")
    """The pretrained weights whose tokenizer this is, if it is not learned."""
    vector_width: int = learned(0)
    given_words: list[str] = learned([])
    """Words that join the vocabulary even if no training row has them."""

    @property
    def inheritable(self) -> tuple[str, ...]:  # type: ignore[override]
        return () if self.preset_id else ("tokenizer_json", "word_ids")

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        return Tokenizer.from_str(json.dumps(self.tokenizer_json))

    @property
    def vocabulary_size(self) -> int:
        return self.tokenizer.get_vocab_size()

    def parse(self, cell: Any, decimal: str) -> str:
        if self.pattern and not self.reader:
            try:
                cell = Path(cell).read_text(encoding="utf-8-sig")
            except (OSError, UnicodeError) as error:
                raise BadValue(f"cannot read {cell} as UTF-8 text: {error}") from None
        text = cell if isinstance(cell, str) else "" if is_empty(cell) else str(cell)
        if len(text) > limits.TEXT_CHARACTERS:
            raise BadValue(f"the text has {len(text):,} characters; the limit is {limits.TEXT_CHARACTERS:,}. Split it")
        return text if text.isascii() else text.encode(errors="replace").decode()  # JSON can hold half an emoji.

    def learn(self, values: Sequence[str]) -> Self:
        from mmtrain.data.vocabulary import learn_tokenizer

        if self.preset_id:
            tokenizer, word_ids = self.tokenizer, self.vocabulary_size
        else:
            min_count = self.min_count or 2
            texts = [*values, *[" ".join(self.given_words)] * min_count]
            tokenizer, word_ids = learn_tokenizer(texts, self.tokens, self.lowercase, min_count, self.spell_unknown)
        tokenizer.enable_truncation(self.max_length)
        return self.but(shape=(None,), tokenizer_json=json.loads(tokenizer.to_str()), word_ids=word_ids, given_words=[])

    def learn_shared(self, columns: Sequence[Sequence[str]]) -> Self:
        """A word that two texts of one row share has still been seen in only one row."""
        return self.learn([" ".join(texts) for texts in zip(*columns, strict=True)])

    def encode(self, values: Sequence[str]) -> Ragged:
        chunks = [self._tokenized(values[start : start + CHUNK]) for start in range(0, len(values), CHUNK)]
        ids, is_cut = Ragged.concatenate([ids for ids, _ in chunks]), [flags for _, flags in chunks]
        if cut := np.count_nonzero(np.concatenate([[], *is_cut]) + (ids.lengths > self.max_length)):
            terminal.warn(
                f"{self.name}: {cut:,} of {len(values):,} rows are cut short to {self.max_length:,} tokens "
                f"(data.inputs.{self.name}.max_length)."
            )
        return replace(ids, lengths=np.minimum(ids.lengths, self.max_length))

    def _tokenized(self, texts: Sequence[str]) -> tuple[Ragged, np.ndarray]:
        """The ids, and whether the tokenizer cut any off. Where no token spans a space, each word is read only once."""
        if self.preset_id or self.tokens == "characters":
            pieces, counts = texts, np.ones(len(texts), np.int64)
        else:
            pieces, counts = " ".join(texts).split(" "), np.array([text.count(" ") + 1 for text in texts])
        numbers = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
        order = np.fromiter(map(numbers.__getitem__, pieces), np.int64, len(pieces))
        encodings = self.tokenizer.encode_batch_fast(list(numbers))
        is_cut, firsts = np.array([bool(each.overflowing) for each in encodings]), np.cumsum(counts) - counts
        ids = Ragged.of([each.ids for each in encodings]).joined(order, firsts)
        return ids, np.logical_or.reduceat(is_cut[order], firsts)

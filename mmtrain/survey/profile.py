"""What a table's column holds, and how it would be read as an input or as a target."""

import datetime
import json
import math
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mmtrain.data.classes import class_name
from mmtrain.data.columns.multilabel import Multilabel
from mmtrain.data.columns.number import MISSING, parse_number
from mmtrain.data.rows import is_empty, numeric_array
from mmtrain.errors import BadValue, some
from mmtrain.survey import names
from mmtrain.survey.samples import spread

MOST = 0.95
"""The share of cells that decides a column's kind. The others are bad rows."""
FEW_NUMBERS = 20
"""Whole numbers with up to this many values are classes, as a target."""
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d\d?,? \d{4}|\d\d?:\d\d(:\d\d)?)([T ,]+\d\d?:\d\d.{0,20})?"
)
_AMOUNT = re.compile(r"[-+]?[$€£¥]? ?\d[\d.,' ]*(%| ?[$€£¥]| [A-Za-z]{1,3})?")
_ADDRESS = re.compile(r"[a-z][a-z0-9]*://\S+|\S+@\S+\.\w+")
_FILE = re.compile(r"(\S+|.*[/\\].*)\.[A-Za-z][A-Za-z0-9]{1,3}")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u4e00-\u9fff]")


@dataclass(frozen=True)
class Reading:
    """A way to read a column: its options, with a remark. If `off`, the remark says why it is best left out."""

    type: str
    note: str = ""
    off: bool = False
    options: dict[str, Any] = field(default_factory=dict)


@dataclass
class Profile:
    """A sample of one column."""

    name: str
    cells: list[Any]
    decimal: str

    @cached_property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if not is_empty(cell) and str(cell).strip().lower() not in MISSING]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(class_name(str(cell), self.decimal) for cell in self.filled)

    @cached_property
    def numbers(self) -> np.ndarray:
        """A number or NaN for each cell."""
        numbers = np.full(len(self.cells), math.nan)
        for index, cell in enumerate(self.cells):
            with suppress(BadValue):
                numbers[index] = parse_number(cell, self.decimal)
        return numbers

    @cached_property
    def known(self) -> np.ndarray:
        return self.numbers[~np.isnan(self.numbers)]

    @property
    def is_numeric(self) -> bool:
        return len(self.known) >= MOST * len(self.filled) > 0

    @property
    def is_whole(self) -> bool:
        return self.is_numeric and not (self.known % 1).any()

    @property
    def is_unique(self) -> bool:
        return len(self.counts) >= 0.9 * len(self.filled)

    @property
    def repeats(self) -> bool:
        return 2 * len(self.counts) <= len(self.filled)

    def mostly(self, test: Callable[[Any], Any], share: float = MOST) -> bool:
        sample = [cell.strip() if isinstance(cell, str) else cell for cell in spread(self.filled, 500)]
        return sum(bool(test(cell)) for cell in sample) >= share * len(sample) > 0

    def fits(self, form: re.Pattern[str]) -> bool:
        return self.mostly(lambda cell: form.fullmatch(str(cell)))

    @cached_property
    def words(self) -> float:
        """The mean number of words, with two characters to a word in scripts without spaces."""
        texts = list(map(str, spread(self.filled, 500)))
        return float(np.mean([len(text.split()) + len(_UNSPACED.findall(text)) / 2 for text in texts]))

    def as_input(self) -> Reading:
        if len(self.counts) < 2 and not (self.counts and len(self.filled) < len(self.cells)):
            return Reading("category", "the same in every row" if self.counts else "empty", off=True)
        if self.mostly(_is_array):
            return Reading("array", "lists of numbers")
        if reason := self._why_not():
            return Reading("category", reason, off=True)
        if any(isinstance(cell, list) for cell in self.filled):
            return Reading("text", "lists, read as words")
        return self._numeric_input() if self.is_numeric else self._textual_input()

    def _why_not(self) -> str | None:
        if self.mostly(lambda cell: isinstance(cell, dict | bytes), 0.5):
            return "records or bytes, which need a `reader`"
        if self.mostly(lambda cell: isinstance(cell, datetime.date | datetime.time)) or self.fits(_DATE):
            return "dates or times; a `reader` can make a number of them"
        if names.is_id(self.name) and (self.words < 3 or self.is_numeric):
            return "an id; if rows that share one belong together, set split.group" if self.repeats else "an id"
        if self._counts_rows():
            return "an id: it counts the rows"
        if len(self.counts) <= 3 and self.words == 1 and len({names.split_of(v) for v in self.counts} - {None}) > 1:
            return "names a split; to keep that, save a file for each and set split.validation and split.test"
        return None

    def _counts_rows(self) -> bool:
        if not self.is_whole or len(self.known) < 10 or len(self.counts) < len(self.filled):
            return False
        steps = np.diff(self.known)  # Those of a sample are even, but need not be 1.
        return bool(((steps > 0) & (np.abs(steps - np.median(steps)) <= 1)).mean() > 0.9)

    def _is_code(self) -> bool:
        """Whether whole numbers are names: by their column's name, leading zeros, or one length and no roundness."""
        if not self.is_whole:
            return False
        if names.says(self.name, names.CODES) or any(re.fullmatch(r"0\d+", value) for value in self.counts):
            return True
        lengths = {len(value) for value in self.counts}
        return len(lengths) == 1 and min(lengths) >= 5 and self.repeats and (self.known % 10 == 0).mean() < 0.5

    def _numeric_input(self) -> Reading:
        if not self._is_code():
            return Reading("number")
        if self.is_unique:
            return Reading("category", "an id: a code that hardly repeats", off=True)
        return Reading("category", f"{len(self.counts):,} codes, not amounts")

    def _textual_input(self) -> Reading:
        is_few = len(self.counts) <= FEW_NUMBERS and self.repeats
        if not is_few and (self.fits(_AMOUNT) or len(self.known) > len(self.filled) / 2):
            odd = next(cell for cell in self.filled if not Profile("", [cell], self.decimal).is_numeric)
            return Reading("number", f"not all plain numbers, as {odd!r}; mend them or use a `reader`", off=True)
        if not self.repeats and self.fits(_ADDRESS):
            return Reading("text", "web or mail addresses", off=True)
        if not self.repeats and self.fits(_FILE):
            return Reading("array", "names files that were not found, or that need a `reader`", off=True)
        is_prose = self.words > 3 or self.mostly(lambda cell: str(cell).endswith((".", "!", "?", "。")))
        if self.words >= 1.5 and (is_prose or not self.repeats):
            return Reading("text")
        if self.repeats or len(self.counts) <= 3:
            return Reading("category", f"{len(self.counts):,} values")
        if self.is_unique and self.mostly(lambda cell: re.search(r"\d", str(cell)), 0.8):
            return Reading("category", "an id: a code that hardly repeats", off=True)
        return Reading("text", "single words that seldom repeat", options={"tokens": "characters"})

    def as_target(self) -> Reading | None:
        """None if the column holds neither classes nor numbers."""
        if labels := self._labels():
            return Reading("multilabel", f"any of {len(labels):,}: {some(labels)}")
        typed = sorted({class_name(str(cell), self.decimal) for cell in self.cells if not is_empty(cell)})
        if len(typed) < 2 or self.mostly(lambda cell: isinstance(cell, list | dict)):
            return None
        classes = Reading("category", f"{len(typed):,} classes: {some(typed)}")  # `None` and `NA` are classes too.
        if not self.is_numeric:
            return None if self.is_unique and len(self.counts) > FEW_NUMBERS // 2 else classes
        is_named = names.says(self.name, frozenset({"label", "class", "category", "id"})) or self._is_code()
        if len(self.counts) == 2 or (self.is_whole and self.repeats and is_named):
            return classes
        if self.is_whole and self.repeats and len(self.counts) <= FEW_NUMBERS:
            return Reading("category", f"{classes.note}; if they are amounts, use type: number")
        return Reading("number", f"from {self.known.min():,.10g} to {self.known.max():,.10g}")

    def _labels(self) -> list[str]:
        """The classes, if cells list several: their parts must recur in other company."""
        if self.is_numeric or self.mostly(lambda cell: isinstance(cell, dict) or _is_array(cell, "f")):
            return []
        column = Multilabel(type="multilabel")
        try:
            lists = {tuple(column.parse(cell, self.decimal)) for cell in self.filled}
        except (BadValue, ValueError, TypeError):
            return []
        labels = Counter(label for each in lists for label in each)
        is_list = self.mostly(lambda cell: isinstance(cell, list) or re.fullmatch(r"\[.*\]", str(cell)))
        recur = sum(count > 1 for count in labels.values()) > len(labels) / 2
        return sorted(labels) if is_list or (recur and len(labels) <= len(lists)) else []


def _is_array(cell: Any, kinds: str = "uif") -> bool:
    try:
        cell = json.loads(cell) if isinstance(cell, str) and cell.startswith("[") else cell
        return isinstance(cell, list) and numeric_array(cell, ranks=(1, 2, 3, 4)).dtype.kind in kinds
    except (BadValue, ValueError):
        return False

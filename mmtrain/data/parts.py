"""The rows of several files under one numbering, and the record of which rows are bad."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from mmtrain import terminal
from mmtrain.data.rows import Rows
from mmtrain.errors import UserError, counted

SHOWN = 5


class TooFewRows(UserError):
    """Too few good rows are left, even where bad ones may be skipped."""

    def __init__(self, parts: "Parts", message: str = "Every row is bad:") -> None:
        super().__init__(f"{message}\n{parts.summary()}".rstrip())


class Parts:
    """The main source's rows, then those of a validation or test file."""

    def __init__(self, files: Sequence[Rows], skip: bool, advice: str = "") -> None:
        self.files, self.skip = files, skip
        self.advice = advice or "Mend the data, or set data.on_bad_row=skip to leave such rows out."
        self.starts = [0, *accumulate(map(len, files))]
        self.bad = {self.starts[part] + i: why for part, rows in enumerate(files) for i, why in rows.faults.items()}
        """Why each bad row is bad."""
        for rows in files:
            if not len(rows):
                raise UserError(f"{rows.name} has no rows.")

    def __len__(self) -> int:
        return self.starts[-1]

    def locate(self, row: int) -> tuple[int, int]:
        """The file that a row is in, and its index there."""
        part = bisect_right(self.starts, row) - 1
        return part, row - self.starts[part]

    def place(self, row: int) -> str:
        part, index = self.locate(row)
        return self.files[part].place(index)

    def good(self, rows: np.ndarray) -> np.ndarray:
        return rows[~np.isin(rows, list(self.bad))] if self.bad else rows

    def describe(self, rows: Iterable[int]) -> list[str]:
        return [f"{self.place(row)}: {self.bad[row].rstrip('.')}" for row in rows]

    def summary(self) -> str:
        """The first few bad rows. Those after a traceback are only counted."""
        lines = self.describe(sorted(self.bad)[:SHOWN])
        lines = lines[: next((count for count, line in enumerate(lines, 1) if "\n" in line), SHOWN)]
        more = len(self.bad) - len(lines)
        return "\n".join([*lines, *([f"... and {more:,} more; `mmtrain check` lists them all."] if more else [])])

    def tell_skipped(self, consequence: str = "are skipped") -> None:
        if self.bad:
            terminal.warn(f"{len(self.bad):,} bad of {len(self):,} rows {consequence}:\n{self.summary()}")

    def enforce(self) -> None:
        """Raise if there are bad rows that may not be skipped."""
        if self.bad and not self.skip:
            raise UserError(f"{counted(len(self.bad), 'bad row')}:\n{self.summary()}\n{self.advice}")

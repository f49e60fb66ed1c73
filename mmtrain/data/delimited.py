"""Works out the layout of delimited text by trying each reading. docs/tables.md gives the rules."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from mmtrain.data.grid import SAMPLE, Grid, decimal_mark, is_number, to_rows
from mmtrain.data.rows import Rows
from mmtrain.errors import UserError

ONE_COLUMN = "\uffff"
"""The delimiter of a table that has none: a code point that is no character."""

_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.I)
_FILE_NAME = re.compile(r".+\.[A-Za-z]\w{1,3}")
_BAD_QUOTE = "a quoted field is not closed properly (if quotes are plain text here, set data.source.quoting=false)"


@dataclass(frozen=True)
class Reading:
    """One way to split the lines of a file, and how well it fits them."""

    lines: list[str]
    skipped: int
    """How many lines of the file come before `lines`."""
    header: Sequence[str] | None
    find_titles: bool
    delimiter: str = ONE_COLUMN
    quoting: bool = True
    trim: bool = False
    """Whether spaces after a delimiter belong to it."""

    def _reader(self, lines: list[str], quoting: bool) -> Any:
        quotes: Any = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.delimiter, quoting=quotes, skipinitialspace=self.trim, strict=True)

    @cached_property
    def grid(self) -> Grid:
        grid, reader, done = Grid(), self._reader(self.lines, self.quoting), 0
        while done < len(self.lines):
            try:
                for record in reader:
                    if record and (record[0].strip() or "".join(record).strip() or record == [""]):
                        grid.add(record, self.skipped + done + 1)
                    done = reader.line_num
            except csv.Error:
                for index in range(done, reader.line_num):
                    self._add_alone(grid, index)
                done = reader.line_num
        return grid

    def _add_alone(self, grid: Grid, index: int) -> None:
        """Read a line by itself, so that a broken quote takes no other line with it."""
        line, place = self.lines[index], self.skipped + index + 1
        try:
            record = next(self._reader([line], quoting=True))
        except csv.Error:
            record = next(self._reader([line], quoting=False))
            grid.faults[place] = _BAD_QUOTE
        if "".join(record).strip():
            grid.add(record, place)

    @cached_property
    def titles(self) -> int:
        return self.grid.titles() if self.find_titles and not self.header else 0

    @cached_property
    def width(self) -> int:
        return self.grid.extent(self.header, self.titles)[1]

    @cached_property
    def table(self) -> list[list[str]]:
        """The header, if there is one, and the rows."""
        return self.grid.records[self.titles :]

    @cached_property
    def bad(self) -> int:
        """How many records are ragged or have a broken quote."""
        ragged = self.grid.misfits(self.titles, self.width, ignore_extra=bool(self.header))
        return len({self.grid.places[index] for index in ragged} | set(self.grid.faults))

    @property
    def fit(self) -> float:
        """The share of the table that is in order."""
        return 1 - self.bad / max(len(self.table), 1)

    @property
    def spaced(self) -> bool:
        """Whether a space follows every delimiter, as in prose."""
        return all(cell.startswith(" ") for record in self.table for cell in record[1:] if cell)

    @property
    def has_data_column(self) -> bool:
        """Whether a column holds only numbers or file names, which split prose does not give."""
        columns = zip(*(record for record in self.table[1:] if len(record) >= self.width), strict=False)
        return any(all(is_number(cell) or _FILE_NAME.fullmatch(cell) for cell in cells) for cells in columns)

    def merits(self) -> tuple[float, ...]:
        """What decides between delimiters that fit about equally well, the weightiest first."""
        top, cells = self.table[0], [cell for record in self.table for cell in record]
        plausible = len(top) == self.width if self.header else not any(map(is_number, top))
        numbers = sum(map(is_number, cells)) / len(cells)
        return self.delimiter == "\t", plausible, not self.spaced, self.fit, -self.titles, numbers


def read_delimited(
    text: str,
    name: str,
    base: Path,
    *,
    header: Sequence[str] | None,
    delimiter: str | None,
    quoting: bool | None,
    skip_rows: int | None,
) -> Rows:
    """The rows of `text`. Each option that is None is worked out."""
    if text.count("\0", 0, 100) > min(len(text), 100) / 4:
        raise UserError(
            f"{name} holds NUL bytes, so it is not a text table. If it is UTF-16, set data.source.encoding."
        )
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines, skipped = io.StringIO(text, newline="").readlines(), skip_rows or 0
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        delimiter, skipped = delimiter or hint[1], max(skipped, 1)
    whole = Reading(lines[skipped:], skipped, header, find_titles=skip_rows is None)
    sample = replace(whole, lines=_first_lines(whole.lines))
    chosen = _tried(sample, delimiter, quoting) if delimiter else _choose_delimiter(sample, quoting, name)
    trim = chosen.trim or (len(chosen.table) > 1 and chosen.width > 1 and chosen.spaced)
    reading = replace(whole, delimiter=chosen.delimiter, trim=trim, quoting=quoting is not False)
    if quoting is None and '"' in text:
        reading = _choose_quoting(reading, name)
    rows = to_rows(reading.grid, name, base, header, reading.titles)
    return replace(rows, decimal=decimal_mark(rows.columns, reading.delimiter == ";"))


def _first_lines(lines: list[str]) -> list[str]:
    """Enough lines to judge by, not ending inside a quoted field."""
    quotes = accumulate(line.count('"') for line in lines[: SAMPLE * 50])
    return lines[: next((end for end, seen in enumerate(quotes, 1) if end >= SAMPLE and seen % 2 == 0), SAMPLE * 50)]


def _tried(sample: Reading, delimiter: str, quoting: bool | None) -> Reading:
    """The sample split at `delimiter`, with the quoting that suits it better."""
    modes = (True, False) if quoting is None else (quoting,)
    readings = [replace(sample, delimiter=delimiter, quoting=mode, trim=delimiter == " ") for mode in modes]
    return readings[0] if readings[0].fit == 1 else max(readings, key=lambda reading: reading.fit)


def _choose_delimiter(sample: Reading, quoting: bool | None, name: str) -> Reading:
    readings = [_tried(sample, delimiter, quoting) for delimiter in "\t,;|"]
    if sample.lines and sample.lines[0].startswith('"'):  # Only the true delimiter closes every quote properly.
        readings = [reading for reading in readings if reading.quoting and reading.fit == 1] or readings
    spaces = _tried(sample, " ", quoting)
    if sample.header and {len(record) for record in spaces.table} == {len(sample.header)}:
        readings = [reading for reading in readings if reading.fit > 0.5]  # The others only split a list in a cell.
    if splitting := [reading for reading in readings if _splits(reading)]:
        if any(reading.fit == 1 and not reading.titles for reading in splitting):
            splitting = [reading for reading in splitting if not reading.titles]
        best_fit = max(reading.fit for reading in splitting)
        close = [reading for reading in splitting if reading.fit >= best_fit - 0.25]
        best, *others = sorted(close, key=Reading.merits, reverse=True)
        if others and others[0].merits() == best.merits():
            raise _delimiter_tie(name, best.delimiter, others[0].delimiter)
        if best.titles and best.spaced and not best.has_data_column and _title_touches_header(best):
            raise _delimiter_tie(name, best.delimiter, "none")
        return best
    if _splits(spaces) and (sample.header or (spaces.fit >= 0.8 and len(spaces.table) > 1)):
        if sample.header or spaces.has_data_column and (not spaces.titles or not _title_touches_header(spaces)):
            return spaces
        if not spaces.titles and Path(name).suffix.lower() not in (".csv", ".tsv"):
            raise _delimiter_tie(name, "space", "none")
    padded = [each for each in readings if each.width == 1 and each.fit == 1 and each.table and len(each.table[0]) > 1]
    return padded[0] if padded else _tried(sample, ONE_COLUMN, quoting)


def _splits(reading: Reading) -> bool:
    """Whether the delimiter makes columns, and does not just occur in the text of a single one."""
    if not reading.table:
        return False
    if reading.header:
        if len(reading.header) == 1:
            return reading.delimiter == "\t" and len(reading.table[0]) > 1
        return any(len(record) > 1 for record in reading.table)
    if reading.titles and len(reading.grid.records[0]) == 1 and _title_touches_header(reading):
        orderly = reading.fit == 1 or (reading.fit >= 0.8 and not reading.spaced)
        outweighs_titles = len(reading.table) > reading.titles or reading.has_data_column
        return orderly and outweighs_titles and not all(map(is_number, reading.table[0]))
    return reading.width > 1


def _title_touches_header(reading: Reading) -> bool:
    """Whether no blank line parts the first line from the header, so that it may itself be the header."""
    return reading.grid.places[reading.titles] - reading.grid.places[0] == reading.titles


def _delimiter_tie(name: str, one: str, other: str) -> UserError:
    meaning = " ('none' means a table of one column)" * (other == "none")
    return UserError(f"{name} can be read in two ways. Set data.source.delimiter to {one!r} or {other!r}{meaning}.")


def _choose_quoting(quoted: Reading, name: str) -> Reading:
    """CSV quoting, unless taking quotes as plain text leaves fewer bad rows."""
    if not quoted.bad and len(quoted.grid.records) == len(quoted.lines):
        return quoted
    literal = replace(quoted, quoting=False)
    if literal.bad < quoted.bad:
        return literal if sum(map(_has_quoted_field, literal.table)) <= quoted.bad else quoted
    swallows = len(literal.table) > len(quoted.table) and any(_spans_lines(record) for record in quoted.table)
    header_is_quoted = not quoted.header and any(cell.startswith('"') for row in literal.table[:1] for cell in row)
    if swallows and literal.bad == quoted.bad and quoted.width > 1 and not header_is_quoted:
        place = next(p for p, row in zip(quoted.grid.places, quoted.grid.records, strict=True) if _spans_lines(row))
        raise UserError(
            f"{name}, line {place}: a quote here may open a field of several lines, or be plain text. Set "
            f"data.source.quoting to true ({len(quoted.table):,} records) or false ({len(literal.table):,})."
        )
    return quoted


def _has_quoted_field(record: list[str]) -> bool:
    return any(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in record)


def _spans_lines(record: list[str]) -> bool:
    return any("\n" in cell or "\r" in cell for cell in record)

"""From the records of a text file or a worksheet to rows: title lines, the header, ragged rows, the decimal mark."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmtrain import limits
from mmtrain.data.rows import EITHER_MARK, Rows, is_empty
from mmtrain.errors import UserError

SAMPLE = 200
"""How many records show what a table looks like."""

_NUMBER = re.compile(r"\s*[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
_COMMA_DECIMAL, _POINT_DECIMAL = (
    re.compile(
        rf"^ *[-+]?(?:(?:\d*|\d{{1,3}}(?:[{group} \u00a0\u202f']\d{{3}})+)[{mark}]\d+(?:[eE][-+]?\d+)?"
        rf"|\d{{1,3}}(?:[{group}]\d{{3}}){{2,}}) *$",
        re.M,
    )
    for mark, group in (",.", ".,")
)
"""Numbers that may show the mark: by having it, or by having the other between millions and thousands."""
_THOUSANDS = re.compile(r" *[-+]?[1-9]\d{0,2}[.,]\d{3} *")
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.I)
_GIVE_NAMES = "If the file has no header, list its columns in data.source.header."


@dataclass
class Grid:
    """The records of a file that are not blank, before any is known to be the header."""

    records: list[list[Any]] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    """The line on which each record starts."""
    faults: dict[int, str] = field(default_factory=dict)
    """Why a record could not be read, by its place."""

    def add(self, record: list[Any], place: int) -> None:
        self.records.append(record)
        self.places.append(place)

    def titles(self) -> int:
        """How many records stand above the header: set apart, comments, much narrower, or names of column groups."""
        widths = [filled_width(record) for record in self.records[:SAMPLE]]
        counts = Counter(width for width in widths if width > 1)
        usual = max(counts, key=lambda width: (counts[width], width), default=0)
        header = next((index for index, width in enumerate(widths) if width >= usual), 0)
        header += self._names_groups(header)
        for index in range(header):
            set_apart = self.places[header] - self.places[index] > header - index
            comment = str(self.records[index][0]).startswith("#")
            narrow = widths[index] == 1 or (widths[index] * 2 <= usual and _only_words(self.records[header]))
            if not (set_apart or comment or narrow or self._names_groups(index)):
                return index
        return header

    def _names_groups(self, index: int) -> bool:
        """Whether a record has gaps, and the next names every column of rows that hold numbers."""
        if index + 2 >= len(self.records):
            return False
        groups, names, row = self.records[index : index + 3]
        width = filled_width(names)
        gaps = any(map(is_empty, groups[1:width]))
        return gaps and not any(map(is_empty, names[:width])) and _only_words(names) and not _only_words(row)

    def misfits(self, first: int, width: int, ignore_extra: bool) -> list[int]:
        """The records from `first` on that lack some of `width` fields, or hold something past them."""
        odd = ((index, record) for index, record in enumerate(self.records) if len(record) != width and index >= first)
        return [
            index for index, record in odd if len(record) < width or not ignore_extra and filled_width(record) > width
        ]

    def extent(self, header: Sequence[str] | None, titles: int) -> tuple[int, int]:
        """The index of the first row of data, and the number of columns."""
        if titles >= len(self.records):
            return titles, len(header or ())
        top = self.records[titles]
        if header:
            return titles + (_names(top[: len(header)]) == list(header)), len(header)
        width = filled_width(top)
        if width < len(top):
            width = max(filled_width(record) for record in self.records[titles:] if len(record) == len(top))
        return titles + 1, width


def filled_width(record: Sequence[Any]) -> int:
    """The length of a record without the empty cells at its end."""
    width = len(record)
    while width and is_empty(record[width - 1]):
        width -= 1
    return width


def is_number(cell: Any) -> bool:
    return _NUMBER.fullmatch(cell) is not None if isinstance(cell, str) else type(cell) in (int, float)


def _only_words(record: Sequence[Any]) -> bool:
    return not any(map(is_number, record))


def _is_total(record: Sequence[Any], above: Sequence[Any]) -> bool:
    """Whether a record is a spreadsheet's `Total`, then numbers, where the row above has other kinds of cells."""
    label, *rest = [cell for cell in record if not is_empty(cell)] or [""]
    unlike = any(
        is_empty(a) != is_empty(b) or is_number(a) != is_number(b) for a, b in zip(record, above, strict=False)
    )
    return bool(_TOTAL.fullmatch(str(label)) and rest) and all(map(is_number, rest)) and unlike


def check_width(width: int, name: str) -> None:
    if width > limits.TABLE_COLUMNS:
        raise UserError(
            f"{name} has {width:,} columns, and the limit is {limits.TABLE_COLUMNS:,}. "
            "Keep long vectors in .npy files or in one column of lists."
        )


def to_rows(grid: Grid, name: str, base: Path, header: Sequence[str] | None, titles: int, unit: str = "line") -> Rows:
    """The table below the first `titles` records. Records that do not fit it stay, as faults."""
    if titles >= len(grid.records):
        raise UserError(f"{name} is empty, or data.source.skip_rows skips all of it.")
    first, width = grid.extent(header, titles)
    check_width(width, name)
    top = grid.records[titles][:width]
    names = list(header or _header(top, f"{name}, {unit} {grid.places[titles]}"))
    records, places = grid.records[first:], grid.places[first:]
    faults = {}
    for index in grid.misfits(first, width, ignore_extra=bool(header)):
        record = grid.records[index]
        faults[index - first] = f"the row has {len(record)} field{'s' * (len(record) != 1)}, but the header has {width}"
        records[index - first] = record + [""] * (width - len(record))
    if len(records) > 1 and _is_total(records[-1], records[-2]):
        faults[len(records) - 1] = "the row is a total of the others, not an example"
    if width > 1 and first > titles and records.count(again := grid.records[titles]):
        faults |= {index: "the row repeats the header" for index, record in enumerate(records) if record == again}
    if grid.faults:
        faults |= {index: grid.faults[place] for index, place in enumerate(places) if place in grid.faults}
    columns = {column: [record[index] for record in records] for index, column in enumerate(names)}
    return Rows(columns, name, base, places, unit, faults=dict(sorted(faults.items())))


def _names(record: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in record]


def _header(record: Sequence[Any], place: str) -> list[str]:
    names = _names(record)
    if all(map(is_number, names)) and not _counts_upwards(names):
        raise UserError(f"{place}: the header holds only numbers, so it looks like a row of data. {_GIVE_NAMES}")
    unnamed = [index for index, name in enumerate(names) if not name]
    for index in unnamed[1:]:
        names[index] = f"column_{index + 1}"
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(
            f"{place}: the header has {repeated[0]!r} more than once. Rename one, or skip the header with "
            f"data.source.skip_rows and name the columns yourself. {_GIVE_NAMES}"
        )
    return names


def _counts_upwards(names: list[str]) -> bool:
    """Whether the names are whole numbers in even steps, as years and pandas' default names are."""
    if not all(name.isdecimal() and len(name) < 10 for name in names):
        return False
    steps = {int(after) - int(before) for before, after in zip(names, names[1:], strict=False)}
    return len(steps) <= 1 and all(step > 0 for step in steps)


def decimal_mark(columns: dict[str, list[Any]], has_semicolons: bool = False) -> str:
    """The mark that the columns of numbers show, if they do. `1,234` and `1.234` show none."""
    text = "\n".join("\n".join(map(str, cells)) for cells in columns.values() if _mostly_numbers(cells))
    if "," not in text and not has_semicolons:
        return ""
    if _shows(_POINT_DECIMAL, text):
        return "."
    if _shows(_COMMA_DECIMAL, text):
        return ","
    if not has_semicolons:
        return ""
    # Excel writes semicolons where the mark is a comma.
    return "," if _COMMA_DECIMAL.search(text) else EITHER_MARK if _POINT_DECIMAL.search(text) else ""


def _mostly_numbers(cells: list[Any]) -> bool:
    filled = [cell for cell in cells[:SAMPLE] if isinstance(cell, str) and cell.strip()]
    return sum(is_number("".join(cell.split())) for cell in filled) * 2 >= len(filled)


def _shows(decimal: re.Pattern[str], text: str) -> bool:
    return any(not _THOUSANDS.fullmatch(match[0]) for match in decimal.finditer(text))

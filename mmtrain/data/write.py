"""Writes a table in the format that its suffix names."""

import csv
import datetime
import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmtrain.errors import UserError
from mmtrain.files import atomic

Columns = dict[str, list[Any]]

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767


def check_writable(path: Path) -> None:
    """Refuse a path that `write_table` would refuse, before any work is spent."""
    if path.suffix.lower() not in _WRITERS:
        raise UserError(f"Cannot write a table to {path}. End its name in one of {', '.join(_WRITERS)}.")
    if path.is_dir():
        raise UserError(f"Cannot write a table to {path}, which is a folder. Name a file.")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir():
        raise UserError(f"Cannot write a table to {path}, because {nearest} is not a folder.")


def write_table(columns: Columns, path: Path) -> None:
    """Write the whole table or nothing."""
    check_writable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    plain = {name: [_plain(cell) for cell in cells] for name, cells in columns.items()}
    with atomic(path) as temporary:
        _WRITERS[path.suffix.lower()](plain, temporary)


def _plain(cell: Any) -> Any:
    """The cell with Python's values for NumPy's, and None for NaN."""
    if isinstance(cell, str):
        return cell
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, list | tuple):
        return [_plain(each) for each in cell]
    if isinstance(cell, dict):
        return {key: _plain(each) for key, each in cell.items()}
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _text(cell: Any) -> str:
    return "" if cell is None else _json(cell) if isinstance(cell, list | dict) else str(cell)


def _json_records(columns: Columns) -> list[str]:
    return [_json(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]


def _write_json(columns: Columns, path: Path) -> None:
    _write_text("[\n" + ",\n".join(_json_records(columns)) + "\n]\n", path)


def _write_json_lines(columns: Columns, path: Path) -> None:
    _write_text("".join(f"{record}\n" for record in _json_records(columns)), path)


def _write_text(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def _write_delimited(columns: Columns, path: Path) -> None:
    texts = [list(map(_text, cells)) for cells in columns.values()]
    # Quoting every field leaves one way to read a table whose layout would otherwise be in doubt.
    line_breaks = any(re.search("[\r\n]", "".join(cells)) for cells in texts)
    in_doubt = len(columns) == 1 or line_breaks or re.search("[,;|\t\r\n]", "".join(columns))
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
        quoting: Any = csv.QUOTE_ALL if in_doubt else csv.QUOTE_MINIMAL
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*texts, strict=True))


def _write_parquet(columns: Columns, path: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    def array(cells: list[Any]) -> Any:
        try:
            return pyarrow.array(cells)
        except (pyarrow.ArrowException, OverflowError):  # A Parquet column has one type, so mixed ones become text.
            return pyarrow.array([None if cell is None else _text(cell) for cell in cells])

    pyarrow.parquet.write_table(pyarrow.table({name: array(cells) for name, cells in columns.items()}), path)


def _write_xlsx(columns: Columns, path: Path) -> None:
    import openpyxl

    rows = [tuple(columns), *zip(*columns.values(), strict=True)]
    too_long = any(
        isinstance(cell, str | list | dict) and len(_text(cell)) > _CELL_CHARACTERS for r in rows for cell in r
    )
    if len(rows) - 1 > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS or too_long:
        raise UserError(
            f"An .xlsx file holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and {_CELL_CHARACTERS:,} characters "
            "a cell, and this table is larger. Write .csv or .parquet."
        )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("table")
    for row in rows:
        sheet.append([_xlsx_cell(sheet, value) for value in row])
    book.save(path)


def _xlsx_cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell

    is_time = isinstance(value, datetime.date | datetime.time) and getattr(value, "tzinfo", None) is None
    if value is None or isinstance(value, bool) or is_time:
        return value
    cell = Cell(sheet, row=1, column=1, value=ILLEGAL_CHARACTERS_RE.sub("\ufffd", _text(value)))
    # Set by hand: openpyxl would round numbers to 16 digits, and make a formula of text that starts with `=`.
    is_number = math.isfinite(value) if isinstance(value, float) else isinstance(value, int) and abs(value) < 10**15
    cell.data_type = "n" if is_number else "s"
    return cell


_WRITERS: dict[str, Callable[[Columns, Path], None]] = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".json": _write_json,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}

"""Reads the table formats whose cells have types: JSON, JSON Lines, Parquet and xlsx."""

import json
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmtrain.data.grid import Grid, check_width, decimal_mark, filled_width, to_rows
from mmtrain.data.rows import Rows
from mmtrain.errors import UserError, suggest


def read_json(text: str, name: str, base: Path) -> Rows:
    """A list of records, bare or as the only such list in an object; or JSON Lines under this suffix."""
    try:
        found = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and "\n" not in text[: error.pos].strip():
            return read_json_lines(text, name, base)
        raise UserError(f"{name}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name} cannot be read as JSON: {error}.") from None
    if isinstance(found, dict):
        lists = [each for each in found.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        found = lists[0] if len(lists) == 1 else found
    if not isinstance(found, list):
        raise UserError(f'{name} must hold a list of records, such as [{{"text": "good", "label": 1}}].')
    return _from_records(found, name, base, unit="record")


def read_json_lines(text: str, name: str, base: Path) -> Rows:
    """A record a line. Any other line stays, as a fault."""
    records: list[dict[str, Any]] = []
    places, faults = [], {}
    for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
        if line.strip():
            record, fault = _json_record(line)
            if fault:
                faults[len(records)] = fault
            records.append(record)
            places.append(number)
    if len(faults) == len(records):
        if text.lstrip().startswith("[") and text.rstrip().endswith("]") and not text.count("]\n["):
            return read_json(text, name, base)
        raise UserError(f"{name}, line {places[0]}: {faults[0]}." if faults else f"{name} is empty.")
    return _from_records(records, name, base, places=places, unit="line", faults=faults)


def _json_record(line: str) -> tuple[dict[str, Any], str | None]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        return {}, f"the line is not valid JSON ({getattr(error, 'msg', error)})"
    return (record, None) if isinstance(record, dict) else ({}, 'the line is not a record such as {"label": 1}')


def _from_records(records: list[Any], name: str, base: Path, **details: Any) -> Rows:
    check_width(len({key for record in records if isinstance(record, dict) for key in record}), name)
    return Rows.from_records(records, name, base, **details)


def read_parquet(file: Path, name: str, base: Path) -> Rows:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(file) as parquet:
            check_width(len(parquet.schema_arrow), name)
            table = parquet.read()
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{name} cannot be read as Parquet: {error}") from None
    if repeated := [column for column, count in Counter(table.column_names).items() if count > 1]:
        raise UserError(f"{name} has the column {repeated[0]!r} more than once. Rename one.")
    return Rows(table.to_pydict(), name, base, range(1, table.num_rows + 1), "row")


def read_xlsx(
    file: Path, name: str, base: Path, *, header: Sequence[str] | None, sheet: str | None, skip_rows: int | None
) -> Rows:
    """One worksheet. Formulas give the values that were saved with them."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"), file.open("rb") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            grids = (_grid(each, skip_rows or 0) for each in _worksheets(book.worksheets, sheet, name))
            grid = next((grid for grid in grids if grid.records), Grid())
    except UserError:
        raise
    except Exception as error:  # openpyxl lets the errors of zipfile and of its XML parser through
        raise UserError(f"{name} cannot be read as xlsx: {error}. Save it again as .xlsx or CSV.") from None
    width = max(len(header or ()), *map(len, grid.records), 0)
    check_width(width, name)
    grid.records = [record + [None] * (width - len(record)) for record in grid.records]
    rows = to_rows(grid, name, base, header, grid.titles() if skip_rows is None and not header else 0, "row")
    texts = {column: [cell for cell in cells if isinstance(cell, str)] for column, cells in rows.columns.items()}
    return replace(rows, decimal=decimal_mark(texts))


def _worksheets(sheets: list[Any], wanted: str | None, name: str) -> list[Any]:
    by_title = {sheet.title: sheet for sheet in sheets}
    if wanted is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if wanted not in by_title:
        raise UserError(f"data.source.sheet: {name} has no sheet {wanted!r}. {suggest(wanted, by_title)}")
    return [by_title[wanted]]


def _grid(sheet: Any, skip_rows: int) -> Grid:
    sheet.reset_dimensions()  # Some programs save wrong ones, which would cut the table short.
    grid = Grid()
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > skip_rows and (width := filled_width(cells)):
            grid.add(list(cells[:width]), number)
    return grid

"""From a row to what a column parses: cells picked, paths resolved, and the user's reader called."""

import inspect
import os
import string
from pathlib import Path
from typing import Any

from mmtrain.data.columns.base import Column
from mmtrain.data.rows import Rows, is_empty
from mmtrain.errors import BadValue, UserError, suggest, user_code
from mmtrain.spec import import_object


class Cells:
    """One column's view of one file's rows."""

    def __init__(self, column: Column, rows: Rows, key: str) -> None:
        self.column, self.rows, self.base = column, rows, str(rows.base)
        self.lists = [rows.cells(source, key) for source in column.sources]
        self.reader = import_object(column.reader) if column.reader else None
        self.is_listing = len(rows) > 0 and isinstance(rows.places[0], str)
        for file in set(column.files) - set(column.sources):
            raise UserError(f"{key}.files: {file!r} is not listed in `column`. {suggest(file, column.sources)}")
        try:
            self.pieces = list(string.Formatter().parse(column.pattern or ""))
        except ValueError as error:
            raise UserError(f"{key}.pattern: {error}. Write it as photos/{{id}}.jpg.") from None
        fields = {field for _, field, _, _ in self.pieces if field not in (None, "row")}
        self.fields = {field: rows.cells(str(field), f"{key}.pattern") for field in fields}

    @property
    def is_plain(self) -> bool:
        """Whether the column parses its cells as they stand."""
        return not (self.reader or self.column.pattern or self.column.stored)

    def arguments(self, index: int) -> tuple[list[Any], list[str]]:
        """The row's values with paths resolved, and those of them that name files."""
        values = [cells[index] for cells in self.lists]
        places = [place for place, source in enumerate(self.column.sources) if source in self.column.files]
        if self.column.pattern:
            values, places = [self._filled_pattern(index), *values], [0, *(place + 1 for place in places)]
        elif self.column.stored and not self.reader and _names_file(values[0]):
            places = [0]
        for place in places:
            if is_empty(values[place]):
                raise BadValue("the path is empty")
            path = str(values[place])
            values[place] = os.path.join(self.base, path if self.is_listing else path.strip().replace("\\", "/"))
        return values, [values[place] for place in places]

    def parsed(self, arguments: list[Any], column: Column) -> Any:
        """The value of a row, as `column` (ours, perhaps fitted since) parses it."""
        if self.reader is None:
            return column.parse(arguments[0], self.rows.decimal)
        with user_code(f"the reader {column.reader}", BadValue):
            result = self.reader(*arguments)
        return column.parse(os.fspath(result) if isinstance(result, Path) else result, "")

    def value(self, index: int, column: Column) -> Any:
        return self.parsed(self.arguments(index)[0], column)

    def _filled_pattern(self, index: int) -> str:
        text = ""
        for literal, field, form, _ in self.pieces:
            value = "" if field is None else index + 1 if field == "row" else self.fields[field][index]
            if field is not None and is_empty(value):
                raise BadValue(f"{field} is empty, so the pattern {self.column.pattern} names no file")
            value = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
            try:
                text += literal + (format(int(value) if value.isdigit() else value, form) if form else value)
            except ValueError as error:
                raise BadValue(f"{value!r} does not fit the pattern {self.column.pattern}: {error}") from None
        return text

    def reader_source(self) -> list[Any] | None:
        """What the reader's results depend on, its neighbour modules too; None if that cannot be known."""
        if self.reader is None:
            return []
        file = getattr(inspect.getmodule(self.reader), "__file__", None)
        if file is None or not (self.column.files or self.column.pattern):
            return None
        module = Path(file)
        near = [module] if "site-packages" in file else [*module.parent.glob("*.py"), *module.parent.glob("*/*.py")]
        code = getattr(self.reader, "__code__", None)  # The file may have changed since it was imported.
        running = code and [code.co_code, [each for each in code.co_consts if isinstance(each, int | float | str)]]
        return [self.column.reader, running, *(path.read_bytes() for path in sorted(near) if path.is_file())]


def _names_file(cell: Any) -> bool:
    is_list = isinstance(cell, str) and cell.startswith("[") and cell.endswith("]")
    return is_empty(cell) or (isinstance(cell, str | os.PathLike) and not is_list)

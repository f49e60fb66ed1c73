"""Rows from a file: delimited text, JSON, JSON Lines, Parquet or xlsx."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, field_validator

from mmtrain.data.delimited import ONE_COLUMN, read_delimited
from mmtrain.data.rows import Rows
from mmtrain.data.sources.base import Source
from mmtrain.data.typed_tables import read_json, read_json_lines, read_parquet, read_xlsx
from mmtrain.errors import UserError, suggest
from mmtrain.spec import Name

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "none": ONE_COLUMN}
_UNREAD_SUFFIXES = {".xls", ".xlsb", ".ods", ".numbers", ".zip", ".gz", ".bz2", ".xz", ".zst"}


class Table(Source):
    """A table in a file. Its layout is worked out; the options are for the rare file that needs them."""

    path: Name
    """The file: CSV, TSV or other delimited text, .json, .jsonl, .parquet or .xlsx."""
    header: list[Name] | None = Field(default=None, min_length=1)
    """The names of the columns, for a file without a header. Fields past them are ignored."""
    delimiter: str | None = None
    """One character, or `tab`, `space`, `comma`, `semicolon`, or `none` for a table of one column."""
    quoting: bool | None = None
    """Whether double quotes enclose fields, as in CSV. If false they are plain text."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers that are written as text."""
    skip_rows: NonNegativeInt | None = None
    """How many lines stand above the header."""
    sheet: Name | None = None
    """The name of the worksheet in an xlsx file. By default the first that is visible and not empty."""
    encoding: str | None = None
    """The encoding of a text file that is not UTF-8, such as `cp1252` or `utf-16`."""

    @field_validator("header")
    @classmethod
    def _names_differ(cls, header: list[str] | None) -> list[str] | None:
        if header and len(set(header)) < len(header):
            raise ValueError("each column needs a name of its own")
        return header

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is not None and given not in _DELIMITER_NAMES and (len(given) != 1 or given in '"\r\n'):
            raise ValueError("must be one character, or tab, space, comma, semicolon or none")
        return given

    def read(self, path: str | None = None) -> Rows:
        name = str(self.path if path is None else path)
        file = Path(name).expanduser().absolute()
        try:
            _check_file(file, name)
            rows = self._read(file, name)
        except OSError as error:
            raise UserError(f"{name} cannot be read: {error.strerror or error}.") from None
        return replace(rows, decimal=self.decimal or rows.decimal)

    def _read(self, file: Path, name: str) -> Rows:
        match file.suffix.lower():
            case ".parquet" | ".pq":
                return read_parquet(file, name, file.parent)
            case ".xlsx" | ".xlsm":
                return read_xlsx(
                    file, name, file.parent, header=self.header, sheet=self.sheet, skip_rows=self.skip_rows
                )
            case ".json":
                return read_json(self._text(file, name), name, file.parent)
            case ".jsonl" | ".ndjson":
                return read_json_lines(self._text(file, name), name, file.parent)
        return read_delimited(
            self._text(file, name),
            name,
            file.parent,
            header=self.header,
            delimiter=_DELIMITER_NAMES.get(self.delimiter or "", self.delimiter),
            quoting=self.quoting,
            skip_rows=self.skip_rows,
        )

    def _text(self, file: Path, name: str) -> str:
        try:
            return file.read_bytes().decode(self.encoding or "utf-8").removeprefix("\ufeff")
        except LookupError:
            raise UserError(f"data.source.encoding: there is no encoding {self.encoding!r}. Try cp1252.") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise UserError(
                f"{name}, line {line}: the text is not {self.encoding or 'UTF-8'}. Save the file as UTF-8, or set "
                "data.source.encoding to its encoding, such as cp1252 or utf-16."
            ) from None


def _check_file(file: Path, name: str) -> None:
    if file.is_dir():
        raise UserError(f"{name} is a folder, but a source of type table needs a file.")
    if not file.exists():
        beside = sorted(each.name for each in file.parent.iterdir()) if file.parent.is_dir() else []
        raise UserError(f"There is no file {name} (looked for {file}). {suggest(file.name, beside) * bool(beside)}")
    if file.suffix.lower() in _UNREAD_SUFFIXES:
        raise UserError(f"{name}: {file.suffix} files are not read. Unpack it, or save it as CSV or .xlsx.")

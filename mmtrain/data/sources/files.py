"""The `files` source."""

import re

from mmtrain.data.listing import existing_folder, walk
from mmtrain.data.rows import Rows
from mmtrain.data.sources.base import Source
from mmtrain.errors import UserError, some
from mmtrain.spec import Name

WILDCARDS = {"**/": "((?:[^/]+/)*)", "*": "([^/]*)", "?": "([^/])"}


def _expression(pattern: str) -> re.Pattern[str]:
    """A pattern as a regular expression with a group for each wildcard. A suffix of `.*` is no group."""
    stem, any_suffix = pattern.removeprefix("./").removesuffix(".*"), pattern.endswith(".*")
    parts = [WILDCARDS.get(part) or re.escape(part) for part in re.split(r"(\*\*/|\*|\?)", stem)]
    return re.compile("".join(parts) + (r"\.[^./]+" if any_suffix else ""), re.IGNORECASE)


class Files(Source):
    """Files in several patterns, matched into rows by the text that their wildcards stand for."""

    path: Name = "."
    """The folder that the patterns start from."""
    columns: dict[Name, str]
    """A pattern for each column, as in `{image: "images/*.png", mask: "masks/*_mask.png"}`."""

    def read(self, path: str | None = None) -> Rows:
        name = path or self.path
        folder = existing_folder(name)
        files = list(walk(folder))
        found = self._match(files)
        if missing := [column for column, matches in found.items() if not matches]:
            if path is None or len(missing) == len(found):
                return self._unmatched(name, missing[0], files, flat=path is not None)
            found = {column: matches for column, matches in found.items() if matches}
        keys = sorted({key for matches in found.values() for key in matches})
        places = [next(matches[key] for matches in found.values() if key in matches) for key in keys]
        faults = {
            index: f"no file in {self.columns[column]} matches it"
            for column, matches in found.items()
            for index, key in enumerate(keys)
            if key not in matches and path is None
        }
        columns = {column: [matches.get(key) for key in keys] for column, matches in found.items()}
        return Rows(columns, name, folder, places, faults=faults)

    def _match(self, files: list[str]) -> dict[str, dict[tuple[str, ...], str]]:
        """Each column's files by key. A file that fits several patterns goes to the longest one."""
        found: dict[str, dict[tuple[str, ...], str]] = {column: {} for column in self.columns}
        longest_first = sorted(self.columns, key=lambda column: -len(self.columns[column]))
        expressions = [(column, _expression(self.columns[column])) for column in longest_first]
        for file in files:
            for column, expression in expressions:
                if match := expression.fullmatch(file):
                    if (other := found[column].setdefault(match.groups(), file)) != file:
                        raise UserError(f"data.source.columns.{column} fits both {other} and {file}. Remove one.")
                    break
        return found

    def _unmatched(self, name: str, column: str, files: list[str], flat: bool) -> Rows:
        """New data may be a plain folder of images, which fill the first column."""
        from mmtrain.data.sources.folders import Folders

        if not flat:
            raise UserError(
                f"data.source.columns.{column}: no file under {name} fits {self.columns[column]}. "
                f"It holds: {some(files) or 'nothing'}."
            )
        rows = Folders(type="folders", path=name).read()
        return Rows({next(iter(self.columns)): rows.columns["image"]}, name, rows.base, rows.places)

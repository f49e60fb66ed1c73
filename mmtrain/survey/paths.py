"""Finding the files that a table's cells name: by path, by file name, or by an id in the name."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from mmtrain.data.classes import class_name
from mmtrain.survey.profile import Profile
from mmtrain.survey.samples import is_image, list_folder, spread

FOUND = 0.8
"""The share of rows that must have a file for a pattern to count."""


@dataclass(frozen=True)
class Files:
    """The files of a column: each cell's text between `before` and `after`, under `base`."""

    column: Profile
    base: Path
    before: str = ""
    after: str = ""

    @cached_property
    def paths(self) -> list[str]:
        cells = (class_name(str(cell)).replace("\\", "/") for cell in self.column.filled)
        return [os.path.join(self.base, self.before + cell + self.after) for cell in cells]

    @property
    def share_found(self) -> float:
        sample = spread(self.paths, 100)
        return sum(map(os.path.isfile, sample)) / len(sample)

    @property
    def pattern(self) -> str:
        before, after = (re.sub("([{}])", r"\1\1", text) for text in (self.before, self.after))
        return f"{before}{{{self.column.name}}}{after}"


@dataclass
class Finder:
    """Looks for files in and under the folder of a table."""

    base: Path

    @cached_property
    def nearby(self) -> list[PurePosixPath]:
        return [PurePosixPath(file) for file in list_folder(self.base, folder_files=300, folders=200).images]

    def named(self, column: Profile) -> Files | None:
        """The images or texts that a column of paths or file names leads to."""
        if not column.mostly(lambda cell: is_image(str(cell)) or str(cell).lower().endswith(".txt"), FOUND):
            return None
        if (plain := Files(column, self.base)).share_found > 0:
            return plain
        if not _suits_pattern(column.name):
            return None
        folders = [os.path.relpath(os.getcwd(), self.base), *dict.fromkeys(str(file.parent) for file in self.nearby)]
        tried = [Files(column, self.base, f"{Path(folder).as_posix()}/") for folder in folders]
        best = max(tried, key=lambda files: (files.share_found, _names_alike(files.before, column.name)))
        return best if best.share_found > 0 else None

    def keyed(self, column: Profile) -> list[Files]:
        """Each series of images whose names hold a column's ids."""
        if not _suits_pattern(column.name) or not column.is_unique or len(column.filled) < 5:
            return []
        forms: Counter[tuple[str, str]] = Counter()
        for file in self.nearby:
            name = len(str(file)) - len(file.name)
            spans = {(0, len(file.stem)), *(match.span() for match in re.finditer(r"\d+|[^\W_]+", file.stem))}
            spans |= {(0, match.start()) for match in re.finditer("[_.-]", file.stem)}
            keys = [(start, end) for start, end in spans if file.stem[start:end] in column.counts]
            forms.update((str(file)[: name + start], file.name[end:]) for start, end in keys)
        tried = [Files(column, self.base, *form) for form, _ in forms.most_common(20)]
        return sorted((files for files in tried if files.share_found >= FOUND), key=lambda files: files.pattern)


def _names_alike(folder: str, column: str) -> bool:
    """Whether a folder is named after a column, as `masks/` after `mask_file`."""
    return Path(folder).name[:4].casefold() == column[:4].casefold()


def _suits_pattern(name: str) -> bool:
    return re.fullmatch(r"[^{}:!\[\]]+", name) is not None

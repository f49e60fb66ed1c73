"""Finding the patterns that match images with their masks."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from string import digits
from typing import Any

from mmtrain.survey import names
from mmtrain.survey.images import look_like_masks
from mmtrain.survey.samples import spread

ANY = "*"


@dataclass(frozen=True)
class Family:
    """Files at one depth, and what their paths have in common."""

    files: list[PurePosixPath]
    folders: list[str]
    """The name at each level, or ANY."""
    before: str
    after: str | None
    """What stands before and after the part of the name that varies; None if no part does."""

    @classmethod
    def of(cls, files: Sequence[PurePosixPath]) -> "Family":
        depth = Counter(len(file.parts) for file in files).most_common(1)[0][0]
        files = [file for file in files if len(file.parts) == depth]
        levels = zip(*(file.parent.parts for file in files), strict=True)
        folders = [level[0] if len(set(level)) == 1 else ANY for level in levels]
        stems = list({file.stem for file in files})
        if len(stems) == 1:
            return cls(files, folders, stems[0], None)
        before = os.path.commonprefix(stems).rstrip(digits)
        after = os.path.commonprefix([stem[len(before) :][::-1] for stem in stems])[::-1]
        return cls(files, folders, before, after.lstrip(digits))

    @property
    def suffixes(self) -> set[str]:
        return {file.suffix for file in self.files}

    @property
    def parts(self) -> list[str]:
        return [*self.folders, self.before if self.after is None else f"{self.before}{ANY}{self.after}"]

    @property
    def pattern(self) -> str:
        suffixes = {suffix.lower() for suffix in self.suffixes}
        return "/".join(self.parts) + (suffixes.pop() if len(suffixes) == 1 else ".*")

    def key(self, file: PurePosixPath) -> list[str]:
        """The text that the wildcards stand for."""
        key = [name for name, folder in zip(file.parent.parts, self.folders, strict=True) if folder == ANY]
        return key if self.after is None else [*key, file.stem.removeprefix(self.before).removesuffix(self.after)]

    def has(self, root: Path, key: list[str]) -> bool:
        pieces = "/".join(self.parts).split(ANY)
        if len(pieces) != len(key) + 1:
            return False
        path = "".join(piece + text for piece, text in zip(pieces, [*key, ""], strict=True))
        return any((root / (path + suffix)).is_file() for suffix in self.suffixes)


def _grouped(files: Sequence[PurePosixPath], key: Callable[[PurePosixPath], Any]) -> dict[Any, list[PurePosixPath]]:
    groups: dict[Any, list[PurePosixPath]] = {}
    for file in files:
        groups.setdefault(key(file), []).append(file)
    return groups


def _widened(families: list[Family]) -> list[Family]:
    """The families without the start and end of names that all of them have, so that new files match too."""
    if any(family.after is None for family in families):
        return families
    start = min((family.before for family in families), key=len)
    end = min((family.after or "" for family in families), key=len)
    if all(family.before.endswith(start) for family in families):
        families = [replace(family, before=family.before.removesuffix(start)) for family in families]
    if all((family.after or "").startswith(end) for family in families):
        families = [replace(family, after=(family.after or "").removeprefix(end)) for family in families]
    return families


def _partners(root: Path, masks: Family, others: Sequence[PurePosixPath]) -> list[Family]:
    """The families of images that most masks have a file in. They part where the masks' paths do not vary."""

    def fixed(file: PurePosixPath) -> tuple[str, ...]:
        parts = zip([*file.parent.parts, file.stem], masks.parts, strict=False)
        return tuple(name for name, part in parts if ANY not in part) if ANY in masks.folders else file.parent.parts

    def matches(images: Family) -> bool:
        images, wide = _widened([images, masks])
        if names.split_of(images.pattern) not in (None, names.split_of(masks.pattern)):
            return False
        sample = spread(wide.files, 50)
        return 2 * sum(images.has(root, wide.key(file)) for file in sample) > len(sample)

    return list(filter(matches, map(Family.of, _grouped(others, fixed).values())))


def find_masks(root: Path, images: Sequence[str], named: str | None) -> tuple[list[Family], Family] | None:
    """The images and their masks, which lie in a folder or have a name that says so or is `named`."""

    def mark(file: PurePosixPath) -> tuple[str, ...] | None:
        parts = [*file.parent.parts, file.stem]
        marked = [part for part in parts if part == named or names.says(part, names.MASKS)]
        return tuple(part for part in marked if part != file.stem or part == named) if marked else None

    groups = _grouped([PurePosixPath(image) for image in images], mark)
    others = groups.pop(None, [])
    for _, files in sorted(groups.items(), key=lambda group: (named not in group[0], -len(group[1]))):
        masks = Family.of(files)
        partners = _partners(root, masks, others)
        if partners and look_like_masks([str(root / file) for file in masks.files]):
            *partners, masks = _widened([*partners, masks])
            return partners, masks
    return None

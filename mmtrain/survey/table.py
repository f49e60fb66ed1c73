"""A draft for a table: its targets, its inputs, and the columns that are best left out."""

import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mmtrain.data.rows import Rows
from mmtrain.errors import UserError, some, suggest
from mmtrain.survey import images, names
from mmtrain.survey.draft import Draft, Entry
from mmtrain.survey.leaks import why_leak
from mmtrain.survey.paths import Files, Finder
from mmtrain.survey.profile import Profile, Reading
from mmtrain.survey.samples import spread

CELLS, ROWS = 2_000_000, 20_000
"""Types are told from at most this many cells and rows."""


@dataclass(frozen=True)
class Candidate:
    """A column, or a series of files that one leads to, and how it would be read as an input."""

    name: str
    column: Profile
    reading: Reading
    files: Files | None = None

    def as_target(self) -> Reading | None:
        if self.files is None:
            return self.column.as_target()
        if self.reading.type != "image" or not images.look_like_masks(self.files.paths):
            return None
        options, note = images.mask_target(self.files.paths)
        return Reading(options.pop("type"), note, options=_located(self.files) | options)

    def entry(self, reading: Reading) -> Entry:
        key = {"": "unnamed", "loss": "loss_value"}.get(self.name, self.name)
        column = {"column": self.name} if key != self.name and "pattern" not in reading.options else {}
        return Entry(key, {"type": reading.type} | column | reading.options, reading.note, reading.off)


def draft_table(source: dict[str, Any], rows: Rows, wanted: list[str], is_whole: bool) -> Draft:
    candidates = _candidates(rows, is_whole)
    targets = _targets(candidates, wanted, rows)
    inputs = [each for name, each in candidates.items() if name not in targets]
    settings = _other_splits(source["path"])
    if any(reading.type == "mask" for reading in targets.values()):
        inputs = list(map(_beside_mask, inputs))
        settings += next((images.patches(each.files.paths) for each in inputs if each.files), [])
    else:
        inputs = _without_leaks(inputs, [(candidates[name].column, reading.type) for name, reading in targets.items()])
    if all(each.reading.off for each in inputs):
        reasons = some((f"{each.name!r} ({each.reading.note})" for each in inputs), 10)
        raise UserError(f"{rows.name} has no column to learn from. Beside the target it has: {reasons or 'none'}.")
    return Draft(
        f"A table of {len(rows):,} rows." if is_whole else f"A large table, judged by {len(rows):,} of its rows.",
        source,
        [each.entry(each.reading) for each in inputs],
        [candidates[name].entry(reading) for name, reading in targets.items()],
        settings,
    )


def _located(files: Files) -> dict[str, Any]:
    return {"pattern": files.pattern} if files.before or files.after else {}


def _from_files(files: Files) -> Reading:
    if files.paths[0].lower().endswith(".txt"):
        return Reading("text", "the files' texts", options={"pattern": files.pattern})
    options, note = images.file_input(files.paths)
    return Reading(options.pop("type"), note, options=_located(files) | options)


def _candidates(rows: Rows, is_whole: bool) -> dict[str, Candidate]:
    good = [index for index in range(len(rows)) if index not in rows.faults]
    if not good:
        raise UserError(f"{rows.name} has no good rows. {some(dict.fromkeys(rows.faults.values()), 1)}")
    sample, finder = spread(good, min(ROWS, max(200, CELLS // len(rows.columns)))), Finder(rows.base)
    candidates = {}
    for name, cells in rows.columns.items():
        column = Profile(name, [cells[index] for index in sample], rows.decimal)
        files = finder.named(column)
        candidates[name] = Candidate(name, column, _from_files(files) if files else column.as_input(), files)
    if any(each.files for each in candidates.values()):
        return candidates
    ids = [each.column for each in candidates.values() if each.reading.note.startswith("an id") and each.name != "row"]
    ids += [Profile("row", [index + 1 for index in sample], ".")] * is_whole
    series = next(filter(None, map(finder.keyed, ids)), [])
    for files in series:
        name = _series_name(files, len(series), candidates)
        candidates[name] = Candidate(name, files.column, _from_files(files), files)
    return candidates


def _series_name(files: Files, count: int, taken: dict[str, Candidate]) -> str:
    name = "_".join(re.findall(r"[^\W_]+", files.before + " " + os.path.splitext("_" + files.after)[0]))
    name = name if count > 1 and name else "image"
    while name in taken:
        name += "_file"
    return name


def _targets(candidates: dict[str, Candidate], wanted: list[str], rows: Rows) -> dict[str, Reading]:
    targets = {}
    for given in wanted or [_guess_target(candidates, rows.name)]:
        if (name := rows.find(given) or given) not in candidates:
            raise UserError(f"--target: {rows.name} has no column {given!r}. {suggest(given, candidates)}")
        if (reading := candidates[name].as_target()) is None:
            seen = some(repr(value[:40]) for value in candidates[name].column.counts) or "nothing"
            raise UserError(f"--target: {name!r} must hold two or more classes, numbers or masks; it holds {seen}.")
        targets[name] = reading
    return targets


def _guess_target(candidates: dict[str, Candidate], table: str) -> str:
    """The only column that could be a target, or the only one that is named like one."""

    def is_likely(each: Candidate) -> bool:
        if each.files:
            return names.says(each.name, names.MASKS) and each.as_target() is not None
        if each.reading.off or (reading := each.as_target()) is None:
            return False
        has_few_values = each.column.repeats and len(each.column.counts) <= 50
        return each.reading.type != "text" or has_few_values or reading.type == "multilabel"

    likely = [name for name, each in candidates.items() if is_likely(each)]
    named = [name for name in likely if name.casefold() in names.TARGETS]
    for found in (likely, named):
        if len(found) == 1:
            return found[0]
    choices = some(map(shlex.quote, likely or candidates), 30)
    raise UserError(f"Which column of {table} is the target? Add --target COLUMN, with one of: {choices}.")


def _beside_mask(each: Candidate) -> Candidate:
    """Masks are learned from images alone, and patches take the place of resizing."""
    if each.files and each.reading.type == "image":
        return replace(each, reading=Reading("image", options=_located(each.files)))
    return replace(each, reading=replace(each.reading, note="a mask is learned from images alone", off=True))


def _without_leaks(inputs: list[Candidate], targets: list[tuple[Profile, str]]) -> list[Candidate]:
    """Likely leaks are left out, unless nothing else is there."""
    beside_content = any(each.reading.type in ("text", "image") and not each.reading.off for each in inputs)

    def judged(each: Candidate) -> Candidate:
        if each.reading.off or each.reading.type not in ("number", "category"):
            return each
        reasons = (why_leak(each.column, each.reading.type, *target, beside_content) for target in targets)
        reason = next(filter(None, reasons), None)
        return replace(each, reading=replace(each.reading, note=reason, off=True)) if reason else each

    kept = list(map(judged, inputs))
    return inputs if all(each.reading.off for each in kept) else kept


def _other_splits(path: str) -> list[Entry]:
    """The files beside a training table that are named like its validation and test sets, as a suggestion."""
    file = Path(path)
    if names.split_of(file.stem) != "train":
        return []
    beside = sorted(each.name for each in file.expanduser().parent.glob("*") if each.suffix == file.suffix)
    found = {split: file.with_name(name).as_posix() for name in beside if (split := names.split_of(name))}
    found.pop("train", None)
    return [Entry("split", found, "if these have the targets too", off=True)] if found else []

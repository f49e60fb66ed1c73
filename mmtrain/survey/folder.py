"""A draft for a folder: of class folders, or of images and masks; perhaps under train, validation and test."""

import os
from pathlib import Path
from typing import Any

from mmtrain.errors import UserError, some
from mmtrain.survey import images, names
from mmtrain.survey.draft import Draft, Entry
from mmtrain.survey.masks import Family, find_masks
from mmtrain.survey.samples import Listing, list_folder

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")


def draft_folder(path: str, target: str | None, options: dict[str, Any]) -> tuple[Draft, bool]:
    """The draft, and whether every file was listed."""
    listing = list_folder(Path(path).expanduser())
    path, files = _unwrapped(path, listing.images)
    parts = _split_folders(files)
    draft = _draft(_joined(path, parts["train"]), _under(files, parts["train"]), target, options) if parts else None
    if draft is None:  # A `train` may also be a class.
        draft, parts = _draft(path, files, target, options), {}
    if draft is None:
        raise _refusal(path, listing)
    if target and draft.source["type"] == "folders" and target != "label":
        raise UserError(f"--target: a folder of class folders has only the target `label`, not {target!r}.")
    others = {split: folder for split, folder in parts.items() if split != "train"}
    labelled = {split: name for split, name in others.items() if _has_targets(draft, path, name, files, target)}
    if labelled:
        draft.settings.insert(0, Entry("split", {split: _joined(path, name) for split, name in labelled.items()}))
    if unused := [name for split, name in others.items() if split not in labelled]:
        draft.about += f" Not used, for want of targets: {some(unused)}."
    return draft, listing.is_whole


def _joined(path: str, name: str) -> str:
    return Path(path, name).as_posix()


def _under(files: list[str], folder: str) -> list[str]:
    return [file.removeprefix(f"{folder}/") for file in files if file.startswith(f"{folder}/")]


def _tops(files: list[str]) -> list[str]:
    return sorted({file.partition("/")[0] for file in files if "/" in file})


def _unwrapped(path: str, files: list[str]) -> tuple[str, list[str]]:
    """Go down through folders that hold only one folder, as unpacked archives do."""
    while len(tops := _tops(files)) == 1 and all("/" in file for file in files):
        path, files = _joined(path, tops[0]), _under(files, tops[0])
    return path, files


def _split_folders(files: list[str]) -> dict[str, str]:
    """The folder of each split, if there is one for training and one for another."""
    tops = _tops(files)
    found = {split: top for top in tops if (split := names.split_of(top))}
    is_unique = len(found) == sum(names.split_of(top) is not None for top in tops)
    return found if "train" in found and len(found) > 1 and is_unique else {}


def _has_targets(draft: Draft, path: str, folder: str, files: list[str], target: str | None) -> bool:
    if draft.source["type"] == "files":
        return find_masks(Path(path, folder).expanduser(), _under(files, folder), target) is not None
    classes = set(_tops(_under(files, os.path.basename(draft.source["path"]))))
    return not classes.isdisjoint(_tops(_under(files, folder)))


def _draft(path: str, files: list[str], target: str | None, options: dict[str, Any]) -> Draft | None:
    root = Path(path).expanduser()
    if found := find_masks(root, files, target):
        return _with_masks(path, *found, options)
    if len(classes := _tops(files)) < 2:
        return None
    if (
        all(any(names.says(name, kind) for name in classes) for kind in (names.MASKS, names.IMAGES))
        and len(classes) < 5
    ):
        raise UserError(
            f"{path} seems to hold images and masks ({some(classes)}), but their names do not match, or the masks "
            "look like photos. Write the config yourself, with `source: {type: files, columns: {...}}`."
        )
    value, note = images.file_input([str(root / file) for file in files])
    label = f"{len(classes):,} folders: {some(classes)}"
    if len({file.rpartition("/")[0] for file in files}) >= 2 * len(classes) and "depth" not in options:
        label += "; if their subfolders are the classes, add depth: 2 to the source"
    source = {"type": "folders", "path": path} | options
    inputs, targets = [Entry("image", value, note)], [Entry("label", {"type": "category"}, label)]
    return Draft("A folder of images for each class.", source, inputs, targets)


def _input_names(families: list[Family]) -> list[str]:
    """`image`, or for several the parts of their paths that tell them apart."""
    if len(families) == 1:
        return ["image"]
    shared = set.intersection(*(set(family.parts) for family in families))
    return ["_".join(part for part in family.parts if part not in shared).replace("*", "") for family in families]


def _with_masks(path: str, families: list[Family], masks: Family, options: dict[str, Any]) -> Draft:
    def paths(family: Family) -> list[str]:
        return [str(Path(path, file).expanduser()) for file in family.files]

    named = dict(zip(_input_names(families), families, strict=True))
    columns = {name: family.pattern for name, family in (named | {"mask": masks}).items()}
    return Draft(
        "Images and masks, matched by name.",
        {"type": "files", "path": path, "columns": columns} | options,
        [Entry(name, {"type": "image"}) for name in named],
        [Entry("mask", *images.mask_target(paths(masks)))],
        images.patches(paths(families[0])),
    )


def _refusal(path: str, listing: Listing) -> UserError:
    tables = [file for file in listing.files if file.lower().endswith(TABLE_SUFFIXES)]
    found = "its images are in neither class folders nor pairs with masks" if listing.images else "it holds no images"
    advice = f"Name a table instead: {some(tables)}." if tables else "Sort them into class folders, or name a table."
    return UserError(f"No targets can be told from the folder {path}: {found}. {advice}")

"""Putting runs in order: by validation scores alone, and only against runs whose scores mean the same."""

import json
import math
import os
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mmtrain.config.spec import is_lower_better
from mmtrain.sweeps.scores import Entry

REPEATS = ("seed", "data.split.fold", "data.split.seed")
"""Runs that differ only in these keys are repeats of one setting."""


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _groups(entries: Iterable[Entry], key: Callable[[Entry], Any]) -> list[list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(canonical(key(entry)), []).append(entry)
    return list(groups.values())


def task_of(config: dict[str, Any], working_folder: str) -> str:
    """What decides the rows and the answers that a run is validated on. Only runs that share it are compared."""

    def place(path: Any) -> Any:
        return os.path.realpath(os.path.join(working_folder, os.path.expanduser(path))) if type(path) is str else path

    data = config["data"]
    source, split = data["source"], data["split"]
    drawn = {"folds": split["folds"], "group": split["group"], "validation": place(split["validation"])}
    targets = {name: [each["type"], each.get("column")] for name, each in data["targets"].items()}
    is_pairs = data["examples"]["type"] == "pairs"
    rows = None if isinstance(split["validation"], str) else place(source.get("path"))  # Else it only trains.
    return canonical([source | {"path": rows}, drawn, targets, is_pairs])


def _loss_of(entry: Entry) -> Any:
    """What decides the scale of a run's loss."""
    data = entry.config["data"]
    targets = {name: each | {"metrics": None} for name, each in data["targets"].items()}
    return targets, data["row_weight"], data["examples"]["type"]


@dataclass(frozen=True)
class Criterion:
    """The validation score that ranks a set of runs."""

    name: str
    lower_is_better: bool
    why: str = ""

    def cost(self, entries: Sequence[Entry]) -> float:
        """The mean score of the entries that have one, signed so that lower is better."""
        values = [entry.scores[self.name] for entry in entries if math.isfinite(entry.scores.get(self.name, math.nan))]
        return statistics.fmean(values) * (1 if self.lower_is_better else -1) if values else math.inf


def _criterion_named(name: str, config: dict[str, Any], mode: str | None = None, why: str = "") -> Criterion:
    return Criterion(name, is_lower_better(name, mode, config["data"]["targets"]), why)


def criterion_for(entries: Sequence[Entry]) -> Criterion | None:
    """The monitor that all runs share, else `val_loss`; but where their losses differ, the first metric."""
    scored = [entry for entry in entries if "val_loss" in entry.scores]
    if not scored:
        return None
    config = scored[0].config
    monitors = {(entry.config["train"]["monitor"], entry.config["train"]["monitor_mode"]) for entry in scored}
    monitor, mode = monitors.pop()
    names = [name for name in scored[0].scores if name.startswith("val_") and all(name in e.scores for e in scored)]
    if not monitors and monitor in names and monitor != "val_loss":
        return _criterion_named(monitor, config, mode)
    if len(_groups(scored, _loss_of)) == 1:
        return _criterion_named("val_loss", config)
    return _criterion_named(names[1], config, why="The runs' losses differ in kind, so they are not compared.")


@dataclass(frozen=True)
class Board:
    """Runs that can be compared with one another."""

    unordered: list[Entry]

    @cached_property
    def criterion(self) -> Criterion | None:
        return criterion_for(self.unordered)

    def cost(self, entries: Sequence[Entry]) -> float:
        return self.criterion.cost(entries) if self.criterion else math.inf

    @cached_property
    def entries(self) -> list[Entry]:
        """The best first, and those without a score last."""
        return sorted(self.unordered, key=lambda entry: self.cost([entry]))

    @cached_property
    def settings(self) -> list[list[Entry]]:
        """The repeats of each setting, the best mean first. One that lacks a run may lack its hardest: it goes last."""
        groups = _groups(self.unordered, lambda entry: without_repeats(entry.setting))
        return sorted(groups, key=lambda group: (any(not entry.scores for entry in group), self.cost(group)))


def without_repeats(setting: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in setting.items() if key not in REPEATS}


def boards(entries: Sequence[Entry]) -> list[Board]:
    """A board for each task that has scores. The other runs have nothing to be compared by, and join the first."""
    valid = [entry for entry in entries if entry.config]
    tasks = _groups(valid, lambda entry: task_of(entry.config, entry.working_folder))
    others = [task for task in tasks if criterion_for(task)][1:]
    elsewhere = {id(entry) for task in others for entry in task}
    return [Board([entry for entry in entries if id(entry) not in elsewhere]), *map(Board, others)]

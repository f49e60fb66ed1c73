"""From a command line with Hydra's sweep grammar to validated jobs."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf
from pydantic import ValidationError

from mmtrain.config.compose import Composer, as_typed
from mmtrain.config.validate import validate
from mmtrain.errors import UserError, suggest
from mmtrain.sweeps.record import JobRecord, SearchSpec

Point = dict[str, str]
"""A value for each swept key, written as on the command line."""


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+")


def value_of(key: str, text: str) -> Any:
    return OverridesParser.create().parse_override(as_typed(f"{key}={text}")).value()


def search_spec(options: dict[str, Any]) -> SearchSpec:
    for key in options.keys() - set(SearchSpec.option_names()):
        raise UserError(f"hydra.sweeper.{key}: no such key. {suggest(key, SearchSpec.option_names())}")
    try:
        return SearchSpec.model_validate(options)
    except ValidationError as error:
        found = error.errors()[0]
        key = ".".join(map(str, found["loc"]))
        raise UserError(f"hydra.sweeper.{key}: {found['msg']}; got {found['input']!r}.") from None


def launcher_options(composed: DictConfig) -> dict[str, Any]:
    """`hydra.launcher`, resolved but for the sweep's folder, which may move."""
    composed = composed.copy()
    composed.hydra.sweep.dir = r"\${hydra.sweep.dir}"
    return OmegaConf.to_container(composed.hydra.launcher, resolve=True)  # type: ignore[return-value]


class Planner:
    """Splits a command line into fixed overrides and swept keys, and composes the job for any point."""

    def __init__(self, composer: Composer, overrides: Sequence[str]) -> None:
        self.composer = composer
        self.master = composer.compose(overrides, multirun=True)
        with composer.explained():
            sweeper: Any = OmegaConf.to_container(self.master.hydra.sweeper, resolve=True)
            self.launcher = launcher_options(self.master)
            self.folder = Path(str(self.master.hydra.sweep.dir))
        self.search = _search_of(sweeper)
        in_config = [f"{key}={values}" for key, values in (sweeper.get("params") or {}).items()]
        self.given = {key_of(each): each for each in [*in_config, *overrides]}
        parser = OverridesParser.create(composer.loader)
        with composer.explained():
            parsed = {key: parser.parse_override(as_typed(each, multirun=True)) for key, each in self.given.items()}
        self.swept: dict[str, Override] = {key: each for key, each in parsed.items() if each.is_sweep_override()}

    @property
    def folder_was_named(self) -> bool:
        """A folder named after the time is not, and gets a number if it is taken."""
        return "${now:" not in str(OmegaConf.to_container(self.master.hydra.sweep))

    def choices(self, key: str) -> list[str]:
        """The values of a swept key. Those of a plain list stay as typed, so that `007` is not 7."""
        override, text = self.swept[key], self.given[key].partition("=")[2]
        if not override.is_discrete_sweep():
            raise UserError(f"{key}={text} has no list of values. Give one, or search it with hydra/sweeper=optuna.")
        with self.composer.explained():
            is_plain = not re.search(r"""[\[({'"\\]""", text)
            values = [each.strip() for each in text.split(",")] if is_plain else list(override.sweep_string_iterator())
        if not values:
            raise UserError(f"{key}={text} gives no values, so there would be no jobs.")
        return values

    def grid(self, keys: Iterable[str]) -> Iterator[Point]:
        choices = {key: self.choices(key) for key in keys}
        return (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))

    def setting(self, point: Point) -> dict[str, Any]:
        return {key: value_of(key, point[key]) for key in self.swept}

    def job(self, point: Point, earlier: Sequence[JobRecord]) -> JobRecord:
        """The validated job that comes after the `earlier` ones."""
        overrides = [f"{key}={point[key]}" if key in point else each for key, each in self.given.items()]
        composed = self.composer.compose(overrides)
        OmegaConf.copy_cache(self.master, composed)  # `${now:...}` is the same for all jobs.
        job = composed.hydra.job
        job.num, job.id, job.override_dirname = len(earlier), len(earlier), job.override_dirname.replace("++", "")
        config = validate(self.composer.plain(composed))
        with self.composer.explained():
            folder, environment = free_name(str(composed.hydra.sweep.subdir), earlier), dict(job.env_set)
        return JobRecord(folder=folder, setting=self.setting(point), config={}, environment=environment).having(config)

    def jobs(self, points: Iterable[Point]) -> list[JobRecord]:
        """A job for each point. The first that is invalid is named."""
        jobs: list[JobRecord] = []
        for point in points:
            try:
                jobs.append(self.job(point, jobs))
            except UserError as error:
                setting = " ".join(f"{key}={value}" for key, value in point.items())
                error.add_note(f"This is in the job with {setting or 'no swept keys'}. Nothing was run.")
                raise
        return jobs


def free_name(wanted: str, earlier: Sequence[JobRecord]) -> str:
    """A folder name that no earlier job has."""
    name = os.path.normpath(wanted or str(len(earlier)))
    taken = {".", *(job.folder for job in earlier)}
    return next(each for n in itertools.count(1) if (each := f"{name}_{n}" if n > 1 else name) not in taken)


def _search_of(sweeper: dict[str, Any]) -> SearchSpec | None:
    target = sweeper.pop("_target_", "")
    if target.endswith(SearchSpec.__name__):
        return search_spec(sweeper)
    if not target.endswith("BasicSweeper"):
        raise UserError(f"hydra/sweeper: {target} is not supported. Choose from: basic, optuna.")
    for key in sweeper.keys() - {"params", "max_batch_size"}:
        raise UserError(f"hydra.sweeper.{key}: a grid has no such key. For a search, add hydra/sweeper=optuna.")
    return None

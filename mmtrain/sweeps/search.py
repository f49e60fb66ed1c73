"""A search with Optuna. `sweep.json` and the runs are the study's only storage, so it survives whatever they do."""

import importlib.util
import math
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import IntervalSweep, RangeSweep

from mmtrain.config.compose import GROUPS
from mmtrain.errors import UserError
from mmtrain.sweeps import ranking
from mmtrain.sweeps.plan import Planner, Point, free_name
from mmtrain.sweeps.record import JobRecord, SearchSpec
from mmtrain.sweeps.scores import Entry

SAMPLER_TRIES, CHANCE_TRIES = 5, 20
"""How often to ask the sampler for a new setting; and then chance, for each setting that was tried."""


class Search:
    """Draws trials. A trial is one setting, with a job for each seed and fold; its score is their mean."""

    def __init__(self, planner: Planner) -> None:
        if not importlib.util.find_spec("optuna"):
            raise UserError("hydra/sweeper=optuna needs Optuna. Install it: pip install 'mmtrain[search]'")
        self.planner = planner
        self.repeats = list(planner.grid(key for key in planner.swept if key in ranking.REPEATS))
        self.space = {key: self._distribution(key) for key in planner.swept if key not in ranking.REPEATS}
        if not self.space:
            raise UserError("There is nothing to search. Give a range, such as 'model.dropout=interval(0,0.5)'.")

    def _distribution(self, key: str) -> Any:
        from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

        sweep = self.planner.swept[key].value()
        log = "log" in getattr(sweep, "tags", ())
        try:
            if isinstance(sweep, IntervalSweep):
                is_whole = isinstance(sweep.start, int) and isinstance(sweep.end, int)
                return (IntDistribution if is_whole else FloatDistribution)(sweep.start, sweep.end, log=log)  # type: ignore[arg-type]
            choices = self.planner.choices(key)
            if isinstance(sweep, RangeSweep) and isinstance(steps := sweep.range(), range):
                return IntDistribution(min(steps), max(steps), log=log, step=abs(steps.step))
            return CategoricalDistribution(list(dict.fromkeys(choices)))
        except ValueError as error:
            raise UserError(f"{self.planner.given[key]} cannot be searched: {error}") from None

    def _probes(self) -> Iterator[Point]:
        """Every choice, both ends of every range and a value inside it, each beside the others' first."""
        values = {key: _probe_values(each) for key, each in self.space.items()}
        first = {key: each[0] for key, each in values.items()} | self.repeats[0]
        yield from (first | repeat for repeat in self.repeats)
        yield from (first | {key: value} for key, each in values.items() for value in each[1:])

    def check(self) -> list[JobRecord]:
        """Refuse a space whose edges are invalid, or whose scores could not be compared. Gives the jobs tried."""
        try:
            jobs = self.planner.jobs(self._probes())
        except UserError as error:
            if any(isinstance(getattr(each, "low", None), float) for each in self.space.values()):
                error.add_note("An interval gives fractions. For whole numbers, write int(interval(LOW,HIGH)).")
            raise
        if len({ranking.task_of(job.config, ".") for job in jobs}) > 1:
            raise UserError("A search cannot vary the rows or the targets that score it. Run one search for each.")
        split = jobs[0].config["data"]["split"]
        if not (split["validation"] or split["folds"]):
            raise UserError("data.split.validation: a search needs validation rows. Give a share, such as 0.15.")
        return jobs

    def keep_configs(self, folder: Path) -> None:
        """Copy the user's config files, so that later trials are composed as the first ones were."""
        groups = {*GROUPS, *(key.partition("@")[0] for key in self.planner.master.hydra.runtime.choices)}
        folder.mkdir(exist_ok=True)
        sources = [each.path for each in self.planner.composer.loader.get_sources() if each.provider == "user"]
        for source in map(Path, reversed(sources)):
            for file in [*source.glob("*.yaml"), *(f for group in groups for f in (source / group).rglob("*.yaml"))]:
                (copy := folder / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)

    def draw(self, spec: SearchSpec, jobs: list[JobRecord], entries: list[Entry], count: int) -> list[JobRecord]:
        """The jobs of `count` more trials, given the `jobs` so far and their `entries`; fewer if all were tried."""
        study, added = self._study(spec, jobs, entries), list[JobRecord]()
        for _ in range(count):
            if not (draw := self._untried(study, [job.draw for job in jobs + added])):
                break
            for repeat in self.repeats:
                job = self._job(
                    {key: _text(draw[key], each) for key, each in self.space.items()} | repeat, jobs + added
                )
                added.append(job.but(draw=draw))
        return added

    def _untried(self, study: Any, tried: list[dict[str, Any]]) -> dict[str, Any] | None:
        """A new setting; an old one would score the same again. A sampler that insists gives way to chance."""
        import optuna

        chance = optuna.create_study(sampler=optuna.samplers.RandomSampler(len(tried)))
        for asked in [study] * SAMPLER_TRIES + [chance] * (CHANCE_TRIES * len(tried)):
            if (trial := asked.ask(self.space)).params not in tried:
                return trial.params
            asked.tell(trial, state=optuna.trial.TrialState.FAIL)
        return None

    def _job(self, point: Point, earlier: list[JobRecord]) -> JobRecord:
        try:
            return self.planner.job(point, earlier)
        except UserError as error:  # Values that are valid apart may not be together.
            setting = self.planner.setting(point)
            return JobRecord(folder=free_name("", earlier), setting=setting, config={}, error=str(error))

    def _study(self, spec: SearchSpec, jobs: list[JobRecord], entries: list[Entry]) -> Any:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = hash((spec.seed, len(jobs))) % 2**32
        tpe = optuna.samplers.TPESampler(seed=seed, n_startup_trials=spec.n_startup_trials)
        study = optuna.create_study(sampler=tpe if spec.sampler == "tpe" else optuna.samplers.RandomSampler(seed))
        board, size = ranking.Board(entries), len(self.repeats)
        for start in range(0, len(jobs), size):
            group = entries[start : start + size]
            # Optuna ignores a failed trial, and would draw near it again. As the worst, it steers the search away.
            cost = board.cost(group) if all(entry.scores for entry in group) else math.inf
            study.add_trial(optuna.create_trial(params=jobs[start].draw, distributions=self.space, value=cost))
        return study


def _text(value: Any, distribution: Any) -> str:
    """A drawn value for the command line. Fractions get four digits, so that the leaderboard shows them exactly."""
    if isinstance(value, float):
        value = min(max(float(f"{value:.4g}"), distribution.low), distribution.high)
    return str(value)


def _probe_values(distribution: Any) -> list[str]:
    if hasattr(distribution, "choices"):
        return list(distribution.choices)
    low, high = distribution.low, distribution.high
    inside = [low + (high - low) / math.pi] if isinstance(low, float) else []
    return [_text(value, distribution) for value in (low, high, *inside)]

"""The overrides that `resume` takes for a whole sweep."""

from collections.abc import Sequence
from copy import deepcopy

from mmtrain import runner
from mmtrain.config.compose import Composer, override_values
from mmtrain.config.validate import validate
from mmtrain.errors import UserError, some, suggest
from mmtrain.sweeps.plan import key_of, launcher_options, search_spec, value_of
from mmtrain.sweeps.record import JobRecord, SweepRecord


def changed(record: SweepRecord, overrides: Sequence[str]) -> SweepRecord:
    """The sweep with another launcher, more trials, or a change to every job that a run would accept."""
    for override in sorted(overrides, key=lambda each: key_of(each) != "hydra/launcher"):
        record = _with_hydras(record, override) if key_of(override).startswith("hydra") else record
    given = [each for each in overrides if not key_of(each).startswith("hydra")]
    for key in map(key_of, given):
        if key not in runner.MAY_CHANGE or key.startswith("data.split"):
            allowed = [each for each in runner.MAY_CHANGE if not each.startswith("data.split")]
            raise UserError(f"{key} cannot change within a sweep; only these can: {some(allowed, 20)}.")
    changes = list({key_of(each): each for each in [*record.changes, *given]}.values())
    return record.but(changes=changes, jobs=[with_changes(job, given) for job in record.jobs])


def with_changes(job: JobRecord, changes: Sequence[str]) -> JobRecord:
    if job.error or not changes:
        return job
    config = validate(override_values(deepcopy(job.config), changes))
    values = {key_of(each): value_of(key_of(each), each.partition("=")[2]) for each in changes}
    return job.having(config).but(setting={key: values.get(key, value) for key, value in job.setting.items()})


def _with_hydras(record: SweepRecord, override: str) -> SweepRecord:
    key = key_of(override)
    if key == "hydra/launcher":
        return record.but(launcher=launcher_options(Composer().compose([override], multirun=True)))
    value = value_of(key, override.partition("=")[2])
    if key == "hydra.sweeper.n_trials" and record.search:
        return record.but(search=search_spec(record.search.saved() | {"n_trials": value}))
    known = [f"hydra.launcher.{name}" for name in record.launcher if name != "_target_"]
    if key not in known:
        valid = ["hydra/launcher", *known, *(["hydra.sweeper.n_trials"] if record.search else [])]
        raise UserError(f"{key} cannot be set for this sweep. {suggest(key, valid)}")
    return record.but(launcher=record.launcher | {key.removeprefix("hydra.launcher."): value})

"""Starting, resuming and listing a sweep."""

import contextlib
import os
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FrameType

from mmtrain import terminal
from mmtrain.config.compose import Composer
from mmtrain.errors import Interrupted, RunError, counted
from mmtrain.runs.folder import RunFolder
from mmtrain.sweeps import changes, results
from mmtrain.sweeps.folder import SweepFolder
from mmtrain.sweeps.launch import Launcher
from mmtrain.sweeps.plan import Planner
from mmtrain.sweeps.record import JobRecord, SweepRecord
from mmtrain.sweeps.scores import sweep_entries
from mmtrain.sweeps.search import Search
from mmtrain.sweeps.task import announce


def start(composer: Composer, overrides: Sequence[str]) -> int:
    """Validate every job, then run them all. Gives the exit status."""
    planner = Planner(composer, overrides)
    search, jobs = _plan(planner)
    if "hydra.run.dir" in planner.given:
        terminal.warn("hydra.run.dir plays no part in a sweep, whose folder is hydra.sweep.dir.")
    folder = SweepFolder(planner.folder if planner.folder_was_named else RunFolder.fresh(planner.folder).shown)
    folder.refuse_if_taken(jobs)
    with folder.locked():
        folder.refuse_if_taken(jobs)
        if search:
            search.keep_configs(folder.configs)
        begun = {"working_folder": os.getcwd(), "overrides": overrides, "launcher": planner.launcher}
        folder.write(SweepRecord.model_validate(begun | {"search": planner.search, "jobs": [] if search else jobs}))
        return _run(folder)


def resume(path: Path, overrides: Sequence[str] = ()) -> int:
    """Skip the finished jobs, continue the others from their checkpoints, and run the rest."""
    folder = SweepFolder(path)
    started_in = folder.read().working_folder
    if os.path.isdir(started_in) and not os.path.samefile(started_in, "."):
        with contextlib.chdir(started_in):
            return resume(folder.path, overrides)
    with folder.locked():
        record = changes.changed(folder.read(), overrides)
        Launcher(record.launcher, 1)  # Refuses wrong options before they are saved.
        folder.write(record)
        return _run(folder)


def list_jobs(composer: Composer, overrides: Sequence[str]) -> int:
    """Validate and print the jobs, or a search's space, without running or writing anything."""
    planner = Planner(composer, overrides)
    search, jobs = _plan(planner)
    if search and planner.search:
        terminal.table(["key", "values"], [planner.given[key].split("=", 1) for key in planner.swept])
        terminal.say(f"\nA search of {planner.search.n_trials * len(search.repeats)} jobs. Its ranges are valid.")
    else:
        lines = [[number, job.folder, job.label] for number, job in enumerate(jobs)]
        terminal.table(["job", "folder", "overrides"], lines)
        terminal.say(f"\n{counted(len(jobs), 'job')}; every config is valid.")
    return 0


def _plan(planner: Planner) -> tuple[Search | None, list[JobRecord]]:
    """A grid's jobs; or a search, and the jobs at the edges of its space."""
    Launcher(planner.launcher, 1)  # Refuses wrong options before anything is written.
    search = Search(planner) if planner.search else None
    jobs = search.check() if search else planner.jobs(planner.grid(planner.swept))
    for path in dict.fromkeys(path for job in jobs for path in _missing_paths(job)):
        terminal.warn(f"{path} does not exist here, so the jobs that read it may fail.")
    return search, jobs


def _missing_paths(job: JobRecord) -> Iterator[str]:
    data, demos = job.config["data"], os.path.join(job.config["cache_dir"], "demo")
    for path in (data["source"].get("path"), data["split"]["validation"], data["split"]["test"]):
        if isinstance(path, str) and not path.startswith(demos) and not os.path.exists(os.path.expanduser(path)):
            yield path


def _run(folder: SweepFolder) -> int:
    """Run what is left of a locked sweep, and publish its leaderboard however that ends."""
    before = signal.signal(signal.SIGTERM, _interrupt)
    try:
        record = folder.read()
        _run_search(folder, record) if record.search else _run_grid(folder, record)
    except (KeyboardInterrupt, RunError, OSError) as error:
        error.add_note(f"Finished work is kept. To go on: {folder.resume_command}")
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
        if entries := list(sweep_entries(folder, folder.read())):
            results.publish(entries, folder.shown, f"Sweep {folder.path.name}")
    if undone := sum(entry.status != "finished" for entry in entries):
        raise RunError(
            f"{undone} of {counted(len(entries), 'job')} failed. Once the cause is mended: {folder.resume_command}"
        )
    return 0


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise Interrupted(number)


def _run_grid(folder: SweepFolder, record: SweepRecord) -> None:
    with contextlib.closing(Launcher(record.launcher, len(record.jobs))) as launcher:
        numbers = _undone(folder, record)
        done = f", of which {len(record.jobs) - len(numbers)} finished earlier" * (len(numbers) < len(record.jobs))
        announce(folder, f"Sweep {folder.shown}: {counted(len(record.jobs), 'job')}{done}; {launcher.width} at a time.")
        _launch(launcher, folder, record, numbers)


def _run_search(folder: SweepFolder, record: SweepRecord) -> None:
    """Finish the trials drawn so far, then draw as many at a time as the launcher can run."""
    spec, search = record.search, Search(Planner(Composer([str(folder.configs)]), record.overrides))
    assert spec
    each = len(search.repeats)
    with contextlib.closing(Launcher(record.launcher, spec.n_trials * each)) as launcher:
        announce(
            folder,
            f"Search {folder.shown}: {spec.n_trials} trials of {counted(each, 'job')}; {launcher.width} at a time.",
        )
        _launch(launcher, folder, record, _undone(folder, record))
        while (left := spec.n_trials - len(record.jobs) // each) > 0:
            count, first = min(left, max(1, launcher.width // each)), len(record.jobs)
            drawn = search.draw(spec, record.jobs, list(sweep_entries(folder, record)), count)
            if not drawn:
                announce(folder, "Every setting has been tried.")
                return
            for job in drawn:
                folder.job(job).refuse_if_taken()
            record = record.but(jobs=[*record.jobs, *(changes.with_changes(job, record.changes) for job in drawn)])
            folder.write(record)
            _launch(launcher, folder, record, range(first, len(record.jobs)))


def _undone(folder: SweepFolder, record: SweepRecord) -> list[int]:
    statuses = (None if job.error else folder.job(job).status(record.changes) for job in record.jobs)
    return [number for number, status in enumerate(statuses) if status not in ("finished", None)]


def _launch(launcher: Launcher, folder: SweepFolder, record: SweepRecord, numbers: Sequence[int]) -> None:
    for number in numbers:
        if error := record.jobs[number].error:
            announce(folder, f"Job {number} ({record.jobs[number].label}) failed: {error}")
    if valid := [number for number in numbers if not record.jobs[number].error]:
        launcher.run(folder, valid)

"""What a launcher runs for each job: it supervises the job's own process, and reports how that ended."""

import os
import signal
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import filelock
from omegaconf import DictConfig

from mmtrain import machine, runner, terminal
from mmtrain.config.compose import Job
from mmtrain.config.validate import validate
from mmtrain.errors import RunError, UserError
from mmtrain.failures import explain
from mmtrain.sweeps import process
from mmtrain.sweeps.folder import JobFolder, SweepFolder
from mmtrain.sweeps.record import JobRecord
from mmtrain.sweeps.scores import read_scores

ERROR_LINES = 8


@dataclass(frozen=True)
class Task:
    """Hydra's task function. Its config is `{job: N}`; the job itself is read from `sweep.json`."""

    sweep: SweepFolder
    threads: int | None
    """Each job's share of the cores; None for all that it finds."""
    owner: int | None
    """The process that the jobs end with; None on a cluster."""
    echo: bool
    """Whether to show each job's own output, and not only how it ended."""

    def __call__(self, config: DictConfig) -> None:
        if self.owner not in (None, os.getpid()):
            machine.end_with(self.owner)
        record = self.sweep.read()
        job = record.jobs[config.job]
        folder = self.sweep.job(job)
        folder.path.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder.path / ".lock"):  # A cluster may still be running an earlier submission.
            if folder.status(record.changes) != "finished":
                name = f"Job {config.job}" + (f" ({job.label})" if job.setting else "")
                announce(self.sweep, f"{name} started.")
                process.preload(any(each.names_code for each in record.jobs))
                self._attempt(folder, job, record.changes)
                announce(self.sweep, f"{name} {_ending(folder)}" + "\n" * self.echo)

    def _attempt(self, folder: JobFolder, job: JobRecord, changes: list[str]) -> None:
        folder.note(status="running", error="")
        threads = {machine.THREADS_VARIABLE: str(self.threads)} if self.threads else {}
        train = partial(_train, folder, job.but(environment=threads | job.environment), changes)
        start = time.monotonic()
        try:
            status = process.run(train, folder.log, self.echo)
        except Exception as error:  # Such as a launcher's time limit.
            status = 1
            folder.note(error=_wording(error))
        finally:
            folder.note(seconds=round(folder.outcome().get("seconds", 0) + time.monotonic() - start, 2))
        if status or not folder.holds_run() or folder.record()["status"] != "finished":
            folder.note(status="failed", error=folder.outcome()["error"] or _death(status))
        else:
            folder.note(status="finished", changes=changes)


def announce(sweep: SweepFolder, text: str) -> None:
    """Show an event, and add it to the sweep's log."""
    terminal.say(text)
    with sweep.log.open("a", encoding="utf-8", errors="backslashreplace") as log:
        log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text.rstrip()}\n")


def _train(folder: JobFolder, job: JobRecord, changes: list[str]) -> int:
    """The job's own process."""
    os.environ.update(job.environment)
    try:
        if folder.holds_run():
            runner.resume(folder.shown, changes)
        else:
            runner.train(Job(validate(job.config), Path(folder.shown)))
    except BaseException as error:
        status = explain(error) or 1
        folder.note(error=_wording(error))
        return status
    return 0


def _wording(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError | RunError) else f"{type(error).__name__}: {error}"


def _death(status: int) -> str:
    if status >= 0:
        return f"Its process ended early, with status {status}."
    hint = " It may have run out of memory." if status == -signal.SIGKILL else ""
    return f"Its process was ended by signal {-status} ({signal.strsignal(-status)}).{hint}"


def _ending(folder: JobFolder) -> str:
    outcome = folder.outcome()
    if outcome["status"] == "failed":
        lines = [*outcome["error"].splitlines()[:ERROR_LINES], f"Log: {os.path.join(folder.shown, folder.log.name)}"]
        return "\n    ".join(["failed:", *lines])
    scores = [f"{name} {value:.4f}" for name, value in read_scores(folder).items() if name.startswith("val_")]
    return ", ".join([f"finished in {outcome['seconds']:.0f} s", *scores[:2]]) + "."

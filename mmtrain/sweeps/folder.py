"""A sweep's folder, and the files that each of its jobs adds to its run's."""

import shlex
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from mmtrain.errors import UserError
from mmtrain.files import read_json, write_json
from mmtrain.runs.folder import RunFolder, refuse_newer, writing_alone
from mmtrain.sweeps.record import FORMAT, JobRecord, SweepRecord

LOCK_SECONDS = 2
"""How long to wait for the processes of a killed sweep to go."""


class JobFolder(RunFolder):
    """A run's folder, with the job's output and the outcome of its last attempt."""

    @property
    def log(self) -> Path:
        return self.path / "job.log"

    def outcome(self) -> dict[str, Any]:
        """`status`, `error`, the `seconds` of all attempts, and the sweep's `changes` at the time."""
        return self.json("job.json") if (self.path / "job.json").exists() else {}

    def note(self, **outcome: Any) -> None:
        write_json(self.path / "job.json", self.outcome() | outcome)

    def status(self, changes: list[str]) -> str:
        """`pending`, `unfinished`, `failed` or `finished`. A finished run is unfinished until it has seen `changes`."""
        outcome, status = self.outcome(), self.record()["status"] if self.holds_run() else "pending"
        if status == "finished" and outcome.get("changes", []) == changes:
            return status
        status = outcome.get("status", status)
        return status if status in ("pending", "failed") else "unfinished"


class SweepFolder:
    """Reads and writes one sweep's own files. Only the process that holds the lock writes `sweep.json`."""

    def __init__(self, path: str | Path) -> None:
        self.shown = str(path)
        self.path = Path(path).expanduser().absolute()
        self.log, self.configs = self.path / "sweep.log", self.path / ".conf"

    @property
    def resume_command(self) -> str:
        return shlex.join(["mmtrain", "resume", self.shown])

    def holds_sweep(self) -> bool:
        return (self.path / "sweep.json").exists()

    def job(self, job: JobRecord) -> JobFolder:
        return JobFolder(Path(self.shown, job.folder))

    def refuse_if_taken(self, jobs: list[JobRecord]) -> None:
        if self.holds_sweep():
            raise UserError(
                f"{self.shown} already holds a sweep. Set another hydra.sweep.dir, or: {self.resume_command}"
            )
        for folder in (RunFolder(self.shown), *map(self.job, jobs)):
            folder.refuse_if_taken()
        if theirs := next(self.path.glob("leaderboard.*"), None):
            raise UserError(f"A sweep in {self.shown} would overwrite {theirs.name}. Set another hydra.sweep.dir.")

    def locked(self) -> AbstractContextManager[None]:
        return writing_alone(self.path / ".lock", self.shown, LOCK_SECONDS)

    def read(self) -> SweepRecord:
        try:
            refuse_newer(saved := read_json(self.path / "sweep.json"), FORMAT, self.shown)
            return SweepRecord.restore(saved)
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self.path / 'sweep.json'} is damaged. Restore it from a copy.") from None

    def write(self, record: SweepRecord) -> None:
        write_json(self.path / "sweep.json", record.saved())

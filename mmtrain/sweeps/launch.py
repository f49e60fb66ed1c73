"""Handing jobs to a Hydra launcher: basic, joblib, submitit or any other plugin."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.conf import HydraConf
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from mmtrain import machine
from mmtrain.errors import RunError, UserError
from mmtrain.sweeps import process
from mmtrain.sweeps.folder import SweepFolder
from mmtrain.sweeps.task import Task, announce

CLUSTER_BATCH = 256
"""How many jobs a cluster is taken to run at once, if its launcher does not say."""
QUIET = {"version": 1, "disable_existing_loggers": False, "root": {"level": logging.WARNING}}


class _Numbered:
    """Stands in for Hydra's config loader. The jobs are composed already, so a worker needs no config files."""

    def load_sweep_config(self, master: DictConfig, overrides: list[str]) -> DictConfig:
        return OmegaConf.merge(master, OmegaConf.from_dotlist(overrides))  # type: ignore[return-value]


class Launcher:
    """A Hydra launcher, and how many of a sweep's `jobs` it runs at once."""

    def __init__(self, options: dict[str, Any], jobs: int) -> None:
        name = options.get("_target_", "").rpartition(".")[2]
        self.kind = {"BasicLauncher": "basic", "JoblibLauncher": "joblib", "LocalLauncher": "local"}.get(
            name, "cluster"
        )
        if (options.get("nodes") or 1) * (options.get("tasks_per_node") or 1) > 1:
            raise UserError("hydra.launcher: a job is one task. Set nodes and tasks_per_node to 1; use cpus_per_task.")
        self.width = min(jobs, self._most_at_once(options))
        self.options = options | ({"n_jobs": self.width} if self.kind == "joblib" else {})

    def _most_at_once(self, options: dict[str, Any]) -> int:
        if self.kind == "basic":
            return 1
        if self.kind == "local":
            return max(1, machine.cores() // (options["cpus_per_task"] or 1))
        if self.kind == "cluster":
            return options.get("array_parallelism") or CLUSTER_BATCH
        if type(count := options["n_jobs"]) is not int or not count:
            raise UserError(f"hydra.launcher.n_jobs: give a number of jobs, or -1 for one on each core; got {count!r}.")
        return count if count > 0 else max(1, machine.cores() + 1 + count)

    def run(self, sweep: SweepFolder, numbers: Sequence[int]) -> None:
        """Run the jobs with these numbers. How each ended is in its folder afterwards."""
        is_here, prints_here = self.kind != "cluster", self.kind in ("basic", "joblib")
        threads = max(1, machine.cores() // self.width) if is_here else None
        task = Task(sweep, threads, os.getpid() if is_here else None, echo=prints_here and self.width == 1)
        plugin = self._plugin(sweep, task)
        size = self.width if self.kind == "local" else max(1, len(numbers))  # That one starts all that it is given.
        with nullcontext() if prints_here else _following(sweep):
            for batch in (numbers[start : start + size] for start in range(0, len(numbers), size)):
                self._launch(plugin, sweep, batch)

    def _launch(self, plugin: Any, sweep: SweepFolder, numbers: Sequence[int]) -> None:
        try:
            results = plugin.launch([[f"job={number}"] for number in numbers], initial_job_idx=numbers[0])
        except (OSError, UserError):
            raise
        except Exception as error:
            raise RunError(f"The launcher failed: {type(error).__name__}: {error}") from error
        for number, result in zip(numbers, results, strict=True):
            if result.status is JobStatus.FAILED:
                announce(sweep, f"Job {number} could not be run: {result._return_value}")

    def _plugin(self, sweep: SweepFolder, task: Task) -> Any:
        hydra = OmegaConf.structured(HydraConf(launcher=self.options, hydra_logging=QUIET, job_logging=QUIET))
        hydra.output_subdir, hydra.job.name, hydra.job.chdir = None, "mmtrain", False
        hydra.sweep.dir, hydra.sweep.subdir = str(sweep.path).replace("${", r"\${"), "."
        context = HydraContext(_Numbered(), Callbacks())  # type: ignore[arg-type]
        try:
            return Plugins.instance().instantiate_launcher(context, task, OmegaConf.create({"hydra": hydra, "job": 0}))
        except (RuntimeError, ImportError) as error:
            raise UserError(f"hydra/launcher: {error}. Install it: pip install 'mmtrain[launchers]'") from None

    def close(self) -> None:
        """End joblib's workers, which would wait for more work."""
        if self.kind == "joblib" and self.width > 1:
            from joblib.externals.loky import get_reusable_executor

            get_reusable_executor(reuse=True).shutdown(kill_workers=True)


@contextmanager
def _following(sweep: SweepFolder) -> Iterator[None]:
    """Show the sweep's log as it grows, for jobs whose own output goes elsewhere."""
    show, done = process.Tail(sweep.log), threading.Event()

    def follow() -> None:
        while not done.wait(process.POLL_SECONDS):
            show()
        show()

    (thread := threading.Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()

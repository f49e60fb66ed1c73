"""All that `resume` needs, in one file that is whole or absent. The two newest are kept."""

import json
import zipfile
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmtrain import terminal
from mmtrain.files import atomic
from mmtrain.runs.folder import RunFolder

KEPT = 2


@dataclass
class State:
    """Where a run stands."""

    epoch: int = 0
    """Finished epochs."""
    step: int = 0
    """Finished steps of the next one."""
    history: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    waited: int = 0
    """Epochs since the best one."""
    stopped: bool = False
    loss: float = 0.0
    examples: float = 0.0
    seconds: float = 0.0
    """These three and `tallies` are sums over the unfinished epoch."""
    tallies: list[list[np.ndarray]] = field(default_factory=list)
    variables: list[np.ndarray] = field(default_factory=list)
    best: list[np.ndarray] = field(default_factory=list)

    def arrays(self) -> dict[str, np.ndarray]:
        lists = {"variables": self.variables, "best": self.best, "tallies": list(map(np.concatenate, self.tallies))}
        scalars = {name: value for name, value in vars(self).items() if name not in lists}
        named = {f"{name}.{index}": array for name, arrays in lists.items() for index, array in enumerate(arrays)}
        return named | {"state": np.frombuffer(json.dumps(scalars).encode(), np.uint8)}

    @classmethod
    def read(cls, path: Path) -> "State":
        with np.load(path) as file:
            state = cls(**json.loads(file["state"].tobytes()))
            for key in file.files:
                if (name := key.partition(".")[0]) != "state":
                    getattr(state, name).append([file[key]] if name == "tallies" else file[key])
        return state


class Checkpoints:
    """A run's `checkpoints` folder. Files are written while training goes on."""

    def __init__(self, run: RunFolder) -> None:
        self.run, self.folder = run, run.checkpoints
        self.writer = ThreadPoolExecutor(1)
        self.pending: Future[None] | None = None

    def paths(self) -> list[Path]:
        return sorted(self.folder.glob("step-*.npz"))

    def newest(self) -> State:
        """The newest state that can be read, or that of a run that has not begun."""
        for path in reversed(self.paths()):
            try:
                return State.read(path)
            except (zipfile.BadZipFile, ValueError, EOFError, KeyError):
                terminal.warn(f"{path} is damaged, so the run goes on from an earlier point.")
        return State()

    def save(self, state: State) -> None:
        self.wait()
        name = f"step-{state.epoch:06}-{state.step:09}.npz"
        self.pending = self.writer.submit(self._write, name, state.arrays(), list(state.history))

    def _write(self, name: str, arrays: dict[str, Any], history: list[dict[str, Any]]) -> None:
        with atomic(self.folder / name) as temporary:
            np.savez(temporary, **arrays)
        for path in [path for path in self.paths() if path.name <= name][:-KEPT]:
            path.unlink()
        if history:
            self.run.write_history(history)

    def wait(self) -> None:
        """Block until the last checkpoint is on the disk; raise if it could not be written."""
        pending, self.pending = self.pending, None
        if pending:
            pending.result()

"""A run's folder: its files, its format, and the lock of the one process that may write it."""

import csv
import io
import itertools
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import yaml

from mmtrain.config.spec import Config
from mmtrain.config.validate import validate
from mmtrain.data import fingerprint
from mmtrain.data.builder import SKIPPED, Data
from mmtrain.data.schema import Preprocessing
from mmtrain.data.split import SPLITS
from mmtrain.errors import UserError
from mmtrain.files import atomic, read_json, remove_partial_files, write_json, write_text

FORMAT = 1
PACKAGES = ("mmtrain", "tensorflow", "keras", "numpy", "hydra-core", "tokenizers", "pillow")
FILES = ("config.yaml", "split.csv", "history.csv", "metrics.json", "model.keras", "preprocessing.json", "report.html")


def config_text(config: Config) -> str:
    return yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True, default_flow_style=False)


@contextmanager
def writing_alone(lock: Path, shown: str, seconds: float = 0) -> Iterator[None]:
    """Hold a folder's lock, and sweep away what a killed writer left half written beside it."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(lock).acquire(timeout=seconds)
    except filelock.Timeout:
        raise UserError(f"Another process is running {shown}. Wait for it to end, or stop it.") from None
    with held:
        remove_partial_files(lock.parent)
        yield


def refuse_newer(record: dict[str, Any], newest: int, shown: str) -> None:
    if (version := record["format_version"]) > newest:
        raise UserError(f"{shown} has format version {version}, but only up to {newest} is known. Upgrade mmtrain.")


class RunFolder:
    """Reads and writes one run's files. `run.json` comes last, so a folder that has it has all that `resume` needs."""

    def __init__(self, path: str | Path) -> None:
        self.shown = str(path)
        self.path = Path(path).expanduser().absolute()
        self.checkpoints, self.model = self.path / "checkpoints", self.path / "model.keras"

    def command(self, name: str, *more: str) -> str:
        """A command on this run, for a message."""
        return shlex.join(["mmtrain", name, self.shown, *more])

    def holds_run(self) -> bool:
        return (self.path / "run.json").exists()

    def refuse_if_taken(self) -> None:
        if self.holds_run():
            raise UserError(f"{self.shown} already holds a run. Name another folder, or: {self.command('resume')}")
        theirs = [name for name in FILES if (self.path / name).exists()]
        if self.path.is_file() or (theirs and not (self.checkpoints / "begun").exists()):
            raise UserError(f"A run in {self.shown} would overwrite {', '.join(theirs) or 'it'}. Name another folder.")

    @classmethod
    def fresh(cls, path: Path) -> "RunFolder":
        """A new folder at `path`, or at the first free `path_N`."""
        path.parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            try:
                (candidate := path.with_name(f"{path.name}_{number}") if number > 1 else path).mkdir()
            except FileExistsError:
                continue
            return cls(candidate)
        raise AssertionError

    @contextmanager
    def locked(self) -> Iterator[None]:
        with writing_alone(self.checkpoints / "lock", self.shown):
            remove_partial_files(self.path)
            yield

    def begin(self, config: Config, data: Data) -> None:
        (self.checkpoints / "begun").touch()
        self.write_config(config)
        write_json(self.path / "preprocessing.json", data.preprocessing.saved())
        self._write_split(data)
        self.write_fingerprint(found := fingerprint.fingerprint(data))
        record = {
            "format_version": FORMAT,
            "status": "running",
            "versions": {name: metadata.version(name) for name in PACKAGES},
            "data_fingerprint": fingerprint.summary(found),
            "streams": data.streams,
            "working_folder": str(Path.cwd()),
        }
        write_json(self.path / "run.json", record)

    def discard(self) -> None:
        """Undo `begin`."""
        for name in ("run.json", "config.yaml", "preprocessing.json", "split.csv"):
            (self.path / name).unlink()
        for name in ("data.npz", "begun", "lock"):
            (self.checkpoints / name).unlink(missing_ok=True)
        with suppress(OSError):
            self.checkpoints.rmdir()
            self.path.rmdir()

    def record(self) -> dict[str, Any]:
        """The content of `run.json`."""
        if not self.holds_run():
            raise UserError(f"{self.shown} holds no run: it has no run.json. Name one run's folder, under outputs/.")
        refuse_newer(record := self.json("run.json"), FORMAT, self.shown)
        return record

    def update(self, **changes: Any) -> None:
        write_json(self.path / "run.json", self.record() | changes)

    def existing(self, name: str) -> Path:
        if not (self.path / name).exists():
            raise UserError(f"{self.shown} has no {name}. If the run did not finish: {self.command('resume')}")
        return self.path / name

    def json(self, name: str) -> Any:
        try:
            return read_json(self.existing(name))
        except ValueError as error:
            raise UserError(f"{self.path / name} is damaged ({error}). Restore it from a copy.") from None

    def raw_config(self) -> dict[str, Any]:
        return yaml.safe_load(self.existing("config.yaml").read_bytes())

    def config(self) -> Config:
        return validate(self.raw_config())

    def write_config(self, config: Config) -> None:
        write_text(self.path / "config.yaml", config_text(config))

    def preprocessing(self) -> Preprocessing:
        return Preprocessing.restore(self.json("preprocessing.json"))

    def _write_csv(self, name: str, header: Sequence[str], lines: Iterable[Sequence[Any]]) -> None:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(itertools.chain([header], lines))
        write_text(self.path / name, text.getvalue())

    def _write_split(self, data: Data) -> None:
        places = (
            (f"{rows.name}/{place}", "") if isinstance(place, str) else (rows.name, place)
            for rows in data.loader.parts.files
            for place in rows.places
        )
        splits = np.array([*SPLITS, "skipped"], object)[data.assigned]
        lines = ((row, split, *place) for row, (split, place) in enumerate(zip(splits, places, strict=True), 1))
        self._write_csv("split.csv", ["row", "split", "file", "line"], lines)

    def split(self) -> np.ndarray:
        codes = {name: code for code, name in enumerate(SPLITS)}
        with self.existing("split.csv").open(encoding="utf-8", newline="") as file:
            return np.array([codes.get(line[1], SKIPPED) for line in csv.reader(file)][1:], np.int8)

    def write_history(self, history: list[dict[str, Any]]) -> None:
        header = list(dict.fromkeys(key for line in history for key in line))
        self._write_csv("history.csv", header, ([line.get(key, "") for key in header] for line in history))

    def history(self) -> list[dict[str, float]]:
        if not (self.path / "history.csv").exists():
            return []
        with (self.path / "history.csv").open(encoding="utf-8", newline="") as file:
            return [{key: float(value) for key, value in line.items() if value} for line in csv.DictReader(file)]

    def write_fingerprint(self, found: fingerprint.Fingerprint) -> None:
        with atomic(self.checkpoints / "data.npz") as temporary:
            np.savez(temporary, **found)  # type: ignore[arg-type]

    def fingerprint(self) -> fingerprint.Fingerprint:
        with np.load(self.existing("checkpoints/data.npz")) as file:
            return dict(file)

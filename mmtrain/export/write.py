"""Exporting a run: all of its files, checked, or none."""

import importlib.util
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mmtrain.errors import UserError
from mmtrain.export.samples import sample
from mmtrain.export.verify import verify
from mmtrain.files import PARTIAL
from mmtrain.runs.run import Run

NEEDS = {"savedmodel": (), "onnx": ("tf2onnx", "onnxruntime")}


def export(run: Run, format_name: str, out: Path, data: str | None = None) -> tuple[int, float]:
    """Fill the new or empty folder `out`. Gives how many examples it was checked on, and the largest difference."""
    if not all(map(importlib.util.find_spec, NEEDS[format_name])):
        raise UserError(f"--format {format_name} needs an extra: pip install 'mmtrain[{format_name}]'")
    run.folder.existing("model.keras")
    _refuse_if_taken(out)
    batches = sample(run, data)
    from mmtrain.export.companions import write_companions
    from mmtrain.export.formats import WRITERS

    with _staged(out) as folder:
        checked = verify(run, WRITERS[format_name](run, folder), batches)
        write_companions(run, format_name, folder)
    return checked


def _refuse_if_taken(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(not each.name.startswith(PARTIAL) for each in out.iterdir())):
        raise UserError(f"--out: {out} already holds something. Name a new or empty folder.")


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    """A hidden folder within `out`, whose files move up once they are all there."""
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    out.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out) as hidden:
            yield Path(hidden)
            _refuse_if_taken(out)
            for path in list(Path(hidden).iterdir()):
                path.rename(out / path.name)
    except BaseException:
        with suppress(OSError):
            for folder in made:
                folder.rmdir()
        raise

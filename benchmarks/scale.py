"""Time and peak anonymous memory at a usual size and at ten times that: python benchmarks/scale.py [NAME...]"""

import contextlib
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import inputs
import numpy as np
from harness import CONF, MMTRAIN, environment, timed
from PIL import Image

READERS = """
import numpy as np
def scene(path, rel):
    return np.load(path) * np.float32(rel)
def strip(path, keep):
    return np.load(path)[:32, :64, keep]
"""
RECORDS = """
source: {type: table, path: records.jsonl}
inputs:
  scene: {type: image, reader: readers.scene, column: [path, rel]}
  strip: {type: image, reader: readers.strip, column: [path-fork, filter]}
targets: {label: {type: category}}
"""
ROW_BY_ROW = """
import csv, sys, mmtrain
run = mmtrain.load("run")
for row in list(csv.DictReader(open("t.csv")))[: int(sys.argv[1])]:
    run.predict([row])
"""
EXPORT = ["export", "run", "--out", "exported", "--format"]
ONE_EPOCH, SMALL = ["train.epochs=1"], "data.inputs.image.size=[32,32]"


def measured(arguments: list[object], folder: Path, until: str | None = None) -> str:
    """Run a command to its end, or until it prints a line that starts with `until`."""
    log, start, peak = folder / "log", time.perf_counter(), 0
    command = list(map(str, arguments if arguments[0] == sys.executable else [*MMTRAIN, *arguments]))
    process = subprocess.Popen(command, cwd=folder, env=environment(folder), stdout=log.open("w"))
    while process.poll() is None and not (until and until in log.read_text()):
        with contextlib.suppress(OSError, TypeError):
            peak = max(peak, int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]))
        time.sleep(0.05)
    assert not process.poll(), command
    process.kill()
    return f"{time.perf_counter() - start:.1f} s, {peak / 2**20:.2f} GiB"


def texts(folder: Path, rows: int = 5000, words: int = 5000, classes: int = 10, length: int = 20) -> list[object]:
    rng = random.Random(0)
    sides = [" ".join(f"w{rng.randrange(words)}" for _ in range(length)) for _ in range(2 * rows)]
    lines = [f"{sides[2 * row]},{sides[2 * row + 1]},{row % classes}" for row in range(rows)]
    (folder / "t.csv").write_text("\n".join(["first,second,relation", *lines]))
    return ["data=text_pairs", "data.source.path=t.csv", *ONE_EPOCH]


def images(folder: Path, side: int) -> list[object]:
    job = ["data=flowers", "model=cnn", f"data.inputs.image.size=[{side},{side}]"]
    return [*CONF, *job, *ONE_EPOCH]


def rasters(folder: Path, side: int) -> list[object]:
    rng = np.random.default_rng(0)
    for name in ("images/{}.png", "masks/{}_mask.png"):
        (folder / name).parent.mkdir()
        for number in range(7):
            Image.fromarray(rng.choice(np.uint8([0, 128, 255]), (side, side))).save(folder / name.format(number))
    return ["data=masks", "data.source.path=.", "data.examples.size=[128,128]", *ONE_EPOCH]


def records(folder: Path, rows: int) -> list[object]:
    np.save(folder / "scene.npy", np.random.default_rng(0).random((1024, 1024, 10), np.float32))
    paths = {"path": "scene.npy", "path-fork": "scene.npy"}
    lines = [json.dumps(paths | {"rel": 1 + row % 10, "filter": row % 10, "label": row % 10}) for row in range(rows)]
    (folder / "conf/data").mkdir(parents=True)
    for name, text in {"records.jsonl": "\n".join(lines), "readers.py": READERS, "conf/data/r.yaml": RECORDS}.items():
        (folder / name).write_text(text)
    return ["data=r", "model=dual_cnn", "train.batch_size=16", *ONE_EPOCH]


def files(folder: Path, count: int) -> list[object]:
    return [*CONF, "data=flowers", f"data.source.path={inputs.many_files(folder, count)}"]


def pairs(folder: Path, count: int) -> list[object]:
    return ["data=image_pairs", f"data.source.path={inputs.many_files(folder, count)}", SMALL, *ONE_EPOCH]


def streamed(folder: Path, count: int) -> list[object]:
    return [*files(folder, count), SMALL, "cache_gigabytes=0", *ONE_EPOCH]


def frozen(folder: Path, rows: int) -> list[object]:
    """The preset is fetched beforehand, by a run on other texts."""
    timed([*MMTRAIN, "data=text_pairs", "model=pretrained", *ONE_EPOCH], folder)
    return [*texts(folder, rows), "model=pretrained"]


def after_training(*arguments: object) -> Callable[[Path, int], list[object]]:
    """A command on a run that had this many rows, and as many distinct words."""

    def command(folder: Path, rows: int) -> list[object]:
        timed([*MMTRAIN, *texts(folder, rows, words=rows), "hydra.run.dir=run"], folder)
        return list(arguments)

    return command


def row_by_row(folder: Path, calls: int) -> list[object]:
    return after_training(sys.executable, "-c", ROW_BY_ROW, calls)(folder, 5000)


CASES: dict[str, tuple[str, int, Callable[[Path, int], list[object]]]] = {
    "rows": ("An epoch of text pairs: rows", 5000, lambda folder, n: texts(folder, rows=n)),
    "unreported": ("The same with no report: rows", 5000, lambda folder, n: [*texts(folder, n), "train.report=false"]),
    "vocabulary": ("An epoch of text pairs: distinct words", 5000, lambda folder, n: texts(folder, words=n)),
    "classes": ("The same: classes", 100, lambda folder, n: texts(folder, classes=n)),
    "length": ("The same: words a text", 20, lambda folder, n: texts(folder, length=n)),
    "init": (
        "`init`: rows",
        10_000,
        lambda folder, n: ["init", inputs.many_pairs(folder, n), "--name", "n", "--target", "entailment_judgment"],
    ),
    "check": ("`check`: rows", 5000, lambda folder, n: ["check", *texts(folder, rows=n)]),
    "pixels": ("An epoch of 400 photos: pixels", 128**2, lambda folder, n: images(folder, round(n**0.5))),
    "rasters": (
        "An epoch of U-Net patches, then whole images: pixels",
        512**2,
        lambda folder, n: rasters(folder, round(n**0.5)),
    ),
    "readers": ("An epoch of 1024x1024x10 scenes through readers: rows", 100, records),
    "pairs": ("An epoch of drawn pairs of photos: files", 1000, pairs),
    "streamed": ("An epoch of photos with no cache: files", 4000, streamed),
    "frozen": ("An epoch of text pairs on a frozen MiniLM: rows", 300, frozen),
    "resume": ("`resume` for a second epoch: rows and words", 5000, after_training("resume", "run", "train.epochs=2")),
    "evaluate": ("`evaluate`: the same", 5000, after_training("evaluate", "run", "t.csv")),
    "savedmodel": ("`export` as a SavedModel: the same", 5000, after_training(*EXPORT, "savedmodel")),
    "onnx": ("`export` as ONNX: the same", 5000, after_training(*EXPORT, "onnx")),
    "one_row": ("`predict` from Python, a row at a time: calls", 200, row_by_row),
    "files": ("Until training starts on a folder: files", 100_000, files),
}

if __name__ == "__main__":
    print("| Job | Size | At that size | At ten times |\n| --- | --- | --- | --- |")
    for case in sys.argv[1:] or CASES:
        (title, size, make), found = CASES[case], []
        for factor in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                until = "Training" if case == "files" else None
                found.append(measured(make(Path(scratch), size * factor), Path(scratch), until))
        print(f"| {title} | {size:,} | {found[0]} | {found[1]} |", flush=True)

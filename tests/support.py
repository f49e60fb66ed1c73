"""Helpers for tests."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

COMMAND = [sys.executable, "-m", "mmtrain"]


def mmtrain(*arguments, status=0, cwd=None, env=None):
    """Run the real command line, and check its exit status."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, env=os.environ | (env or {})
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def refused(*arguments, **options):
    """The message of a command that must exit 2 without a traceback."""
    message = mmtrain(*arguments, status=2, **options).stderr
    assert "Traceback" not in message
    return message


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return Path(path)


def write_image(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path)
    return Path(path)


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_json(path):
    return json.loads(Path(path).read_bytes())


def data_config(inputs, targets, **more):
    """A config for the Python interface. A column may be given as its type alone."""
    inputs, targets = (
        {name: {"type": column} if isinstance(column, str) else column for name, column in columns.items()}
        for columns in (inputs, targets)
    )
    return {"data": {"inputs": inputs, "targets": targets} | more.pop("data", {})} | more


def prepared(config, rows=None):
    """The data set that training would see, without TensorFlow."""
    from mmtrain.api import _job
    from mmtrain.runs.prepare import new_data

    job, given = _job(config, rows)
    return new_data(job.config, given)


def whole_split(data, split="train", epoch=0):
    """One batch with all of a split's examples, in order."""
    batches = data.batches(split, 32)
    return batches.load(np.arange(len(batches.drawn(epoch))), epoch)


def weights_of(run):
    """The arrays in a run's model.keras, read without TensorFlow."""
    import zipfile

    import h5py

    found = {}
    with zipfile.ZipFile(Path(run) / "model.keras") as archive, h5py.File(archive.open("model.weights.h5")) as file:
        file.visititems(lambda name, item: found.update({name: item[()]}) if isinstance(item, h5py.Dataset) else None)
    return found


def largest_difference(run, other):
    ours, theirs = weights_of(run), weights_of(other)
    assert ours
    return max(np.abs(ours[name] - theirs[name]).max() for name in ours | theirs)


def scores_by_epoch(run):
    """history.csv without its timings."""
    return [{k: v for k, v in line.items() if "second" not in k} for line in read_csv(Path(run) / "history.csv")]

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

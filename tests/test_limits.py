"""Input past a limit is refused through the command line, under caps on memory and time."""

import resource
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from support import COMMAND, write, write_image

from mmtrain import limits

TEXTS = ["data=text_pairs", "data.source.path=t.csv"]


def huge_image():
    """A PNG whose header claims 2.5 billion pixels."""
    for number in range(8):
        path = write_image(f"photos/{number % 2}/{number}.png", [[0]])
    saved = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + saved[24:29]
    path.write_bytes(saved[:12] + header + struct.pack(">I", zlib.crc32(header)) + saved[33:])
    return ["data=image_folders", "data.source.path=photos"], limits.IMAGE_PIXELS, "7.png"


def long_text():
    write("t.csv", "first,second,relation\n" + "a,b,0\nc,d,1\n" * 10 + f"{'word ' * limits.TEXT_CHARACTERS},b,0\n")
    return TEXTS, limits.TEXT_CHARACTERS, "line 22"


def many_classes():
    write("t.csv", "first,second,relation\n" + "".join(f"a,b,{n}\n" for n in range(2 * limits.CLASSES)))
    return TEXTS, limits.CLASSES, "relation"


def wide_table():
    write("t.csv", (",".join(f"c{n}" for n in range(5 * limits.TABLE_COLUMNS)) + "\n") * 20)
    return TEXTS, limits.TABLE_COLUMNS, "t.csv"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.mark.parametrize("make", [huge_image, long_text, many_classes, wide_table])
def test_the_refusal_names_the_limit_and_the_place(project, monkeypatch, make):
    job, limit, place = make()
    for variable in ("MMTRAIN_THREADS", "OPENBLAS_NUM_THREADS"):  # Each thread's stack counts towards the cap.
        monkeypatch.setenv(variable, "2")
    done = subprocess.run([*COMMAND, *job], capture_output=True, text=True, preexec_fn=capped)
    assert done.returncode == 2, done.stderr
    assert f"{limit:,}" in done.stderr and place in done.stderr and "Traceback" not in done.stderr
    assert not Path("outputs").exists()

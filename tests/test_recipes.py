"""Each recipe in docs/ is run as it is written, on small made-up data, for one epoch."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from support import mmtrain, read_csv, read_json, write, write_image

DOCS = Path(__file__).parents[1] / "docs"
rng = np.random.default_rng(0)


def follow(page):
    """Write the page's files, and run its commands."""
    text = (DOCS / page).read_text()
    for body, name in re.findall(r"```(?:yaml|python)\n(# (\S+\.(?:yaml|py))\n.*?)```", text, re.DOTALL):
        write(name, body)
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        else:
            mmtrain(*arguments, *["train.epochs=1"] * ("=" in arguments[0]))


@pytest.fixture
def questions(project):
    lines = [f"how to cook {n % 7},{'ways to cook' if n % 2 else 'why do birds'} {n % 7}?,{n % 2}" for n in range(60)]
    write("questions.csv", "\n".join(["first,second question,duplicate", *lines]))


def test_data(questions):
    follow("data.md")
    assert list(read_csv("scored.csv")[0])[3:] == [
        "predicted_duplicate",
        "probability_duplicate_0",
        "probability_duplicate_1",
    ]


def test_python(questions):
    follow("python.md")
    (run,) = Path("outputs").iterdir()
    assert read_json(run / "metrics.json")["rows"] == {"train": 42, "validation": 9, "test": 9, "skipped": 0}


def test_extending(questions):
    follow("extending.md")
    assert 0.5 <= read_json("run/metrics.json")["test"]["duplicate"]["confidence"] <= 1
    assert "val_confidence" in read_csv("log.csv")[0]
    assert len(read_csv("scored.csv")) == 60
    assert read_json("whole_run/metrics.json")["parameters"] < 200
    for run, kind in ("run", "onnx"), ("whole_run", "savedmodel"):
        done = mmtrain("export", run, "--format", kind, "--out", kind, env={"KERAS_BACKEND": "torch"})
        assert "differs from the run by at most" in done.stdout and not done.stderr


def test_images(project):
    for number in range(20):
        (project / "tiles" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(0, 9000, (13, 16, 16), np.uint16)
        path = project / "tiles" / "ab"[number % 2] / f"{number}.tif"
        tifffile.imwrite(path, pixels, planarconfig="separate", photometric="minisblack", compression="zlib")
    follow("images.md")
    assert read_json("run/preprocessing.json")["inputs"]["image"]["shape"] == [16, 16, 4]
    assert len(read_csv("scored.csv")) == 20


def test_readers(project):
    records = []
    for number in range(24):
        np.save(f"scene{number}.npy", rng.random((20, 24, 10), np.float32))
        np.save(f"trace{number}.npy", rng.random((5 + number, 6)))
        paths = {"path": f"scene{number}.npy", "path-fork": f"trace{number}.npy"}
        records.append(paths | {"rel": 0.5, "filter": [0, 3], "label": number % 3})
    write("records.jsonl", "\n".join(map(json.dumps, records)))
    follow("readers.md")
    inputs = read_json("run/preprocessing.json")["inputs"]
    assert (inputs["scene"]["shape"], inputs["trace"]["shape"]) == ([20, 24, 10], [None, 2])
    assert json.loads(Path("scored.jsonl").read_text().splitlines()[0])["filter"] == [0, 3]


def test_masks(project):
    for number in range(4):
        mask = np.zeros((70 + 30 * number, 150), np.uint8)
        mask[20:50, 30:90] = 255
        write_image(f"cells/images/{number}.png", mask // 2 + rng.integers(0, 60, mask.shape))
        write_image(f"cells/masks/{number}_mask.png", mask)
    follow("masks.md")
    for row in read_csv("scored.csv"):
        predicted = Image.open(row["predicted_mask"])
        assert predicted.size == Image.open(Path("cells", row["image"])).size
        assert set(np.unique(predicted)) <= {0, 255}
    assert read_json("own_run/preprocessing.json")["targets"]["mask"]["shape"] == [32, 32]


def test_pairs(project):
    for number in range(48):
        write_image(f"faces/{number % 12}/{number}.png", rng.integers(0, 20 * (1 + number % 12), (20, 20)))
    write("candidates.csv", "image_a,image_b\nfaces/0/0.png,faces/0/0.png\nfaces/0/0.png,faces/11/11.png\n")
    follow("pairs.md")
    equal, other = (float(row["probability_same_1"]) for row in read_csv("scored.csv"))
    assert equal > other
    assert Path("vectors.parquet").exists()
    splits = {(Path(row["file"]).parent.name, row["split"]) for row in read_csv("run/split.csv")}
    assert len(splits) == 12, "each class is in one split"


def test_mixed(project):
    lines = [
        f"{1 + n % 4} {900 + 40 * n} {85000 + n % 8} {2e5 + 9e3 * n} {['pool;garage', 'garage'][n % 2]} 1"
        for n in range(32)
    ]
    write("houses.txt", "\n".join(lines))
    for number in range(1, 33):
        for room in ("front", "kitchen"):
            write_image(f"photos/{number}_{room}.jpg", rng.integers(0, 255, (20 + number, 40, 3)))
    follow("mixed.md")
    assert set(read_json("run/metrics.json")["test"]) == {"loss", "price", "features"}
    zips = {(85000 + (int(row["row"]) - 1) % 8, row["split"]) for row in read_csv("run/split.csv")}
    assert len(zips) == 8, "each group is in one split"

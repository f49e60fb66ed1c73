"""The cache hits when nothing changed, misses when anything did, and survives damage."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import COMMAND, data_config, mmtrain, prepared, whole_split, write

from mmtrain import machine
from mmtrain.data import builder
from mmtrain.data.cache import Cache, Shelf, checksum, digest

READER = """
import numpy as np
def read(path):
    with open("calls", "a") as log:
        log.write("x")
    return np.load(path)
"""


@pytest.fixture
def load(project, request):
    """`load(**options)` gives the training images, and how often the reader ran."""
    module = f"counted_{abs(hash(request.node.name))}"
    write(f"{module}.py", READER)
    for number in range(20):
        np.save(f"{number}.npy", np.full((8, 8), number, np.float32))
    write("a.csv", "file,y\n" + "".join(f"{n}.npy,{n % 2}\n" for n in range(20)))

    def load(gigabytes=1, **options):
        write("calls", "")
        image = {"type": "image", "reader": f"{module}.read", "files": ["file"], "normalize": "none"} | options
        config = data_config({"file": image}, {"y": "category"}, cache_dir="cache", cache_gigabytes=gigabytes)
        data = prepared(config, "a.csv")
        calls = len(Path("calls").read_text())
        batch = whole_split(data)
        return dict(zip(batch.rows[:, 0], batch.inputs["file"].mean((1, 2, 3)), strict=True)), calls

    load.source = Path(f"{module}.py")
    return load


def is_right(images):
    return all(row == value for row, value in images.items())


def test_a_changed_file_option_or_reader_misses(load):
    images, calls = load()
    assert calls == 20 and load() == (images, 0)
    row = min(images)
    np.save(f"{row}.npy", np.full((8, 8), 99, np.float32))
    assert load() == (images | {row: 99}, 1)
    assert load(size=[4, 4])[1] == 20
    write(load.source, READER + "# changed")
    assert load()[1] == 20


@pytest.mark.parametrize("row", np.random.default_rng(0).choice(20, 3, replace=False))
def test_a_kill_while_filling_keeps_what_was_written(load, row):
    dies = f"    if 'DIE' in os.environ and path.endswith('/{row}.npy'):\n        os.kill(os.getpid(), 9)\n"
    write(load.source, "import os" + READER.replace("    return", dies + "    return"))
    image = f"{{type: image, reader: {load.source.stem}.read, files: [file]}}"
    data = f"source: {{type: table, path: a.csv}}\ninputs: {{file: {image}}}\ntargets: {{y: {{type: category}}}}"
    write("conf/data/a.yaml", data)
    mmtrain("data=a", "cache_dir=cache", env={"DIE": "1"}, status=-9)
    started = len(Path("calls").read_text())
    images, calls = load()
    assert is_right(images) and 20 < started + calls <= 20 + machine.cores(), "only rows in the making are lost"


def test_without_files_results_last_one_run(load):
    assert [load(files=[])[1] for _ in range(2)] == [20, 20]
    assert not list(Path("cache").rglob("*.*"))


@pytest.mark.parametrize("suffix", ["rows", "index"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2 + 3], lambda data: data[::-1], lambda data: b""])
def test_a_damaged_cache_costs_only_time(load, suffix, damage):
    load()
    (path,) = Path("cache").rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    images, calls = load()
    assert is_right(images) and calls > 0
    assert load()[1] == 0


def test_the_limit_holds_and_old_entries_go_first(load):
    def size():
        return sum(path.stat().st_size for path in Path("cache").rglob("*.rows"))

    assert is_right(load(gigabytes=2e-6)[0]) and 0 < size() <= 2000
    load()
    assert is_right(load(gigabytes=7e-6, size=[8, 8])[0]) and size() <= 7000
    assert load(gigabytes=7e-6, size=[8, 8])[1] == 0


def test_a_large_set_starts_from_a_sample(load, monkeypatch):
    monkeypatch.setattr(builder, "EAGER_ROWS", 10)
    monkeypatch.setattr(builder, "SAMPLE_ROWS", 4)
    images, calls = load()
    assert calls < 14 and len(images) == 14 and is_right(images)


def test_two_writers_do_not_meet(tmp_path):
    arrays = {digest(n): np.arange(n + 1, dtype=np.uint8) for n in range(50)}
    shelves = [Shelf(Cache(tmp_path, 10**6), b"x") for _ in range(2)]
    for key, array in arrays.items():
        for shelf in shelves:
            shelf.put(key, array, checksum(array))
    reader = Shelf(Cache(tmp_path, 10**6), b"x")
    assert all(np.array_equal(reader.get(key)[0], array) for key, array in arrays.items())


def test_the_command_shows_and_clears_only_the_cache(load):
    load()
    write("cache/mine.txt", "not mmtrain's")
    assert "last used" in mmtrain("cache", "cache_dir=cache").stdout
    subprocess.run([*COMMAND, "cache", "--clear", "cache_dir=cache"], check=True)
    assert [path.name for path in Path("cache").iterdir()] == ["mine.txt"]

"""`mmtrain check`."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import mmtrain, write, write_image

from mmtrain.cli.main import main
from mmtrain.data import builder

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def check(capsys):
    """The command in this process, so that TensorFlow loads once."""

    def run(*arguments, status=0):
        assert main(["check", *arguments]) == status
        return capsys.readouterr().out

    return run


def photos(count=40):
    rng = np.random.default_rng(0)
    for number in range(count):
        write_image(f"set/{'ab'[number % 2]}/{number}.png", rng.integers(10, 200, (12, 16, 3)))
    source = "source: {type: folders, path: set}"
    write("conf/data/mine.yaml", source + "\ninputs: {image: image}\ntargets: {label: category}\n")


def has_line(output, *cells):
    return re.search("^" + " +".join(map(re.escape, cells)), output, re.MULTILINE)


def test_it_describes_mixed_data_and_trains_nothing():
    output = mmtrain("check", "data=mixed").stdout
    assert has_line(output, "photo", "image", "8x8x1, uint8, 0 to 240")
    assert has_line(output, "note", "text", "4 to 8 tokens")
    assert has_line(output, "photo", "input", "(batch, 8, 8, 1)", "float32")
    assert has_line(output, "class of tags", "train", "validation", "test")
    assert "24 missing" in output and "bilstm tower for note" in output and "  note: parcel ," in output
    assert output.endswith("Ready to train.\n")
    assert [file.name for file in Path("outputs").iterdir()] == ["check.png"]


def test_the_picture_shows_augmentation_and_masks(check):
    output = check("data=masks", "--picture", "flipped.png")
    check("data=masks", "data.inputs.image.augment=null", "--picture", "plain.png")
    flipped, plain = (np.array(Image.open(name)) for name in ("flipped.png", "plain.png"))
    assert flipped.shape == plain.shape and len(plain) > 2 * 144 and (flipped != plain).any()
    assert re.search(r"^disc +\d+\.\d+% ", output, re.MULTILINE)


@pytest.mark.parametrize("streams", [False, True])
def test_every_bad_row_is_listed(check, monkeypatch, streams):
    photos()
    if streams:
        monkeypatch.setattr(builder, "EAGER_ROWS", 10)
        monkeypatch.setattr(builder, "SAMPLE_ROWS", 2)
    bad = [write(f"set/a/bad{number}.png", "not a picture") for number in range(12)]
    output = check("data=mine", status=2)
    assert all(f"  {file}: image" in output for file in bad) and ("as it goes" in output) == streams
    assert has_line(output, "bad", "12")
    assert sum(map(int, re.search(r"^a +(\d+) +(\d+) +(\d+)", output, re.MULTILINE).groups())) == 20
    assert "Ready to train, without 12 bad rows." in check("data=mine", "data.on_bad_row=skip")


def test_bad_rows_are_listed_when_no_good_one_is_left():
    write("t.csv", "size,price\n" + "".join(f"{row},cheap\n" for row in range(30)))
    write("conf/data/t.yaml", "source: {type: table, path: t.csv}\ninputs: {size: number}\ntargets: {price: number}\n")
    done = mmtrain("check", "data=t", status=2)
    assert done.stdout.count("'cheap' is not a number") == 30 and "Traceback" not in done.stderr


def test_copies_across_splits_are_found_by_their_pixels(check):
    photos()
    shutil.copy("set/a/2.png", "set/a/copy_within_a_split.png")
    write_image("held/b/other.png", np.zeros((12, 16, 3)))
    write_image("held/a/copy.bmp", np.array(Image.open("set/a/0.png")))
    output = check("data=mine", "data.split.validation=0", "data.split.test=held")
    assert "2 rows are duplicated" in output and "set/a/0.png (train), held/a/copy.bmp (test)" in output


def test_copies_of_texts_are_found_whatever_their_targets(check):
    write("t.csv", "text,label\n" + "".join(f"text {row},{row % 2}\n" for row in range(20)))
    write("held.csv", "text,label\nnew,0\ntext 4,1\n")
    write("conf/data/t.yaml", "source: {type: table, path: t.csv}\ninputs: {text: text}\ntargets: {label: category}\n")
    output = check("data=t", "data.split.validation=0", "data.split.test=held.csv")
    assert "t.csv, line 6 (train), held.csv, line 3 (test)" in output
    assert not Path("outputs").exists()


def test_a_sweep_is_listed_and_not_run():
    output = mmtrain("check", "-m", "data=text_pairs", "model=auto,siamese_bilstm_minimal").stdout
    assert "auto" in output and "siamese_bilstm_minimal" in output
    assert not Path("outputs").exists()

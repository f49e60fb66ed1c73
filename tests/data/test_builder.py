"""Folders, bad rows, readers, augmentation and real data, up to the batch."""

from pathlib import Path

import numpy as np
import pytest
from support import data_config, prepared, whole_split, write, write_image

from mmtrain import UserError

rng = np.random.default_rng(0)


def photos(folder="photos", classes="ab", count=10, suffix="png"):
    for name in classes:
        for number in range(count):
            write_image(f"{folder}/{name}/{number}.{suffix}", rng.integers(0, 255, (24, 24, 3)))
    return folder


def from_folder(path="photos", data=None, **image):
    return prepared(data_config({"image": {"type": "image"} | image}, {"label": "category"}, data=data or {}), path)


def test_junk_is_no_class_and_real_images_are_all_found(project):
    photos()
    for junk in (
        ".ipynb_checkpoints/0.png",
        "__MACOSX/a/._0.png",
        "a/._1.png",
        "a/Thumbs.db",
        "LICENSE.txt",
        "c/x.txt",
    ):
        write(f"photos/{junk}", "junk")
    write_image("photos/a/deep/er/X.JPG", rng.integers(0, 255, (24, 24, 3)))
    Path("photos/b/0.png").rename("photos/b/really a png.jpg")
    Path("photos/b/loop").symlink_to(project / "photos/b")
    data = from_folder()
    assert data.preprocessing.model.targets["label"].classes == ["a", "b"]
    assert len(data.assigned) == 21 and not data.loader.parts.bad


def test_a_test_folder_that_lacks_a_class_keeps_trainings_ids(project):
    data = from_folder(photos(classes="abc"), {"split": {"test": photos("held", "c", 3)}})
    assert whole_split(data, "test").targets["label"].tolist() == [2, 2, 2]
    with pytest.raises(UserError, match=r"typo/d/0.png: label: the class 'd' is not in the training rows"):
        from_folder(data={"split": {"test": photos("typo", "d", 1)}})


def test_a_truncated_jpeg_is_a_bad_row(project):
    broken = Path(photos(suffix="jpg"), "a/3.jpg")
    broken.write_bytes(broken.read_bytes()[:700])
    with pytest.raises(UserError, match=r"(?s)a/3.jpg.*on_bad_row=skip"):
        from_folder()
    counts = from_folder(data={"on_bad_row": "skip"}).counts()
    assert (counts["skipped"], sum(counts.values())) == (1, 20)


def test_mixed_sizes_name_the_sizes_and_the_key(project):
    for number in range(5):
        write_image(f"{photos()}/a/wide{number}.png", np.zeros((10, 30, 3)))
    with pytest.raises(UserError, match=r"24x24.*10x30.*data.inputs.image.size"):
        from_folder()
    assert whole_split(from_folder(size=[8, 12], fit="pad")).inputs["image"].shape[1:] == (8, 12, 3)


def test_a_missing_target_is_named_by_file_and_line(project):
    write("a.csv", 'x,y\n"two\nlines",a\nthree,\n' + "more,b\n" * 9)
    with pytest.raises(UserError, match=r"(?s)a.csv, line 4: y: the target is empty.*skip"):
        prepared(data_config({"x": "text"}, {"y": "category"}), "a.csv")
    with pytest.raises(UserError, match=r"data.inputs.xx: a.csv has no column 'xx'. Did you mean 'x'"):
        prepared(data_config({"xx": "text"}, {"y": "category"}), "a.csv")


def test_paths_in_a_table_are_relative_to_it(project):
    photos("set/photos")
    write("set/a.csv", "file,y\n" + "".join(f" photos\\{c}\\{n}.png,{c}\n" for c in "ab" for n in range(10)))
    assert prepared(data_config({"file": "image"}, {"y": "category"}), "set/a.csv").counts()["skipped"] == 0


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("1 / (n - 7) * np.ones((4, 4))", "line 3, in read.*ZeroDivisionError"),
        ("np.ones((4, 4 + (n == 7)))", r"\(4, 5, 1\)"),
    ],
)
def test_a_readers_fault_is_shown_with_its_name_and_row(project, body, words):
    module = f"reader{len(body)}"
    write(f"{module}.py", f"import numpy as np\ndef read(n):\n    return {body}\n")
    config = data_config({"n": {"type": "image", "reader": f"{module}.read"}}, {"y": "category"})
    with pytest.raises(UserError, match=rf"(?s)row 8: .*{module}.read.*{words}"):
        prepared(config, [{"n": n, "y": n % 2} for n in range(20)])


def test_the_python_source(project):
    write("made.py", "def rows():\n    for n in range(20):\n        yield {'x': [1.0] * (n + 1), 'y': n}\n")
    data = prepared(
        data_config({"x": "array"}, {"y": "number"}, data={"source": {"type": "python", "function": "made.rows"}})
    )
    batch = whole_split(data)
    np.testing.assert_array_equal((batch.inputs["x"] != 0).sum((1, 2)), batch.targets["y"][:, 0] + 1)


@pytest.mark.parametrize(
    "augment",
    [{"flip": "both"}, {"quarter_turns": True}, *({key: 0.3} for key in ("shear", "scale", "shift", "crop"))]
    + [{"rotate": 20}, {"brightness": 0.5}, {"contrast": 0.5}, {"color": 0.5}],
)
def test_augmentation_differs_by_epoch_repeats_by_run_and_spares_validation(project, augment):
    rows = [{"x": rng.random((12, 12, 6)), "y": n % 2} for n in range(20)]
    plain, first, second = (
        prepared(data_config({"x": {"type": "image", "augment": each}}, {"y": "category"}), rows)
        for each in (None, augment, augment)
    )
    np.testing.assert_array_equal(whole_split(first).inputs["x"], whole_split(second).inputs["x"])
    assert not np.allclose(whole_split(first).inputs["x"], whole_split(first, epoch=1).inputs["x"])
    np.testing.assert_array_equal(*(whole_split(data, "validation").inputs["x"] for data in (plain, first)))


def test_mrpc_and_qqp_are_read_whole(project, shared):
    config = data_config({"#1 String": "text", "#2 String": "text"}, {"Quality": "category"})
    counts = prepared(config, shared / "mrpc/msr_paraphrase_train.txt").counts()
    assert (sum(counts.values()), counts["skipped"]) == (4076, 0)
    config = data_config({"sentence1": "text"}, {"is_duplicate": "category"}, data={"on_bad_row": "skip"})
    data = prepared(config, shared / "qqp/quora-dev.csv")
    assert (len(data.assigned), data.counts()["skipped"]) == (20214, 2)
    assert data.preprocessing.model.targets["is_duplicate"].classes == ["0", "1"]


def test_eurosat_keeps_thirteen_bands(project, shared):
    images = whole_split(from_folder(shared / "eurosat_ms")).inputs["image"]
    assert images.shape[1:] == (64, 64, 13)
    np.testing.assert_allclose(images.std((0, 1, 2)), 1, atol=0.05)


def test_houses_without_photos_are_skipped(project, shared):
    rooms = ("bathroom", "bedroom", "frontal", "kitchen")
    inputs = {room: {"type": "image", "pattern": f"{{row}}_{room}.jpg", "size": [16, 16]} for room in rooms}
    header = ["beds", "baths", "area", "zip", "price"]
    source = {"type": "table", "path": str(shared / "houses/HousesInfo.txt"), "header": header}
    more = {"source": source, "on_bad_row": "skip"}
    data = prepared(data_config(inputs | {"baths": "number", "zip": "category"}, {"price": "number"}, data=more))
    assert data.counts() == {"train": 22, "validation": 5, "test": 5, "skipped": 503}

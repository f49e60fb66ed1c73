"""Masks: their classes, their partners, and how they move."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score
from support import data_config, prepared, whole_split, write, write_image

from mmtrain import UserError

rng = np.random.default_rng(0)
PATTERNS = {"image": "images/*.png", "mask": "masks/*.png"}


def blocks(values, side=48):
    return np.kron(rng.choice(values, (3, 3)), np.ones((side // 3, side // 3))).astype(np.uint8)


def pairs(masks):
    for number, mask in enumerate(masks):
        write_image(f"images/{number}.png", mask)
        write_image(f"masks/{number}.png", mask)


def load(mask=None, image=None, path=".", columns=PATTERNS, **data):
    inputs, targets = {"image": {"type": "image", "normalize": "none"} | (image or {})}, {"type": "mask"} | (mask or {})
    source = {"type": "files", "path": str(path), "columns": columns}
    return prepared(data_config(inputs, {"mask": targets}, data={"source": source} | data))


@pytest.mark.parametrize(
    "options",
    [
        {"image": {"size": [30, 20]}},
        {"image": {"augment": {"rotate": 40, "scale": 0.2, "flip": "both", "quarter_turns": True, "shift": 0.2}}},
        {"examples": {"type": "patches", "size": [20, 20], "per_row": 3}},
    ],
)
def test_a_mask_moves_with_its_image(project, options):
    pairs(blocks([0, 255]) for _ in range(10))
    batch = whole_split(load(**options))
    image, mask = batch.inputs["image"][..., 0], batch.targets["mask"]
    assert set(np.unique(mask)) == {0, 1}
    assert (mask[image > 250] == 1).all() and (mask[image < 5] == 0).all()


def test_palettes_that_differ_give_the_same_classes(project):
    pairs(masks := [blocks([0, 1]) for _ in range(10)])
    for number, mask in enumerate(masks):
        picture = Image.fromarray(mask ^ number % 2).convert("P")
        picture.putpalette([0, 0, 255, 255, 0, 0] if number % 2 == 0 else [255, 0, 0, 0, 0, 255])
        picture.save(f"masks/{number}.png")
    data = load()
    assert list(data.preprocessing.model.targets["mask"].classes) == ["#0000FF", "#FF0000"]
    batch = whole_split(data)
    np.testing.assert_array_equal(batch.targets["mask"], batch.inputs["image"][..., 0])


def test_ignored_pixels_and_padding_have_no_weight_and_class_weights_count(project):
    pairs(blocks([0, 1, 255]) for _ in range(10))
    batch = whole_split(load({"ignore": 255, "class_weights": {"1": 4}}))
    image = batch.inputs["image"][..., 0]
    np.testing.assert_array_equal(batch.weights["mask"], np.select([image == 0, image == 1], [1, 4], 0))
    batch = whole_split(load(examples={"type": "patches", "size": [64, 40], "per_row": 1}))
    assert batch.weights["mask"][:, :48].all() and not batch.weights["mask"][:, 48:].any()


def test_smoothed_masks_ask_for_ranges(project):
    pairs(rng.integers(0, 256, (48, 48)) for _ in range(10))
    with pytest.raises(UserError, match=r"\[128, 255\]"):
        load()
    batch = whole_split(load({"classes": {"dark": [0, 127], "light": [128, 255]}}))
    np.testing.assert_array_equal(batch.targets["mask"], batch.inputs["image"][..., 0] > 127)


def test_an_orphan_is_named_and_shifts_nothing(project):
    pairs(blocks([0, 255]) for _ in range(10))
    Path("masks/3.png").unlink()
    with pytest.raises(UserError, match=r"images/3.png: no file in masks/"):
        load()
    batch = whole_split(load(on_bad_row="skip"))
    np.testing.assert_array_equal(batch.targets["mask"] * 255, batch.inputs["image"][..., 0])


def test_a_mask_of_another_size_is_a_bad_row(project):
    pairs(blocks([0, 255]) for _ in range(10))
    write_image("masks/4.png", blocks([0, 255], 24))
    with pytest.raises(UserError, match=r"4.png.*image is 48x48, mask is 24x24"):
        load()


def test_iou_is_pooled_and_an_absent_class_is_not_perfect(project):
    pairs(blocks([0, 1, 2]) for _ in range(10))
    mask = load().preprocessing.model.targets["mask"]
    truth, guessed = rng.integers(-1, 2, (4, 8, 8)), rng.integers(0, 2, (4, 8, 8))
    expected = jaccard_score(truth[truth >= 0], guessed[truth >= 0], average="macro")
    assert mask.score(mask.tally(truth, np.eye(3)[guessed]))["mean_iou"] == pytest.approx(expected)


def test_a_function_that_does_more_than_cut_is_not_scored_by_tiles(project):
    pairs(blocks([0, 255]) for _ in range(10))
    write("changes.py", "def cut(row, rng):\n    return {'image': row['image'][:9] / 255, 'mask': row['mask'][:9]}\n")
    data = load(image={"normalize": "standard"}, examples={"type": "python", "function": "changes.cut"})
    assert not data.preprocessing.scores_whole_rows
    assert whole_split(data).inputs["image"].std() == pytest.approx(1, abs=0.1)


def test_the_dubai_masks_give_six_colours_and_report_the_stray_one(project, shared, capsys):
    columns = {"image": "*/images/*.jpg", "mask": "*/masks/*.png"}
    data = load(path=shared / "dubai_aerial", columns=columns, examples="patches", split={"validation": 0, "test": 0})
    classes = set(data.preprocessing.model.targets["mask"].classes)
    assert classes == {"#3C1098", "#8429F6", "#6EC1E4", "#FEDD3A", "#E2A929", "#9B9B9B"}
    assert "#000000 (306 pixels)" in capsys.readouterr().err

"""`predict` and `evaluate`, in new processes, on moved run folders."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import data_config, mmtrain, read_csv, read_json, refused, write, write_image

import mmtrain as library


def source_of(run):
    return Path(library.load(run).config.data.source.path)


@pytest.mark.parametrize(
    ("data", "model", "target"), [("images", "dual_cnn", "label"), ("text_pairs", "siamese_bilstm", "relation")]
)
def test_a_moved_run_reproduces_its_test_accuracy(project, demo_run, data, model, target):
    run = shutil.copytree(demo_run(data, model), "移动 run", ignore=shutil.ignore_patterns("checkpoints"))
    done = mmtrain("predict", run, source_of(run), "--out", "out.csv", env={"LC_ALL": "C"})
    assert done.stderr == ""
    splits = [line["split"] for line in read_csv(Path(run, "split.csv"))]
    tested = [row for row, split in zip(read_csv("out.csv"), splits, strict=True) if split == "test"]
    accuracy = np.mean([row[target] == row[f"predicted_{target}"] for row in tested])
    assert accuracy == read_json(Path(run, "metrics.json"))["test"][target]["accuracy"] >= 0.9


@pytest.mark.parametrize("data", ["masks", "image_pairs", "mixed"])
def test_evaluate_gives_the_runs_test_scores(project, demo_run, data):
    run = demo_run(data)
    assert json.loads(mmtrain("evaluate", run, "--json").stdout) == read_json(run / "metrics.json")["test"]
    assert library.load(run).evaluate(source_of(run))["loss"] > 0


def test_a_flat_folder_with_a_bad_photo(project, demo_run):
    run = demo_run("image_folders", "cnn")
    shutil.copytree(source_of(run) / "3", "new")
    write("new/0broken.jpg", "no image")
    assert "--skip-bad-rows" in refused("predict", run, "new", "--out", "out.csv")
    assert not Path("out.csv").exists()
    mmtrain("predict", run, "new", "--out", "out.csv", "--skip-bad-rows")
    broken, *rest = read_csv("out.csv")
    assert (broken["image"], broken["predicted_label"]) == ("0broken.jpg", "")
    assert np.mean([row["predicted_label"] == "3" for row in rest]) > 0.8


def test_cells_come_back_unchanged_and_the_input_is_safe(project, demo_run):
    run = demo_run("text_pairs", "siamese_bilstm")
    write("new.csv", 'id,second,first\n007,=1+1,"<script>, Привет"\nNA,,?!\n')
    assert "overwrite" in refused("predict", run, "new.csv", "--out", "new.csv")
    mmtrain("predict", run, "new.csv", "--out", "out.csv")
    for before, after in zip(read_csv("new.csv"), read_csv("out.csv"), strict=True):
        assert list(after.items())[:3] == list(before.items())
        assert sum(float(value) for key, value in after.items() if "probability" in key) == pytest.approx(1)


def test_a_score_ignores_its_neighbours_and_an_embedding_its_partner(demo_run):
    run = library.load(demo_run("text_pairs", "siamese_bilstm"))
    pair = {"first": "The cat is hiding.", "second": "A cat is not hiding"}
    alone = run.predict([pair], embeddings=True)
    beside = run.predict([pair, pair | {"second": "an otter is running " * 200}], embeddings=True)
    np.testing.assert_allclose(alone.filter(like="probability")[:1], beside.filter(like="probability")[:1], atol=1e-5)
    np.testing.assert_allclose(*beside.filter(like="embedding_first").to_numpy(), atol=1e-5)
    assert run.predict([{"first": pair["second"], "second": pair["first"]}]).iloc[0, -1] != alone.iloc[0, 5]


def test_tiles_cover_an_image_of_any_size(project, demo_run):
    run = library.load(demo_run("masks"))
    image, mask = (np.array(Image.open(source_of(run.path) / name)) for name in ("images/0.png", "masks/0_mask.png"))
    large, small = np.tile(image, (3, 2, 1)), image[:9, :41]
    predicted = run.predict([{"image": large}, {"image": small}])["predicted_mask"]
    assert (predicted[0] == np.tile(mask, (3, 2))).mean() > 0.9 and predicted[1].shape == (9, 41)


def test_a_resized_mask_comes_back_at_its_images_size(project):
    rows = []
    for number in range(12):
        mask = np.zeros((30 + number, 60), np.uint8)
        mask[:, 10 + 2 * number :] = 200
        rows.append({"image": write_image(f"{number}.png", mask), "mask": mask})
    inputs = {"image": {"type": "image", "size": [16, 16], "fit": "pad"}}
    more = {"train": {"epochs": 15, "batch_size": 2, "report": False}, "model.towers.image.filters": [8, 8]}
    scored = library.train(data_config(inputs, {"mask": "mask"}, **more), rows).predict(rows)
    assert all((found == row["mask"]).mean() > 0.85 for found, row in zip(scored["predicted_mask"], rows, strict=True))

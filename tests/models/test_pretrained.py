"""Pretrained towers, on the real default weights."""

import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from filelock import FileLock
from sklearn.datasets import load_sample_images
from support import mmtrain, read_csv, read_json, refused, write, write_image

from mmtrain import load
from mmtrain.models import presets

WORDS = {
    "animal": "dog cat horse cow sheep goat lion tiger bear wolf fox deer rabbit mouse monkey zebra pig donkey",
    "vehicle": "car bus truck van train tram taxi bicycle motorcycle tractor scooter jeep ship boat ferry plane "
    "helicopter limousine",
}
THINGS = """
source: {type: table, path: things.csv}
split: {validation: 0.2, test: 0.2}
inputs:
  photo: {type: image}
  left: {type: text}
  right: {type: text}
targets:
  scene: {type: category}
  kind: {type: category}
"""
FROZEN = ("data=things", "model=pretrained", "train.patience=null")
EPOCHS = 12


def write_table(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def write_things(folder):
    """Crops of two photos, in several sizes, beside words that each occur once."""
    rng, photos, rows = np.random.default_rng(0), load_sample_images().images, []
    for number, (kind, word) in enumerate((kind, word) for kind, words in WORDS.items() for word in words.split()):
        top, left, side = rng.integers(80, 140), rng.integers(150, 250), rng.integers(150, 200)
        write_image(folder / f"{number}.png", photos[number % 2][top : top + side, left : left + 200])
        texts = {"left": f"A {word}.", "right": f"I saw the {word}" + " again" * (number % 3)}
        rows.append({"photo": f"{number}.png", **texts, "scene": ["temple", "flower"][number % 2], "kind": kind})
    write_table(folder / "things.csv", rows)
    write(folder / "conf/data/things.yaml", THINGS)


@pytest.fixture(scope="session")
def things(common):
    """A project with the frozen run `first`."""
    folder = common / "things"
    with FileLock(common / "things.lock"):
        if not (folder / "first").exists():
            write_things(folder)
            mmtrain(*FROZEN, f"train.epochs={EPOCHS}", "hydra.run.dir=first", cwd=folder)
    return folder


@pytest.fixture
def offline(tmp_path):
    return {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no hub")}


def last_weights(run):
    with np.load(max((run / "checkpoints").glob("step-*.npz"))) as file:
        return [file[key] for key in file.files if key.startswith("variables.")]


def test_frozen_towers_know_photos_and_words_that_training_never_saw(things):
    metrics = read_json(things / "first/metrics.json")
    assert metrics["test"]["scene"]["accuracy"] == 1
    assert metrics["test"]["kind"]["accuracy"] > 0.8
    assert metrics["parameters"] > 33e6 > 5 * sum(each.size for each in last_weights(things / "first"))


def test_inputs_are_prepared_as_their_presets_expect(things):
    columns = load(things / "first").columns
    assert columns["photo"].shape == (224, 224, 3)
    assert columns["photo"].mean == pytest.approx(255 * np.array([0.485, 0.456, 0.406]))
    assert columns["photo"].gain == pytest.approx(1 / 255 / np.array([0.229, 0.224, 0.225]))
    assert [each - 1 for each in columns["left"].tokenizer.encode("Hello world").ids] == [101, 7592, 2088, 102]
    assert 0 not in columns["left"].tokenizer.encode("[PAD] [no token]").ids


def test_later_runs_need_no_backbone_and_resume_exactly(things, tmp_path, offline):
    write(tmp_path / "keras_hub.py", "raise ImportError('the backbone was built')")
    options = {"cwd": things, "env": offline | {"PYTHONPATH": str(tmp_path)}}
    other = ("data.split.seed=1", "seed=1", "train.epochs=1")
    mmtrain(*FROZEN, *other, f"hydra.run.dir={tmp_path / 'other'}", **options)
    mmtrain(*FROZEN, "train.epochs=2", f"hydra.run.dir={tmp_path / 'again'}", **options)
    mmtrain("resume", tmp_path / "again", f"train.epochs={EPOCHS}", **options)
    for resumed, unbroken in zip(last_weights(tmp_path / "again"), last_weights(things / "first"), strict=True):
        np.testing.assert_array_equal(resumed, unbroken)


def test_a_moved_run_predicts_with_no_hub_and_no_cache(things, tmp_path, offline):
    shutil.copytree(things / "first", tmp_path / "moved")
    rows = [row | {"photo": str(things / row["photo"])} for row in read_csv(things / "things.csv")]
    splits = [line["split"] for line in read_csv(things / "first/split.csv")]
    rows = [row for row, split in zip(rows, splits, strict=True) if split == "test"]
    odd = [rows[0] | {"left": text} for text in ("This is an example sentence", "", "很长 " * 400)]
    write_table(tmp_path / "new.csv", rows + odd)
    env = offline | {"XDG_CACHE_HOME": str(tmp_path / "no cache")}
    mmtrain("predict", "moved", "new.csv", "--out", "out.csv", "--embeddings", cwd=tmp_path, env=env)
    *scored, example, empty, long = read_csv(tmp_path / "out.csv")
    # Training scored cached features of short batches; here the whole model ran, beside a far longer text.
    loss = sum(-np.log(float(row[f"probability_{t}_{row[t]}"])) for row in scored for t in ("scene", "kind"))
    assert loss / len(scored) == pytest.approx(read_json(things / "first/metrics.json")["test"]["loss"], abs=1e-5)
    vector = [float(example[f"embedding_left_{at}"]) / 384**0.5 for at in range(3)]
    assert vector == pytest.approx([0.06766, 0.06350, 0.04871], abs=1e-3)  # As sentence-transformers gives it.
    assert all(0 <= float(row["probability_kind_animal"]) <= 1 for row in (empty, long))


def test_fine_tuning_is_slower_than_the_head_and_leaves_batch_norm(things, tmp_path):
    tuned = ("model.towers.image.trainable=true", "model.towers.text.trainable=true", "data.inputs.photo.size=[64,64]")
    one_step = ("train.epochs=1", "train.start_from=first", "train.report=false")
    mmtrain(*FROZEN, *tuned, *one_step, f"hydra.run.dir={tmp_path / 'run'}", cwd=things)
    before, after = load(things / "first").model, load(tmp_path / "run").model

    def moved(old, new):
        return {b.path: np.abs(a.numpy() - b.numpy()).max() for a, b in zip(old.weights, new.weights, strict=True)}

    # Adam's first step moves a weight by its learning rate.
    assert max(moved(before.get_layer("hidden.0"), after.get_layer("hidden.0")).values()) == pytest.approx(1e-3, 0.02)
    for name in "tower.photo", "tower.left":
        steps = moved(before.get_layer(name).archive.model, after.get_layer(name).backbone)
        assert max(steps.values()) == pytest.approx(5e-5, 0.02)
        assert not any(step for path, step in steps.items() if "moving" in path)


def test_drawn_pairs_of_many_bands_with_augmentation_and_a_users_tower(things, project, offline):
    rng, rows = np.random.default_rng(0), []
    for number in range(24):
        np.save(f"{number}.npy", rng.normal(1000 * np.arange(1, 6), 50, (32, 32, 5)).astype(np.uint16))
        rows.append({"bands": f"{number}.npy", "turned": str(things / f"{number}.png"), "n": number, "c": number % 6})
    write_table("rows.csv", rows)
    write("mine.py", "import keras\n\ndef tower(column):\n    return keras.layers.Dense(2)\n")
    write(
        "conf/data/pairs.yaml",
        """
        source: {type: table, path: rows.csv}
        split: {validation: 0, test: 0.34}
        examples: {type: pairs}
        inputs:
          bands: {type: image, size: [32, 32]}
          turned: {type: image, size: [32, 32], bands: [1], augment: {rotate: 20}}
          n: {type: number}
        targets: {c: {type: category}}
        """,
    )
    mmtrain("data=pairs", "model=pretrained", "model.towers.n.type=mine.tower", "train.epochs=2", "hydra.run.dir=run")
    assert load("run").columns["bands_a"].mean == pytest.approx(1000 * np.arange(1, 6), abs=5)
    config = project / "run/config.yaml"
    write(config, config.read_text().replace("preset: null", "preset: gone"))
    mmtrain("predict", "run", "rows.csv", "--out", "out.csv", "--embeddings", env=offline)
    vectors = read_csv("out.csv")
    assert sum(name.startswith("embedding_bands_") for name in vectors[0]) == 2 * 512
    assert len({row["embedding_bands_1000"] + row["embedding_bands_1001"] for row in vectors}) > 1


def test_a_folder_in_keras_hubs_own_format(project):
    import keras_hub

    words = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]", "the", "dog", "##s", "!"]
    (tokenizer := keras_hub.tokenizers.BertTokenizer(words, lowercase=True)).save_to_preset("tiny")
    keras_hub.models.BertBackbone(len(words), 1, 1, 8, 8, max_sequence_length=6).save_to_preset("tiny")
    mmtrain("data=text_pairs", "model=pretrained", "model.towers.text.preset=tiny", "train.epochs=1", "hydra.run.dir=r")
    column = next(iter(load("r").columns.values()))
    assert [each - 1 for each in column.tokenizer.encode("The dogs ran").ids] == [1, *tokenizer("The dogs ran"), 2]
    assert len(column.tokenizer.encode("the " * 20).ids) == 6


def test_a_wrong_preset_is_explained(project):
    message = refused("data=images", "model=pretrained", "model.towers.image.preset=resnet_18_imagnet")
    assert "Did you mean 'resnet_18_imagenet'?" in message
    assert not (project / "outputs").exists()


def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "keras_hub", None)
    with pytest.raises(presets.UserError, match=r"mmtrain\[pretrained\]"):
        presets.load_preset("hf://timm/resnet18.a1_in1k", "image", None)


def test_the_config_is_validated_without_tensorflow_or_a_hub(project):
    code = (
        "import sys; from mmtrain.config.compose import Composer;"
        "Composer().job(['data=mixed', 'model=pretrained', 'model.towers.text.preset=hf://no/such'], None);"
        "assert not {'tensorflow', 'keras_hub', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

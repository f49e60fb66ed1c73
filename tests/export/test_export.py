"""`mmtrain export`, and the examples that it writes, run where mmtrain is not."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from support import mmtrain, read_csv, read_json, refused, write, write_image

import mmtrain as api

DRIVER = """
import json, sys, example
found = [example.predict(row) for row in json.load(sys.stdin)]
assert "mmtrain" not in sys.modules
print(json.dumps([{name: output.tolist() for name, output in each.items()} for each in found]))
"""
ODD = """
source: {type: table, path: rows.jsonl}
inputs:
  "#1 Photo": {type: image, size: [12, 10], fit: pad}
  crop: {type: image, size: [8, 8], fit: crop, normalize: unit}
  scene: {type: image, nodata: -9999, bands: [4, 0, 2, 1]}
  wave: {type: array}
  Größe: {type: number, normalize: none}
  sentence_A: {type: text, tokens: characters}
  sentence_B: {type: text, tokens: subwords}
  third: {type: text}
targets:
  z: {type: category}
  a price: {type: number}
"""


def exported(run, kind, out, *more):
    done = mmtrain("export", run, "--format", kind, "--out", out, *more)
    assert "differs from the run by at most" in done.stdout
    return out


def example_outputs(python, folder, rows):
    done = subprocess.run([python, "-c", DRIVER], input=json.dumps(rows), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    return {name: [np.array(each[name]) for each in found] for name in found[0]}


def assert_predicts_as_the_run(python, folder, run, rows, tolerance=1e-4, cells=None):
    """`cells` are the same rows as the run's table would have them."""
    run = api.load(run)
    expected, classes = run.predict(cells or rows), read_json(folder / "classes.json")
    found = example_outputs(python, folder, rows)
    assert set(found) == set(run.preprocessing.model.targets)
    for name, outputs in found.items():
        keys = [f"probability_{name}_{each}" for each in classes[name]] if name in classes else [f"predicted_{name}"]
        allowed = tolerance * getattr(run.columns[name], "deviation", 1)
        np.testing.assert_allclose(outputs, expected[keys].to_numpy(float), atol=allowed, rtol=0)


def source_of(run):
    return Path(yaml.safe_load((run / "config.yaml").read_text())["data"]["source"]["path"])


def test_two_images(demo_run, bare_python, tmp_path):
    run = demo_run("images", "dual_cnn")
    records = map(json.loads, (table := source_of(run)).read_text().splitlines()[:5])
    rows = [{name: str(table.parent / record[name]) for name in ("square", "strip")} for record in records]
    out = exported(run, "onnx", tmp_path / "out")
    assert sorted(path.name for path in out.iterdir()) == ["classes.json", "example.py", "model.onnx"]
    assert_predicts_as_the_run(bare_python, out, run, rows)
    command = [bare_python, out / "example.py", *(f"{name}={path}" for name, path in rows[0].items())]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["label"]
    assert max(printed, key=printed.get) == api.load(run).predict(rows[0])["predicted_label"][0]
    assert "square=IMAGE" in subprocess.run(command[:2], capture_output=True, text=True).stderr


def test_text_pairs_with_unknown_words_on_old_and_new_tokenizers(demo_run, bare_python, tmp_path):
    run = demo_run("text_pairs", "siamese_bilstm")
    rows = [{name: line[name] for name in ("first", "second")} for line in read_csv(source_of(run))[:3]]
    rows += [
        {"first": "The zebrafish saw a quokka", "second": "a quokka saw the zebrafihs"},
        {"first": "", "second": "?!"},
        {"first": "ÉCOLE 中文 🙂 " + "abcdefghij" * 9, "second": "école " + "abcdefghij" * 9},
    ]
    out = exported(run, "onnx", tmp_path / "out")
    for python in (bare_python, sys.executable):
        assert_predicts_as_the_run(python, out, run, rows)


def test_mixed_inputs_with_missing_values(demo_run, bare_python, tmp_path):
    run = demo_run("mixed")
    table, out = source_of(run), exported(run, "onnx", tmp_path / "out")
    cells = read_csv(table)[:4]
    cells[0] |= {"weight": "", "region": "nowhere"}
    rows = [line | {"photo": str(table.parent / "photos" / f"{line['id']}.png")} for line in cells]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(table.parent)
        assert_predicts_as_the_run(bare_python, out, run, rows, cells=cells)


def test_masks_of_any_size(demo_run, bare_python, tmp_path):
    run = demo_run("masks", "unet")
    whole = sorted((source_of(run) / "images").iterdir())[0]
    small = write_image(tmp_path / "small.png", np.asarray(Image.open(whole))[:21, :45])
    rows, out = [{"image": str(path)} for path in (whole, small)], exported(run, "onnx", tmp_path / "out")
    loaded = api.load(run)
    for found, expected in zip(
        example_outputs(bare_python, out, rows)["mask"], loaded.predict(rows)["predicted_mask"], strict=True
    ):
        assert (loaded.columns["mask"].painted(found.argmax(-1)) == expected).mean() > 0.999
    subprocess.run([bare_python, out / "example.py", f"image={small}"], cwd=tmp_path, check=True)
    assert Image.open(tmp_path / "mask_1.png").size == (45, 21)


def test_drawn_pairs_checked_on_a_flat_folder(demo_run, bare_python, tmp_path):
    run = demo_run("image_pairs", "siamese_cnn")
    (tmp_path / "flat").mkdir()
    files = sorted(source_of(run).glob("*/*.png"))[:3]
    files = [str(shutil.copy(file, tmp_path / "flat" / f"{at}.png")) for at, file in enumerate(files)]
    out = exported(run, "onnx", tmp_path / "out", "--data", tmp_path / "flat")
    assert_predicts_as_the_run(bare_python, out, run, [{"image_a": files[0], "image_b": other} for other in files])


def odd_row(folder, at, rng):
    scene = rng.normal(3000, 500, (9, 9, 5)).astype(np.float32)
    scene[0, :3], scene[5, 5, 0] = -9999, np.nan
    np.save(folder / f"{at}.npy", scene)
    photo = str(write_image(folder / f"{at}.{'png' if at % 2 else 'jpg'}", rng.integers(0, 255, (5 + 3 * at, 31, 3))))
    texts = dict.fromkeys(("sentence_A", "sentence_B", "third"), f"word{at % 5} is {'very ' * (at % 3)}here")
    inputs = {"#1 Photo": photo, "crop": photo, "scene": str(folder / f"{at}.npy"), "Größe": at / 9 if at % 4 else None}
    return inputs | texts | {"wave": rng.normal(size=5 + at).tolist(), "z": "ab"[at % 2], "a price": 1e5 + 700 * at}


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """A run with every awkward input, whose table has since moved; and its rows."""
    home, rng = tmp_path_factory.mktemp("odd"), np.random.default_rng(0)
    rows = [odd_row(home, at, rng) for at in range(24)]
    write(home / "rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    write(home / "conf/data/odd.yaml", ODD)
    assert "report.html" in mmtrain("data=odd", "train.epochs=1", "hydra.run.dir=run", cwd=home).stdout
    (home / "rows.jsonl").rename(home / "moved.jsonl")
    return home / "run", rows


@pytest.mark.parametrize("kind", ["onnx", "savedmodel"])
def test_odd_names_resizing_no_data_and_arrays(odd, kind, bare_python, tmp_path):
    run, rows = odd
    out = exported(run, kind, tmp_path / "out", "--data", run.parent / "moved.jsonl")
    assert len(list(out.glob("tokenizer*.json"))) == 3
    # The example's resizing may round an odd pixel otherwise than OpenCV's.
    assert_predicts_as_the_run(bare_python if kind == "onnx" else sys.executable, out, run, rows[::3], tolerance=5e-4)
    if kind == "savedmodel":
        from mmtrain.backend import tf

        signature = tf.saved_model.load(str(out)).signatures["serving_default"]
        assert {"sentence_A", "input__1_Photo"} < set(signature.structured_input_signature[1])
        assert set(signature.structured_outputs) == {"z", "a price"}


def test_data_that_has_gone_points_to_the_option(odd, tmp_path):
    assert "--data PATH" in refused("export", odd[0], "--format", "onnx", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_other_files_are_never_overwritten(demo_run, tmp_path):
    mine = write(tmp_path / "example.py", "mine")
    for out in (tmp_path, mine):
        assert "new or empty" in refused("export", demo_run("images", "dual_cnn"), "--format", "onnx", "--out", out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_missing_extra_is_named(demo_run, tmp_path):
    write(tmp_path / "sitecustomize.py", "import sys; sys.modules['tf2onnx'] = None")
    arguments = "export", demo_run("images", "dual_cnn"), "--format", "onnx", "--out", tmp_path / "out"
    assert "mmtrain[onnx]" in refused(*arguments, env={"PYTHONPATH": str(tmp_path)})


def test_a_difference_fails_and_leaves_nothing(project):
    """float32 cannot tell these times apart, though the run, which normalises in float64, can."""
    write("rows.csv", "time,late\n" + "".join(f"{1_700_000_000 + at},{at > 20}\n" for at in range(40)))
    config = {"source": {"type": "table", "path": "rows.csv"}, "inputs": {"time": "number"}}
    api.train({"data": config | {"targets": {"late": "category"}}, "train": {"epochs": 1}})
    (run,) = (path.parent for path in project.glob("outputs/**/run.json"))
    assert "differs from the run" in mmtrain("export", run, "--format", "savedmodel", "--out", "a/b", status=1).stderr
    assert not (project / "a").exists()


def test_a_pretrained_tower(bare_python, project):
    """The frozen backbone is in the export, and the preset's tokenizer is beside it."""
    rows = [{"text": word + "!" * at, "kind": at // 2} for at, word in enumerate(["dog", "Cat", "bus", "zzqx 中"])]
    write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    data = {"source": {"type": "table", "path": "rows.jsonl"}, "split": {"validation": 0, "test": 0}}
    write("conf/data/rows.yaml", json.dumps(data | {"inputs": {"text": "text"}, "targets": {"kind": "category"}}))
    run = api.train(["data=rows", "model=pretrained", "train.epochs=1"]).path
    assert_predicts_as_the_run(bare_python, exported(run, "onnx", project / "out"), run, rows)

"""`report.html`, as a browser shows it."""

import json

import numpy as np
import pytest
from support import mmtrain, read_csv, read_json, write

import mmtrain as api

SCRIPT = "<script>document.title='ran'</script>"
OWN = """
import keras, numpy as np
from mmtrain.data.columns.base import Input
from mmtrain.data.columns.number import NumberTarget

class Length(Input):
    def learn(self, values): return self.but(shape=(1,))
    def encode(self, values): return np.array([[len(value)] for value in values], "float32")

class Close(NumberTarget):
    def metric_names(self): return ["close"]
    def tally(self, truth, prediction): return np.abs(truth - prediction)[:, 0] < 1
    def score(self, tallies): return {"close": float(tallies.mean())}

def model(inputs, targets):
    given = {name: keras.Input(column.shape) for name, column in inputs.items()}
    joined = keras.layers.Concatenate()([keras.layers.Flatten()(each) for each in given.values()])
    return keras.Model(given, {n: keras.layers.Dense(t.units, t.activation)(joined) for n, t in targets.items()})
"""


@pytest.fixture
def opened(browser):
    """Opens a run's report, checks what holds for all, and gives a function from a CSS selector to texts."""

    def texts(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.innerText?.trim())"
        return browser.execute_script(script, selector)

    def open_report(run):
        browser.get((run / "report.html").as_uri())
        assert browser.get_log("browser") == []
        assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
        assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        assert browser.title == f"{run.name} · mmtrain"
        assert (run / "report.html").stat().st_size < 2_000_000
        return texts

    return open_report


def trained(rows, data, **config):
    write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    return api.train(
        {"data": {"source": {"type": "table", "path": "rows.jsonl"}} | data, "train": {"epochs": 1}} | config
    )


def importance(texts, section=1):
    lines = [line.split("\t") for line in texts(f".target:nth-of-type({section + 2}) .importance tbody tr")]
    return {name: float(drop) for name, _, drop, *_ in lines}


def test_two_images(demo_run, opened):
    texts, metrics = opened(run := demo_run("images", "dual_cnn")), read_json(run / "metrics.json")
    accuracy, rows = metrics["test"]["label"]["accuracy"], metrics["rows"]["test"]
    assert texts("#scores b")[1] == f"{accuracy:.3f}"
    low, high = map(float, texts(".interval")[1].split(" to "))
    assert low <= round(accuracy, 3) <= high <= 1
    assert 0.05 < float(texts(".baseline")[0]) < 0.2
    assert len(texts("#curves polyline")) == 5
    counts = np.array([int(cell.replace("·", "0")) for cell in texts(".confusion td")]).reshape(10, 10)
    assert (counts.sum(), counts.trace()) == (rows, round(accuracy * rows))
    assert texts(".mistake figcaption") == ["square", "strip"] * min(12, rows - counts.trace())
    assert list(importance(texts)) == ["square", "strip"]
    assert min(importance(texts).values()) > 0.2


def test_mixed_targets_name_their_worst_rows(demo_run, opened):
    texts = opened(run := demo_run("mixed"))
    assert [title.split()[0] for title in texts(".target h2")] == ["digit", "price", "tags"]
    drops = importance(texts)
    assert drops["photo"] > 0.5 and abs(drops["region"]) < 0.1
    assert len(texts(".residuals circle")) == 2 * read_json(run / "metrics.json")["rows"]["test"]
    loaded = api.load(run)
    found = loaded.predict(loaded.config.data.source.path)
    errors = (found["price"].astype(float) - found["predicted_price"]).abs()
    tested = [
        (errors[at], line["line"]) for at, line in enumerate(read_csv(run / "split.csv")) if line["split"] == "test"
    ]
    shown = [place.split()[-1] for place in texts(".target:nth-of-type(4) .place")]
    assert shown == [line for _, line in sorted(tested, reverse=True)[:12]]


def test_masks_have_overlays(demo_run, opened):
    texts = opened(demo_run("masks", "unet"))
    assert texts(".classes .name") == ["ground", "disc", "box"]
    assert texts(".mistake figcaption")[:3] == ["image", "true", "predicted"]
    assert float(texts(".baseline")[0]) == pytest.approx(float(texts(".baseline")[2]) / 3, abs=1e-3)


def test_drawn_pairs_show_both_rows(demo_run, opened):
    texts = opened(demo_run("image_pairs", "siamese_cnn"))
    assert texts(".mistake figcaption")[:2] == ["image_a", "image_b"]
    assert texts(".baseline")[0] == "0.500"
    for places, truth in zip(texts(".mistake .place"), texts(".mistake .good"), strict=True):
        assert len({place.split("/")[0] for place in places.splitlines()}) == (1 if truth.startswith("1") else 2)


def test_markup_stays_text_among_thousands_of_classes(project, opened):
    rows = [{"text": f"{SCRIPT} {'é ' * (at % 7)}#{at}", "kind": f"<b>{at // 3}"} for at in range(4500)]
    data = {"inputs": {"text": "text"}, "targets": {"kind": "category"}, "split": {"validation": 0}}
    texts = opened(trained(rows, data, model={"towers": {"text": {"units": 4, "embedding_size": 4}}}).path)
    assert len(texts(".confusion tbody tr")) == 17
    assert len(texts(".mistake")) == 12
    for text, truth in zip(texts(".mistake dd[dir]"), texts(".mistake .good"), strict=True):
        assert text.startswith(SCRIPT)
        assert truth.startswith(f"<b>{int(text.rpartition('#')[2]) // 3} ")


def test_patches_of_many_bands_with_a_class(project, opened):
    rng = np.random.default_rng(0)
    for at in range(14):
        np.save(f"{at}.npy", np.where(rng.random((24, 20 + at, 10)) < 0.1, -1, rng.normal(size=(24, 20 + at, 10))))
    rows = [{"scene": f"{at}.npy", "kind": at % 2} for at in range(14)]
    data = {"inputs": {"scene": {"type": "image", "nodata": -1}}, "targets": {"kind": "category"}}
    texts = opened(trained(rows, data | {"examples": {"type": "patches", "size": [8, 8], "per_row": 4}}).path)
    wrong = sum(int(cell.replace("·", "0")) for cell in texts(".confusion td")[1:3])
    assert len(texts(".mistake img")) == min(wrong, 12) > 0
    assert all(a[0] != b[0] for a, b in zip(texts(".mistake .good"), texts(".mistake dd.bad"), strict=True))


def test_own_types_own_model_and_arrays(project, opened):
    write("report_types.py", OWN)
    rows = [{"word": "x" * (at % 5 + 1), "wave": [at, 1, 2], "near": at % 5, "far": at} for at in range(40)]
    inputs, targets = {"word": "report_types.Length", "wave": "array"}, {"near": "report_types.Close", "far": "number"}
    texts = opened(trained(rows, {"inputs": inputs, "targets": targets}, model={"type": "report_types.model"}).path)
    assert len(texts(".interval")) == 2 * 5
    word, wave = texts(".mistake dd[dir]")[:2]
    assert set(word) == {"x"} and wave.endswith(", 1, 2 (shape 3)")


def test_no_held_out_rows(project, opened):
    mmtrain("data=image_folders", "data.split.validation=0", "data.split.test=0", "train.epochs=1", "hydra.run.dir=run")
    texts = opened(project / "run")
    assert "no validation or test split" in texts("#scores")[0]
    assert len(texts("#curves circle")) == 3

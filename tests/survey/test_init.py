"""`mmtrain init`. It reads the data as training does, and exits 2 if that fails."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from support import mmtrain, read_json, refused, write, write_image

from mmtrain.config.compose import Composer

pytestmark = pytest.mark.usefixtures("project")


def init(path, *more):
    """The config that was written, and what was printed."""
    output = mmtrain("init", path, "--name", "mine", *more).stdout
    return yaml.safe_load(Path("conf/data/mine.yaml").read_bytes()), output


def types(columns):
    return {name: options["type"] for name, options in columns.items()}


def reason(output, column):
    """Why a column was commented out."""
    return next(line for line in output.splitlines() if line.startswith(f"  # {column}:")).rpartition(" # ")[2]


def train():
    mmtrain("data=mine", "train.epochs=1", "train.report=false", "hydra.run.dir=run")
    return read_json("run/metrics.json")


def noise(*shape):
    return np.random.default_rng().integers(0, 256, shape)


def box(side):
    return np.pad(np.full((side // 2, side // 2), 255), side // 4)


def test_sick_needs_a_target_and_its_other_label_is_a_leak(shared):
    table = shared / "sick" / "SICK_train.txt"
    assert "one of: relatedness_score, entailment_judgment." in refused("init", table, "--name", "mine")
    assert not Path("conf").exists()
    config, output = init(table, "--target", "entailment_judgment")
    assert types(config["inputs"]) == {"sentence_A": "text", "sentence_B": "text"}
    assert "leak" in reason(output, "relatedness_score") and "id" in reason(output, "pair_ID")
    assert "on_bad_row" not in config and "SICK_trial.txt" in output


def test_mrpc_has_odd_names_and_one_possible_target(shared):
    config, _ = init(shared / "mrpc" / "msr_paraphrase_train.txt")
    assert types(config["inputs"]) == {"#1 String": "text", "#2 String": "text"}
    assert types(config["targets"]) == {"Quality": "category"}


def test_qqp_skips_its_bad_rows_aloud(shared):
    config, output = init(shared / "qqp" / "quora-dev.csv")
    assert list(config["inputs"]) == ["sentence1", "sentence2"] and config["on_bad_row"] == "skip"
    assert "It sets on_bad_row: skip, because 2 of 20,214 rows" in output


@pytest.mark.parametrize(("folder", "size"), [("flower_photos", [128, 128]), ("eurosat_ms", None)])
def test_only_images_that_differ_are_resized(shared, folder, size):
    config, _ = init(shared / folder)
    assert config["source"]["type"] == "folders" and config["inputs"]["image"].get("size") == size


@pytest.mark.parametrize(
    ("folder", "image", "mask"),
    [("membrane", "image/*.png", "label/*.png"), ("dubai_aerial", "*/images/*.jpg", "*/masks/*.png")],
)
def test_large_images_with_masks_are_cut_into_patches(shared, folder, image, mask):
    config, _ = init(shared / folder)
    assert config["source"]["columns"] == {"image": image, "mask": mask}
    assert config["examples"]["size"] == [128, 128] and "on_bad_row" not in config


def test_a_refused_table_is_read_with_the_option_that_the_message_names(shared):
    table = shared / "houses" / "HousesInfo.txt"
    assert "'data.source.header=[" in refused("init", table, "--name", "mine")
    config, _ = init(table, "data.source.header=[a,b,c,d,e]", "--target", "e")
    assert types(config["inputs"]) == {"a": "number", "b": "number", "c": "number", "d": "category"}
    assert types(config["targets"]) == {"e": "number"}


def test_a_table_of_every_kind_of_column_trains_as_written():
    rng, table = random.Random(0), "my ${data}: 1/a, b.csv"
    prices = [round(rng.uniform(10, 900), 2) for _ in range(80)]
    columns = {
        "serial": range(100, 180),
        "token": [f"{rng.getrandbits(64):x}" for _ in prices],
        "when": [f"2024-03-{rng.randint(1, 28):02} 10:00" for _ in prices],
        "fee": [f"${rng.randint(1, 999)}" for _ in prices],
        "link": [f"https://example.org/{row}" for row in range(80)],
        "same": "x",
        "tax": [price / 5 for price in prices],
        "area": [rng.choice(["01234", "09876", "10115"]) for _ in prices],
        "no: #1": [rng.choice([1.5, "NA", 7, 20]) for _ in prices],
        "yes": [rng.choice(["New York", "Oslo"]) for _ in prices],
        "\u201cnote\u201d ${x}": [" ".join(rng.sample(["a", "b", "c", "d", "e", "f", "g"], 5)) for _ in prices],
        "评论": ["".join(rng.sample("这个东西非常好用不差", 6)) for _ in prices],
        "vector": [json.dumps([rng.random(), 1]) for _ in prices],
        "photo": [write_image(Path(table).parent / f"pics/p{n}.png", noise(8, 8 + n % 2)).name for n in range(80)],
        "tags": ["|".join(rng.sample("uvw", rng.randint(1, 2))) for _ in prices],
        "loss": ["", *prices[1:]],
    }
    pd.DataFrame(columns).to_csv(table, index=False)
    config, output = init(table, "--target", "loss", "--target", "TAGS")
    assert list(types(config["inputs"]).values()) == [
        "category",
        "number",
        "category",
        "text",
        "text",
        "array",
        "image",
    ]
    assert types(config["targets"]) == {"loss_value": "number", "tags": "multilabel"}
    for column, why in {"serial": "id", "token": "id", "when": "dates", "fee": "plain", "tax": "leak"}.items():
        assert why in reason(output, column)
    assert Composer().job(["data=mine"]).config.data.source.path == table
    assert train()["rows"]["skipped"] == 1


def test_images_are_found_by_their_ids_and_a_column_named_label_is_the_target():
    for row in range(20):
        for side in ("left", "right"):
            write_image(f"scans/k{row}_{side}.png", noise(8, 8))
    write("t.csv", "case_id,age,label\n" + "".join(f"k{row},{row * 7 % 11},{row % 2}\n" for row in range(20)))
    config, _ = init("t.csv")
    patterns = [options.get("pattern") for options in config["inputs"].values()]
    assert patterns == [None, "scans/{case_id}_left.png", "scans/{case_id}_right.png"]
    assert types(config["targets"]) == {"label": "category"}


def test_a_table_of_images_and_masks():
    rows = [f"{write_image(f'a/{n}.png', noise(16, 16))},{write_image(f'b/{n}.png', box(16))}\n" for n in range(8)]
    config, _ = init(write("t.csv", "picture,mask_path\n" + "".join(rows)))
    assert types(config["inputs"] | config["targets"]) == {"picture": "image", "mask_path": "mask"}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_large_table_sorted_by_class_is_sampled_all_over(suffix):
    rng = random.Random(0)
    texts = [rng.randbytes(250).hex(" ", 25) for _ in range(45_000)]
    table = pd.DataFrame({"text": texts, "label": np.repeat(["a", "b", "c"], 15_000)})
    table.to_csv("big.csv", index=False) if suffix == ".csv" else table.to_parquet("big.parquet", row_group_size=5000)
    config, output = init(f"big{suffix}")
    assert "3 classes" in output and "Only a sample" in output and "on_bad_row" not in config


def test_split_folders_and_a_damaged_file():
    for split in ("train", "val"):
        for label in ("with_mask", "without_mask"):
            for number in range(4):
                write_image(f"set/inner/{split}/{label}/{number}.png", noise(16, 16))
    write_image("set/inner/test/0.png", noise(16, 16))
    write("set/inner/train/with_mask/9.png", "not a picture")
    config, output = init("set")
    assert config["source"] == {"type": "folders", "path": "set/inner/train"}
    assert config["split"] == {"validation": "set/inner/val"}
    assert config["on_bad_row"] == "skip" and "9.png" in output and "for want of targets: test" in output


def test_a_class_named_train_is_no_split_and_huge_images_are_resized():
    for label in ("train", "bus"):
        for number in range(4):
            write_image(f"set/{label}/{number}.jpg", np.zeros((1000, 2000)))
    config, _ = init("set")
    assert "split" not in config and config["inputs"]["image"]["size"] == [88, 184]


@pytest.mark.parametrize(
    ("images", "mask"),
    [
        (["*.png"], "*_mask.png"),
        (["*/image.png"], "*/mask.png"),
        (["imgs/*_sat.png"], "GroundTruth/*_gt.png"),
        (["after/*.png", "before/*.png"], "label/*.png"),
        (["train_images/*.png"], "train_masks/*.jpg"),
    ],
)
def test_layouts_of_images_and_masks(images, mask):
    for number in range(8):
        for image in images:
            write_image("set/" + image.replace("*", f"n{number}"), noise(20, 20, 3))
        write_image("set/" + mask.replace("*", f"n{number}"), box(20))
    config, _ = init("set")
    assert list(config["source"]["columns"].values()) == [*images, mask]
    assert "examples" not in config and "on_bad_row" not in config


def test_refusals():
    write("t.csv", "id,size,kind\n" + "".join(f"r{row},{row * 7 % 5},{row % 2}\n" for row in range(30)))
    write_image("flat/1.png", noise(8, 8))
    write("conf/data/taken.yaml", "mine")
    assert "never overwritten" in refused("init", "t.csv", "--name", "taken", "--target", "kind")
    assert Path("conf/data/taken.yaml").read_text() == "mine"
    assert "Did you mean 'kind'" in refused("init", "t.csv", "--name", "a", "--target", "kinds")
    assert "must hold two or more classes" in refused("init", "t.csv", "--name", "a", "--target", "id")
    assert "Did you mean 'delimiter'" in refused("init", "t.csv", "--name", "a", "delimeter=tab")
    assert "--name" in refused("init", "t.csv", "--name", "../a")
    assert "no file nothing.csv" in refused("init", "nothing.csv", "--name", "a")
    assert "class folders" in refused("init", "flat", "--name", "a")


def test_records_with_lists_and_arrays_in_files():
    Path("steps").mkdir()
    for row in range(20):
        np.save(f"steps/{row}.npy", noise(5 + row, 3))
    records = [{"steps": f"steps/{n}.npy", "words": ["a", f"b{n % 3}"], "labels": [n % 2, 5]} for n in range(20)]
    config, _ = init(write("t.jsonl", "\n".join(map(json.dumps, records))))
    assert types(config["inputs"] | config["targets"]) == {"steps": "array", "words": "text", "labels": "multilabel"}


def test_a_config_that_cannot_train_is_written_and_the_cause_is_named():
    write("t.csv", "size,label\n3,a\n5,b\n")
    assert "does not train yet" in refused("init", "t.csv", "--name", "mine")
    assert Path("conf/data/mine.yaml").exists()


def test_tensorflow_is_not_imported():
    write("t.csv", "size,label\n" + "".join(f"{row * 7 % 5},{row % 2}\n" for row in range(30)))
    imports = mmtrain("init", "t.csv", "--name", "a", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "pydantic" in imports and "tensorflow" not in imports

"""Mistakes in a config come back at once, with the key and what to do."""

import subprocess
import sys

import pytest
from support import mmtrain, refused, write

from mmtrain import UserError
from mmtrain.config.compose import Composer

TABLE = "source: {type: table, path: a.csv}\ninputs:\n  x: {type: text}\ntargets:\n  y: {type: category}\n"


def config(*overrides):
    return Composer().job(overrides).config


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("train.epoch=3", ["train.epoch:", "'epochs'"]),
        ("+typo=1", ["typo:", "no such key"]),
        ("++train.batchsize=1", ["'batch_size'"]),
        ("train.epochs=many", ["train.epochs:", "'many'"]),
        ("train.epochs=0", ["train.epochs:", "greater than 0"]),
        ("model=dualcnn", ["'dual_cnn'"]),
        ("modle=cnn", ["'model'"]),
        ("data.inputs.square.type=imge", ["data.inputs.square.type:", "'image'"]),
        ("data.inputs.square.fit=strech", ["data.inputs.square.fit:", "'stretch'"]),
        ("data.inputs.square.mean=[1]", ["data.inputs.square.mean:"]),
        ("data.inputs.square.augment.flipp=both", ["augment.flipp:", "'flip'"]),
        ("data.targets.label.loss=mse", ["data.targets.label.loss:", "cross_entropy"]),
        ("model.towers.sqare.filters=[8]", ["model.towers.sqare:", "'square'"]),
        ("model.towers.image.filter=[8]", ["model.towers.image.filter:", "'filters'"]),
        ("model.towers.image.type=bilstm", ["cannot read"]),
        ("train.monitor=val_acuracy", ["train.monitor:", "'val_accuracy'"]),
        ("train.monitor=val_loss data.split.validation=0", ["train.monitor:"]),
        ("data=text_pairs model=dual_cnn", ["image + image", "first (text)"]),
        ("model=unet", ["mask"]),
        ("+hydra.callbacks.mine._target_=a.B", ["hydra.callbacks:", "train.callbacks"]),
        ("hydra.job.chdir=true", ["hydra.job.chdir:"]),
        ("data=masks model=cnn", ["model=unet"]),
        ("data.split.test=0.9", ["no rows to train on"]),
        ("data.split.fold=2", ["data.split.fold:"]),
        ("data.inputs.strip.column=label", ["leak"]),
        ("seed=0,1", ["add -m"]),
        ("seed=${nowhere}", ["nowhere"]),
        ("optimizer.type=adma", ["'adam'"]),
    ],
)
def test_a_mistake_names_its_key_and_the_remedy(project, overrides, words):
    with pytest.raises(UserError) as caught:
        config(*overrides.split())
    assert all(word in str(caught.value) for word in words), caught.value


@pytest.mark.parametrize(
    "arguments", [["--help"], ["train.epoch=3"], ["data=text_pairs", "model=cnn"], ["--cfg", "job"]]
)
def test_help_and_mistakes_need_no_tensorflow(project, arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mmtrain", *arguments], capture_output=True, text=True
    )
    assert done.returncode == (0 if arguments[0].startswith("-") else 2)
    assert "mmtrain.cli" in done.stderr
    assert not any(name in done.stderr for name in ("tensorflow", "pandas", "Traceback"))
    assert not list(project.iterdir())


def test_the_help_lists_every_built_in_option(project):
    text = mmtrain("--help").stdout
    assert all(option in text for group in ("data", "model", "optimizer") for option in Composer().options(group))
    assert "'predict'" in refused("predcit")


def test_flags_may_stand_between_overrides(project):
    write("more/data/images.yaml", TABLE)
    assert "a.csv" in mmtrain("seed=3", "--config-dir", "more", "train.epochs=2", "--cfg", "job").stdout


def test_a_users_file_comes_before_the_built_in_one(project):
    write("conf/data/images.yaml", TABLE)
    assert list(config().data.inputs) == ["x"]


def test_an_experiments_data_is_not_mixed_with_the_demos(project):
    write("conf/experiment/mine.yaml", "data:\n" + "".join(f"  {line}\n" for line in TABLE.splitlines()) + "seed: 7\n")
    found = config("experiment=mine")
    assert (list(found.data.inputs), found.seed) == (["x"], 7)
    assert config("+experiment=mine", "seed=8").seed == 8


@pytest.mark.parametrize("name", ["no", "2024_01", "007", "2024", "on"])
def test_names_stay_as_typed(project, name):
    write(f"conf/data/{name}.yaml", TABLE.replace("x: {type: text}", f"{name}: {{type: text, column: {name}}}"))
    assert config(f"data={name}").data.inputs[name].sources == [name]


@pytest.mark.parametrize(
    "path", ["my data/a.csv", "a=b.csv", "a,b.csv", "数据/表.csv", "2024_01", "it's (1).csv", "1e3"]
)
def test_paths_work_as_typed(project, path):
    job = Composer().job([f"data.source.path={path}", f"hydra.run.dir={path}"])
    assert job.config.data.source.path == str(job.folder) == path


def test_a_config_saved_on_windows_reads_the_same(project):
    clean = write("conf/data/a.yaml", TABLE)
    clean.with_name("b.yaml").write_bytes(b"\xef\xbb\xbf" + TABLE.replace("\n", "\r\n").encode())
    assert config("data=a") == config("data=b")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TABLE.encode("utf-16"), "UTF-8"),
        (TABLE.replace("  x", "\tx").encode(), "line 3.*tabs"),
        (TABLE.replace("  x", "\u00a0\u00a0x").encode(), "line 3"),
        ((TABLE + "inputs: {}\n").encode(), "'inputs' is given twice"),
        (b"just text", "keys and values"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(project, content, words):
    write("conf/data/a.yaml", "").write_bytes(content)
    with pytest.raises(UserError, match=f"a.yaml.*{words}"):
        config("data=a")


def test_a_named_tower_starts_from_that_of_its_type(project):
    towers = config("model.towers.image.norm=none", "model.towers.strip.filters=[8]").model.towers
    assert (towers["strip"].norm, towers["strip"].filters, towers["image"].filters) == ("none", [8], None)

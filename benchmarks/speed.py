"""mmtrain and its peers in turn, for several rounds; prints the medians and their ratios.

python benchmarks/speed.py [GROUP...] [--rounds 3] [--torch PYTHON] [--ludwig COMMAND]
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import inputs
from harness import CONF, DATA, HERE, MMTRAIN, timed, train

PEERS = HERE / "peers"
ALL_ROWS = "data.split.validation=0 data.split.test=0 train.epochs=4"
MINIMAL = f"model=siamese_bilstm_minimal {ALL_ROWS}"
PLAIN_CNN = (
    "data=flowers data.inputs.image.size=[128,128] model=cnn model.towers.image.filters=[32,64,128] "
    f"model.towers.image.norm=none model.hidden=[] model.dropout=0 {ALL_ROWS}"
)
AUGMENT = "data.inputs.image.augment={flip:horizontal,rotate:15,scale:0.1,shift:0.1,brightness:0.2,contrast:0.2}"
HELD = [sys.executable, PEERS / "held_batch.py"]
TABLES = {
    "sick": [DATA / "sick/SICK_train.txt"],
    "mrpc": [DATA / "mrpc/msr_paraphrase_train.txt", "--columns", "#1 String,#2 String,Quality"],
}
Results = Iterator[tuple[str, str, str, float, float]]
"""The work, the peer, the unit, our figure and theirs."""


def peer(python: str, script: str, folder: Path, *arguments: object) -> tuple[float, float]:
    """Examples a second, and the seconds of the whole process."""
    done = timed([python, PEERS / script, *arguments], folder)
    return json.loads(done.output.splitlines()[-1])["rows_per_second"], done.seconds


def cold(folder: Path) -> Path:
    shutil.rmtree(folder / "cache", ignore_errors=True)
    return folder


def text(folder: Path) -> Results:
    for name, table in TABLES.items():
        ours, work = train(f"data={name} {MINIMAL}", cold(folder)), f"Minimal siamese on {name.upper()}"
        if options.torch:
            yield work, "PyTorch, expert", "/s", ours.rate, peer(options.torch, "siamese_torch.py", folder, *table)[0]
        rate, seconds = peer(sys.executable, "siamese_keras.py", folder, *table)
        yield work, "Keras, usual", "/s", ours.rate, rate
        if name == "sick":
            yield work, "one block held in memory", "/s", ours.rate, train(f"data=sick {MINIMAL}", folder, HELD).rate
            yield "Four epochs of SICK, whole process", "Keras, usual", "s", ours.seconds, seconds
            if options.ludwig:
                given = [
                    "--config",
                    PEERS / "ludwig_sick.yaml",
                    "--dataset",
                    shutil.copy(table[0], folder / "sick.tsv"),
                ]
                theirs = timed([options.ludwig, "train", *given, "--skip_save_processed_input"], folder)
                yield "Four epochs of SICK, whole process", "Ludwig", "s", ours.seconds, theirs.seconds


def cnn(folder: Path) -> Results:
    photos, work = DATA / "flower_photos", "Plain CNN, float32"
    ours = train(f"{PLAIN_CNN} train.precision=float32", folder).rate
    keras = peer(sys.executable, "cnn_keras.py", folder, photos)[0]
    if options.torch:
        yield work, "PyTorch, expert", "/s", ours, peer(options.torch, "cnn_torch.py", folder, photos)[0]
    yield work, "Keras, tuned", "/s", ours, keras
    yield (
        "Plain CNN, bfloat16",
        "Keras, tuned",
        "/s",
        train(f"{PLAIN_CNN} train.precision=bfloat16", folder).rate,
        keras,
    )
    yield work, "one batch held in memory", "/s", ours, train(f"{PLAIN_CNN} train.precision=float32", folder, HELD).rate
    augmented = train(f"{PLAIN_CNN} train.precision=float32 {AUGMENT}", folder).rate
    yield f"{work}, augmented", "not augmented", "/s", augmented, ours


def photos(folder: Path) -> Results:
    path = inputs.big_photos(folder)
    job, work = f"{PLAIN_CNN} data.source.path={path} train.epochs=5", "Five epochs of 300 12-megapixel JPEGs"
    theirs = peer(sys.executable, "cnn_keras.py", folder, path, "--epochs", 5)[1]
    yield f"{work}, cold", "Keras, tuned", "s", train(job, cold(folder)).seconds, theirs
    yield f"{work}, warm", "Keras, tuned", "s", train(job, folder).seconds, theirs


def predict(folder: Path) -> Results:
    table, script = inputs.many_pairs(folder), [sys.executable, PEERS / "predict_keras.py"]
    if not (folder / "peer.keras").exists():
        timed([*script, table, "--style", "save"], folder)
        train(f"data=sick {MINIMAL}", folder).path.rename(folder / "trained")
    ours = timed([*MMTRAIN, "predict", "trained", table, "--out", "scored.csv"], folder).seconds
    yield "`predict` on 100,000 pairs", "Keras `predict`", "s", ours, timed([*script, table], folder).seconds


def start(folder: Path) -> Results:
    theirs = timed([sys.executable, "-c", "import tensorflow"], folder).seconds
    yield "`--help`", "importing TensorFlow", "s", timed([*MMTRAIN, "--help"], folder).seconds, theirs
    yield "A config error", "importing TensorFlow", "s", timed([*MMTRAIN, "train.epoch=1"], folder, 2).seconds, theirs


def sweep(folder: Path) -> Results:
    job = "data=sick model=siamese_bilstm train.epochs=2"
    ours = timed([*MMTRAIN, *CONF, "-m", "hydra/launcher=joblib", *job.split(), "seed=range(8)"], folder).seconds
    separate = sum(train(f"{job} seed={seed}", folder).seconds for seed in range(8))
    yield "A sweep of eight short SICK runs, joblib", "eight commands", "s", ours, separate


def pretrained(folder: Path) -> Results:
    job = "data=flowers model=pretrained data.inputs.image.size=null"
    first = train(job, cold(folder)).seconds
    yield "A second frozen ResNet-18 run on the flowers", "the first", "s", train(job, folder).seconds, first


GROUPS = {group.__name__: group for group in (text, cnn, photos, predict, start, sweep, pretrained)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("groups", nargs="*", default=list(GROUPS), metavar="GROUP", help=", ".join(GROUPS))
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--torch", metavar="PYTHON", help="the Python of an environment with torch, numpy and pillow")
parser.add_argument("--ludwig", default=shutil.which("ludwig"), metavar="COMMAND")
options = parser.parse_args()

print("| Work | Against | mmtrain | Peer | Times as fast | Each round |\n| --- | --- | --- | --- | --- | --- |")
for group in options.groups:
    figures = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(options.rounds):
            for work, against, unit, *pair in GROUPS[group](Path(scratch)):
                figures[work, against, unit].append(pair)
    for (work, against, unit), pairs in figures.items():
        medians = [statistics.median(side) for side in zip(*pairs, strict=True)]
        shown = " | ".join(f"{value:,.0f}/s" if unit == "/s" else f"{value:.2f} s" for value in medians)
        middle, *rounds = (ours / theirs if unit == "/s" else theirs / ours for ours, theirs in [medians, *pairs])
        print(f"| {work} | {against} | {shown} | {middle:.2f} | {', '.join(f'{r:.2f}' for r in rounds)} |", flush=True)

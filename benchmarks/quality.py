"""Test scores on real data: python benchmarks/quality.py [NAME...] [KEY=VALUE...] [--plain]

With --plain, Keras's own LSTM, batch normalisation and Adam stand in for mmtrain's fast ones.
"""

import csv
import statistics
import sys
import tempfile
import zipfile
from pathlib import Path

from harness import DATA, HERE, MMTRAIN, timed, train

PROGRAM = [sys.executable, HERE / "peers" / "plain_paths.py"] if "--plain" in sys.argv else MMTRAIN
SPLITS = [f"data.split.seed={seed}" for seed in range(3)]
SEEDS = [f"seed={seed}" for seed in range(3)]
JOBS = {
    "images": ("data=images model=dual_cnn", "accuracy", SEEDS),
    "text_pairs": ("data=text_pairs model=siamese_bilstm", "accuracy", [""]),
    "sick": ("data=sick model=siamese_bilstm", "accuracy", SEEDS),
    "sick_relatedness": ("data=sick_relatedness model=siamese_bilstm", "pearson", SEEDS),
    "mrpc": ("data=mrpc model=siamese_bilstm", "accuracy", SEEDS),
    "flowers": ("data=flowers model=cnn", "accuracy", SPLITS),
    "membrane": ("data=membrane model=unet", "mean_iou", [""]),
    "pretrained_flowers": ("data=flowers model=pretrained data.inputs.image.size=null", "accuracy", SPLITS),
    "pretrained_relatedness": ("data=sick_relatedness model=pretrained", "pearson", [""]),
}


def scores(name: str, extra: str, folder: Path) -> tuple[list[float], float]:
    overrides, metric, variants = JOBS[name]
    runs = [train(f"{overrides} {variant} {extra}", folder, PROGRAM) for variant in variants]
    found = [each[metric] for run in runs for key, each in run.metrics["test"].items() if key != "loss"]
    return found, max(run.seconds for run in runs)


def omniglot(extra: str, folder: Path) -> tuple[list[float], float]:
    """Twenty-way one-shot accuracy over the twenty standard runs, after training on both small background sets."""
    for archive in sorted((DATA / "omniglot").glob("images_background_small*.zip")):
        with zipfile.ZipFile(archive) as file:
            for entry in (entry for entry in file.infolist() if entry.filename.startswith(archive.stem)):
                entry.filename = entry.filename.replace(archive.stem, "background", 1)
                file.extract(entry, folder)
    with zipfile.ZipFile(DATA / "omniglot" / "all_runs.zip") as file:
        file.extractall(folder)
    answers = dict(line.split() for path in folder.glob("run*/class_labels.txt") for line in path.open())
    pairs = [(item, f"{item[:5]}/training/class{number:02}.png") for item in answers for number in range(1, 21)]
    with (folder / "pairs.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("image_a", "image_b"), *pairs])
    run = train(f"data=omniglot model=siamese_cnn train.epochs=20 {extra}", folder, PROGRAM)
    timed([*MMTRAIN, "predict", run.path, "pairs.csv", "--out", "scored.csv"], folder)
    ranked = sorted(csv.DictReader((folder / "scored.csv").open()), key=lambda row: float(row["probability_same_1"]))
    chosen = {row["image_a"]: row["image_b"] for row in ranked}
    return [statistics.mean(chosen[item] == answer for item, answer in answers.items())], run.seconds


def main() -> None:
    extra = " ".join(word for word in sys.argv[1:] if "=" in word)
    print("| Job | Mean | Each | Longest run, s |\n| --- | --- | --- | --- |")
    for name in [word for word in sys.argv[1:] if "=" not in word and word != "--plain"] or [*JOBS, "omniglot"]:
        with tempfile.TemporaryDirectory() as folder:
            found, seconds = omniglot(extra, Path(folder)) if name == "omniglot" else scores(name, extra, Path(folder))
        each = ", ".join(f"{score:.3f}" for score in found)
        print(f"| {name} | {statistics.mean(found):.3f} | {each} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()

"""Large inputs for the benchmarks, made from the real data."""

import os
from pathlib import Path

import numpy as np
from harness import DATA
from PIL import Image


def big_photos(folder: Path, count: int = 300, distinct: int = 30) -> Path:
    """Twelve-megapixel JPEGs: flower photos enlarged, with sensor-like noise, under `count` names."""
    root, sources = folder / "big", sorted((DATA / "flower_photos").glob("*/*.jpg"))
    if root.exists():
        return root
    noise = np.random.default_rng(0).integers(-6, 7, (3000, 4000, 3), np.int16)
    for number in range(count):
        path = root / f"class{number % 5}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if number < distinct:
            pixels = np.asarray(Image.open(sources[number * 13]).resize((4000, 3000), Image.Resampling.BILINEAR))
            Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(path, quality=90)
        else:
            os.link(root / f"class{number % 5}" / f"{number % distinct}.jpg", path)
    return root


def many_pairs(folder: Path, count: int = 100_000) -> Path:
    """A table like SICK's. Each sentence is the start of one real sentence and the end of another, so few repeat."""
    path = folder / f"pairs{count}.tsv"
    header, *lines = (DATA / "sick" / "SICK_train.txt").read_text().splitlines()
    rows, rng = [line.split("\t") for line in lines], np.random.default_rng(0)
    sentences = [row[side].split() for row in rows for side in (1, 2)]
    picks = rng.integers(len(sentences), size=(2 * count, 2)).tolist()
    texts = [" ".join(sentences[a][:4] + sentences[b][4:]) for a, b in picks]
    made = ([str(n), texts[2 * n], texts[2 * n + 1], *rows[n % len(rows)][3:]] for n in range(count))
    path.write_text("\n".join([header, *map("\t".join, made)]) + "\n")
    return path


def many_files(folder: Path, count: int) -> Path:
    """A folder of ten classes whose files are hard links to the flower photos."""
    root, sources = folder / f"files{count}", sorted((DATA / "flower_photos").glob("*/*.jpg"))
    copies = [folder / f"source{number}.jpg" for number in range(len(sources))]
    for source, copy in zip(sources, copies, strict=True):
        copy.write_bytes(source.read_bytes())
    for label in range(10):
        (root / str(label)).mkdir(parents=True)
    for number in range(count):
        os.link(copies[number % len(copies)], f"{root}/{number % 10}/{number}.jpg")
    return root

"""The demo sets. The digits are scikit-learn's copy of the UCI handwritten digits; the rest is generated."""

import importlib.util
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from mmtrain.data.write import write_table

ANIMALS = ["cat", "dog", "horse", "fox", "goat", "rabbit", "duck", "otter", "sheep", "mouse", "deer", "goose"]
ACTIONS = ["running", "sleeping", "eating", "swimming", "climbing", "hiding"]
PLACES = ["", "in the garden", "near the old mill", "by the river at dawn", "behind the barn on a cold windy day"]


def _digits() -> tuple[np.ndarray, np.ndarray]:
    """8x8 pictures and their digits, read from the package's file, since importing it takes a second."""
    package = importlib.util.find_spec("sklearn")
    assert package and package.origin
    table = np.loadtxt(Path(package.origin).parent / "datasets/data/digits.csv.gz", np.uint8, delimiter=",")
    return (table[:, :64] * 15).reshape(-1, 8, 8), table[:, 64].astype(int)


def _save(picture: np.ndarray | Image.Image, folder: Path, name: str, size: tuple[int, int] | None = None) -> str:
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (image.resize(size, Image.Resampling.BILINEAR) if size else image).save(folder / name)
    return name


def _write(records: list[dict[str, object]], path: Path) -> None:
    write_table({key: [record[key] for record in records] for key in records[0]}, path)


def images(folder: Path) -> None:
    """The class is the square's digit, from 0 to 4, and the parity of the strip's, from 5 to 9."""
    pictures, digits = _digits()
    high = np.random.default_rng(0).permutation(np.flatnonzero(digits >= 5))
    records: list[dict[str, object]] = [
        {
            "square": _save(pictures[a], folder, f"square/{number}.png", (16, 16)),
            "strip": _save(
                np.dstack([pictures[b], pictures[b] // 2, ~pictures[b]]), folder, f"strip/{number}.png", (24, 12)
            ),
            "label": f"{digits[a]}-{'odd' if digits[b] % 2 else 'even'}",
        }
        for number, (a, b) in enumerate(zip(np.flatnonzero(digits < 5), high, strict=False))
    ]
    _write(records, folder / "records.jsonl")


def image_folders(folder: Path) -> None:
    pictures, digits = _digits()
    for number in range(600):
        _save(pictures[number], folder, f"{digits[number]}/{number}.png", (16 + number % 5, 16 + number % 3))


def image_pairs(folder: Path) -> None:
    """Forty classes, each a two-digit number."""
    pictures, digits = _digits()
    rng = np.random.default_rng(0)
    for value in rng.choice(100, 40, replace=False):
        for copy in range(10):
            sides = [pictures[rng.choice(np.flatnonzero(digits == digit))] for digit in divmod(value, 10)]
            _save(np.hstack(sides), folder, f"{value:02}/{copy}.png")


def text_pairs(folder: Path) -> None:
    rng = random.Random(0)
    relations: dict[tuple[str, str], str] = {}
    while len(relations) < 1500:
        (animal, other), action = rng.sample(ANIMALS, 2), rng.choice(ACTIONS)
        relation = rng.choice(["agrees", "contradicts", "unrelated"])
        denial = rng.choice(["not ", "never "]) * (
            relation == "contradicts" or (relation == "unrelated" and rng.random() < 0.5)
        )
        first = f"The {animal} is {action} {rng.choice(PLACES)}".strip() + "."
        second = f"A {other if relation == 'unrelated' else animal} is {denial}{action} {rng.choice(PLACES)}".strip()
        relations[first, second] = relation
    _write(
        [{"first": a, "second": b, "relation": relation} for (a, b), relation in relations.items()],
        folder / "pairs.csv",
    )


def masks(folder: Path) -> None:
    """Reddish discs and bluish boxes on noise."""
    rng = np.random.default_rng(0)
    for number in range(24):
        size = rng.integers(48, 80, 2)
        mask = Image.new("L", (int(size[0]), int(size[1])))
        pen = ImageDraw.Draw(mask)
        for draw, value in [(pen.ellipse, 128), (pen.rectangle, 255)] * 2:
            corner = rng.integers(0, size - 12)
            draw([*corner.tolist(), *(corner + rng.integers(10, 22, 2)).tolist()], fill=value)
        colours = np.array([[110, 120, 110], [170, 100, 90], [90, 110, 175]])[np.array(mask) // 127]
        _save(rng.normal(colours, 30).clip(0, 255).astype(np.uint8), folder, f"images/{number}.png")
        _save(mask, folder, f"masks/{number}_mask.png")


def mixed(folder: Path) -> None:
    """Orders whose price follows from the weight, the region and the note."""
    pictures, digits = _digits()
    rng, rates = random.Random(0), {"north": 5, "south": 15, "islands": 40}
    records: list[dict[str, object]] = []
    for number in range(600):
        _save(pictures[number], folder, f"photos/{number}.png")
        weight, region = round(rng.uniform(1, 20), 1), rng.choice(list(rates))
        tags = [tag for tag in ("fragile", "gift", "urgent") if rng.random() < 0.4]
        records.append(
            {"id": number, "customer": f"c{rng.randrange(120)}", "note": f"Parcel, {' and '.join(tags) or 'plain'}."}
            | {"weight": weight if number % 25 else "", "region": region, "digit": int(digits[number])}
            | {"price": round(3 * weight + rates[region] + 20 * ("urgent" in tags), 2), "tags": ";".join(tags)}
        )
    _write(records, folder / "orders.csv")


WRITERS: dict[str, Callable[[Path], None]] = {
    writer.__name__: writer for writer in (images, image_folders, image_pairs, text_pairs, masks, mixed)
}

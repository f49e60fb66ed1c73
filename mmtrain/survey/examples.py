"""A few training examples as the model gets them: texts in the terminal, images in a picture."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmtrain import terminal
from mmtrain.data.batches import Batch
from mmtrain.data.builder import Data
from mmtrain.data.classes import Classified
from mmtrain.data.columns.text import Text
from mmtrain.data.schema import Columns
from mmtrain.errors import some
from mmtrain.files import atomic
from mmtrain.reports.pictures import overlay, thumbnail

EXAMPLES, TEXTS, TOKENS = 8, 3, 40
SIDE, GAP, LINE, MARGIN = 144, 8, 16, 110


def some_examples(data: Data, seed: int) -> Batch:
    """Examples of the first epoch, augmented as in training."""
    batches = data.batches("train", EXAMPLES, seed)
    return batches.load(np.random.default_rng(seed).permutation(len(batches.drawn()))[:EXAMPLES])


def _answer(target: Any, truth: np.ndarray) -> str:
    if not isinstance(target, Classified):
        return some(f"{value:g}" for value in truth.ravel())
    classes = list(target.counts)
    return some(classes[index] for index in (np.flatnonzero(truth) if truth.ndim else [int(truth)])) or "none"


def _answers(columns: Columns, batch: Batch, index: int) -> dict[str, str]:
    targets = (target for target in columns.targets.values() if target.name not in columns.masks)
    return {target.name: _answer(target, batch.targets[target.name][index]) for target in targets}


def show_texts(data: Data, batch: Batch) -> None:
    """The tokens of a few examples, if there are text inputs."""
    columns = data.preprocessing.model
    texts = {name: column for name, column in columns.inputs.items() if isinstance(column, Text)}
    for index in range(min(TEXTS, len(batch.rows))) if texts else ():
        terminal.say(f"\nExample from {data.loader.parts.place(int(batch.rows[index, 0]))}")
        for name, column in texts.items():
            tokens = [str(column.tokenizer.id_to_token(each)) for each in batch.inputs[name][index].tolist() if each]
            terminal.say(f"  {name}: {' '.join(tokens[:TOKENS])}{' ...' * (len(tokens) > TOKENS)}")
        for name, answer in _answers(columns, batch, index).items():
            terminal.say(f"  {name} = {answer}")


def write_picture(columns: Columns, batch: Batch, path: Path) -> None:
    """A column for each example; a row for each image, then for each mask, then a line for each other target."""
    rows = {name: [thumbnail(image, SIDE) for image in batch.inputs[name]] for name in columns.images}
    first = next(iter(rows.values()))
    rows |= {name: list(map(overlay, first, batch.targets[name])) for name in columns.masks}
    answers = [_answers(columns, batch, index) for index in range(len(first))]
    heights = [row[0].height + GAP for row in rows.values()]
    size = MARGIN + len(first) * (SIDE + GAP), 2 * GAP + sum(heights) + LINE * len(answers[0])
    pen, top = ImageDraw.Draw(sheet := Image.new("RGB", size, "white")), GAP
    pen.font = ImageFont.load_default(12)
    for (name, row), height in zip(rows.items(), heights, strict=True):
        pen.text((GAP, top), name[:14], "black")
        for index, picture in enumerate(row):
            sheet.paste(picture, (MARGIN + index * (SIDE + GAP), top))
        top += height
    for line, name in enumerate(answers[0]):
        pen.text((GAP, top + line * LINE), name[:14], "black")
        for index, answer in enumerate(answers):
            pen.text((MARGIN + index * (SIDE + GAP), top + line * LINE), answer[name][:22], "black")
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as temporary:
        sheet.save(temporary, "png")

"""The files beside an exported model: tokenizers, class names, and an example that needs no mmtrain."""

import json
from dataclasses import dataclass
from pathlib import Path

import jinja2

from mmtrain.data.columns.array import Array
from mmtrain.data.columns.base import Input
from mmtrain.data.columns.category import CategoryInput
from mmtrain.data.columns.image import Image
from mmtrain.data.columns.number import NumberInput
from mmtrain.data.columns.text import Text
from mmtrain.data.schema import Columns
from mmtrain.export.raw import is_raw
from mmtrain.files import write_json, write_text
from mmtrain.models.predictor import OVERLAP, USUAL_TILE
from mmtrain.runs.run import Run


@dataclass
class Reading:
    """How the example reads one input: its function, that one's arguments after the value, and the value's name."""

    function: str
    arguments: str
    placeholder: str


def write_companions(run: Run, format_name: str, folder: Path) -> None:
    columns = run.preprocessing.model
    tokenizers = _write_tokenizers(columns, folder)
    classes = {name: list(found) for name, each in columns.all.items() if (found := getattr(each, "classes", None))}
    if classes:
        write_json(folder / "classes.json", classes)
    readings = {name: _reading(column, tokenizers) for name, column in columns.inputs.items()}
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    environment.filters["literal"] = _literal
    example = environment.from_string(Path(__file__).with_name("example.py.jinja").read_text("utf-8")).render(
        format=format_name,
        columns=columns,
        readings=readings,
        used={reading.function for reading in readings.values()},
        resizes=any(image.size for image in columns.images.values()),
        has_classes=bool(classes),
        cuts=run.config.data.examples.cuts,
        tile=next(([side or USUAL_TILE for side in mask.shape] for mask in columns.masks.values()), None),
        whole_side=2 * USUAL_TILE if any(None in mask.shape for mask in columns.masks.values()) else None,
        overlap=OVERLAP,
    )
    write_text(folder / "example.py", example)


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _write_tokenizers(columns: Columns, folder: Path) -> dict[str, str]:
    """The file of each text input: `tokenizer.json`, then `tokenizer_2.json` if another has its own, and so on."""
    files: dict[str, str] = {}
    texts = {name: column.tokenizer.to_str() for name, column in columns.inputs.items() if isinstance(column, Text)}
    for number, text in enumerate(dict.fromkeys(texts.values()), 1):
        files[text] = "tokenizer.json" if number == 1 else f"tokenizer_{number}.json"
        write_text(folder / files[text], text)
    return {name: files[text] for name, text in texts.items()}


def _reading(column: Input, tokenizers: dict[str, str]) -> Reading:
    if isinstance(column, Text):
        return Reading("token_ids", f", {_literal(tokenizers[column.name])}", "TEXT")
    if isinstance(column, CategoryInput):
        return Reading("class_id", f", CLASSES[{_literal(column.name)}]", "CLASS")
    if isinstance(column, NumberInput) and is_raw(column):
        return Reading("number", "", "NUMBER")
    if is_raw(column) and isinstance(column, Image):
        options = f", bands={column.bands or column.shape[-1]}"
        options += f", size={column.size}, fit={_literal(column.fit)}" if column.size else ""
        options += (
            f", nodata=float({_literal(str(column.nodata))})" if column.size and column.nodata is not None else ""
        )
        return Reading("pixels", options, "FILE.npy" if column.reader else "IMAGE")
    adds_axis = ", add_axis=True" if isinstance(column, Array) and column.adds_axis else ""
    return Reading("array", f", {_literal(column.dtype)}{adds_axis}", "FILE.npy")

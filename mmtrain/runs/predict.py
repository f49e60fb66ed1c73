"""Predictions for new rows, as columns beside theirs."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mmtrain import machine, terminal
from mmtrain.data.batches import Batch, Batches
from mmtrain.data.columns.mask import Mask
from mmtrain.data.examples.pairs import SIDES
from mmtrain.data.examples.rows import EachRow
from mmtrain.data.parts import TooFewRows
from mmtrain.data.rows import Rows
from mmtrain.errors import UserError
from mmtrain.files import atomic
from mmtrain.models.towers.base import slug

if TYPE_CHECKING:
    from mmtrain.runs.run import Run

Table = dict[str, list[Any]]
Arrays = dict[str, np.ndarray]


def predict(run: "Run", rows: Rows, embeddings: bool, skip: bool, masks_to: Path | None = None) -> Table:
    """The rows' columns, then the predictions. Masks are arrays, or PNG files in the folder `masks_to`."""
    learned, examples = run.preprocessing, run.config.data.examples
    columns, facing = learned.rows.but(targets={}), learned.model.but(targets={})
    if examples.holds_out_classes:
        if embeddings and not facing.are_in(rows):
            return _item_embeddings(run, rows, skip)
        columns, examples = facing, EachRow()
    if learned.model.masks:
        if not learned.scores_whole_rows:
            raise UserError(
                "data.examples.function changes its images' values or bands, so tiles of a whole image would not look "
                "like its examples. Move that change into a `reader`, and train again."
            )
        examples = EachRow()
    batches = run.batches(rows, columns, examples, facing, skip)
    if learned.model.masks:
        added = _masks(run, batches, masks_to)
    else:
        outputs = _by_row(run, batches, run.predictor)
        added = {
            key: cells for name, t in learned.model.targets.items() for key, cells in t.decode(outputs[name]).items()
        }
    return _joined(rows, added | (_embeddings(run, batches) if embeddings else {}), batches)


def _valid(batches: Batches) -> Iterator[Batch]:
    with terminal.progress() as bars:
        bar = bars.add_task("Predicting", total=len(batches.drawn()))
        for batch in batches.for_scoring():
            yield batch
            bars.advance(bar, len(batch.rows))


def _outputs(batches: Batches, function: Callable[[Arrays], Arrays], threads: int) -> Iterator[tuple[Batch, Arrays]]:
    """Each batch with its outputs, in order, `threads` of them being computed at once."""
    running: deque[tuple[Batch, Future[Arrays]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in _valid(batches):
            running.append((batch, pool.submit(function, batch.inputs)))
            if len(running) > threads:
                done, outputs = running.popleft()
                yield done, outputs.result()
        yield from ((done, outputs.result()) for done, outputs in running)


def _by_row(run: "Run", batches: Batches, function: Callable[[Arrays], Arrays]) -> Arrays:
    """The function's outputs for every row; the mean, where a row gives several examples."""
    counts, sums = np.zeros(len(batches.loader.parts)), {}
    for batch, outputs in _outputs(batches, function, machine.cores() if run.config.small_matrices else 1):
        rows = batch.rows[batch.valid, 0]
        np.add.at(counts, rows, 1)
        for name, output in outputs.items():
            if name not in sums:
                sums[name] = np.zeros((len(counts), *output.shape[1:]))
            np.add.at(sums[name], rows, output[batch.valid].astype(np.float64))
    if not sums:
        raise TooFewRows(batches.loader.parts)
    return {name: total / np.maximum(counts, 1)[:, None] for name, total in sums.items()}


def _joined(rows: Rows, added: Table, batches: Batches) -> Table:
    """Bad rows keep their place, with no predictions."""
    parts = batches.loader.parts
    for cells in added.values():
        for row in parts.bad:
            cells[row] = None
    parts.tell_skipped("have no prediction")
    kept = {f"earlier_{name}" if name in added else name: cells for name, cells in rows.columns.items()}
    return kept | added


def _embeddings(run: "Run", batches: Batches, names: dict[str, str] | None = None) -> Table:
    """`embedding_INPUT_N` for the inputs in `names`, or for all. Each is taken with nothing to compare it with."""
    from mmtrain.backend import keras
    from mmtrain.models.factory import vectors_of
    from mmtrain.models.predictor import Predictor

    columns = run.preprocessing.model
    if not (vectors := vectors_of(run.model, columns)):
        raise UserError("--embeddings: this model has no towers that give a vector for each input.")
    names = names or {name: name for name in vectors}
    towers = Predictor(keras.Model(run.model.input, {name: vectors[name] for name in names}), columns, True)
    compared = [branch.inputs for branch in run.config.model.branches(run.config.data) if branch.tower.compares]
    if compared:
        terminal.warn("These towers learned by comparing two texts. For better embeddings, train with overlap=false.")

    def embed(inputs: Arrays) -> Arrays:
        found = towers(inputs)
        for pair in compared:
            for name, other in (pair, pair[::-1]):
                found[name] = towers(inputs | {other: np.zeros_like(inputs[other])})[name]
        return found

    found = _by_row(run, batches, embed)
    return {f"embedding_{names[name]}_{at}": cells for name in names for at, cells in enumerate(found[name].T.tolist())}


def _item_embeddings(run: "Run", rows: Rows, skip: bool) -> Table:
    """For a model of pairs, the vectors of single rows: each is read as both sides of a pair."""
    columns, facing = run.preprocessing.rows.but(targets={}), run.preprocessing.model.but(targets={})
    twice = facing.map(lambda side: side.but(**columns.inputs[side.name[:-2]].own() | {"name": side.name}))
    twice = twice.map(lambda side: side.but(column=columns.inputs[side.name[:-2]].sources or None))
    batches = run.batches(rows, twice, EachRow(), facing, skip)
    return _joined(rows, _embeddings(run, batches, {f"{name}_{SIDES[0]}": name for name in columns.inputs}), batches)


def _masks(run: "Run", batches: Batches, folder: Path | None) -> Table:
    from PIL import Image

    masks, loader = run.preprocessing.model.masks, batches.loader
    added: Table = {f"predicted_{name}": [None] * len(loader.parts) for name in masks}
    cells = next(iter(loader.cells.values()))[0]
    for batch in (batch for batch in _valid(batches) if batch.valid[0]):
        row = int(batch.rows[0, 0])
        for name, output in run.predictor(batch.inputs).items():
            pixels: Any = masks[name].painted(_at_own_size(output[0].argmax(-1), masks[name], cells, row))
            if folder:
                stem = next((Path(file).stem for file in cells.arguments(row)[1]), "row")
                folder.mkdir(exist_ok=True)
                with atomic(path := folder / f"{row + 1}_{stem}_{slug(name)}.png") as temporary:
                    Image.fromarray(pixels).save(temporary)
                pixels = f"{folder.name}/{path.name}"
            added[f"predicted_{name}"][row] = pixels
    return added


def _at_own_size(ids: np.ndarray, mask: Mask, cells: Any, row: int) -> np.ndarray:
    """A mask that was predicted at `size`, at the size of the row's image. What a crop left out repeats its edge."""
    from mmtrain.data.resize import placement, resize

    if mask.size is None:
        return ids
    shape = cells.value(row, cells.column.but(size=None)).shape[:2]
    original, resized = placement(shape, mask.size, mask.fit)
    size = (original[0].stop - original[0].start, original[1].stop - original[1].start)
    part = resize(ids[resized][:, :, None].astype(np.int16), size, "stretch", nearest=True)[:, :, 0]
    return np.pad(part, [(at.start, side - at.stop) for at, side in zip(original, shape, strict=True)], "edge")

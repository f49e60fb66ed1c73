"""Reading a config's data as training would, and telling all that is wrong with it."""

from pathlib import Path

import numpy as np

from mmtrain import terminal
from mmtrain.config.spec import Config
from mmtrain.data import builder
from mmtrain.data.builder import Data
from mmtrain.data.parts import Parts, TooFewRows
from mmtrain.data.split import SPLITS
from mmtrain.errors import UserError, counted, some
from mmtrain.runs import prepare
from mmtrain.survey import examples, overview
from mmtrain.survey.census import Census

DUPLICATES_SHOWN = 50


def check(config: Config, picture: Path, everything: bool) -> None:
    """Print what training would see. Raises `UserError`, at the end, if training would stop on bad rows."""
    data = _lenient_data(config)
    census, parts = Census(data), data.loader.parts
    try:
        _show(config, data, census, picture, everything)
        _list_duplicates(data, census.duplicates(), everything)
    finally:
        _list_bad_rows(parts)
    bad = counted(len(parts.bad), "bad row")
    if parts.bad and config.data.on_bad_row == "stop":
        raise UserError(f"Training would stop on {bad}, listed above. {parts.advice}")
    terminal.say(f"\nReady to train, without {bad}." if parts.bad else "\nReady to train.")


def _lenient_data(config: Config) -> Data:
    """The data without its bad rows. If too few good ones are left, the bad ones are still listed."""
    spec = config.data.but(on_bad_row="skip")
    try:
        return prepare.new_data(config.but(data=spec))
    except TooFewRows:
        loader = builder.read_rows(spec, config.model.row_columns(spec), config.cache())
        for _ in loader.scan(np.arange(len(loader.parts))):
            pass
        _list_bad_rows(loader.parts)
        raise


def _show(config: Config, data: Data, census: Census, picture: Path, everything: bool) -> None:
    if not len(data.rows("train")):
        raise UserError("No good row is left to train on.")
    batch = examples.some_examples(data, config.seed)
    overview.show_splits(config, data)
    terminal.say()
    overview.show_columns(data, census, batch)
    overview.show_classes(data, census, everything)
    terminal.say()
    overview.show_model(config, data)
    examples.show_texts(data, batch)
    if data.preprocessing.model.images:
        examples.write_picture(data.preprocessing.model, batch, picture.expanduser())
        terminal.say(f"\nExamples as the model sees them: {picture}")


def _list_bad_rows(parts: Parts) -> None:
    """A traceback is shown once; the other rows that have it get its last line."""
    if not parts.bad:
        return
    terminal.say(f"\n{counted(len(parts.bad), 'bad row')}:")
    seen = set()
    for line in parts.describe(sorted(parts.bad)):
        first, *rest = line.split("\n")
        frames = tuple(rest[:-1])
        terminal.say(f"  {first} {rest[-1]}" if rest and frames in seen else f"  {line}")
        seen.add(frames)


def _list_duplicates(data: Data, groups: list[list[int]], everything: bool) -> None:
    if not groups:
        terminal.say("\nNo rows are duplicated across splits.")
        return

    def placed(row: int) -> str:
        return f"{data.loader.parts.place(row)} ({SPLITS[data.assigned[row]]})"

    rows = counted(sum(map(len, groups)), "row")
    terminal.say(f"\n{rows} are duplicated across splits, which flatters the scores. The inputs are the same in:")
    for group in groups if everything else groups[:DUPLICATES_SHOWN]:
        terminal.say(f"  {some(map(placed, group), len(group) if everything else 6)}")
    if not everything and len(groups) > DUPLICATES_SHOWN:
        terminal.say(f"  ... and {len(groups) - DUPLICATES_SHOWN:,} more groups; --all lists them.")
    terminal.say("Remove the copies, or keep them in one split with data.split.group.")

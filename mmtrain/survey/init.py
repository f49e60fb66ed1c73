"""From a table or a folder to a file in conf/data."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmtrain import terminal
from mmtrain.config.compose import Composer, override_values
from mmtrain.config.spec import Config
from mmtrain.config.validate import validate
from mmtrain.data.parts import Parts
from mmtrain.data.rows import Rows
from mmtrain.errors import UserError
from mmtrain.survey.draft import Draft, Entry
from mmtrain.survey.folder import draft_folder
from mmtrain.survey.samples import read_table
from mmtrain.survey.table import draft_table
from mmtrain.survey.trial import try_out


def write_config(path: str, name: str, targets: list[str], options: Sequence[str]) -> None:
    """Write conf/data/NAME.yaml, and show it. `options` are the source's, as KEY=VALUE."""
    name = name.removesuffix(".yaml")
    file = Path("conf", "data", f"{name}.yaml")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UserError(f"--name: {name!r} is to name a file in conf/data. Use letters, digits, _ and -.")
    if file.exists():
        raise UserError(f"{file} exists, and is never overwritten. Remove it, or choose another --name.")
    given = override_values({}, [option.lstrip("+").removeprefix("data.source.") for option in options])
    draft, rows, is_whole = _drafted(Path(path).as_posix(), targets, given)
    config = Composer().job({"data": draft.values(), "model": "auto"}).config
    try:
        notes = _tried(draft, config, rows, is_whole)
    except UserError as error:
        raise UserError(f"{file} is written, but does not train yet. {error}") from None
    finally:
        _write(file, draft.text(name))
    for note in notes:
        terminal.say(note)
    choice = shlex.quote(f"data={name}")
    terminal.say(f"Next: mmtrain check {choice}\n      mmtrain {choice}")


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)
    terminal.say(f"Wrote {file}:\n\n{text}")


def _drafted(path: str, targets: list[str], options: dict[str, Any]) -> tuple[Draft, Rows | None, bool]:
    """The draft, a table's rows, and whether all of the table or folder was seen."""
    if Path(path).expanduser().is_dir():
        draft, is_whole = draft_folder(path, targets[0] if targets else None, options)
        return draft, None, is_whole
    source = {"type": "table", "path": path} | options
    rows, is_whole = _read(source)
    return draft_table(source, rows, targets, is_whole), rows, is_whole


def _tried(draft: Draft, config: Config, rows: Rows | None, is_whole: bool) -> list[str]:
    """Mend the draft by what reading its data shows, and return what the user must be told."""
    partly = "Only a sample of the data was read; `mmtrain check` reads all of it."
    if rows is None and not is_whole:
        return [partly]
    parts, is_whole = try_out(config, rows, is_whole)
    return _skip_bad_rows(draft, parts) + [partly] * (not is_whole)


def _read(source: dict[str, Any]) -> tuple[Rows, bool]:
    stand_ins = {"inputs": {"a": "text"}, "targets": {"b": "category"}}
    table: Any = validate({"data": {"source": source} | stand_ins, "cache_dir": ""}).data.source
    try:
        return read_table(table)
    except UserError as error:
        if key := re.search(r"data\.source\.\w+(?!.*data\.source\.header)", str(error)):
            value = "[first,second,third]" if key[0].endswith("header") else "VALUE"
            error.add_note(f"`mmtrain init` takes such options after the path, as in '{key[0]}={value}'.")
        raise


def _skip_bad_rows(draft: Draft, parts: Parts) -> list[str]:
    if not parts.bad:
        return []
    count = f"{len(parts.bad):,} of {len(parts):,} rows"
    draft.settings.append(Entry("on_bad_row", "skip", f"{count} cannot be used; `mmtrain check` lists them"))
    return [f"It sets on_bad_row: skip, because {count} cannot be used:\n{parts.summary()}"]

"""A leaderboard's tables, for the terminal, the CSV files and the page."""

import math
import os
import shlex
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mmtrain import terminal
from mmtrain.data.write import write_table
from mmtrain.reports import leaderboard
from mmtrain.reports.leaderboard import Line, Section
from mmtrain.sweeps.ranking import Board, boards, canonical, without_repeats
from mmtrain.sweeps.scores import Entry


def publish(entries: Sequence[Entry], folder: str, title: str) -> None:
    """Write `leaderboard.csv`, `leaderboard.html` and, if settings were repeated, `settings.csv`; then print them."""
    found, path = boards(entries), Path(folder).expanduser()
    keys = list(dict.fromkeys(key for entry in entries for key in entry.setting))
    _write_csv(
        [line for board in found for line in _run_lines(board, keys, _score_names(entries))], path, "leaderboard"
    )
    repeats = any(len(group) > 1 for board in found for group in board.settings)
    if repeats:
        _write_csv([line for board in found for line in _setting_lines(board, keys, entries)], path, "settings")
    sections = [_section(board, keys, path, repeats, is_alone=len(found) == 1) for board in found]
    leaderboard.write(path / "leaderboard.html", title, sections)
    for board, section in zip(found, sections, strict=True):
        _show(board, section)
    terminal.say(f"\nLeaderboard: {os.path.join(folder, 'leaderboard.html')} and .csv")
    if len(found) == 1 and found[0].criterion:
        best = min(found[0].settings[0], key=lambda entry: found[0].cost([entry]))
        terminal.say(f"Best run:    {shlex.quote(best.folder.shown)}")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.6g}" if isinstance(value, float) else canonical(value)


def _cell(value: Any) -> Any:
    return value if isinstance(value, str | float) else canonical(value)


def _setting(entry: Entry, keys: Iterable[str], form: Any = _cell) -> Line:
    return {key: form(entry.setting[key]) if key in entry.setting else None for key in keys}


def _score_names(entries: Sequence[Entry]) -> list[str]:
    names = dict.fromkeys(name for entry in entries for name in entry.scores)
    return sorted(names, key=lambda name: name.startswith("test_"))


def _main_scores(board: Board) -> list[str]:
    """The criterion, the loss and the first metric; then the test score of the criterion, or of that metric."""
    names, first = _score_names(board.entries), [board.criterion.name] if board.criterion else []
    shown = list(dict.fromkeys([*first, *names[:2]]))
    main = next((name for name in shown if not name.endswith("_loss")), "").replace("val_", "test_", 1)
    return list(dict.fromkeys([*shown, *([main] if main in names else [])]))


def _rank(board: Board, place: int, entries: Sequence[Entry]) -> int | None:
    return place if math.isfinite(board.cost(entries)) else None


def _run_lines(board: Board, keys: Sequence[str], names: Sequence[str], form: Any = _cell) -> list[Line]:
    return [
        {"rank": _rank(board, place, [entry]), **_setting(entry, keys, form)}
        | {"status": entry.status, "run": entry.folder.shown, **{name: entry.scores.get(name) for name in names}}
        | {"epochs": len(entry.history) or None, "seconds": entry.seconds, "error": entry.error}
        for place, entry in enumerate(board.entries, 1)
    ]


def _spread(group: Sequence[Entry], name: str) -> tuple[float | None, float | None]:
    """The mean and the sample standard deviation."""
    values = [entry.scores[name] for entry in group if math.isfinite(entry.scores.get(name, math.nan))]
    return statistics.fmean(values) if values else None, statistics.stdev(values) if len(values) > 1 else None


def _setting_head(board: Board, place: int, keys: Sequence[str], form: Any) -> Line:
    group = board.settings[place - 1]
    setting = without_repeats(_setting(group[0], keys, form))
    finished = sum(entry.status == "finished" for entry in group)
    return {"rank": _rank(board, place, group), **setting, "runs": len(group), "finished": finished}


def _setting_lines(board: Board, keys: Sequence[str], entries: Sequence[Entry]) -> Iterable[Line]:
    for place, group in enumerate(board.settings, 1):
        line = _setting_head(board, place, keys, _cell)
        for name in _score_names(entries):
            line[f"{name}_mean"], line[f"{name}_std"] = _spread(group, name)
        yield line


def _shown_settings(board: Board, keys: Sequence[str]) -> Iterable[Line]:
    for place, group in enumerate(board.settings, 1):
        spreads = {name: [each for each in _spread(group, name) if each is not None] for name in _main_scores(board)}
        scores = {name: " ± ".join(map(terminal.cell, values)) for name, values in spreads.items()}
        yield _setting_head(board, place, keys, _text) | scores


def _write_csv(lines: Sequence[Line], folder: Path, name: str) -> None:
    write_table({column: [line[column] for line in lines] for column in lines[0]}, folder / f"{name}.csv")


def _heading(board: Board) -> str:
    data = board.entries[0].config["data"]
    split = data["split"]
    held_out = f"{split['folds']} folds" if split["folds"] else f"validation {split['validation']}"
    return f"{', '.join(data['targets'])} in {data['source'].get('path') or data['source']['type']}, {held_out}"


def _rule(board: Board) -> str:
    if not (criterion := board.criterion):
        return "No run has validation scores, so none is ranked."
    better = "lower" if criterion.lower_is_better else "higher"
    return f"Ranked by {criterion.name}; {better} is better. {criterion.why}".strip()


def _section(board: Board, keys: Sequence[str], folder: Path, repeats: bool, is_alone: bool) -> Section:
    keys = [key for key in keys if any(key in entry.setting for entry in board.entries)]
    lines = _run_lines(board, keys, _score_names(board.entries), _text)
    runs = [
        leaderboard.Ranked(line, entry.setting, entry.history, _link(entry, folder))
        for line, entry in zip(lines, board.entries, strict=True)
    ]
    return Section(
        heading="" if is_alone else _heading(board),
        rule=_rule(board),
        score=board.criterion.name if board.criterion else None,
        curves=[name for name in [*_main_scores(board), "loss"] if not name.startswith("test_")],
        runs=runs,
        settings=list(_shown_settings(board, keys)) if repeats and board.criterion else [],
    )


def _link(entry: Entry, folder: Path) -> str | None:
    """The run's report, or else its log, from the page's folder."""
    files = (entry.folder.path / name for name in ("report.html", "job.log"))
    return next((os.path.relpath(file, folder) for file in files if file.exists()), None)


def _show(board: Board, section: Section) -> None:
    hidden = {*_score_names(board.entries), "error", "seconds"} - set(_main_scores(board))
    lines = [
        {column: value for column, value in run.line.items() if column not in hidden}
        | {"seconds": run.line["seconds"] and f"{run.line['seconds']:.1f}"}
        for run in section.runs
    ]
    terminal.say("\n" + "\n".join(filter(None, [section.heading, section.rule])))
    terminal.table(list(lines[0]), [list(line.values()) for line in lines])
    if section.settings:
        terminal.say("\nMean ± standard deviation over seeds and folds:")
        terminal.table(list(section.settings[0]), [list(line.values()) for line in section.settings])

"""The leaderboard page: ranked runs, their curves, and their scores against each setting."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from mmtrain.files import write_text
from mmtrain.reports.charts import Axis, line_chart, scatter_chart
from mmtrain.reports.page import render

Line = dict[str, Any]
MOST_CURVES = 8
"""As many as there are colours."""


@dataclass(frozen=True)
class Ranked:
    """One run on the page."""

    line: Line
    """Its cells in the table."""
    setting: dict[str, Any]
    history: list[dict[str, float]]
    link: str | None


@dataclass(frozen=True)
class Section:
    """Runs that are ranked against one another, the best first."""

    heading: str
    rule: str
    score: str | None
    """The column that ranks them."""
    curves: list[str]
    """The columns of `history.csv` to draw."""
    runs: list[Ranked]
    settings: list[Line]

    def curve_charts(self) -> Iterator[Markup]:
        runs = [run for run in self.runs if run.history][:MOST_CURVES]
        for name in self.curves if runs else ():
            series = {
                _legend(place, run): [(line["epoch"], line[name]) for line in run.history if name in line]
                for place, run in enumerate(runs, 1)
            }
            yield line_chart(series, "epoch", name)

    def setting_charts(self) -> Iterator[tuple[str, Markup]]:
        """The score against each key that varies: on an axis for numbers, else in a row for each value."""
        if not (score := self.score):
            return
        runs = [run for run in self.runs if run.line["rank"]]
        for key in dict.fromkeys(key for run in runs for key in run.setting):
            points = [(run.setting[key], run.line[score]) for run in runs if key in run.setting]
            if len({json.dumps(value) for value, _ in points}) < 2:
                continue
            if all(type(value) in (int, float) for value, _ in points):
                yield key, scatter_chart({score: points}, key, score, log=True)
            else:
                yield key, _strips([(run.line[key], run.line[score]) for run in runs if key in run.setting], score)


def _legend(place: int, run: Ranked) -> str:
    values = [str(run.line[key]) for key in run.setting]
    return f"{place}. {', '.join(values) if 0 < len(values) <= 4 else run.line['run']}"


def _strips(points: Sequence[tuple[Any, float]], score: str) -> Markup:
    rows: dict[str, list[float]] = {}
    for name, value in points:
        rows.setdefault(str(name), []).append(value)
    axis = Axis.around([value for _, value in points], 20, 360)
    return Markup(render("leaderboard.svg.jinja", rows=rows, x=axis, score=score))


def write(path: Path, title: str, sections: Sequence[Section]) -> None:
    write_text(path, render("leaderboard.html.jinja", title=title, sections=sections, most_curves=MOST_CURVES))

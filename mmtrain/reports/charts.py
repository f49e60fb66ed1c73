"""Line and scatter charts as inline SVG, styled by `base.html.jinja`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from mmtrain.reports.page import render

Point = tuple[float, float]
Series = Mapping[str, Iterable[Point]]
"""The (x, y) points of each entry of the legend. Those that are not finite are left out."""
WIDTH, HEIGHT, MOST_POINTS = 380, 230, 600


@dataclass(frozen=True)
class Axis:
    """Maps the values from `low` to `high` to the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool
    whole: bool

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float, log: bool = False) -> "Axis":
        low, high = min(values, default=1), max(values, default=1)
        if log := log and 0 < low <= high / 10:
            low, high = math.log10(low), math.log10(high)
        margin = (abs(high) or 1) / 2 if math.isclose(low, high) else (high - low) / 25
        return cls(low - margin, high + margin, start, end, log, log or all(value % 1 == 0 for value in values))

    def __call__(self, value: float) -> float:
        share = ((math.log10(value) if self.log else value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        """The place and text of a few round values."""
        least = max((self.high - self.low) / 6, self.whole)
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
        values = [step * at for at in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self(value), f"{value:,.6g}") for value in ([10**each for each in values] if self.log else values)]


def line_chart(series: Series, x_label: str, y_label: str = "", mark: float | None = None) -> Markup:
    """A line for each series, and a dashed upright one at the x of `mark`."""
    return _chart("line", series, x_label, y_label, mark=mark)


def scatter_chart(series: Series, x_label: str, y_label: str, level: float | None = None, log: bool = False) -> Markup:
    """Dots, and a dashed line at the y of `level`. With `log`, an x that spans a decade or more is logarithmic."""
    return _chart("scatter", series, x_label, y_label, level=level, log=log)


def _drawable(points: Iterable[Point]) -> list[Point]:
    """The finite points, thinned evenly if they are many."""
    finite = [(float(x), float(y)) for x, y in points if math.isfinite(x) and math.isfinite(y)]
    return finite[:-1][:: len(finite) // MOST_POINTS + 1] + finite[-1:]


def _chart(
    kind: str,
    series: Series,
    x_label: str,
    y_label: str,
    mark: float | None = None,
    level: float | None = None,
    log: bool = False,
) -> Markup:
    drawn = {name: points for name, given in series.items() if (points := _drawable(given))}
    points = [point for each in drawn.values() for point in each]
    x = Axis.around([a for a, _ in points] + ([] if mark is None else [mark]), 58, WIDTH - 12, log)
    y = Axis.around([b for _, b in points] + ([] if level is None else [level]), HEIGHT - 36, 8)
    frame = {"width": WIDTH, "height": HEIGHT, "x": x, "y": y, "x_label": x_label, "y_label": y_label}
    return Markup(render("chart.svg.jinja", kind=kind, series=drawn, mark=mark, level=level, **frame))

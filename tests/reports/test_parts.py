"""Intervals, pictures and charts."""

import numpy as np
import pytest

from mmtrain.reports.charts import line_chart, scatter_chart
from mmtrain.reports.intervals import MOST_EXAMPLES, intervals
from mmtrain.reports.pictures import overlay, thumbnail


@pytest.mark.parametrize("count", [400, 1_000_000])
def test_intervals_have_the_binomial_width_at_a_bounded_cost(count):
    sizes, hits = [], np.arange(count) % 5 > 0

    def score(tallies):
        sizes.append(len(tallies))
        return {"accuracy": tallies.mean()}

    low, high = intervals(score, hits, {"accuracy": 0.8, "own": 1})["accuracy"]
    assert low < 0.8 < high
    assert high - low == pytest.approx(2 * 1.96 * (0.8 * 0.2 / count) ** 0.5, rel=0.2)
    assert max(sizes) <= MOST_EXAMPLES


@pytest.mark.parametrize("bands", [1, 2, 3, 13])
@pytest.mark.parametrize(("dtype", "low", "high"), [("uint8", 0, 255), ("uint16", 900, 4000), ("float32", -2, 2)])
def test_thumbnails_use_the_full_range(bands, dtype, low, high):
    array = np.full((300, 600, bands), low, dtype)
    array[:, 300:] = high
    picture = thumbnail(array)
    assert picture.size == (128, 64)
    assert (picture.getpixel((5, 5)), picture.getpixel((120, 5))) == ((0, 0, 0), (255, 255, 255))


def test_overlays_leave_ignored_pixels_clear():
    picture = overlay(thumbnail(np.full((3, 3), 200, np.uint8)), np.array([[-1, 1, 2]]))
    clear, one, two = (picture.getpixel((x, 9)) for x in (5, 64, 120))
    assert clear == (200, 200, 200) and len({clear, one, two}) == 3
    assert thumbnail(np.full((4, 4), np.nan)).getpixel((0, 0)) == (0, 0, 0)


def test_charts_escape_thin_and_drop_what_is_not_finite():
    chart = scatter_chart({"<b>": [(at, at) for at in range(50_000)] + [(1, np.nan)]}, "<i>", "y")
    assert "<b>" not in chart and "<i>" not in chart and "nan" not in chart
    assert 300 < chart.count("<circle") <= 601
    assert "<svg" in line_chart({"empty": []}, "epoch")

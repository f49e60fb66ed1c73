"""A run's `report.html`: one file that needs no network."""

from itertools import islice
from typing import Any

from mmtrain import terminal
from mmtrain.config.spec import history_name
from mmtrain.data.builder import Data
from mmtrain.data.columns.base import Target
from mmtrain.files import write_text
from mmtrain.models.scoring import Scores
from mmtrain.reports.charts import line_chart
from mmtrain.reports.importance import importances
from mmtrain.reports.intervals import intervals
from mmtrain.reports.mistakes import find_mistakes
from mmtrain.reports.page import render
from mmtrain.reports.views import View, view_of
from mmtrain.runs.folder import config_text
from mmtrain.runs.run import Run

MOST_TARGETS = 8
"""Targets after these get their scores, and no more."""
LEAST_SECONDS, SHARE_OF_TRAINING = 1.0, 0.02
"""Running the model for the importances, and again for the mistakes, may each take the larger of these."""


def write_report(run: Run, data: Data, scores: dict[str, Scores], best_epoch: int) -> None:
    """Users' own types and models run here too. Whatever they raise, it must not cost a trained run its finish."""
    try:
        page = _page(run, data, scores, best_epoch)
    except Exception as error:
        terminal.warn(f"There is no report.html, as making it raised {error!r}. The run itself is whole.")
    else:
        write_text(run.path / "report.html", page)


def _page(run: Run, data: Data, scores: dict[str, Scores], best_epoch: int) -> str:
    history, columns = run.history, run.preprocessing.model
    seconds = sum(line["seconds"] for line in history)
    detailed = dict(islice(columns.targets.items(), MOST_TARGETS))
    views = {name: view_of(target, run.metrics["rows"]["train"]) for name, target in detailed.items()}
    allowed = max(LEAST_SECONDS, SHARE_OF_TRAINING * seconds)
    return render(
        "run.html.jinja",
        name=run.path.name,
        columns=columns,
        metrics=run.metrics,
        epochs=len(history),
        best_epoch=best_epoch,
        seconds=seconds,
        splits=list(scores),
        scores={name: _score_table(name, views.get(name), scores) for name in columns.targets if scores},
        curves=_curves(run, detailed, best_epoch),
        details=_details(run, data, views, scores, allowed) if scores else {},
        config=config_text(run.config),
    )


def _score_table(name: str, view: View | None, scores: dict[str, Scores]) -> dict[str, Any]:
    """The baseline is that of the last split: test, if there is one."""
    splits = [(each.metrics[name], each.tallies[name]) for each in scores.values()]
    return {
        "splits": [(found, intervals(view.target.score, tallies, found) if view else {}) for found, tallies in splits],
        "baseline": view.baseline(splits[-1][1]) if view else {},
        "baseline_name": view.baseline_name if view else "",
    }


def _curves(run: Run, targets: dict[str, Target], best_epoch: int) -> dict[str, str]:
    history, columns = run.history, run.preprocessing.model
    main = [history_name(columns.targets, name, target.metric_names()[0]) for name, target in targets.items()]
    charts: dict[str, str] = {}
    for key in dict.fromkeys(["loss", *main, run.config.monitor.removeprefix("val_"), "learning_rate"]):
        series = {
            split: [(line["epoch"], line[column]) for line in history if column in line]
            for split, column in {"training": key, "validation": f"val_{key}"}.items()
        }
        charts[key] = line_chart(series, "epoch", mark=best_epoch)
    return charts


def _details(
    run: Run, data: Data, views: dict[str, View], scores: dict[str, Scores], seconds: float
) -> dict[str, dict[str, Any]]:
    """Each target's breakdown, mistakes and importances, on the last split."""
    split, size = list(scores)[-1], run.config.batch_size
    targets = {name: view.target for name, view in views.items()}
    shuffled = importances(run.predictor, data.batches(split, size), targets, seconds)
    scored = data.batches(split, size, whole=data.preprocessing.scores_whole_rows)
    return {
        name: view.breakdown(scores[split].tallies[name])
        | {
            "importance": shuffled.get(name),
            "mistakes": find_mistakes(view, run.predictor, scored, scores[split], seconds / len(views)),
        }
        for name, view in views.items()
    }

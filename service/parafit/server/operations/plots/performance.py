"""An evaluation, or a selection's estimate, as plots."""

from typing import Literal

import numpy as np

from parafit.errors import InvalidInputError
from parafit.schemas.metrics import Performance
from parafit.schemas.selection import Selection
from parafit.server.operations.plots.reports import column, selection_plot
from parafit.server.plots.classes import label_text
from parafit.server.plots.losses import metric_name
from parafit.server.plots.performance import CalibrationPlot, RankingPlot, RocPlot
from parafit.server.plots.sheet import Plot

PerformanceView = Literal["roc", "calibration"]
SelectionView = Literal["candidates", "roc", "calibration", "importance"]


def selection_view(report: Selection, view: SelectionView) -> Plot:
    if view == "candidates":
        return selection_plot(report)
    if view != "importance" and report.estimate is not None:
        return performance_plot(
            report.estimate, view, "Each row was held out from the search that predicted it."
        )
    if view != "importance" or not report.importance:
        lacking = "importance" if view == "importance" else "estimate"
        raise _not_drawn(f"This report has no {lacking} to draw. Leave view out to see its candidates.")
    return RankingPlot(
        "Importance of the features",
        ["Each feature's values were shuffled among held-out rows."],
        f"Rise in {metric_name(report.metric)}".capitalize().replace("brier", "Brier"),
        [found.feature for found in report.importance],
        column(report.importance, "importance"),
        0,
    )


def performance_plot(found: Performance, view: PerformanceView, source: str) -> Plot:
    """`source` is a sentence on the rows."""
    if not found.classes or not found.per_class or not found.calibration:
        raise _not_drawn(f"The view {view} is for classifiers. A regression's own plot shows its residuals.")
    second = label_text(found.classes[1]) if len(found.classes) == 2 else None
    if view == "calibration":
        posterior = "Posterior of the likeliest class" if second is None else f"Posterior of {second}"
        bins = (column(found.calibration, field) for field in ("predicted", "observed", "n_rows"))
        return CalibrationPlot([source], posterior, *bins)
    if found.metrics.auc is None:
        raise _not_drawn("A ROC curve needs rows of two of the model's classes. Send some of each.")
    if found.thresholds:
        caption = [f"Finding the class {second}.", f"The area under it is {found.metrics.auc:.3f}.", source]
        rates = (column(found.thresholds, field) for field in ("threshold", "false_positive_rate", "recall"))
        return RocPlot(caption, *rates)
    areas = column(found.per_class, "auc")
    lowest = np.argsort(areas, kind="stable")[: np.isfinite(areas).sum()]
    return RankingPlot(
        "Areas under the ROC curves",
        [
            "Each class against the rest, the hardest first.",
            f"Their mean is {found.metrics.auc:.3f}.",
            source,
        ],
        "Area, where 0.5 is no skill",
        [label_text(found.classes[k]) for k in lowest],
        areas[lowest],
        0.5,
    )


def _not_drawn(detail: str) -> InvalidInputError:
    return InvalidInputError("option_not_applicable", detail)

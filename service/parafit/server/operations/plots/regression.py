"""A polynomial's answers along each feature, and its residuals."""

import numpy as np

from parafit.core.types import Floats
from parafit.modelling.families.polynomial import Polynomial
from parafit.schemas.predictions import PredictOptions
from parafit.server.operations.plots.subject import Subject
from parafit.server.operations.studies.specs import model_name
from parafit.server.plots.regression import Curve, RegressionPlot
from parafit.server.plots.scales import Variable

_MOST_CURVES = 4
_N_PLACES = 300


@np.errstate(all="ignore")
def regression_plot(subject: Subject, fitted: Polynomial) -> RegressionPlot:
    model, options = fitted.model, PredictOptions(mean_interval=True)
    score, basis, centre = fitted.scorer(options), model.summary.basis, model.profile.means
    # Only a row that had no weight can lie outside the training range.
    inside = (subject.sample.x >= basis.low) & (subject.sample.x <= basis.high)
    sample = subject.sample.take(np.flatnonzero(inside.all(axis=1)))
    predictions = model.predict(sample.x)
    residuals = sample.y - predictions
    varying = np.flatnonzero(basis.low < basis.high).tolist() or [0]

    def along(j: int, values: Floats) -> Floats:
        x = np.tile(centre, (len(values), 1))
        x[:, j] = values
        return x

    def effect(j: int) -> float:
        return float(np.ptp(model.predict(along(j, np.linspace(basis.low[j], basis.high[j], 9)))))

    def curve(j: int) -> Curve:
        x = np.linspace(basis.low[j], basis.high[j], _N_PLACES)
        found = score(along(j, x), None).outputs
        heights = sample.y if len(varying) == 1 else model.predict(along(j, sample.x[:, j])) + residuals
        return Curve(
            subject.features[j],
            x,
            found["predictions"],
            np.array([found["lower"], found["upper"]]),
            np.array([found["mean_lower"], found["mean_upper"]]),
            np.array([sample.x[:, j], heights]),
        )

    shown = sorted(varying, key=effect, reverse=True)[:_MOST_CURVES]
    caption = [f"Polynomial of {model_name(fitted.spec)}."]
    against, places = subject.features[shown[0]], sample.x[:, shown[0]]
    if len(varying) > 1:
        against, places = Variable(f"Predicted {subject.target}"), predictions
        caption += [
            f"These {len(shown)} of {len(varying):,} features move it most." * (len(shown) < len(varying)),
            "Along each feature, the others are held at their means.",
            "A row is drawn at the curve plus its residual." * bool(len(sample)),
        ]
    return RegressionPlot(
        subject.target,
        [*caption, subject.remark],
        options.level,
        [curve(j) for j in shown],
        against,
        np.array([places, residuals]),
    )

"""A model as named arrays, and back. The estimates are kept, so a stored model's answers never change."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from parafit.core.arrays import Arrays, Reader, as_stored, require
from parafit.core.features.encoder import Encoder, plain_encoder
from parafit.core.features.stored import encoder_arrays, read_encoder, read_power_transform
from parafit.core.features.training import LARGEST
from parafit.core.gaussian.density import Density
from parafit.core.gaussian.design import Design
from parafit.core.gaussian.estimation import has_independent_numbers
from parafit.core.gaussian.mixture import Mixture
from parafit.core.gaussian.model import Classifier, profile_from
from parafit.core.gaussian.moments import refuse_extremes
from parafit.core.gaussian.spec import Hyperparameters, Spec
from parafit.core.gaussian.summary import Detail, Summary
from parafit.core.gaussian.term_scores import TermScores
from parafit.core.linalg.covariance import covariance_of
from parafit.core.rows import Header
from parafit.core.types import Floats

_TINY, _HUGE = 1e-150, 1e150
# Laying out the terms takes time, however few numbers were sent. No covariance of more would fit in memory.
_MOST_TERMS = 20_000


def to_arrays(model: Classifier) -> dict[str, Floats]:
    density, covariance = model.density, model.density.covariance
    arrays: dict[str, Any] = {
        "priors": model.priors,
        "used": np.isin(np.arange(model.design.n_numbers), density.columns),
        "means": density.means,
        "whitening": covariance.whitening,
        "log_dets": covariance.log_dets,
        "scale": covariance.scale,
        "degrees": None if density.degrees is None else density.degrees[:, 0],
        "shrinkages": model.shrinkages,
        "log_likelihood": None if model.log_likelihood is None else [model.log_likelihood],
    }
    for prefix, part in (("summary", model.summary), ("term", model.terms), ("component", model.mixture)):
        if part is not None:
            names = [field.name for field in fields(part) if field.name not in ("detail", "n_classes")]
            arrays |= {f"{prefix}_{name}": getattr(part, name) for name in names}
    return as_stored(arrays | encoder_arrays(model.design.encoder))


@np.errstate(all="ignore")
def from_arrays(spec: Spec, header: Header, arrays: Arrays) -> Classifier:
    """Trusts nothing: a model that loads gives finite answers."""
    read, n_classes, detail = Reader(arrays), len(header.classes), spec.canonical.covariance.detail
    require(n_classes > 1, "classes", "must hold two labels or more")
    priors = read("priors", (n_classes,), 0, 1)
    require(abs(priors.sum() - 1) < 1e-9, "priors", "must sum to 1")
    if "transform_powers" in read and "profile_totals" not in read:
        encoder: Encoder | None = _format_1_encoder(read, spec, header)
    else:
        encoder = read_encoder(read, header, spec.encoding)
    if encoder is not None and spec.order > 1:
        n_terms = spec.degrees.count(encoder.n_numbers, encoder.n_indicators)
        require(n_terms <= _MOST_TERMS, "order", "is too high for so many features")
    design = Design.of(spec, header, encoder)
    Hyperparameters.of(spec, header.classes, design.n_numbers)
    mixture = _mixture(read, n_classes) if spec.components > 1 else None
    n_components = n_classes if mixture is None else len(mixture.owners)
    density = _density(read, spec, n_components, design.n_numbers)
    terms = _terms(read, design, n_components) if design.n_terms else None
    require(spec.order == 1 or terms, "term_slopes", "must be present")
    summary = shrinkages = None
    if "summary_counts" in read:
        summary = _summary(read, detail, n_components, design.width)
        refuse_extremes(summary, design.number_names)
    if "shrinkages" in read:
        shrinkages = read("shrinkages", (1 if read.length("shrinkages") == 1 else n_components,), 0, 1)
    log_likelihood = read.number("log_likelihood") if "log_likelihood" in read else None
    read.finish()
    return Classifier(spec, design, density, priors, terms, mixture, summary, log_likelihood, shrinkages)


def _format_1_encoder(read: Reader, spec: Spec, header: Header) -> Encoder:
    """Format 1 kept no profile. The transform has each feature's mean and deviation, and undoes its range."""
    d = len(header.features)
    require(
        spec.encoding == Spec(transform=True).encoding and not header.levels, "profile_totals", "is absent"
    )
    transform = read_power_transform(read, d)
    bent = profile_from(_summary(read, spec.canonical.covariance.detail, len(header.classes), d))
    low, high = np.nan_to_num(transform.inverse(np.array([bent.low, bent.high]))).clip(-LARGEST, LARGEST)
    slack = 1e-12 * (high - low)
    profile = replace(bent, means=transform.centres, variances=transform.scales**2)
    profile = replace(profile, low=low - slack, high=high + slack)
    return replace(plain_encoder(header, profile), transform=transform)


def _mixture(read: Reader, n_classes: int) -> Mixture:
    owners = read.whole("component_owners", (read.length("component_owners"),), 0, n_classes - 1)
    whole = (np.diff(owners) >= 0).all() and len(np.unique(owners)) == n_classes
    require(whole, "component_owners", "must list every class, in order")
    return Mixture(n_classes, owners, read("component_shares", owners.shape, 1e-300, 1))


def _terms(read: Reader, design: Design, n_components: int) -> TermScores:
    t, regression = design.n_terms, None
    if "term_regression" in read:
        regression = read("term_regression", (t, design.n_numbers), -_HUGE, _HUGE)
    slopes = read("term_slopes", (n_components, t), -_HUGE, _HUGE)
    intercepts = read("term_intercepts", (n_components, 1), -_HUGE, _HUGE)
    return TermScores(slopes, intercepts, read("term_centre", (t,), -LARGEST, LARGEST), regression)


def _density(read: Reader, spec: Spec, n_components: int, n_numbers: int) -> Density:
    columns = np.flatnonzero(read("used", (n_numbers,), 0, 1))
    d, shape = len(columns), read.shape("whitening")
    copies = 1 if read.shape("log_dets") == (1,) else n_components
    independent = has_independent_numbers(spec)
    if len(shape) == 3 and not independent:
        require(0 < shape[2] <= d, "whitening", "must have no more columns than rows")
        whitening = read("whitening", (copies, d, shape[2]), -_HUGE, _HUGE)
    else:
        whitening = read("whitening", (copies, d), _TINY, _HUGE)
    scale = read("scale", (d,), _TINY, _HUGE)
    covariance = covariance_of(whitening, read("log_dets", (copies,), -1e7, 1e7), scale)
    if whitening.ndim == 3:
        square = covariance.basis.T @ (whitening * scale[:, None])
        square /= np.abs(square).max(axis=2, keepdims=True)
        require(np.isfinite(np.linalg.slogdet(square)[1]).all(), "whitening", "must have full rank")
    degrees = None
    if spec.tails is not None or spec.estimator == "predictive":
        degrees = read("degrees", (n_components,), 1e-9, 1e20)[:, None]
    means = read("means", (n_components, d), -2 * LARGEST, 2 * LARGEST)
    return Density(columns, means, covariance, degrees, independent)


def _summary(read: Reader, detail: Detail, n_components: int, d: int) -> Summary:
    summary = Summary(
        detail,
        read.whole("summary_counts", (n_components,), 1, 1e15),
        read("summary_weights", (n_components,), 0),
        read("summary_means", (n_components, d), -2 * LARGEST, 2 * LARGEST),
        read("summary_residues", (n_components, d), -LARGEST, LARGEST),
        read("summary_squares", (n_components, d), 0),
        read("summary_scatters", (detail.matrices(n_components), d, d)),
        read("summary_low", (d,)),
        read("summary_high", (d,)),
        read("summary_log_jacobian", (d,)),
    )
    require((summary.low <= summary.high).all(), "summary_low", "must not exceed summary_high")
    return summary

"""However the rows arrive, and whatever has happened to a model, each option gives the same answers."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from parafit.core.gaussian.panel import Variants
from parafit.core.gaussian.trainer import GaussianTrainer
from parafit.core.polynomial.trainer import PolynomialTrainer
from parafit.core.selection.folds import Folds
from parafit.errors import InvalidInputError
from parafit.modelling.inputs import training
from tests.modelling.requests import (
    LIMITS,
    answers,
    evaluate,
    exported,
    fit,
    imported,
    in_parts,
    opened,
    parameters,
    predict,
    select,
    update,
)
from tests.modelling.tables import AVERAGES, FEATURES, LEARNED, SINGLE, SPECS, SUMMARISED, data_for, mixed
from tests.searches import validate


def each(specs):
    return pytest.mark.parametrize("spec", specs.values(), ids=specs)


def new_rows():
    """Ordinary rows, then an unseen level, gaps where training had none, and values beyond the range."""
    rows = mixed(12, seed=9).dropna().reset_index(drop=True)
    rows.loc[0, "colour"], rows.loc[1, "colour"], rows.loc[2, "a"] = "purple", None, np.nan
    rows.loc[3, "b"], rows.loc[4, "size"], rows.loc[5, ["a", "b"]] = np.nan, None, [-6, 40]
    return rows


@each(SPECS)
def test_parts_on_other_machines_and_rows_of_x_equal_one_table(spec):
    frame, new = mixed(), new_rows()
    data = data_for(spec, frame)
    expected = answers(fit(data, **spec), new)
    assert_allclose(answers(fit(in_parts(data), **spec), new), expected, rtol=1e-7, atol=1e-9)
    x = frame[FEATURES].astype(object).where(frame.notna(), None).to_numpy().tolist()
    lists = {"x": x, "y": frame[data["target"]].tolist(), "weights": frame.w.tolist(), "features": FEATURES}
    assert_allclose(answers(fit(lists, **spec), new), expected, rtol=1e-9, atol=1e-12)


@each(SPECS)
def test_units_and_the_spelling_of_weights_never_matter(spec):
    def converted(frame):
        shift = 100 * spec.get("intercept", True)
        return frame.assign(a=frame.a * 1e-6, b=(frame.b + shift) * 1e5, w=frame.w * 1e30)

    frame, new = mixed(), new_rows()
    expected = answers(fit(data_for(spec, frame), **spec), new)
    if spec.get("covariance") == "VEV":
        spec = spec | {"standardize": True}
        expected = answers(fit(data_for(spec, frame), **spec), new)
    found = answers(fit(data_for(spec, converted(frame)), **spec), converted(new))
    assert_allclose(found, expected, rtol=1e-6, atol=1e-8)


@each(SPECS)
def test_an_import_gives_identical_answers_and_the_same_export(spec):
    model, new = fit(data_for(spec, mixed()), **spec), new_rows()
    again = imported(exported(model))
    assert_array_equal(answers(again, new), answers(model, new))
    assert (parameters(again), again.columns()) == (parameters(model), model.columns())
    assert exported(again) == exported(model)


@each(SPECS)
def test_contributions_add_up_and_every_row_is_scored_where_gaps_are_filled(spec):
    model, new = fit(data_for(spec, mixed()), **spec), new_rows()
    new = new.dropna() if spec.get("missing") == "drop" else new
    outputs = predict(model, new, include=["contributions"])
    expected = outputs["predictions"]
    if model.fitted.classes:
        chance = outputs["posteriors"].max(axis=1)
        expected = np.log(chance) - np.log(np.sort(outputs["posteriors"])[:, :-1].sum(axis=1))
    assert outputs["unscored"] is None
    assert_allclose(outputs["contributions"].sum(axis=1) + outputs["base"], expected, atol=1e-8)


@each(SINGLE)
@pytest.mark.parametrize("by_row", [False, True])
def test_fast_selection_equals_refitting(spec, by_row):
    """One level has a single row, and one feature a single gap, so that some training sets lack them."""
    frame = mixed(45 if by_row else 150)
    frame = frame.dropna().reset_index(drop=True) if spec["missing"] == "drop" else frame
    frame.loc[0, "colour"] = "amber"
    if spec["missing"] == "fill":
        frame.loc[1, "a"] = np.nan
    cells = np.arange(len(frame)) % (len(frame) if by_row else 3)
    core, classifies = fit(data_for(spec, frame), **spec).fitted.model.spec, spec["kind"] == "gaussian"
    rows = training(*opened(in_parts(data_for(spec, frame))), classifies, True).rows
    if classifies:
        variants = Variants([core.tails], [core.temperature])
        trainers = GaussianTrainer.of([core], variants, rows.header, "log_loss")
    else:
        trainers = PolynomialTrainer.of([core], rows.header)
    metric, folds = "log_loss" if classifies else "mse", Folds(3, lambda block: cells[block.positions])
    fast = validate(trainers, rows, None if by_row else folds, metric, n_kept=20)
    assert not fast.failures
    for cell in range(3):
        model = fit(data_for(spec, frame[cells != cell]), **spec)
        expected = evaluate(model, data_for(spec, frame[cells == cell]))[metric]
        assert fast.fold_scores[0, cell] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    "search",
    [
        {"kind": "gaussian"},
        {"kind": "polynomial"},
        {"kind": "gaussian", "missing": "fill", "components": [1, 2], "covariances": ["full", "diagonal"]},
        {"kind": "gaussian", "missing": "fill", "transform": [False, True], "shrinkage": [0, 0.3]},
        {
            "kind": "polynomial",
            "missing": "fill",
            "orders": [0, 1, 3],
            "interaction_order": [1, 2],
            "ridge": [0, 0.01],
            "target_transform": [None, "log"],
            "extrapolation": "linear",
        },
    ],
)
def test_a_reports_scores_and_its_winner_are_those_of_plain_fits_of_its_specs(search):
    frame, cells = mixed(300), np.arange(300) % 3
    data = data_for(search, frame)
    request = {"search": search, "validation": {"method": "given", "assignment": cells.tolist()}}
    report, winner = select(data, **request, all_candidates=True)
    plain = fit(data, **winner.fitted.spec.model_dump())
    assert_allclose(answers(winner, new_rows()), answers(plain, new_rows()), rtol=1e-7, atol=1e-9)
    assert_allclose(answers(select(in_parts(data), **request)[1], frame), answers(winner, frame), atol=1e-7)
    for candidate in report.candidates[:: len(report.candidates) // 40 + 1]:
        model = fit(data_for(search, frame[cells > 0]), **candidate.spec.model_dump())
        expected = evaluate(model, data_for(search, frame[cells == 0]))[report.metric]
        assert candidate.fold_scores[0] == pytest.approx(expected, rel=1e-6), candidate.spec


def old_and_added(change):
    old, added = mixed(150, gaps=change != "first gaps"), mixed(90, seed=1)
    added["b"] += 2
    if change == "levels":
        added.loc[:9, "colour"] = "amber"  # sorts first, so it becomes the reference
    if change == "gaps":
        added.loc[:9, "a"] = added.loc[5:14, "colour"] = np.nan
    if change == "class":
        added.loc[:19, "label"] = "lowest"
    return old, added


@each(SUMMARISED | AVERAGES)
@pytest.mark.parametrize("change", ["levels", "gaps", "first gaps", "class"])
def test_an_update_equals_a_refit(spec, change):
    old, added = old_and_added(change)
    model = imported(exported(fit(data_for(spec, old), **spec)))
    updated = imported(exported(update(model, in_parts(data_for(spec, added)))))
    refit = fit(data_for(spec, pd.concat([old, added])), **spec)
    new = pd.concat([new_rows(), added[:20]])
    assert_allclose(answers(updated, new), answers(refit, new), rtol=1e-8, atol=1e-9)
    assert (updated.fitted.n_rows, updated.fitted.classes) == (refit.fitted.n_rows, refit.fitted.classes)
    if "tails" not in spec:  # a Student-t's likelihood needs the old rows
        assert updated.fitted.log_likelihood == pytest.approx(refit.fitted.log_likelihood)


@each(LEARNED)
@pytest.mark.parametrize("change", ["levels", "gaps", "first gaps", "class"])
def test_an_update_keeps_what_was_learned_and_counts_every_row(spec, change):
    old, added = old_and_added(change)
    model = imported(exported(fit(data_for(spec, old), **spec)))
    updated = update(model, data_for(spec, added))
    assert "transform_kept" in {note.code for note in updated.notes}
    assert updated.fitted.n_rows == 240
    found = answers(imported(exported(updated)), new_rows())
    assert np.isfinite(found).all()
    assert_array_equal(found, answers(updated, new_rows()))
    assert_allclose(answers(update(model, in_parts(data_for(spec, added))), new_rows()), found, atol=1e-8)
    if "components" not in spec:
        halves = update(update(model, data_for(spec, added[:45])), data_for(spec, added[45:]))
        # Varying noise weighs each batch by the curve as it then stands, which moves the intervals a little.
        exact = slice(1) if spec.get("noise") == "varying" else slice(None)
        assert_allclose(answers(halves, new_rows())[:, exact], found[:, exact], atol=1e-8)
        assert_allclose(answers(halves, new_rows()), found, atol=1e-8, rtol=0.02)


def damaged(document):
    """Each array removed, reshaped or given other values, and then faults in the other fields."""
    for at, array in enumerate(document["arrays"]):
        values, others = np.array(array["values"]), document["arrays"][:at] + document["arrays"][at + 1 :]
        last = np.arange(len(values)) == len(values) - 1
        changes = [values * 0, -values, values[::-1], values * 1e-300, values + 1]
        changes += [np.where(last, spike, values) for spike in (0, 1e99, -1e149, 1.7e308)]
        yield array["name"], document | {"arrays": others}
        for shape in [len(values), 1], [1, *array["shape"]], []:
            yield array["name"], document | {"arrays": [*others, array | {"shape": shape}]}
        for changed in changes:
            yield array["name"], document | {"arrays": [*others, array | {"values": changed.tolist()}]}
    for at, feature in enumerate(document["features"]):
        levels = feature.get("levels", ["p", "q"])
        for change in ({"levels": levels[1:]}, {"levels": [*levels, "z"]}, {"levels": None}):
            for kind in "category", "number":
                features = copy.deepcopy(document["features"])
                features[at] |= change | {"type": kind}
                yield "features", document | {"features": features}
    yield "features", document | {"features": document["features"][1:]}
    yield "classes", document | {"classes": document["classes"][1:] or ["a", "b"]}
    if document["spec"].get("order", 1) > 1:
        yield "spec", document | {"spec": document["spec"] | {"order": 100}}
    for other in SPECS.values():
        yield "spec", document | {"spec": other}


DAMAGED = ["qda", "naive", "projected", "mixture", "boxes", "log", "graded", "varying", "curves"]


@each({name: SPECS[name] for name in DAMAGED})
def test_a_damaged_document_is_refused_or_gives_finite_answers(spec):
    frame, new = mixed(100), new_rows()
    document, refused = exported(fit(data_for(spec, frame), **spec)), set()
    for name, broken in damaged(document):
        try:
            model = imported(broken)
            model.checked_arrays(LIMITS)
            outputs = predict(model, new)
            scored = slice(None) if outputs["unscored"] is None else ~outputs["unscored"]
            assert np.isfinite(outputs.get("posteriors", outputs["predictions"])[scored]).all()
            model.columns()
            parameters(model)
            exported(update(model, data_for(spec, frame[:20])))
        except InvalidInputError:
            refused.add(name)
    assert refused >= {array["name"] for array in document["arrays"]}

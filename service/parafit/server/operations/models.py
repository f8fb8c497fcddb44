"""Fitting, updating, reading and listing models."""

from collections.abc import Callable, Sequence

from parafit.schemas.models import FitRequest, Model, ModelPage, UpdateRequest
from parafit.server.operations.context import Context
from parafit.server.operations.families import FAMILIES
from parafit.server.operations.families.base import Fitted
from parafit.server.operations.families.gaussian import Gaussian
from parafit.server.operations.inputs import Training, training, training_like
from parafit.server.operations.stored_models import (
    PackedModel,
    StoredModel,
    describe,
    fit_notes,
    open_model,
    pack,
    summarize,
)
from parafit.server.operations.updates import update_in_turn
from parafit.server.store import Precondition
from parafit.tables.arrays import Feature


def plan_fit(context: Context, request: FitRequest, expand: Sequence[str] = ()) -> Callable[[], Model]:
    limits, family = context.limits, FAMILIES[request.spec.kind]
    if request.data is None:
        assert request.given is not None
        assert request.spec.kind == "gaussian"
        given = Gaussian.given(request.spec, request.given, limits)
        packed = pack(context, given, [Feature(name) for name in given.features], "y", given.notes)
        return lambda: publish(context, packed, request.name, expand)
    data = training(context, request.data, family.classifies)
    family.check(request.spec, data.rows, limits)

    def fit() -> Model:
        fitted = family.fit(request.spec, data.rows, limits)
        return publish(context, pack_trained(context, fitted, data), request.name, expand)

    return fit


def update(context: Context, reference: str, request: UpdateRequest) -> Model:
    def add_rows(old: StoredModel, precondition: Precondition) -> Model:
        data = training_like(context, request.data, old)
        fitted = old.fitted.update(data.rows, context.limits)
        notes = [*data.notes, *fit_notes(fitted)]
        packed = pack(context, fitted, old.features, old.target, notes, None, old.conventions)
        return publish(context, packed, old.record.name, precondition=precondition)

    return update_in_turn(context, reference, add_rows)


def pack_trained(context: Context, fitted: Fitted, data: Training) -> PackedModel:
    notes = [*data.notes, *fit_notes(fitted)]
    return pack(context, fitted, data.features, data.target, notes, data.dataset_id, data.conventions)


def publish(
    context: Context,
    packed: PackedModel,
    name: str | None,
    expand: Sequence[str] = (),
    precondition: Precondition | None = None,
) -> Model:
    # The reply is worked out first: a request that is refused must store nothing.
    parameters = packed.fitted.parameters(expand, context.limits)
    record = packed.save(context.store, name, precondition)
    # An earlier try may have stored its own fit, from what a name meant then.
    return read(context, record.id, expand) if context.seed else describe(record, parameters)


def read(context: Context, reference: str, expand: Sequence[str] = ()) -> Model:
    stored = open_model(context, reference)
    aliases = context.store.models.aliases_by_id([stored.id])[stored.id]
    return describe(stored.record, stored.fitted.parameters(expand, context.limits), aliases)


def list_page(
    context: Context, limit: int, cursor: str | None, name: str | None, search: str | None
) -> ModelPage:
    records, following = context.store.models.list(limit, cursor, name, search)
    aliases = context.store.models.aliases_by_id(record.id for record in records)
    return ModelPage(items=[summarize(record, aliases[record.id]) for record in records], next=following)

"""Fitting, updating, reading and listing models."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from parafit.modelling import fitting, updating
from parafit.schemas.models import FitRequest, Model, ModelPage, UpdateRequest
from parafit.server.operations.context import Context
from parafit.server.operations.datasets import workspace_of
from parafit.server.operations.lineage import Lineage
from parafit.server.operations.stored_models import (
    PackedModel,
    StoredModel,
    describe,
    open_model,
    pack,
    summarize,
)
from parafit.server.operations.updates import update_in_turn
from parafit.server.store import Precondition


def plan_fit(context: Context, request: FitRequest, expand: Sequence[str] = ()) -> Callable[[], Model]:
    fit, dataset_id = fitting.plan_fit(workspace_of(context), request)
    return lambda: publish(context, pack(context, fit(), Lineage.of_fit(dataset_id)), request.name, expand)


def update(context: Context, reference: str, request: UpdateRequest) -> Model:
    workspace = workspace_of(context)

    def revise(old: StoredModel, precondition: Precondition) -> Model:
        # A second try would find its own rows in the version that the first one stored.
        if context.seed and context.store.models.has(context.new_id("model")):
            return read(context, context.new_id("model"))
        lineage = replace(Lineage.of(old.record), parent_id=old.id)
        updated, dataset_id = updating.revise(workspace, old.saved, request, lineage.dataset_ids)
        lineage = lineage if request.data is None else lineage.with_rows(dataset_id)
        return publish(context, pack(context, updated, lineage), old.record.name, precondition=precondition)

    return update_in_turn(context, reference, revise)


def publish(
    context: Context,
    packed: PackedModel,
    name: str | None,
    expand: Sequence[str] = (),
    precondition: Precondition | None = None,
) -> Model:
    # The reply is worked out first: a request that is refused must store nothing.
    parameters = packed.saved.fitted.parameters(expand, context.limits)
    record = packed.save(context.store, name, precondition)
    # An earlier try may have stored its own fit, from what a name meant then.
    return read(context, record.id, expand) if context.seed else describe(record, packed.saved, parameters)


def read(context: Context, reference: str, expand: Sequence[str] = ()) -> Model:
    stored = open_model(context, reference)
    aliases = context.store.models.aliases_by_id([stored.id])[stored.id]
    return describe(stored.record, stored.saved, stored.fitted.parameters(expand, context.limits), aliases)


def list_page(
    context: Context, limit: int, cursor: str | None, name: str | None, search: str | None
) -> ModelPage:
    records, following = context.store.models.list(limit, cursor, name, search)
    aliases = context.store.models.aliases_by_id(record.id for record in records)
    return ModelPage(items=[summarize(record, aliases[record.id]) for record in records], next=following)

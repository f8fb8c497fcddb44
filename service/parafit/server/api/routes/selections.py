"""Choosing a model, and the reports of earlier choices."""

from typing import Annotated

from fastapi import APIRouter, Path

from parafit.schemas.selection import Selection, SelectionPage, SelectionRequest
from parafit.server.api.dependencies import CurrentContext, Paging
from parafit.server.api.json_route import JsonRoute
from parafit.server.operations import selection

router = APIRouter(tags=["Selections"], route_class=JsonRoute)

SelectionId = Annotated[str, Path(description="The id of a stored selection.")]


@router.post("/model-selection")
def select_model(context: CurrentContext, body: SelectionRequest) -> Selection:
    """Cross-validate a search's candidates, refit the winner on all rows, and store it with the report."""
    return selection.plan_selection(context, body)()


@router.get("/model-selection")
def list_selections(context: CurrentContext, paging: Paging) -> SelectionPage:
    """List the stored selections, newest first."""
    return selection.list_page(context, paging.limit, paging.cursor)


@router.get("/model-selection/{id}")
def get_selection(context: CurrentContext, id: SelectionId) -> Selection:
    """Read a selection's report again."""
    return selection.read(context, id)


@router.delete("/model-selection/{id}", status_code=204)
def delete_selection(context: CurrentContext, id: SelectionId) -> None:
    """Delete a report. The model that it chose stays."""
    context.store.freeing(lambda: context.store.selections.delete(id))

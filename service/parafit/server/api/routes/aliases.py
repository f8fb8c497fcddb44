"""Promoting and rolling back versions of a model."""

from typing import Annotated

from fastapi import APIRouter, Path

from parafit.schemas.base import Name
from parafit.server.api.dependencies import CurrentContext, Paging
from parafit.server.api.json_route import JsonRoute
from parafit.server.operations import aliases
from parafit.server.schemas.aliases import AliasHistory, AliasList, AliasRequest, MovedAlias
from parafit.server.store.references import ALIAS

router = APIRouter(prefix="/models/{name}/aliases", tags=["Aliases"], route_class=JsonRoute)

ModelName = Annotated[Name, Path(description="The model's name, with no version.", examples=["example"])]
AliasName = Annotated[
    str,
    Path(pattern=f"^{ALIAS}$", description="Like a name, but it starts with a letter.", examples=["prod"]),
]


@router.put("/{alias}")
def set_alias(context: CurrentContext, name: ModelName, alias: AliasName, body: AliasRequest) -> MovedAlias:
    """Point `name@alias` at a version, on every worker at once. That version then cannot be deleted."""
    return aliases.move(context, name, alias, body.version)


@router.delete("/{alias}", status_code=204)
def delete_alias(context: CurrentContext, name: ModelName, alias: AliasName) -> None:
    """Delete an alias. Its version and its history stay."""
    aliases.remove(context, name, alias)


@router.get("")
def list_aliases(context: CurrentContext, name: ModelName) -> AliasList:
    """List the aliases of a name, with the version that each holds."""
    return aliases.list_all(context, name)


@router.get("/{alias}/history")
def get_alias_history(
    context: CurrentContext, name: ModelName, alias: AliasName, paging: Paging
) -> AliasHistory:
    """List the versions that an alias has held, newest first."""
    return aliases.history(context, name, alias, paging.limit, paging.cursor)

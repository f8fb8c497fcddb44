"""Moving and listing aliases."""

from parafit.server.operations.changes import changes
from parafit.server.operations.context import Context
from parafit.server.schemas.aliases import AliasHistory, AliasList, MovedAlias


def move(context: Context, name: str, alias: str, version: int) -> MovedAlias:
    store = context.store
    # A rollback has to work on a full disk too.
    moved, record, before = store.freeing(lambda: store.models.set_alias(name, alias, version))
    notes = changes(before, record.document) if before else []
    return MovedAlias.model_validate(
        {**vars(moved), "previous_version": before and before.version, "notes": notes}
    )


def remove(context: Context, name: str, alias: str) -> None:
    context.store.freeing(lambda: context.store.models.remove_alias(name, alias))


def list_all(context: Context, name: str) -> AliasList:
    return AliasList.model_validate({"items": context.store.models.aliases(name)})


def history(context: Context, name: str, alias: str, limit: int, cursor: str | None) -> AliasHistory:
    moves, following = context.store.models.alias_history(name, alias, limit, cursor)
    return AliasHistory.model_validate({"items": moves, "next": following})

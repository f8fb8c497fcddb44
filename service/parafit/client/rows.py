"""Getting a caller's rows to the server, and each option to its place in the request."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel

from parafit.client import frames
from parafit.client.connection import Connection, path_of, reply_of
from parafit.client.replies import Reply, log_notes
from parafit.errors import ParafitError
from parafit.schemas.data import Data
from parafit.schemas.datasets import Conventions

Rows = Any  # a data frame, or the name or id of a stored data set
Options = dict[str, Any]


def split(options: Mapping[str, Any], schema: type[BaseModel]) -> tuple[Options, Options]:
    """The options that are fields of `schema`, and the others."""
    inside = {name: value for name, value in options.items() if name in schema.model_fields}
    return inside, {name: value for name, value in options.items() if name not in inside}


def upload(connection: Connection, frame: Any, form: Options, target: str | None = None) -> Reply:
    table = frames.to_arrow(frame)
    told = {*form.get("number_columns", ()), *form.get("date_columns", ())}
    text = [name for name in frames.text_columns(table, target) if name not in told]
    form = form | {"text_columns": [*text, *form.get("text_columns", ())]}
    dataset = reply_of(connection.send_rows("/datasets", frames.encode(table), form))
    log_notes(dataset.notes)
    return dataset


@contextmanager
def request_with(connection: Connection, rows: Rows, options: Options, keep: bool) -> Iterator[Options]:
    """The body of a request about `rows`. A frame is stored for it. With `keep`, it stays after a success."""
    data, body = split(options, Data)
    if rows is None or isinstance(rows, str):
        given = {name: value for name, value in (data | {"dataset": rows}).items() if value is not None}
        yield body | {"data": given} if given else body
        return
    form, body = split(body, Conventions)
    id = upload(connection, rows, form, data.get("target")).id
    try:
        yield body | {"data": data | {"dataset": id}}
    except BaseException as error:
        # Out of reach, a job may still be running on these rows.
        keep = keep and isinstance(error, ParafitError) and error.code == "unreachable"
        raise
    finally:
        if not keep:
            connection.discard(path_of("datasets", id))

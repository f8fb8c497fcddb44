"""A Parafit server. Keyword options are the API's own fields."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import httpx

from parafit.client import rows
from parafit.client.connection import Connection, path_of, reply_of
from parafit.client.model import Model
from parafit.client.replies import Reply
from parafit.client.rows import Rows, request_with
from parafit.errors import InvalidInputError

# A little longer than a server works on one request by default.
_TIMEOUT = httpx.Timeout(660, connect=10)


class Client:
    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        retries: int = 4,
        progress: bool = True,
        **http_options: Any,
    ) -> None:
        """`http_options`, such as `timeout` and `verify`, go to `httpx.Client`."""
        http = httpx.Client(base_url=url, **{"timeout": _TIMEOUT, **http_options})
        if key:
            http.headers["Authorization"] = f"Bearer {key.strip()}"
        self._connection = Connection(http, retries, progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def select(self, data: Rows, target: str, **options: Any) -> Model:
        """The winner of a search. Its `selection` is the report."""
        if not options.get("store", True):
            detail = 'For a report without a model, call run("model-selection", data, store=False).'
            raise InvalidInputError("invalid_request", detail)
        report = self.run("model-selection", data, target=target, **options)
        return Model(self._connection, report.model_id, report)

    def fit(self, data: Rows, target: str, spec: Mapping[str, Any], **options: Any) -> Model:
        return self.model(self.run("models", data, target=target, spec=dict(spec), **options).id)

    def run(self, kind: str, data: Rows = None, **options: Any) -> Reply:
        """Run any kind of job, such as `learning-curve`, to its end."""
        stores_model = kind in ("models", "model-selection") and options.get("store", True)
        with request_with(self._connection, data, options, keep=stores_model) as request:
            return self._connection.run_job(kind, request)

    def compare(self, models: Sequence[Model | str], data: Rows, **options: Any) -> Reply:
        references = [model if isinstance(model, str) else model.reference for model in models]
        if references:
            options = {"target": self.model(references[0]).info().target} | options
        with request_with(self._connection, data, options, keep=False) as body:
            return self._connection.call("POST", "/compare", body | {"models": references})

    def upload(self, frame: Any, name: str | None = None, **options: Any) -> Reply:
        """Store a frame as a data set, whose name or id can then stand for it."""
        return rows.upload(self._connection, frame, {"name": name, **options})

    def model(self, reference: str) -> Model:
        """By id, `name`, `name@2` or `name@alias`. Nothing is sent yet, so a predict key will do."""
        return Model(self._connection, reference)

    def models(self, name: str | None = None, search: str | None = None) -> list[Reply]:
        return list(self._connection.items("/models", name=name, search=search))

    def import_model(self, path: str | Path, name: str | None = None) -> Model:
        request = {"content": Path(path).read_bytes(), "params": {"name": name} if name else None}
        return self.model(reply_of(self._connection.send("POST", "/models/import", **request)).id)

    def aliases(self, name: str) -> dict[str, int]:
        """The version that each holds."""
        return {
            item.alias: item.version for item in self._connection.items(path_of("models", name, "aliases"))
        }

    def alias_history(self, name: str, alias: str) -> list[Reply]:
        return list(self._connection.items(path_of("models", name, "aliases", alias, "history")))

    def delete_alias(self, name: str, alias: str) -> None:
        self._connection.send("DELETE", path_of("models", name, "aliases", alias))

"""Requests that are safe to repeat, and failures in the server's own words."""

import io
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from time import monotonic, sleep
from typing import Any

import httpx
import orjson

from parafit.client.progress import Report, progress_line
from parafit.client.replies import Reply
from parafit.errors import InvalidInputError, ParafitError, UnavailableError, quote

_PASSING_ERRORS = (httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError)
_PASSING_STATUSES = (429, 502, 503, 504)
_MOST_PAUSE_SECONDS = 30
_SEGMENT = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]*")


def path_of(*segments: str) -> str:
    """A name such as `..` or `a/b` would otherwise lead to another route."""
    for segment in segments:
        if not _SEGMENT.fullmatch(segment):
            raise InvalidInputError("invalid_request", f"{quote(segment)} is not a name, an alias or an id.")
    return "/" + "/".join(segments)


class Connection:
    def __init__(self, http: httpx.Client, retries: int, progress: bool) -> None:
        self.http, self._retries, self._progress = http, retries, progress

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Reply:
        content = None if body is None else orjson.dumps(body, _plain, orjson.OPT_SERIALIZE_NUMPY)
        given = {name: value for name, value in query.items() if value is not None}
        return reply_of(self.send(method, path, content=content, params=given or None))

    def items(self, path: str, **query: Any) -> Iterator[Reply]:
        """Those of every page."""
        page = Reply()
        while not page or page.get("next"):
            page = self.call("GET", path, cursor=page.get("next"), **query)
            yield from page["items"]

    def send_rows(self, path: str, rows: bytes, form: dict[str, Any]) -> httpx.Response:
        fields = {name: _form_value(value) for name, value in form.items() if value is not None}
        with progress_line("Sending rows", self._progress) as report:
            return self.send("POST", path, data=fields, files={"file": ("rows", _Upload(rows, report))})

    def run_job(self, kind: str, request: dict[str, Any]) -> Reply:
        job = self.call("POST", "/jobs", {"kind": kind, "request": request})
        path, started = path_of("jobs", job.id), monotonic()
        try:
            with progress_line(f"Running /{kind}", self._progress) as report:
                while job.status in ("queued", "running"):
                    sleep(min(0.01 + (monotonic() - started) / 10, 1))
                    job = self.call("GET", path)
                    report(job.progress)
        except KeyboardInterrupt:
            self.discard(path)
            raise
        self.discard(path)
        if job.status != "succeeded":
            raise _error(
                job.error or {"status": 409, "code": "cancelled", "detail": "The job was cancelled."}
            )
        return Reply(job.result)

    def discard(self, path: str) -> None:
        """A failure to tidy up must not hide the outcome of the work."""
        with suppress(ParafitError):
            self.send("DELETE", path)

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        """The path of a DELETE must not come to mean something else, as a bare name does."""
        headers = {"Idempotency-Key": secrets.token_hex(16)} if method == "POST" else {}
        for tries in count():
            pause = 0.5 * 2**tries
            try:
                response = self.http.request(method, path, headers=headers, **request)
            except _PASSING_ERRORS as error:
                if tries >= self._retries:
                    address = self.http.base_url.netloc.decode()
                    raise UnavailableError(
                        "unreachable", f"No answer came from {address}: {error}"
                    ) from error
            else:
                if response.status_code not in _PASSING_STATUSES or tries >= self._retries:
                    break
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = int(asked)
            sleep(min(pause, _MOST_PAUSE_SECONDS))
        deleted_before = method == "DELETE" and tries and response.status_code == 404
        if not (response.is_success or deleted_before):
            raise _error(_problem(response))
        return response


class _Upload(io.BytesIO):
    def __init__(self, content: bytes, report: Report) -> None:
        super().__init__(content)
        self._size, self._report = len(content), report

    def read(self, size: int | None = -1) -> bytes:
        self._report(self.tell() / self._size)
        return super().read(size)


def reply_of(response: httpx.Response) -> Reply:
    reply: Reply = response.json(object_hook=Reply)
    return reply


def _plain(value: Any) -> Any:
    """For a series, an index or a range among the options."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _form_value(value: Any) -> Any:
    if isinstance(value, dict):
        return orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY).decode()
    return value if isinstance(value, str | int | float) else _plain(value)


def _problem(response: httpx.Response) -> dict[str, Any]:
    if response.headers.get("Content-Type") == "application/problem+json":
        return reply_of(response)
    detail = f"The reply was {response.status_code} {response.reason_phrase}: {quote(response.text, 200)}"
    return {"status": response.status_code, "code": "unexpected_reply", "detail": detail}


def _error(problem: dict[str, Any]) -> ParafitError:
    error = ParafitError(problem["code"], problem["detail"])
    error.status = problem["status"]
    return error

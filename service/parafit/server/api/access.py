"""Who may call what: bearer keys or, without them, only callers on this machine."""

import re
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from ipaddress import ip_address

from parafit.errors import quote
from parafit.server.api.problems import RefusedError
from parafit.server.settings import Settings

Headers = Mapping[bytes, bytes]

PUBLIC = re.compile(r"/(health(/live)?|v2/health/(live|ready)|docs|openapi\.json|(static|docs)/.*)?")
_FOR_PREDICT_KEYS = re.compile(
    r"POST /models/[^/]+/predict(-file)?"
    r"|POST /v2/models/[^/]+(/versions/[^/]+)?/infer"
    r"|GET /v2(/models/[^/]+(/versions/[^/]+)?(/ready)?)?"
    r"|GET /metrics"
)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Keys:
    def __init__(self, settings: Settings) -> None:
        # Looking up digests takes no longer for a guess that is nearly right.
        self._full = {sha256(key.encode()).digest() for key in settings.api_keys}
        self._predicting = {sha256(key.encode()).digest() for key in settings.predict_keys}

    def check(self, method: str, path: str, headers: Headers) -> bool:
        """Whether the caller may use stored data sets. Raises if it may not make this call at all."""
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        digest = sha256(key.strip()).digest() if scheme.lower() == b"bearer" else None
        if digest in self._full:
            return True
        if PUBLIC.fullmatch(path):
            return False
        if digest not in self._predicting:
            reason = "This key is not known." if digest else "This route needs a key."
            raise RefusedError(401, "unauthorized", f"{reason} Send the header Authorization: Bearer <key>.")
        if not _FOR_PREDICT_KEYS.fullmatch(f"{method} {path}"):
            raise RefusedError(403, "forbidden", "This key can only predict.")
        return False


class LocalOnly:
    """Stops a web page from calling a keyless service, directly or by pointing its own name at loopback."""

    def __init__(self, settings: Settings) -> None:
        self._hosts = {host.lower() for host in settings.allowed_hosts}
        self._origins = {origin.lower().rstrip("/") for origin in settings.allowed_origins}
        self._check = lru_cache(256)(self._check_names)

    def check(self, method: str, path: str, headers: Headers) -> bool:
        self._check(headers.get(b"host", b"localhost"), headers.get(b"origin"))
        return True

    def _check_names(self, host_header: bytes, origin_header: bytes | None) -> None:
        host = host_header.decode("latin-1").lower()
        name = re.sub(r":[0-9]*$", "", host).strip("[]")
        if not (is_loopback(name) or name in self._hosts or host in self._hosts):
            detail = f"The host {quote(name)} is not allowed. Add it to PARAFIT_ALLOWED_HOSTS, or set keys."
            raise RefusedError(403, "foreign_host", detail)
        if origin_header is not None:
            origin = origin_header.decode("latin-1").lower()
            if origin not in (f"http://{host}", f"https://{host}", *self._origins):
                detail = f"The origin {quote(origin)} is not allowed. Add it to PARAFIT_ALLOWED_ORIGINS."
                raise RefusedError(403, "foreign_origin", detail)

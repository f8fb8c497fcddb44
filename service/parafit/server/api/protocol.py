"""uvicorn's fast HTTP parser, with fewer packets, and mended for clients that offer an upgrade."""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_SMALL_BYTES = 16_384


class _JoinedWrites:
    """Sends a small reply's head and body together, since a send costs a tenth of a prediction."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.is_closing = transport, transport.is_closing
        self._soon = asyncio.get_running_loop().call_soon
        self._held = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if len(self._held) + len(data) > _SMALL_BYTES:
            self._flush()
            self._transport.write(data)
            return
        if not self._held:
            self._soon(self._flush)
        self._held += data

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)


class Http11Protocol(HttpToolsProtocol):
    """Declines every upgrade, and keeps the body.

    Java's standard client offers `Upgrade: h2c` with its first request. httptools takes what follows the
    headers for the new protocol, and so drops the body. Such a request is parsed again without the offer.
    """

    def connection_made(self, transport: Any) -> None:
        super().connection_made(_JoinedWrites(transport))  # type: ignore[arg-type]

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from starting on the request that the parser has cut short."""
        return True

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as offer:
                if self.scope["method"] == "CONNECT":
                    break
                data = self._head_without_offer() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                break
        return self.send_400_response("The request is not valid HTTP/1.1.")

    def _head_without_offer(self) -> bytes:
        start = (
            f"{self.scope['method']} ".encode() + self.url + f" HTTP/{self.scope['http_version']}".encode()
        )
        headers = [name + b": " + value for name, value in self.headers if name != b"upgrade"]
        return b"\r\n".join([start, *headers, b"", b""])

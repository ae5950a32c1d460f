"""A worker's side of its channel to convrig; src/support/process/client.h is the other.

Records travel as lines of JSON. A worker that handles tensors has a second socket for their bytes.
"""

from __future__ import annotations

import json
import socket
from collections.abc import Iterator
from typing import Any

Request = dict[str, Any]

CHANNEL = 3


def _private_socket(descriptor: int) -> socket.socket:
    opened = socket.socket(fileno=descriptor)
    opened.set_inheritable(False)
    return opened


class Link:
    def __init__(self, channel: int = CHANNEL, data: int | None = None) -> None:
        self._channel = _private_socket(channel)
        self._lines = self._channel.makefile("rb")
        if data is not None:
            self._data = _private_socket(data)

    def requests(self) -> Iterator[Request]:
        """Until convrig hangs up."""
        return map(json.loads, self._lines)

    def send(self, record: dict[str, Any]) -> None:
        self._channel.sendall(json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n")

    def report(self, event: str, **fields: object) -> None:
        self.send({"event": event, **fields})

    def report_bytes(self, event: str, payload: memoryview, **fields: object) -> None:
        self.report(event, bytes=payload.nbytes, **fields)
        self._data.sendall(payload)

    def fill(self, buffer: memoryview) -> None:
        while buffer.nbytes:
            size = self._data.recv_into(buffer)
            if size == 0:
                raise EOFError("convrig stopped sending the inputs")
            buffer = buffer[size:]

"""A job's two sockets to convrig: one for lines of JSON, one for the bytes of tensors."""

from __future__ import annotations

import json
import socket
from typing import Any

Request = dict[str, Any]


class Link:
    def __init__(self, lines: int, data: int) -> None:
        self._lines = socket.socket(fileno=lines)
        self._data = socket.socket(fileno=data)
        self._lines.set_inheritable(False)
        self._data.set_inheritable(False)

    def request(self) -> Request:
        with self._lines.makefile("rb") as file:
            request: Request = json.loads(file.readline())
        return request

    def report(self, event: str, **fields: object) -> None:
        line = json.dumps({"event": event, **fields}, ensure_ascii=False)
        self._lines.sendall(line.encode(errors="replace") + b"\n")

    def report_bytes(self, event: str, payload: memoryview, **fields: object) -> None:
        self.report(event, bytes=payload.nbytes, **fields)
        self._data.sendall(payload)

    def fill(self, buffer: memoryview) -> None:
        while buffer.nbytes:
            size = self._data.recv_into(buffer)
            if size == 0:
                raise EOFError("convrig stopped sending the inputs")
            buffer = buffer[size:]

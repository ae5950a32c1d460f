"""The resident worker of `--backend torch`: it answers one JSON line with another, on descriptor 3.

convrig owns the data and judges the results. This side runs the layer and reads the clock.
"""

import json
import socket
import sys
from typing import Any, TextIO

CHANNEL = 3


def send(channel: TextIO, reply: dict[str, Any]) -> None:
    channel.write(json.dumps(reply) + "\n")
    channel.flush()


def main() -> None:
    connection = socket.socket(fileno=CHANNEL)
    requests, replies = connection.makefile("r"), connection.makefile("w")
    try:
        from convrig_torch.worker import Worker

        worker = Worker(**json.loads(sys.argv[1]))
        send(replies, worker.describe())
    except Exception as error:
        send(replies, {"status": "error", "message": str(error), "lost": True})
        return
    for line in requests:
        send(replies, worker.answer(json.loads(line)))


if __name__ == "__main__":
    main()

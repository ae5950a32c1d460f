"""The resident worker of `--backend torch`: it answers each of convrig's records with another.

convrig owns the data and judges the results. This side runs the layer and reads the clock.
"""

import json
import os
import sys

sys.path.insert(1, os.path.dirname(sys.path[0]))

from link import Link  # noqa: E402


def main() -> None:
    link = Link()
    try:
        from convrig_torch.worker import Worker

        worker = Worker(**json.loads(sys.argv[1]))
        link.send(worker.describe())
    except Exception as error:
        link.send({"status": "error", "message": str(error), "lost": True})
        return
    for request in link.requests():
        link.send(worker.answer(request))


if __name__ == "__main__":
    main()

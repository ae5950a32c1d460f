"""The resident worker of `--backend torch` and of a Python plug-in: it answers each of convrig's records with another.

convrig owns the data and judges the results. This side runs the layer and reads the clock.
"""

import json
import os
import sys

sys.path[1:1] = os.path.dirname(sys.path[0]), os.path.join(os.path.dirname(sys.path[0]), "capture")

from link import Link  # noqa: E402


def main() -> None:
    link = Link()
    try:
        from convrig_torch.plugin_worker import PluginWorker
        from convrig_torch.worker import Worker

        del sys.path[:3]  # Our modules must not stand in for those beside a plug-in.
        arguments = json.loads(sys.argv[1])
        worker = (PluginWorker if "plugin" in arguments else Worker)(**arguments)
        link.send(worker.describe())
    except Exception as error:
        link.send({"status": "error", "message": str(error), "lost": True})
        return
    for request in link.requests():
        link.send(worker.answer(request) | {"token": request["token"]})


if __name__ == "__main__":
    main()

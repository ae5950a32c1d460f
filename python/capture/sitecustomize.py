"""How capture, tune and apply get into a program: this folder is first on PYTHONPATH, so Python runs this file."""

import importlib.util
import os
import sys


def _watch_for_torch() -> None:
    loaded_before = set(sys.modules)
    try:
        from convrig_capture import startup

        startup.watch_for_torch(os.environ["CONVRIG_CAPTURE_FOLDER"])
    except Exception:
        # The program must run regardless. convrig reports it if no process could be watched.
        pass
    # A module that we loaded would otherwise stand in for one of the same name in the program's own folder.
    for name in set(sys.modules) - loaded_before:
        if not name.startswith(("convrig_capture", "importlib")):
            del sys.modules[name]


def _run_the_hidden_sitecustomize() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    ours = sys.modules.pop(__name__)
    spec = importlib.util.find_spec(__name__)
    sys.modules[__name__] = ours
    if spec is not None and spec.loader is not None:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


_watch_for_torch()
_run_the_hidden_sitecustomize()

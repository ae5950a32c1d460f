"""Runs whole models for `convrig reference` and `convrig target`; src/models/worker is the other side.

worker.py job FRAMEWORK DEVICE      does one task: lines of JSON on descriptor 3, tensors on 4
worker.py server FRAMEWORK DEVICE   imports the framework, and forks such a job for each request on descriptor 3
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import os
import signal
import socket
import sys
import traceback
from typing import NoReturn

# As a package, so that our modules' plain names hide none that a framework or a sample imports.
sys.path[0] = os.path.dirname(sys.path[0])

from link import Link  # noqa: E402

from models.framework import Framework, Unavailable  # noqa: E402
from models.refusal import Refusal  # noqa: E402

PR_SET_PDEATHSIG = 1


def import_framework(name: str, device: str) -> type[Framework]:
    # NumPy's BLAS would start a pool of threads as it loads, and no model uses it.
    chosen = os.environ.get("OPENBLAS_NUM_THREADS")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.disable()
    try:
        importlib.import_module("models.tasks")  # And with it NumPy.
        del os.environ["OPENBLAS_NUM_THREADS"]
        os.environ.update({} if chosen is None else {"OPENBLAS_NUM_THREADS": chosen})
        framework: type[Framework] = importlib.import_module(f"models.{name}_framework").FRAMEWORK
        framework.preload(device)
    except Exception as error:
        raise Unavailable(f"{sys.executable} cannot import {name} ({error}); choose another with --python") from error
    # The collector then never walks the framework's objects, which would copy their pages in every fork.
    gc.freeze()
    gc.enable()
    return framework


def report_failure(link: Link, error: BaseException) -> None:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    first = lines[0] if lines else ""
    # Paddle starts its messages with a traceback of its own.
    first = next((line for line in lines if line.startswith("(") or "Error: " in line), first)
    link.report(
        "error",
        message=first if isinstance(error, Unavailable) else f"{type(error).__name__}: {first}"[:500],
        traceback="".join(traceback.format_exception(type(error), error, error.__traceback__, limit=-6))[-4000:],
        memory=isinstance(error, MemoryError)
        or any(s in str(error).lower() for s in ("out of memory", "allocate memory")),
    )


def do_job(link: Link, name: str, device: str, framework: type[Framework] | None = None) -> NoReturn:
    try:
        # When memory runs out, the system should choose this process.
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")
        framework = framework or import_framework(name, device)
        link.report("ready")
        request = next(link.requests())
        importlib.import_module("models.tasks").TASKS[request["task"]](framework(request), request, link)
        link.report("done")
    except Refusal as refusal:
        link.report("refusal", message=str(refusal))
    except BaseException as error:
        report_failure(link, error)
    finally:
        # A framework can take a second to wind up, and has nothing to save.
        os._exit(0)


def serve(name: str, device: str) -> None:
    framework = import_framework(name, device)
    if not framework.can_fork():
        return
    control = socket.socket(fileno=3)
    server, job = os.getpid(), 0
    while descriptors := socket.recv_fds(control, 1, 3)[1]:
        if job:
            os.waitpid(job, 0)
        lines, data, printed = descriptors
        job = os.fork()
        if job == 0:
            os.setpgid(0, 0)
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() != server:
                os._exit(1)
            control.close()
            os.dup2(printed, 1)
            os.dup2(printed, 2)
            do_job(Link(lines, data), name, device, framework)
        with contextlib.suppress(OSError):
            os.setpgid(job, job)
        for descriptor in descriptors:
            os.close(descriptor)
        control.sendall(b"%d\n" % job)
        ending = os.waitid(os.P_PID, job, os.WEXITED | os.WNOWAIT)
        assert ending is not None
        with contextlib.suppress(OSError):
            os.killpg(job, signal.SIGKILL)
        control.sendall(b"%d\n" % (ending.si_status if ending.si_code == os.CLD_EXITED else -ending.si_status))


if __name__ == "__main__":
    role, framework_name, device_name = sys.argv[1:]
    if role == "server":
        serve(framework_name, device_name)
    else:
        do_job(Link(data=4), framework_name, device_name)

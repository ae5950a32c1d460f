"""Time spent outside the models' own calls: `convrig reference` and `target` against GraphNet's PyTorch scripts.

Both run on copies of the samples whose forward() notes how long each call takes, so the subtraction is exact.
Run it with a Python that has PyTorch and what GraphNet imports.
"""

import argparse
import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36

CALL_TIMER = """

def _timed(forward):
    import time

    def timed(self, **inputs):
        began = time.perf_counter()
        outputs = forward(self, **inputs)
        seconds = time.perf_counter() - began
        with open("calls.txt", "a") as calls:
            print(seconds, file=calls)
        return outputs

    return timed


GraphModule.forward = _timed(GraphModule.forward)
"""


def children_time() -> float:
    """The CPU time of every process that was started, also of those that their parents left behind."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return os.times().children_user + os.times().children_system


def seconds_outside(
    label: str, command: list[str], folder: Path, environment: dict[str, str], clock: Callable[[], float]
) -> float:
    (folder / "calls.txt").write_text("")
    with open(folder / f"{label.replace(' ', '_')}.log", "w") as log:
        began = clock()
        subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log, check=True)
        total = clock() - began
    calls = [float(line) for line in (folder / "calls.txt").read_text().split()]
    outside = total - sum(calls)
    print(f"{label:20} {total:7.2f} s in all, {sum(calls):7.2f} s in {len(calls)} calls, {outside:6.2f} s outside")
    return outside


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphnet", type=Path, help="a checkout of GraphNet")
    parser.add_argument("allow_list", type=Path, help="the samples; those outside samples/ are passed over")
    parser.add_argument("--convrig", type=Path, default=Path(__file__).parents[1] / "build/bin/convrig")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave the logs and references there")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, which a busy machine changes less")
    arguments = parser.parse_args()
    clock, timer = time.perf_counter, CALL_TIMER
    if arguments.cpu_time:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
        clock, timer = children_time, CALL_TIMER.replace("perf_counter", "process_time")

    environment = os.environ | {
        "PYTHONPATH": str(arguments.graphnet.resolve()),
        "CONVRIG_PYTHON": sys.executable,
        "GRAPH_NET_FLUCTUATION_DETECT_THRESHOLD": "inf",  # Or it drops noisy samples, and does less work.
    }
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        for sample in arguments.allow_list.read_text().split():
            if sample.startswith("samples/"):
                shutil.copytree(arguments.graphnet / sample, folder / sample)
                with open(folder / sample / "model.py", "a") as model:
                    model.write(timer)

        few_calls = ["--compiler", "nope", "--warmup", "1", "--trials", "2"]
        for role, settings in (("reference", few_calls), ("target", [])):
            flags = ["--model-path", "samples", "--device", "cpu", *settings, "--reference-dir"]
            ours = [str(arguments.convrig.resolve()), role, *flags, "ours"]
            # GraphNet's target cannot read its own reference where Python gives the processor no name.
            theirs = [sys.executable, "-m", f"graph_net.torch.test_{role}_device", *flags]
            theirs.append("theirs" if role == "reference" else "ours")
            our_seconds = seconds_outside(f"convrig {role}", ours, folder, environment, clock)
            their_seconds = seconds_outside(f"GraphNet {role}", theirs, folder, environment, clock)
            print(f"{role}: convrig spends 1/{their_seconds / our_seconds:.1f} of GraphNet's time outside the calls\n")


if __name__ == "__main__":
    main()

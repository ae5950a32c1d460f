"""Time spent outside the models' own calls: `convrig reference` and `target` against GraphNet's PyTorch scripts.

Both run on copies of the samples whose forward() notes how long each call takes, so the subtraction is exact.
Run it with a Python that has PyTorch and what GraphNet imports.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def seconds_outside(label: str, command: list[str], folder: Path, environment: dict[str, str]) -> float:
    (folder / "calls.txt").write_text("")
    with open(folder / f"{label.replace(' ', '_')}.log", "w") as log:
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log, check=True)
        wall = time.perf_counter() - began
    calls = [float(line) for line in (folder / "calls.txt").read_text().split()]
    outside = wall - sum(calls)
    print(f"{label:20} {wall:7.2f} s in all, {sum(calls):7.2f} s in {len(calls)} calls, {outside:6.2f} s outside")
    return outside


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphnet", type=Path, help="a checkout of GraphNet")
    parser.add_argument("allow_list", type=Path, help="the samples; those outside samples/ are passed over")
    parser.add_argument("--convrig", type=Path, default=Path(__file__).parents[1] / "build/bin/convrig")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave the logs and references there")
    arguments = parser.parse_args()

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
                    model.write(CALL_TIMER)

        few_calls = ["--compiler", "nope", "--warmup", "1", "--trials", "2"]
        for role, settings in (("reference", few_calls), ("target", [])):
            flags = ["--model-path", "samples", "--device", "cpu", *settings, "--reference-dir"]
            ours = [str(arguments.convrig.resolve()), role, *flags, "ours"]
            # GraphNet's target cannot read its own reference where Python gives the processor no name.
            theirs = [sys.executable, "-m", f"graph_net.torch.test_{role}_device", *flags]
            theirs.append("theirs" if role == "reference" else "ours")
            our_seconds = seconds_outside(f"convrig {role}", ours, folder, environment)
            their_seconds = seconds_outside(f"GraphNet {role}", theirs, folder, environment)
            print(f"{role}: convrig spends 1/{their_seconds / our_seconds:.1f} of GraphNet's time outside the calls\n")


if __name__ == "__main__":
    main()

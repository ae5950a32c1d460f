"""The time to list a model's convolutions: convrig against a PyTorch process, from start to exit.

Run it with a Python that has torch and torchvision.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# The quickest way that PyTorch offers: tensors without data.
LIST_IN_PYTORCH = """
import torch, torchvision
with torch.device("meta"):
    model = torchvision.models.resnet50().eval()
    for module in model.modules():
        if isinstance(module, torch.nn.Conv2d):
            module.register_forward_pre_hook(lambda layer, inputs: print(layer, inputs[0].shape))
    model(torch.empty(4, 3, 224, 224))
"""


def median_seconds(command: list[str], repeats: int) -> float:
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--convrig", default=Path(__file__).parents[1] / "build/bin/convrig")
    capture = [str(parser.parse_args().convrig), "capture", "--quiet"]

    theirs = median_seconds([sys.executable, "-c", LIST_IN_PYTORCH], 3)
    ours = median_seconds([*capture, "--model", "resnet50"], 50)
    print(f"resnet50: PyTorch {theirs:.2f} s, convrig {1000 * ours:.1f} ms, {theirs / ours:.0f} times faster")
    with tempfile.TemporaryDirectory() as folder:
        preset = median_seconds([*capture, "--preset", "full", "-o", folder], 5)
    print(f"the full preset, to CK's two files: {preset:.3f} s")


if __name__ == "__main__":
    main()

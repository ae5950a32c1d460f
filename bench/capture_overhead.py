"""How much `convrig capture` slows a training step. Run it with a Python that has torch and torchvision.

One copy of a training program runs plainly and one under capture. They take turns, so both meet the same machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

# Model, batch and image size. The small ones are bound by the host, where the hook's cost shows most.
CASES = {
    "cpu": [("resnet18", 4, 224), ("resnet18", 2, 64)],
    "cuda": [("resnet50", 8, 224), ("resnet50", 64, 224), ("resnet50", 256, 224)],
}


def train_on_request(device: str) -> None:
    """Each line of stdin names a case; the answer is the time of one step, in seconds."""
    import torch
    import torchvision

    on_gpu = device == "cuda"
    layout = torch.channels_last if on_gpu else torch.contiguous_format
    # On the CPU, one thread's own time stays meaningful on a machine that has other work.
    clock = time.perf_counter if on_gpu else time.process_time
    torch.set_num_threads(1)
    if not on_gpu:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    current = None
    print(json.dumps(f"{torch.cuda.get_device_name() if on_gpu else 'CPU'}, PyTorch {torch.__version__}"), flush=True)
    for line in sys.stdin:
        if line != current:
            current = line
            name, batch, size = json.loads(line)
            torch.manual_seed(0)
            model = torchvision.models.get_model(name).to(device, memory_format=layout)
            optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
            images = torch.randn(batch, 3, size, size, device=device).to(memory_format=layout)
            labels = torch.randint(1000, (batch,), device=device)
        start = clock()
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=on_gpu):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        if on_gpu:
            torch.cuda.synchronize()
        print(clock() - start, flush=True)


def ask(trainer: Any, case: tuple[str, int, int]) -> float:
    trainer.stdin.write(json.dumps(case) + "\n")
    trainer.stdin.flush()
    return float(trainer.stdout.readline())


def compare(trainers: list[Any], case: tuple[str, int, int], seconds: float) -> str:
    for trainer in 3 * trainers:
        ask(trainer, case)
    times: list[list[float]] = [[], []]
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or len(times[0]) < 4:
        for side in (0, 1, 1, 0):
            times[side].append(ask(trainers[side], case))
    ratios = [captured / plain for plain, captured in zip(*times, strict=True)]
    low, middle, high = (100 * (ratio - 1) for ratio in statistics.quantiles(ratios))
    plain_ms, captured_ms = (1000 * statistics.median(side) for side in times)
    return (
        f"{case[0]}, batch {case[1]}, {case[2]}x{case[2]}: {plain_ms:.2f} ms plain, {captured_ms:.2f} ms captured; "
        f"overhead {middle:+.1f}% (quartiles {low:+.1f}% and {high:+.1f}% of {len(ratios)} pairs)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(CASES), default="cpu")
    parser.add_argument("--seconds", type=float, default=4, help="how long to measure each case")
    parser.add_argument("--convrig", default=Path(__file__).parents[1] / "build/bin/convrig")
    parser.add_argument("--trainer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.trainer:
        return train_on_request(options.device)

    # Whether malloc hands memory back after each step is a matter of luck, and alone sets two processes 10% apart.
    os.environ.update(MALLOC_TRIM_THRESHOLD_=str(1 << 32), MALLOC_MMAP_MAX_="0")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "work.jsonl")
        plain = [sys.executable, __file__, "--trainer", "--device", options.device]
        with ExitStack() as stack:
            trainers: list[Any] = [
                stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
                for command in (plain, [str(options.convrig), "capture", "--quiet", "-o", str(output), "--", *plain])
            ]
            print(*{json.loads(trainer.stdout.readline()) for trainer in trainers})
            for case in CASES[options.device]:
                print(compare(trainers, case, options.seconds), flush=True)
        if not output.read_text():
            sys.exit("nothing was captured, so these times mean nothing")


if __name__ == "__main__":
    main()

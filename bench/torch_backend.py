"""`convrig run --backend torch` against a Python process for each shape, on one workload and in one run.

convrig does the whole workload, verified and timed. The peer is timed on evenly spaced shapes and scaled up; it runs
each shape once, with cudnn.benchmark off, and neither checks nor times it.

    python3 bench/torch_backend.py WORKLOAD --device cuda
"""

import argparse
import collections
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ONE_SHAPE = """
import json, sys, torch
p, device = json.loads(sys.argv[1]), sys.argv[2]
rank = len(p["input"])
dtype = {"f16": torch.float16, "bf16": torch.bfloat16}.get(p["dtype"], torch.float32)
layer = getattr(torch.nn, f"Conv{'Transpose' if p.get('transposed') else ''}{rank}d")(
    p["c"], p["k"], p["filter"], p["stride"], p["pad_begin"], dilation=p["dilation"], groups=p["groups"], bias=False,
    device=device, dtype=dtype).requires_grad_(p["dir"] == "bwd_weight")
x = torch.randn(p["n"], p["c"], *p["input"], device=device, dtype=dtype)
if p["layout"] == "nhwc":
    x = x.movedim(1, -1).contiguous().movedim(-1, 1)
y = layer(x.requires_grad_(p["dir"] == "bwd_data"))
if p["dir"] != "fwd":
    y.backward(y.detach())
if device != "cpu":
    torch.cuda.synchronize()
"""


def timed(*command: str) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(f"exit status {done.returncode}: {done.stderr[-2000:]}")
    if done.returncode not in (0, 1, 3) or (done.returncode != 0 and not done.stdout):
        sys.exit(1)
    return time.perf_counter() - start, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload")
    parser.add_argument("--device", default="cuda", choices=["cpu", "cuda"])
    parser.add_argument("--sample", type=int, default=4, help="how many shapes the peer is timed on")
    parser.add_argument("--convrig", default=str(Path(__file__).parents[1] / "build/bin/convrig"))
    parser.add_argument("--output", type=Path, help="where to keep convrig's rows")
    options, selection = parser.parse_known_args()

    problems = timed(options.convrig, "convert", options.workload, *selection)[1].splitlines()
    count = min(options.sample, len(problems))
    lines = [(2 * i + 1) * len(problems) // (2 * count) for i in range(count)]
    # The least of the first shape's two runs, so that neither side pays for reading PyTorch from the disk.
    peer = [timed(sys.executable, "-c", ONE_SHAPE, problems[line], options.device)[0] for line in [lines[0], *lines]]
    peer[:2] = [min(peer[:2])]
    peer_seconds = statistics.mean(peer) * len(problems)
    print(f"a process per shape: {', '.join(f'{s:.2f}' for s in peer)} s on problems {[line + 1 for line in lines]}")
    print(f"  so {peer_seconds:.0f} s for all {len(problems)}", flush=True)

    run = (options.convrig, "run", options.workload, *selection, "--backend", "torch", "--python", sys.executable)
    for kernel in ("all", "default") if options.device == "cuda" else ("all",):
        seconds, text = timed(*run, "--device", options.device, "--kernel", kernel, "--format", "jsonl")
        rows = [json.loads(line) for line in text.splitlines()]
        outcomes = collections.Counter(f"{row['kernel']} {row['status']} {row['verdict']}" for row in rows)
        print(f"--kernel {kernel}: {seconds:.1f} s, {peer_seconds / seconds:.1f} times faster")
        print(f"  {rows[0]['library']} on {rows[0]['device']}: {dict(outcomes)}", flush=True)
        if options.output and kernel == "all":
            options.output.write_text(text)


if __name__ == "__main__":
    main()

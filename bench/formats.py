"""Measures the readers: speed beside a peer on 1 GB files, growth with ten times the input, and start-up.

Times are processor time, user and system, which other work on the machine disturbs least. No program here has threads.

bench/formats.py [--megabytes 1000] [--only trace miopen growth startup] [--trace FILE]
"""

import argparse
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("CONVRIG_BUILD", ROOT / "build")) / "bin" / "convrig"
SAMPLES = ROOT / "tests" / "data" / "formats"
Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(command: Command) -> Cost:
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status != 0:
        sys.exit(f"failed: {command}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def best_of(repeats: int, command: Command) -> Cost:
    return min(cost_of(command) for _ in range(repeats))


def fill(path: Path, megabytes: float, parts: Iterator[str], head: str = "", tail: str = "") -> Path:
    with path.open("w") as file:
        size = file.write(head)
        while size < megabytes * 1e6:
            size += file.write(next(parts))
        file.write(tail)
    return path


def made_up_step() -> list[dict[str, Any]]:
    """A GPU training step's mix of events: per layer, a convolution and three other operations, each with a kernel."""
    events: list[dict[str, Any]] = []
    for i in range(200):
        c = 16 * (1 + i // 4 % 20)
        sizes = [[32, c, 28, 28], [c, c, 3, 3]] + [[]] * 11
        strides = [[784 * c, 784, 28, 1], [9 * c, 9, 3, 1]] + [[]] * 11
        values = ["", "", "", "[1, 1]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "1", "False", "False", "True", "True"]
        names = ["aten::conv2d", "aten::convolution", "aten::_convolution", "aten::cudnn_convolution", "aten::empty"]
        count = 13 if i % 4 == 0 else 2
        args = {"External id": i, "Record function id": 0, "Concrete Inputs": values[:count], "Ev Idx": i}
        args |= {"Input type": ["c10::Half"] * count, "Input Dims": sizes[:count], "Input Strides": strides[:count]}
        where = {"ph": "X", "pid": 4244, "tid": 4244}
        for depth, name in enumerate(names if i % 4 == 0 else ["aten::relu", "aten::clamp_min", "aten::empty"]):
            op = {"cat": "cpu_op", "name": name, "ts": 100 * i + depth, "dur": 60.125 - 2 * depth, "args": args}
            events.append(where | op)
        link = {"External id": i, "correlation": i}
        events.append(where | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": 100 * i + 9, "dur": 4.5})
        events[-1]["args"] = link | {"cbid": 211}
        events.append(where | {"cat": "kernel", "name": f"void kernel_{c}<{'half, ' * 30}>", "ts": 100 * i, "dur": 9.5})
        events[-1]["args"] = {"queued": 0, "device": 0, "stream": 7} | link | {"grid": [264, 1, 1], "block": [32, 1, 1]}
        events += [where | {"ph": phase, "id": i, "ts": 100 * i, "cat": "ac2g", "name": "ac2g"} for phase in "sf"]
    return events


def steps_of(events: list[dict[str, Any]]) -> Iterator[str]:
    """The events again and again, later each time and with new correlations, laid out as the profiler does."""
    first = min(float(event["ts"]) for event in events if event["ph"] == "X")
    length = max(float(event["ts"]) + event.get("dur", 0) for event in events) - first + 1
    keys = ["ph", "cat", "name", "pid", "tid", "ts", "dur"]
    text = ""
    for event in events:
        line = json.dumps({key: event[key] for key in keys if key in event} | {**event, "args": 0})
        line = line.replace('"args": 0', f'\n    "args": {{\n      {json.dumps(event.get("args", {}))[1:-1]}\n    }}')
        text += f"  {{\n    {line[1:-1]}\n  }},\n"
    pieces = re.split(r'("ts": |"correlation": )([\d.]+)', text)
    numbers = [float(number) for number in pieces[2::3]]
    for step in range(sys.maxsize):
        pieces[2::3] = [
            f"{number + step * length + 7e12:.3f}" if key == '"ts": ' else str(int(number) + step * 10**7)
            for key, number in zip(pieces[1::3], numbers, strict=True)
        ]
        yield "".join(pieces)


def write_trace(path: Path, megabytes: float, real: Path | None = None) -> Path:
    events = made_up_step()
    if real is not None:
        text = gzip.decompress(real.read_bytes()) if real.suffix == ".gz" else real.read_bytes()
        events = json.loads(text)["traceEvents"]
    head = '{"deviceProperties": [{"computeMajor": 9}], "traceEvents": [\n'
    return fill(path, megabytes, steps_of(events), head, '{"ph": "M"}]}\n')


def write_miopen_log(path: Path, megabytes: float) -> Path:
    command = "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver convfp16 -n 32 -c {} -H 28 -W 28 -k 64 -y 3"
    command += " -x 3 -p 1 -q 1 -u 1 -v 1 -l 1 -j 1 -m conv -g 1 -F {} -t 1\n"
    other = "MIOpen(HIP): Command [LogCmdBNorm] ./bin/MIOpenDriver bnormfp16 -n 32 -c 64 -H 28 -W 28 -m 1 --forw 1\n"
    step = "".join(command.format(c, direction) + other for c in range(1, 51) for direction in (1, 2, 4))
    return fill(path, megabytes, iter(lambda: step, None))


def write_repeats(name: str, path: Path, megabytes: float) -> Path:
    """The tests' sample again and again, with a batch size that takes 10,000 values."""
    sample = sorted((SAMPLES / name).iterdir())[0].read_text()
    head, tail = "", ""
    if name in ("csv", "shape-csv", "ck-dataset", "tracelens"):
        head, sample = sample[: sample.index("\n") + 1], sample[sample.index("\n") + 1 :]
    elif name in ("ck-json", "replay-ir", "torch-trace"):
        start, end = sample.index("[") + 1, sample.rindex("]")
        head, sample, tail = sample[:start], sample[start:end] + ",", sample[end:]
    before = ["-n ", '"n":', '"N": ', "mb", "nchw,", "^2,1,", "-8-8-", "1 2 1 ", r"\[(?=2, ?[46],)"]
    batch = "(?:" + "|".join(f"(?<={text})" for text in before) + ")2(?=[-,_ ])"
    pieces = re.split(batch, sample, flags=re.MULTILINE) if name != "torch-trace" else [sample]
    return fill(path, megabytes, (str(1 + i % 10_000).join(pieces) for i in range(sys.maxsize)), head, tail)


def write_model(path: Path, megabytes: float) -> Path:
    """A chain of convolutions, each after a Reshape whose shape has to be folded. It has 500 layers per megabyte."""
    script = f"""
import onnx, onnx.helper as h
nodes = []
for i in range({int(500 * megabytes)}):
    x, s, r = (name + str(i) for name in "xsr")
    nodes += [h.make_node("Shape", [x], [s]), h.make_node("Reshape", [x, s], [r])]
    nodes += [h.make_node("Conv", [r, "w"], ["x" + str(i + 1)])]
inputs = [h.make_tensor_value_info("x0", 1, [1, 4, 8, 8]), h.make_tensor_value_info("w", 1, [4, 4, 1, 1])]
onnx.save(h.make_model(h.make_graph(nodes, "g", inputs, [])), {str(path)!r}, format="protobuf")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    return path


def write_workbook(path: Path, megabytes: float) -> Path:
    """The tests' sample, with its last row again and again. The size is that of its XML."""
    with zipfile.ZipFile(SAMPLES / "xlsx" / "stored.xlsx") as sample, zipfile.ZipFile(path, "w") as book:
        for name in sample.namelist():
            text = sample.read(name).decode()
            row = text[text.rfind("<row") : text.rfind("</sheetData>")]
            book.writestr(name, text.replace(row, row * int(megabytes * 1e6 / len(row))) if row else text)
    return path


def write_profile(path: Path, megabytes: float) -> Path:
    """The tests' sample, with its last event again and again, and its model beside it."""
    script = f"""
import onnx, onnx.helper as h
inputs = [h.make_tensor_value_info("x", 1, None), h.make_tensor_value_info("w", 1, [6, 4, 3, 3])]
node = h.make_node("Conv", ["x", "w"], ["y"], name="stem", pads=[1, 1, 1, 1])
onnx.save(h.make_model(h.make_graph([node], "g", inputs, [])), {str(path.with_suffix(".onnx"))!r})
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    event = (SAMPLES / "ort-profile" / "run.json").read_text().splitlines()[-2]
    return fill(path, megabytes, iter(lambda: event + ",\n", None), "[\n", event + "]\n")


def beside_peer(title: str, path: Path, peer_name: str, peer: Command, peer_repeats: int) -> None:
    ours, theirs = best_of(3, [PROGRAM, "convert", path]), best_of(peer_repeats, peer)
    print(
        f"{title}, {path.stat().st_size / 1e6:.0f} MB: convrig {ours.seconds:.2f} s in {ours.megabytes:.0f} MB;",
        end=" ",
    )
    print(
        f"{peer_name} {theirs.seconds:.2f} s in {theirs.megabytes:.0f} MB; {theirs.seconds / ours.seconds:.1f}x as fast"
    )


def growth(path: Path) -> None:
    writers: dict[str, Callable[[Path, float], Path]] = {"onnx": write_model, "torch-trace (profiler)": write_trace}
    writers |= {"xlsx": write_workbook, "ort-profile": write_profile}
    for folder in sorted(SAMPLES.iterdir()):
        writers.setdefault(folder.name, lambda path, size, name=folder.name: write_repeats(name, path, size))  # type: ignore[misc]
    for name, write in writers.items():
        small, large = (best_of(2, [PROGRAM, "convert", write(path, size)]) for size in (3, 30))
        ratio = large.seconds / small.seconds
        print(f"{name:24} {small.seconds:6.3f} s, and {large.seconds:6.3f} s for ten times the input: {ratio:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["trace", "miopen", "growth", "startup"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--trace", type=Path, help="a real trace to repeat, in place of the made-up step")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        if "trace" in options.only:
            load: Command = [
                sys.executable,
                "-c",
                "import json, os, sys; json.load(open(sys.argv[1])); os._exit(0)",
                path,
            ]
            beside_peer("profiler trace", write_trace(path, options.megabytes, options.trace), "json.load", load, 1)
        if "miopen" in options.only:
            beside_peer("MIOpen log", write_miopen_log(path, options.megabytes), "md5sum", ["md5sum", path], 3)
        if "growth" in options.only:
            growth(path)
    if "startup" in options.only:
        times = [cost_of([PROGRAM, "convert", "conv -n 1 -F 1"]).seconds for _ in range(200)]
        print(f"converting one command: {statistics.median(times) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()

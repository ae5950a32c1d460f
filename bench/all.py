"""Measures every figure of docs/benchmarks.md beside its peer, one benchmark after another.

Run it on an otherwise idle machine, with a Python that has the tests' packages. A benchmark that needs what is not
here is named as skipped.
"""

import argparse
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("CONVRIG_BUILD", HERE.parent / "build"))
CONVRIG = str(BUILD / "bin" / "convrig")
SMALL_STEP = "resnet50 --training --batch-size 1 --no-verification"
TRAINING_STEP = "--training --batch-size 32 --dtype bf16 --layout nhwc"


class Benchmark(NamedTuple):
    name: str
    command: str  # A script of this folder, and its arguments.
    needs: str = ""
    one_thread: bool = False


BENCHMARKS = [
    Benchmark("run-cpu", "run_speed.py {convrig} {resnet50} --device cpu", "torch"),
    Benchmark("run-gpu", "run_speed.py {convrig} {gpu_workload} --device cuda", "torch gpu"),
    Benchmark("probes", "probes.py {convrig}"),
    Benchmark("native-gpu", "native_speed.py {convrig} {gpu_workload}", "gpu"),
    Benchmark("native-cold-gpu", "native_speed.py {convrig} {gpu_workload} --cache cold", "gpu"),
    Benchmark("apply-gpu", "apply_speed.py {programs} {convrig} --plans {plans}", "torchvision gpu"),
    Benchmark("apply-calls-gpu", "apply_calls.py {convrig}", "torch gpu"),
    Benchmark("profiler-gpu", "profiler_agreement.py {gpu_workload} --python {python}", "gpu"),
    Benchmark("benchdnn-cpu", "benchdnn_agreement.py {convrig} {benchdnn} resnet50 --top 8", "benchdnn", True),
    Benchmark("torch-cpu", "torch_backend.py {convrig} resnet50 --training --batch-size 1 --device cpu", "torch"),
    Benchmark("torch-gpu", "torch_backend.py {convrig} {gpu_workload} --device cuda", "torch gpu"),
    Benchmark("python-gpu", "python_plugin.py {convrig}", "torch gpu"),
    Benchmark("public-gpu", "public_kernels.py {cuda_l1} {convrig} --folder {public}", "torch gpu cuda_l1"),
    Benchmark("formats", "formats.py", "onnx"),
    Benchmark("capture", "capture_speed.py {convrig}", "torchvision"),
    Benchmark("hook-cpu", "capture_overhead.py {convrig} --seconds 40", "torchvision"),
    Benchmark("hook-gpu", "capture_overhead.py {convrig} --device cuda", "torchvision gpu"),
    Benchmark("store", "store_overhead.py {convrig} --kernel default"),
    Benchmark("noise-cpu", "compare_noise.py {convrig} --runs 10 --busy 1 --plant 30 -- " + SMALL_STEP, "", True),
    Benchmark("noise-gpu", "compare_noise.py {convrig} -- {gpu_workload} --python {python}", "gpu"),
    Benchmark("page", "page_open.py {convrig}", "playwright chromium"),
    Benchmark("page-compare", "page_compare.py {convrig}", ""),
    Benchmark("models", "models_overhead.py {convrig} {graphnet} {samples}", "torch graphnet samples", True),
    Benchmark("model-faults", "models_faults.py {convrig} {graphnet}", "torch paddle graphnet", True),
    Benchmark("chart", "chart.py", "matplotlib"),
]


def lack_of(need: str, options: argparse.Namespace) -> str:
    """What is missing, in words; empty if nothing is."""
    if need == "gpu":
        return "" if Path("/dev/nvidiactl").exists() else "an NVIDIA GPU"
    if need == "chromium":
        return "" if shutil.which(need) else "Chromium"
    if need in vars(options):
        return "" if vars(options)[need] else f"--{need.replace('_', '-')}"
    return "" if importlib.util.find_spec(need) else f"the Python package {need}"


def placeholders(options: argparse.Namespace, scratch: Path) -> dict[str, str]:
    def workload(name: str, source: str) -> Path:
        subprocess.run([CONVRIG, "convert", *source.split(), "-o", scratch / name], check=True, capture_output=True)
        return scratch / name

    paths = vars(options) | {
        "python": sys.executable,
        "plans": scratch / "plans",
        "public": scratch / "public",
        "resnet50": workload("resnet50.jsonl", "resnet50"),
        "gpu_workload": options.gpu_workload or workload("gpu.jsonl", f"resnet50 mobilenet_v2 {TRAINING_STEP}"),
    }
    quoted = {key: shlex.quote(str(path)) for key, path in paths.items()}
    return quoted | {"convrig": f"--convrig {shlex.quote(CONVRIG)}"}


def measure(benchmark: Benchmark, values: dict[str, str]) -> bool:
    script, *arguments = shlex.split(benchmark.command.format(**values))
    environment = os.environ | ({"OMP_NUM_THREADS": "1"} if benchmark.one_thread else {})
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")]))
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Or a peer might compile PyTorch's modules at every start.
    start = time.monotonic()
    status = subprocess.run([sys.executable, HERE / script, *arguments], env=environment).returncode
    print(f"({time.monotonic() - start:.0f} s; load {os.getloadavg()[0]:.1f}{'; FAILED' if status else ''})")
    return status == 0


def main() -> int:
    names = [benchmark.name for benchmark in BENCHMARKS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--gpu-workload", help="JSON Lines (default: training steps of ResNet-50 and MobileNetV2)")
    parser.add_argument("--programs", default=HERE / "held_out_programs.py", help="a file that apply_speed.py takes")
    parser.add_argument("--benchdnn", help="a benchdnn of the oneDNN that convrig uses")
    parser.add_argument("--cuda-l1", help="CUDA-L1's optimized_cuda_code/h100.json")
    parser.add_argument("--graphnet", help="a checkout of GraphNet")
    parser.add_argument("--samples", help="a list of its samples, one path a line")
    options = parser.parse_args()

    machine = subprocess.run([CONVRIG, "info", "--python", sys.executable], capture_output=True, text=True, check=True)
    print(machine.stdout.partition("\nFormats\n")[0], end="")
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        values = placeholders(options, Path(scratch))
        for benchmark in (one for one in BENCHMARKS if one.name in options.only):
            lacks = [lack for need in benchmark.needs.split() if (lack := lack_of(need, options))]
            print(
                f"\n== {benchmark.name}" + (f": skipped; it needs {' and '.join(lacks)}" if lacks else ""), flush=True
            )
            if not lacks and not measure(benchmark, values):
                failed.append(benchmark.name)
    if failed:
        print(f"\nfailed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

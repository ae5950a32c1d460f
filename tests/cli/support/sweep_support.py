"""What the tests of stores, outside programs and clusters share."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import time
import uuid
from pathlib import Path

from support import BUILD, PROGRAM, RECORD_KEYS, ROOT, convrig, jsonl, record, rows

STAND_INS = Path(__file__).parent / "stand_ins"
CK = ("--backend", "ck", "--profiler-path", STAND_INS / "ckProfiler")
MIOPEN = ("--backend", "miopen", "--driver-path", STAND_INS / "MIOpenDriver")
# With one start of the driver for each problem, and so one row.
MIOPEN_ONCE = (*MIOPEN, "--kernel", "default", "--no-verification")
# The stand-ins' faulty kernels that show in every dtype.
FAULTS = [
    *("gives_zeros", "negates", "scales", "adds_to_its_output", "drops_a_border_row", "flips_the_filter"),
    *("swaps_two_channels", "writes_the_other_layout", "leaves_its_tail", "gives_a_nan"),
]
NVCC = ("nvcc", "-O2", "-Werror=all-warnings", "-Xcompiler", "-fPIC")

# The last two are not in the layout and dtype that the example plug-ins take.
EXAMPLE_PROBLEMS = [
    record(layout="nhwc"),
    record(layout="nhwc", groups=2, input=[9, 12], filter=[3, 2], stride=[2, 1], dilation=[1, 3], pad_end=[0, 2]),
    record(),
    record(layout="nhwc", dtype="bf16", input=[20]),
]


def awkward_problems(chance, count):
    """Distinct small layers, with all the features that PyTorch can run."""
    problems = {}
    while len(problems) < count:
        rank, groups = chance.randint(1, 3), chance.randint(1, 2)

        def sizes(least, most, rank=rank):
            return [chance.randint(least, most) for _ in range(rank)]

        problem = record(n=chance.randint(1, 3), c=groups * chance.randint(1, 4), k=groups * chance.randint(1, 4))
        problem |= {"groups": groups, "input": sizes(5, 9), "filter": sizes(1, 3), "stride": sizes(1, 3)}
        problem |= {"dilation": sizes(1, 2), "pad_begin": sizes(0, 2), "dtype": chance.choice(["f32", "f16", "bf16"])}
        problem["pad_end"] = chance.choice([problem["pad_begin"], sizes(0, 2)])
        problem["dir"] = chance.choice(["fwd", "bwd_data", "bwd_weight"])
        problem |= {key: chance.choice(["nchw", "nhwc"]) for key in ("layout", "filter_layout", "out_layout")}
        if chance.random() < 0.3:
            problem |= {"transposed": True, "output_pad": [chance.randrange(stride) for stride in problem["stride"]]}
        problems[problem_of(problem)] = problem
    return list(problems.values())


def driver_problems():
    """Every direction, dtype and layout that MIOpenDriver has, each as a 2D, a transposed and two 3D layers."""
    flat = {
        "n": 2,
        "c": 4,
        "k": 6,
        "groups": 2,
        "input": [5, 4],
        "filter": [3, 2],
        "stride": [2, 1],
        "dilation": [1, 2],
    }
    deep = {"n": 1, "c": 2, "k": 3, "input": [2, 3, 4], "filter": [2, 1, 2], "stride": [1, 1, 2]}
    deep |= {"pad_begin": [1, 0, 0], "pad_end": [1, 0, 0]}
    forms = [
        flat,
        flat | {"input": [3, 4], "transposed": True, "output_pad": [1, 0]},
        deep,
        deep | {"transposed": True, "output_pad": [0, 0, 1]},
    ]
    layouts = [
        {"layout": "nchw"},
        {"layout": "nhwc"},
        {"layout": "nhwc", "filter_layout": "nchw", "out_layout": "nchw"},
    ]
    return [
        record(dir=direction, dtype=dtype, **layout, **form)
        for direction in ("fwd", "bwd_data", "bwd_weight")
        for dtype in ("f32", "tf32", "f16", "bf16", "i8")
        for layout in layouts
        for form in forms
        if dtype != "i8" or direction == "fwd"
    ]


def small_problems(count, **changes):
    sizes = (
        {"n": 1 + i % 5, "c": 1 + i // 5 % 10, "k": 1 + i // 50 % 20, "input": [4, 4 + i // 1000]} for i in range(count)
    )
    return [record(**size, **changes) for size in sizes]


def workload(folder, problems):
    path = folder / "workload.jsonl"
    path.write_text(jsonl(*problems))
    return path


def problem_of(row):
    return json.dumps({key: value for key, value in row.items() if key in RECORD_KEYS}, sort_keys=True)


def query(store, sql):
    with contextlib.closing(sqlite3.connect(store)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql)]


def run_amd(problem, *arguments, status=0, **variables):
    env = {name: str(value) for name, value in variables.items()}
    done = convrig("run", "-", "--format", "jsonl", *arguments, stdin=jsonl(problem), status=status, env=env)
    return rows(done.stdout)


def calls_in(path):
    return rows(path.read_text()) if path.exists() else []


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def amd_machine(folder, cards):
    """The variables that make convrig see a machine with this many MI300X cards."""
    files = {"dev/kfd": "", "sys/class/kfd/kfd/topology/nodes/0/properties": "cpu_cores_count 64\nsimd_count 0\n"}
    for card in range(cards):
        properties = {"simd_count": 1216, "simd_per_cu": 4, "gfx_target_version": 90402}
        properties |= {"drm_render_minor": 128 + card, "unique_id": 0xABCD000000000000 + card}
        lines = "".join(f"{key} {value}\n" for key, value in properties.items())
        files[f"sys/class/kfd/kfd/topology/nodes/{card + 1}/properties"] = lines
        files[f"sys/class/drm/renderD{128 + card}/device/product_name"] = "AMD Instinct MI300X\n"
        files[f"dev/dri/renderD{128 + card}"] = ""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return {"CONVRIG_SYSTEM_ROOT": str(folder)}


def build_example(folder, source, *compiler, change=("", "")):
    """Builds an example plug-in against the installed header, after one replacement in its text."""
    if not (folder / "prefix").exists():
        install = ["cmake", "--install", BUILD, "--prefix", folder / "prefix", "--component", "header"]
        subprocess.run(install, check=True, capture_output=True)
    text = (ROOT / "examples" / "plugins" / source).read_text()
    assert change[0] in text
    (folder / source).write_text(text.replace(*change))
    plugin = (folder / source).with_suffix(".so")
    subprocess.run([*compiler, "-shared", "-I", folder / "prefix/include", folder / source, "-o", plugin], check=True)
    return plugin


class Family:
    """Runs of convrig and all that they start, known by a variable that nothing else has."""

    def __init__(self):
        self.variables = {"CONVRIG_TEST_FAMILY": uuid.uuid4().hex}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pid in self.members():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def start(self, *arguments, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen(
            [PROGRAM, *map(str, arguments)], env=os.environ | self.variables | (env or {}), **options
        )

    def members(self, named=""):
        mark = self.variables["CONVRIG_TEST_FAMILY"].encode()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (process / "environ").read_bytes() and named.encode() in (process / "cmdline").read_bytes():
                    found.append(int(process.name))
        return found

    def assert_gone(self):
        wait_for(lambda: not self.members(), seconds=10)

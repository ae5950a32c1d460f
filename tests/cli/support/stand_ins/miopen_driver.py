"""The stand-in for MIOpenDriver, after MIOpen's driver/conv_driver.hpp, src/find_controls.cpp and solver_finders.cpp.

$STAND_IN_SOLVERS lists the solvers that apply, as words NAME:MS:KERNEL[:static]. A kernel is one of arithmetic.py's, or
"crashes", "throws" or "fails_late". $STAND_IN_MISHAP is something that goes wrong in the driver itself. Before
$STAND_IN_YEAR 2026 it has no -M.
"""

import os
import sys

from arithmetic import Layer, Tensor, made_up, pack, unpack
from stand_in import begin_problem

ENV = os.environ
MISHAP = ENV.get("STAND_IN_MISHAP")
HAS_MATH_TYPE = int(ENV.get("STAND_IN_YEAR", 2026)) >= 2026
USUAL_SOLVERS = "ConvBinWinogradRxS:0.2:exact GemmFwdRest:0.4:exact ConvDirectNaiveConvFwd:9:exact"
INAPPLICABLE = "ConvAsm1x1U"
SWITCHES = {
    "ConvBinWinograd3x3U": "MIOPEN_DEBUG_AMD_WINOGRAD_3X3",
    "ConvBinWinogradRxS": "MIOPEN_DEBUG_AMD_WINOGRAD_RXS",
    "ConvHipImplicitGemmV4R1Fwd": "MIOPEN_DEBUG_CONV_IMPLICIT_GEMM_HIP_FWD_V4R1",
    "GemmFwdRest": "MIOPEN_DEBUG_CONV_GEMM",
}
FLAGS = (
    """batchsize n 100, in_channels c 3, out_channels k 32, group_count g 1, spatial_dim _ 2, forw F 0, mode m conv,
in_d ! 32, in_h H 32, in_w W 32, fil_d @ 3, fil_h y 3, fil_w x 3, pad_d $ 0, pad_h p 0, pad_w q 0,
conv_stride_d # 1, conv_stride_h u 1, conv_stride_w v 1, dilation_d ^ 1, dilation_h l 1, dilation_w j 1,
trans_output_pad_d % 0, trans_output_pad_h Y 0, trans_output_pad_w X 0, in_layout I, fil_layout f, out_layout O,
iter i 10, verify V 1, time t 0, dump_output o 0, in_data d, weights e, dout_data D"""
    + ", math_type M -1" * HAS_MATH_TYPE
)
KINDS = {"conv": "f32", "convfp16": "f16", "convbfp16": "bf16", "convint8": "i8", "convfp8": "i8"}
# By the role of the result: x, w, y.
RUNS = ["Backward Data", "Backward Weights", "Forward"]
CHECKS = ["Backward Convolution Data", "Backward Convolution Weights", "Forward Convolution"]
RESULT_DUMPS = ["dump_bwd_din_gpu.bin", "dump_bwd_dwei_gpu.bin", "dump_fwd_out_gpu.bin"]
INPUTS = [("in_data", "dump_in.bin"), ("weights", "dump_wei.bin"), ("dout_data", "dump_dout.bin")]


class LibraryError(Exception):
    pass


class Solver:
    def __init__(self, word):
        self.name, ms, self.kernel, *static = word.split(":")
        self.ms, self.is_dynamic = float(ms), not static
        self.algorithm = 3 if "Wino" in self.name else 5 if "Implicit" in self.name else int("Gemm" not in self.name)

    def applies(self):
        return self.name != INAPPLICABLE and ENV.get(SWITCHES.get(self.name, "")) != "0"


SOLVERS = [
    Solver(word) for word in f"{ENV.get('STAND_IN_SOLVERS', USUAL_SOLVERS)} {INAPPLICABLE}:0.01:gives_zeros".split()
]


def log(level, function, text):
    if int(ENV.get("MIOPEN_LOG_LEVEL", 4)) >= level:
        print(f"MIOpen(HIP): {({3: 'Error', 5: 'Info', 6: 'Info2'})[level]} [{function}] {text}", file=sys.stderr)


def read_flags(words):
    rows = [[*row.split(), ""][:3] for row in FLAGS.split(",")]
    flags, long_names = {name: value for name, _, value in rows}, {short: name for name, short, _ in rows}
    for word, value in zip(words[::2], words[1::2], strict=True):
        name = word[2:] if word.startswith("--") else long_names.get(word[1])
        if name not in flags:
            print(f"Input Flag: {word.lstrip('-')} Not Found !")
            sys.exit(0)
        flags[name] = value
    return flags


def layer_of(flags):
    axes = "dhw"[-int(flags["spatial_dim"]) :]
    n, c, k, groups = (int(flags[name]) for name in ("batchsize", "in_channels", "out_channels", "group_count"))
    names = ("in", "fil", "conv_stride", "dilation", "pad", "trans_output_pad")
    lists = [[int(flags[f"{name}_{axis}"]) for axis in axes] for name in names]
    transposed = flags["mode"] == "trans"
    outputs = []
    for size, taps, stride, dilation, pad, extra in zip(*lists, strict=True):
        span = dilation * (taps - 1) + 1
        grown, shrunk = stride * (size - 1) + span - 2 * pad + extra, int((size + 2 * pad - span) / stride) + 1
        outputs.append(max(1, grown if transposed else shrunk))
    sizes = [[n, c, *lists[0]], [*([c, k // groups] if transposed else [k, c // groups]), *lists[1]], [n, k, *outputs]]
    layouts = [flags[f"{name}_layout"] for name in ("in", "fil", "out")]
    assert all(len(layout) in (0, len(axes) + 2) for layout in layouts), "a layout of another rank"
    tensors = [Tensor(size, layout.endswith("C")) for size, layout in zip(sizes, layouts, strict=True)]
    return Layer(tensors, groups, *lists[2:5], transposed)


def dump(name, data):
    if MISHAP == "no_dump" and name in RESULT_DUMPS:
        return print(f"Could not open file {name} for writing")
    if name in RESULT_DUMPS:
        data = {"short_dump": data[:-1], "empty_dump": b"", "long_dump": data * 2, "zero_dump": bytes(len(data))}.get(
            MISHAP, data
        )
    with open(name, "wb") as file:
        file.write(data)
    print(f"Wrote output to file {name}")


def load_input(tensor, role, kind, flags):
    flag, dump_name = INPUTS[role]
    path, size = flags[flag], len(pack([0], kind)) * tensor.count
    if path and os.path.exists(path) and MISHAP != "unseen_input":
        with open(path, "rb") as file:
            data = file.read(size // 2 if MISHAP == "short_input" else size).ljust(size, b"\0")
        print(f"Read data from input file {path}")
    else:
        if path:
            print(f"Could not open file {path} for reading")
        numbers = made_up(tensor.count, -50 if role == 1 else 0, 50 if role == 1 else 100, role)
        data = pack([number * (1 if kind == "i8" else 1e-4) for number in numbers], kind)
    if role == 1 and int(ENV.get("MIOPEN_DRIVER_SUBNORM_PERCENTAGE", 0)):
        data = b"\1" + bytes(3) + data[4:]
    tensor.values = unpack(data, kind)
    if int(flags["dump_output"]):
        dump(dump_name, data)


class FindDb:
    """The user's. Its lines are KEY=SOLVER."""

    def __init__(self, flags):
        self.folder = os.path.expanduser(ENV.get("MIOPEN_USER_DB_PATH") or "~/.config/miopen")
        self.path = os.path.join(self.folder, "gfx942130.HIP.3_5_1.ufdb.txt")
        ignored = ("iter", "verify", "time", "dump_output", "in_data", "weights", "dout_data")
        self.key = "-".join([sys.argv[1], *(value for name, value in flags.items() if name not in ignored)])
        self.is_off = ENV.get("MIOPEN_DEBUG_DISABLE_FIND_DB") == "1" or MISHAP == "no_find_db"
        self.records = {}
        if os.path.exists(self.path) and not self.is_off:
            with open(self.path) as file:
                self.records = dict(line.strip().split("=") for line in file)

    def solver(self):
        return next((one for one in SOLVERS if one.name == self.records.get(self.key) and one.applies()), None)

    def store(self, solver):
        if self.is_off:
            return
        self.records[self.key] = solver.name
        os.makedirs(self.folder, exist_ok=True)
        with open(self.path, "w") as file:
            file.writelines(f"{key}={name}\n" for key, name in self.records.items())


def only_solvers():
    names = []
    given = "" if MISHAP == "ignores_forcing" else ENV.get("MIOPEN_DEBUG_FIND_ONLY_SOLVER", "")
    known = {name: one.name for number, one in enumerate(SOLVERS, 1) for name in (one.name, str(number))}
    for name in filter(None, given.split(";")):
        if name not in known:
            raise LibraryError(f"Invalid value of MIOPEN_DEBUG_FIND_ONLY_SOLVER: {name}")
        names.append(known[name])
    return names


def find(db):
    is_normal = ENV.get("MIOPEN_FIND_MODE", "").upper() in ("NORMAL", "1")
    if not is_normal and db.solver():
        return db.solver()
    only = only_solvers()
    takes_shortcut = not only and any(one.name == "ConvBinWinograd3x3U" and one.applies() for one in SOLVERS)
    found = []
    for solver in SOLVERS:
        if (only and solver.name not in only) or (takes_shortcut and solver.algorithm != 3):
            continue
        if not solver.is_dynamic and (takes_shortcut or not is_normal):
            log(6, "SearchForAllSolutions", f"{solver.name}: Skipped (non-dynamic)")
        elif not solver.applies():
            log(6, "SearchForAllSolutions", f"{solver.name}: Not applicable")
        else:
            log(6, "SearchForAllSolutions", f"{solver.name}: Success.")
            found.append(solver)
    best = None
    for solver in found:
        if solver.kernel == "crashes":
            print("Memory access fault by GPU node-2 on address 0x7f00. Reason: Unknown.", file=sys.stderr)
            os._exit(134)
        if solver.kernel == "throws":
            log(3, "EvaluateInvokers", "hipoc_kernel.cpp:106: Failed to launch kernel: invalid configuration argument")
            continue
        bar = best.ms if best else 3.40282e38
        if MISHAP != "no_find_times":
            log(
                5,
                "EvaluateInvokers",
                f"{solver.name}: its_kernel: {solver.ms:g} {'<' if solver.ms < bar else '>='} {bar:g}",
            )
        best = solver if solver.ms < bar else best
    if best is None:
        raise LibraryError("No suitable algorithm was found to execute the required convolution")
    db.store(best)
    return best


def verify(layer, role, kind, solver, values):
    right = layer.compute(role, kind, "exact")
    largest = max(*map(abs, right), *map(abs, values), 1e-38)
    error = (sum((a - b) ** 2 for a, b in zip(right, values, strict=True)) / len(right)) ** 0.5 / largest
    tolerance = {"f16": 8.2e-3, "bf16": 6.56e-2}.get(kind, 1.5e-6) * (10 if solver.algorithm == 5 and role != 1 else 1)
    verdict = f"Verifies OK on GPU reference ({error:g} < {tolerance:g})"
    print(CHECKS[role], verdict if error <= tolerance else f"FAILED: {error:g} > {tolerance:g}")


def convolve(flags, kind):
    role = {"1": 2, "2": 0, "4": 1}[flags["forw"]]
    layer, db = layer_of(flags), FindDb(flags)
    result_kind = "i32" if kind == "i8" else kind
    for other in {0, 1, 2} - {role}:
        load_input(layer.tensors[other], other, kind, flags)
    if kind == "i8" and role != 2:
        return print("Int8 Backward Convolution is not supported")
    try:
        solver = find(db)
        if solver.kernel == "fails_late" and int(flags["dump_output"]):
            raise LibraryError("Failed to launch kernel")
    except LibraryError as error:
        print(f"MIOpen Error: convolutionocl.cpp:275: {error}", file=sys.stderr)
        if role != 2 and int(flags["dump_output"]):
            dump(RESULT_DUMPS[role], pack(layer.tensors[role].values, result_kind))
        status = 7 << 16 * (role == 1)
        print(f"Run{'Forward' if role == 2 else 'Backward'}GPU() FAILED, rc = {status:#x}")
        return status % 256
    if int(flags["time"]):
        named = f"{SOLVERS.index(db.solver()) + 1}/{db.solver().name}" if db.solver() else "0/UNKNOWN"
        print(f"MIOpen {RUNS[role]} Conv. Algorithm: {solver.algorithm}, Solution: {named}")
        print(f"GPU Kernel Time {RUNS[role]} Conv. Elapsed: {solver.ms:f} ms (average)")
        if role == 2:
            written = layer.tensors[2].count * len(pack([0], kind if MISHAP == "narrow_i8" else result_kind))
            print(f"stats: fwd-conv3x3u1, 1, 1, 1, 1, 1, 1, 1,  1, 1, {written}, 0, 0, {solver.ms:f}")
    if not int(flags["dump_output"]) and not int(flags["verify"]):
        return 0
    may_use_tf32 = flags.get("math_type") == "0" and solver.kernel == "exact"
    find_calls = 8
    values = layer.compute(role, kind, "uses_tf32" if may_use_tf32 else solver.kernel, find_calls + int(flags["iter"]))
    data = pack(values, result_kind)
    if kind == "i8" and MISHAP == "narrow_i8":
        data = data[::4].ljust(len(data), b"\0")
    if int(flags["dump_output"]):
        dump(RESULT_DUMPS[role], data)
    if int(flags["verify"]):
        verify(layer, role, kind, solver, unpack(data, result_kind))
    return 0


def main():
    sys.stdout.reconfigure(line_buffering=True)
    if sys.argv[1:] in ([], ["--version"]):
        return print("MIOpen (version: 3.5.1)")
    print("MIOpenDriver", *sys.argv[1:])
    if "--help" in sys.argv:
        return print("\n".join("      --{} -{}".format(*row.split()) for row in FLAGS.split(",")))
    begin_problem()
    if sys.argv[1] not in KINDS:
        return print("FAILED: Invalid Base Input Argument")
    sys.exit(convolve(read_flags(sys.argv[2:]), KINDS[sys.argv[1]]))

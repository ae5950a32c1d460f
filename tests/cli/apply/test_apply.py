"""tune and apply on the CPU. Each start of PyTorch takes seconds, so one serves many cases."""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from apply_support import assert_op_samples_are_routed_and_right, entries, routed_calls, tune_and_run
from capture_support import PROGRAMS

from support import BUILD, PROGRAM, convrig, jsonl, record

MOODY = BUILD / "test-plugins/moody.so"
# It has no kernel for a bare problem, which makes tune exit with 3.
WITH_BIAS_ONLY = (
    "--plugin",
    BUILD / "test-plugins/epilogue_faults.so",
    "--backend",
    "epilogue_faults",
    "--kernel",
    "rounds_once",
)
SMALL_NET = [sys.executable, PROGRAMS / "small_net.py"]


def test_every_way_is_routed_and_gives_pytorchs_values_and_strides(tmp_path):
    ways = {way["way"]: way for way in tune_and_run("routed_ways.py", "cpu", tmp_path, "--kernel", "default")}
    assert {name: way["difference"] for name, way in ways.items() if way["difference"]} == {}
    partly = {name for name, way in ways.items() if len({*routed_calls(way["said"])}) > 1}
    assert partly == {"jit_trace", "mistakes"}
    assert "torch.jit.trace records only" in ways["jit_trace"]["said"]


def test_pytorchs_own_samples_give_the_right_results_and_gradients(tmp_path):
    assert_op_samples_are_routed_and_right("cpu", tmp_path)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A plan of the plug-in's kernel, which takes only nhwc, for a program in nchw."""
    plan = tmp_path_factory.mktemp("tuned") / "plan.json"
    done = convrig("tune", "-o", plan, "--force", "--plugin", MOODY, "--backend", "moody", "--", *SMALL_NET)
    return plan, done


def test_tune_names_the_layers_and_the_next_command(tuned):
    plan, done = tuned
    assert [(entry["name"], entry["dir"], entry["kernel"], entry["kernel_layout"]) for entry in entries(plan)] == [
        ("body.0", "fwd", "direct", "nhwc"),
        ("head", "fwd", "direct", "nhwc"),
        ("head", "bwd_data", "direct", "nhwc"),
        ("head", "bwd_weight", "direct", "nhwc"),
        ("body.0", "bwd_weight", "direct", "nhwc"),
    ]
    assert "\nbody.0  fwd f32 nchw n2 4>6 8x8 f3x3 p1 " in done.stdout
    assert "Routed: 5 of 5 problems. Expected saving: " in done.stdout
    assert f"Next: convrig apply {plan} -- {sys.executable} " in done.stdout


def test_a_kernel_that_takes_the_bias_serves_calls_with_and_without_one(tmp_path):
    plan = tmp_path / "plan.json"
    layers = [record(), record(transposed=True, output_pad=[0, 0], layout="nhwc")]
    workload = jsonl(*(layer | {"dir": dir, "bias": True} for layer in layers for dir in ("fwd", "bwd_weight")))
    flags = ("--force", "--python", sys.executable, *WITH_BIAS_ONLY)
    convrig("tune", "-", "-o", plan, *flags, stdin=workload, status=3)
    assert [entry["kernel_bias"] for entry in entries(plan)] == [True] * 4
    done = convrig("apply", "--check", plan, "--", sys.executable, PROGRAMS / "biases.py")
    assert routed_calls(done.stderr) == (14, 26) and "every checked call agreed" in done.stderr


def test_tune_heeds_the_programs_settings_and_promises_nothing_for_calls_that_apply_cannot_see(tmp_path):
    program = """import torch
torch.backends.mkldnn.deterministic = True
layer, x = torch.nn.Conv2d(4, 6, 3), torch.randn(2, 4, 8, 8)
traced = torch.jit.trace(layer, x, check_trace=False)
traced(x), traced(x[:1]).sum().backward()"""
    flags = ("-o", tmp_path / "plan.json", "--force", "--fwd-only", "--batch-size", 3, *WITH_BIAS_ONLY)
    done = convrig("tune", *flags, "--", sys.executable, "-c", program, status=3)
    assert "left out: 2 calls: apply routes only aten::convolution" in done.stderr
    (entry,) = entries(tmp_path / "plan.json")
    assert (entry["n"], entry["count"], entry.get("kernel")) == (3, 1, None)
    # This kernel was a candidate only because the bias has outlasted the new batch size.
    assert "asks for deterministic kernels, which those of epilogue_faults" in entry["reason"]


def test_another_back_end_that_has_nothing_better_leaves_the_plans_kernel_in_place(tuned, tmp_path):
    plan = shutil.copy(tuned[0], tmp_path / "plan.json")
    flags = ("--force", "--layout", "nchw,nhwc", "--python", sys.executable, *WITH_BIAS_ONLY)
    done = convrig("tune", "-", "-o", plan, *flags, stdin=jsonl(record()), status=3)
    first, *_, last = entries(plan)
    assert (first["backend"], last["layout"], last.get("kernel")) == ("moody", "nhwc", None)
    assert "Routed in nchw: 1 of 1 problem." in done.stdout and "Routed in nhwc: 0 of 1 problem." in done.stdout


def test_apply_sums_up_the_ranks_and_exits_as_the_program_did(tuned, tmp_path):
    script = f"for r in 0 1; do RANK=$r {sys.executable} {PROGRAMS}/two_ranks.py {tmp_path}/store & done; wait; exit 7"
    done = convrig("apply", "--check", tuned[0], "--", "sh", "-c", script, status=7, env={"GLOO_SOCKET_IFNAME": "lo"})
    assert done.stderr.splitlines()[-8:-6] == ["routed 8 of 12 calls", "missed 4 shapes that the plan lacks:"]
    assert "  bwd_weight f32 nchw n4 4>6 8x8 f3x3 p1 (1 call)\n" in done.stderr
    assert f"to add them: convrig tune -o {tuned[0]} -- sh -c " in done.stderr
    assert "every checked call agreed" in done.stderr and "Warning" not in done.stderr


def test_what_goes_wrong_with_a_kernel_is_named_and_spares_the_program(tuned):
    moods = ["failing", "wrong", "deterministic"]
    done = convrig("apply", "--check", tuned[0], "--", *SMALL_NET, *moods, status=1)
    assert done.stdout.split() == moods
    assert done.stderr.count("warning: a kernel of the plan failed") == 1
    for line in ("differs from PyTorch: body.0 (fwd f32", "asks for deterministic kernels"):
        assert line in done.stderr


def test_a_library_that_the_program_turns_off_is_not_used(tmp_path):
    plan = tmp_path / "plan.json"
    convrig("tune", "--force", "--backend", "onednn", "--kernel", "default", "-o", plan, "--", *SMALL_NET)
    done = convrig("apply", plan, "--", *SMALL_NET, "without-onednn")
    assert routed_calls(done.stderr)[0] == 0 and "the program has turned onednn off" in done.stderr


def test_an_entry_whose_dependencies_have_changed_is_not_used(tuned, tmp_path):
    plan = json.loads(tuned[0].read_text())
    other = shutil.copy(BUILD / "test-plugins/narrow.so", tmp_path)
    changes = [{"plugin": other}, {"library": "moody 9"}, {"kernel": '"); evil("'}, {"device": "another"}, {}]
    plan["entries"] = [entry | change for entry, change in zip(plan["entries"], changes, strict=True)]
    (tmp_path / "plan.json").write_text(json.dumps(plan, indent=1))
    done = convrig("apply", tmp_path / "plan.json", "--", *SMALL_NET, env={"MOODY": "greedy"})
    warnings = [line for line in done.stderr.splitlines() if "warning" in line]
    for warning, cause in zip(warnings, ["has changed since", "tuned with 'moody 9'", "offers no kernel"], strict=True):
        assert cause in warning
    # The one sound entry asks for a workspace beyond any memory.
    assert routed_calls(done.stderr) == (0, 10) and "another call failed, or memory was short (2 calls)" in done.stderr


def test_tune_takes_no_slower_kernel_adds_to_a_plan_and_resumes(tuned, tmp_path):
    plan = shutil.copy(tuned[0], tmp_path / "plan.json")
    command = ("tune", "-", "-o", plan, "--plugin", MOODY, "--backend", "moody", "--python", sys.executable)
    workload = jsonl(record(c=16, k=16))
    convrig(*command, stdin=workload)
    *old, new = entries(plan)
    assert old == entries(tuned[0])
    assert (new["c"], new.get("kernel"), new["reason"]) == (16, None, "no kernel is clearly faster")
    again = convrig(*command, stdin=workload + jsonl(record(pad_end=[0, 0])), status=3)
    assert "already had 1 problem" in again.stderr and "no asymmetric pad" in again.stderr
    assert entries(plan) == [*old, new]


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="the kernel does not count waits for a core")
def test_times_from_a_busy_cpu_are_said_to_be_unsure(tmp_path):
    plan = tmp_path / "plan.json"
    one_core = ("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))))
    flags = ("-o", plan, "--backend", "onednn", "--kernel", "default", "--python", sys.executable)
    command = [*one_core, PROGRAM, "tune", "--cmd", json.dumps(record(n=4, c=128, k=128, input=[40, 40])), *flags]
    with subprocess.Popen([*one_core, "sh", "-c", "while :; do :; done"]) as neighbour:
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=True)
        finally:
            neighbour.kill()
    assert "warning: other programs took the CPU" in done.stderr


def test_ctrl_c_goes_on_to_the_tuning_where_even_force_takes_no_kernel_that_loses_a_nan(tmp_path):
    flags = ("-o", tmp_path / "plan.json", "--force", "--plugin", MOODY, "--backend", "moody")
    command = [PROGRAM, "tune", *flags, "--", sys.executable, PROGRAMS / "endless.py"]
    env = os.environ | {"MOODY": "hiding_nans"}
    # A shell's background job ignores Ctrl-C, and so would its children.
    heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, start_new_session=True, preexec_fn=heed_ctrl_c
    ) as tune:
        tune.stdout.readline()
        os.killpg(tune.pid, signal.SIGINT)
        assert b"Routed: 0 of 1 problem" in tune.communicate(timeout=120)[0] and tune.returncode == 0
    (entry,) = entries(tmp_path / "plan.json")
    assert "kernel" not in entry and "loses a NaN" in entry["reason"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: text.rindex("\n]")], "plan.json:6: the plan is cut short"),
        (lambda text: "", "cut short"),
        (lambda text: text.replace('"n":2,', '"n":2', 1), "plan.json:2: this is no valid plan"),
        (lambda text: text.replace('"convrig_plan":1', '"convrig_plan":2'), "version 2"),
        (lambda text: text.replace('"n":2', '"n":0', 1), "entry 1: "),
        (lambda text: text.replace('"n":2', '"n":4', 1), "entry 1: it was edited, and its kernel was not verified"),
        (lambda text: text.replace('"kernel_layout":', '"kernel_layuot":'), "entry 1: it was edited"),
        (lambda text: text.replace('"kernel":', '"kernal":'), "entry 1: kernel is missing"),
        (lambda text: text.replace('"plugin":', '"x":').replace('"moody",', '"../x",'), "none of convrig's own"),
        (lambda text: "[" * 100_000 + "]" * 100_000, "is no plan"),
    ],
)
def test_a_damaged_plan_is_refused_before_the_program_starts(tuned, tmp_path, damage, cause):
    (tmp_path / "plan.json").write_text(damage(tuned[0].read_text()))
    done = convrig("apply", tmp_path / "plan.json", "--", "echo", "started", status=2)
    assert cause in done.stderr and done.stdout == ""


def test_apply_says_why_it_routed_nothing(tuned, tmp_path):
    assert "routed nothing: no Python process loaded" in convrig("apply", tuned[0], "--", "true").stderr
    assert "did not import PyTorch" in convrig("apply", tuned[0], "--", sys.executable, "-c", "").stderr
    (tmp_path / "torch.py").write_text("__version__ = '1.0'")
    done = convrig("apply", tuned[0], "--", sys.executable, "-c", "import torch; print('ran')", cwd=tmp_path)
    assert done.stdout == "ran\n" and "routed nothing: cannot route with PyTorch 1.0" in done.stderr


def test_tune_refuses_what_cannot_give_a_plan(tmp_path):
    plan = tmp_path / "plan.json"
    assert "-o PLAN" in convrig("tune", "resnet18", status=2).stderr
    assert "only verified" in convrig("tune", "resnet18", "-o", plan, "--no-verification", status=2).stderr
    assert "nothing to tune" in convrig("tune", "-o", plan, "--", "true", status=2).stderr
    assert "no --start" in convrig("tune", "-o", plan, "--end", 3, "--", "true", status=2).stderr
    assert not plan.exists()
    plan.write_text("my notes")
    convrig("tune", "resnet18", "-o", plan, status=2)
    assert plan.read_text() == "my notes"

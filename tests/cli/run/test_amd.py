"""The ck back end and what it shares with miopen, against stand-ins for AMD's programs."""

import json
import os
import shlex
import shutil
import signal
import sys

import pytest
from sweep_support import (
    CK,
    FAULTS,
    MIOPEN_ONCE,
    STAND_INS,
    Family,
    amd_machine,
    calls_in,
    run_amd,
    small_problems,
    wait_for,
    workload,
)

from support import SHARED, convrig, jsonl, needs_shared, record, rows

FAST = "Fast<256, Scheduler: Intrawave, v3>"
NHWC = {"layout": "nhwc", "dtype": "f16"}


def replay(tmp_path, text, ending=0):
    (tmp_path / "transcript").write_text(text)
    return {"STAND_IN_REPLAY": str(tmp_path / "transcript"), "STAND_IN_EXIT": str(ending)}


def perf(name, ms):
    return f"Perf: {ms:10} ms, 1 TFlops, 2 GB/s, {name}\n"


def best(results):
    return [row["kernel"] for row in results if row["best"]]


def test_ck_gives_a_row_per_instance_and_split():
    results = run_amd(record(dir="bwd_data", **NHWC), *CK)
    ran = {row["kernel"]: row["time_us"] for row in results if row["verdict"] == "passed"}
    assert ran == {
        **{f"Slow<64, Default>, SplitK {k}": us for k, us in {1: 500, 2: 490, 4: 480}.items()},
        **{f"{FAST}, SplitK {k}": us for k, us in {1: 250, 2: 240, 4: 230}.items()},
    }
    assert best(results) == [f"{FAST}, SplitK 4"]
    assert [row["kernel"] for row in results if row["status"] == "unsupported"] == ["Narrow<1>"]
    assert not any("q1_us" in row for row in results)


@pytest.mark.parametrize("direction", ["bwd_data", "bwd_weight"])
def test_an_instance_that_failed_its_check_is_never_best(direction):
    results = run_amd(record(dir=direction, **NHWC), *CK, status=1, STAND_IN_FAILS=1)
    assert [row["kernel"] for row in results if row["verdict"] == "wrong"] == [f"{FAST}, SplitK 4"]
    assert best(results) == [f"{FAST}, SplitK 2"]


@pytest.mark.parametrize("year", [2023, 2024, 2025, 2026])
def test_each_argument_form_is_told_apart(year):
    done = convrig(
        *("run", "-", "--training", "--format", "jsonl", *CK),
        stdin=jsonl(record(**NHWC)),
        env={"STAND_IN_YEAR": str(year)},
    )
    assert {row["dir"]: row["kernel"] for row in rows(done.stdout) if row["best"]} == {
        "fwd": FAST,
        "bwd_data": FAST + (", SplitK 4" if year >= 2025 else ""),
        "bwd_weight": f"{FAST}, SplitK 4",
    }


def ck_layers(direction):
    sizes = {
        "dir": direction,
        "n": 2,
        "c": 4,
        "k": 6,
        "groups": 2,
        "input": [5, 4],
        "stride": [2, 1],
        "pad_end": [0, 1],
    }
    deep = {"dir": direction, "c": 2, "k": 3, "input": [3, 3, 4], "filter": [2, 2, 3], "dilation": [2, 1, 1]}
    return [
        record(**sizes, layout="nchw"),
        record(**sizes, layout="gnhwc", dtype="f16"),
        record(**sizes, layout="nchw", filter_layout="nhwc", dtype="f16"),
        record(**sizes, layout="nhwc", dtype="bf16", transposed=True, output_pad=[1, 0]),
        record(**deep, layout="nhwc", dtype="bf16"),
    ]


@pytest.mark.parametrize("kernel", ["exact", *FAULTS])
def test_ck_is_held_to_our_reference_where_its_own_check_sees_nothing(kernel):
    problems = [problem for direction in ("fwd", "bwd_data", "bwd_weight") for problem in ck_layers(direction)]
    arguments = ("run", "-", *CK, "--split-k", 2, "--format", "jsonl")
    done = convrig(*arguments, stdin=jsonl(*problems), env={"STAND_IN_KERNEL": kernel}, status=int(kernel != "exact"))
    results = [row for row in rows(done.stdout) if row["status"] == "ok"]
    assert len(results) == 2 * len(problems)
    for row in results:
        if row["kernel"].startswith(FAST) and kernel != "exact":
            assert (row["verdict"], row["best"]) == ("wrong", False), row
        else:
            assert (row["verdict"], "convrig's reference" in row["coverage"]) == ("passed", True), row


@pytest.mark.parametrize("year", [2024, 2026])
def test_long_bf16_sums_may_be_split_but_not_lost_in_either_way_of_printing(year):
    problem = record(dir="bwd_weight", dtype="bf16", layout="nhwc", c=2, k=2, input=[30, 30])
    results = run_amd(problem, *CK, status=1, STAND_IN_YEAR=year, STAND_IN_KERNEL="drops_a_border_row")
    assert {(row["kernel"][:4], row["verdict"]) for row in results if row["status"] == "ok"} == {
        ("Slow", "passed"),
        ("Fast", "wrong"),
    }


def test_a_tensor_that_ck_printed_in_part_is_no_pass():
    slow, fast, _ = run_amd(record(**NHWC), *CK, status=3, STAND_IN_KERNEL="prints_less")
    assert (slow["best"], fast["status"], fast["verdict"]) == (True, "error", "unchecked")
    assert "767 of a tensor's 768 values" in fast["message"]


@pytest.mark.parametrize(
    ("changes", "verify_init_log"),
    [
        ({}, "1 1 1"),
        ({"input": [56, 56]}, "1 1 0"),
        ({"n": 256, "input": [56, 56]}, "1 2 0"),  # Sums of its integers would overflow f16.
        ({"n": 256, "input": [56, 56], "dtype": "bf16"}, "1 1 0"),
    ],
)
def test_ck_checks_on_integers_and_prints_only_small_tensors(changes, verify_init_log):
    problem = record(**NHWC | {"dir": "bwd_weight"} | changes)
    check, timing = convrig("run", "-", *CK, "--dry-run", stdin=jsonl(problem)).stdout.splitlines()
    assert [" ".join(line.split()[4:7]) for line in (check, timing)] == [verify_init_log, "0 2 0"]


def test_the_2024_form_says_that_it_ran_another_filter_layout():
    assert {row["ran_as"] for row in run_amd(record(dtype="f16"), *CK, STAND_IN_YEAR=2024)} == {"nhwc filter"}


def test_split_k_kernel_and_output_file_reach_the_profiler(tmp_path):
    flags = ("--split-k", 16, "--kernel", "Slow*", "--profiler-output", tmp_path / "out file", "--no-verification")
    results = run_amd(record(dir="bwd_weight", **NHWC), *CK, *flags, STAND_IN_CALLS=tmp_path / "calls")
    assert [(row["kernel"], row["verdict"]) for row in results] == [("Slow<64, Default>, SplitK 16", "unchecked")]
    (call,) = calls_in(tmp_path / "calls")
    assert " ".join(call["arguments"]) == "grouped_conv_bwd_weight 1 2 0 2 0 1 2 1 2 6 4 3 3 8 8 1 1 1 1 1 1 1 1 16"
    assert call["variables"]["CK_PROFILER_OUTPUT_FILE"] == str(tmp_path / "out file")


def test_a_sweep_of_a_shape_csv_as_the_old_script_meant_it(tmp_path):
    commands = [f"convbfp16 -n {n} -c 8 -H 9 -W 9 -k 8 -y 3 -x 3 -F 1 -t 1" for n in (1, 2, 3, 4)]
    (tmp_path / "shapes.csv").write_text("Shape\n" + "\n".join(commands) + "\n")
    flags = ("--bwd-data-only", "--bwd-weight-only", "--start", 2, "--end", 3, "--no-verification", "--log-to-stdout")
    env = {"PATH": f"{STAND_INS}:{os.environ['PATH']}", "STAND_IN_CALLS": str(tmp_path / "calls")}
    done = convrig("run", "--csv-file", tmp_path / "shapes.csv", "--backend", "ck", *flags, env=env)
    seen = [
        (words[0], words[1], words[3], words[9]) for words in (c["arguments"] for c in calls_in(tmp_path / "calls"))
    ]
    operations = [("grouped_conv_bwd_data", "2"), ("grouped_conv_bwd_weight", "5")]
    assert sorted(seen) == [(operation, bf16, "0", n) for operation, bf16 in operations for n in "23"]
    assert done.stdout.count("Best configuration parameters:") == 4


def test_a_dry_run_prints_the_commands_that_a_run_makes(tmp_path):
    folder = shutil.copytree(STAND_INS, tmp_path / "it's; $(here)")
    arguments = ("run", workload(tmp_path, [record(**NHWC)]), "--training", "--backend", "ck,miopen")
    arguments += ("--profiler-path", folder, "--driver-path", folder)
    env = {"STAND_IN_CALLS": str(tmp_path / "calls")}
    printed = [shlex.split(line) for line in convrig(*arguments, "--dry-run", env=env).stdout.splitlines()]
    assert not calls_in(tmp_path / "calls")
    assert {words[0] for words in printed} == {str(folder / "ckProfiler"), str(folder / "MIOpenDriver")}
    convrig(*arguments, env=env)
    made = [call["arguments"] for call in calls_in(tmp_path / "calls")]
    # The driver's later starts follow from its first, which leaves the check to them.
    first = [
        words[:-1] + ["1"] if "-V" in words else words
        for words in made
        if "-V" not in words or words[-3:-1] == ["10", "-V"]
    ]
    assert [words[1:] for words in printed] == first


def test_only_a_dry_run_does_without_the_program():
    arguments = ("run", "-", "--backend", "ck", "--profiler-path", "absent/ckProfiler")
    assert "--profiler-path" in convrig(*arguments, stdin=jsonl(record()), status=2).stderr
    assert convrig(*arguments, "--dry-run", stdin=jsonl(record())).stdout.startswith(
        "absent/ckProfiler grouped_conv_fwd"
    )


def test_a_time_out_kills_the_whole_group_and_keeps_the_finished_rows(tmp_path):
    with Family() as family:
        variables = replay(tmp_path, perf("A", 2) + perf("B", 1), "hang") | family.variables
        results = run_amd(record(**NHWC), *CK, "--timeout", 2, status=3, **variables)
        family.assert_gone()
    assert [(row["kernel"], row["status"], row["verdict"]) for row in results] == [
        ("A", "ok", "passed"),
        ("B", "ok", "unchecked"),
        ("", "timeout", "unchecked"),
    ]
    assert best(results) == ["A"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_programs_own_children_end_with_the_supervisor(tmp_path, how):
    with Family() as family:
        supervisor = family.start("run", workload(tmp_path, [record()]), *CK, env=replay(tmp_path, "", "hang"))
        wait_for(lambda: len(family.members("sleep\x00600")) == 2)
        supervisor.send_signal(how)
        assert supervisor.wait(30) == -how
        family.assert_gone()


def test_a_program_that_is_killed_from_outside_is_started_again(tmp_path):
    env = {"STAND_IN_SECONDS": "2", "STAND_IN_CALLS": str(tmp_path / "calls")}
    with Family() as family:
        supervisor = family.start("run", workload(tmp_path, [record()]), *MIOPEN_ONCE, "--format", "jsonl", env=env)
        wait_for((tmp_path / "calls").exists)
        (driver,) = family.members("MIOpenDriver\0conv")
        os.kill(driver, signal.SIGKILL)
        assert [row["verdict"] for row in rows(supervisor.communicate(timeout=60)[0])] == ["unchecked"]
    assert len(calls_in(tmp_path / "calls")) == 2


@pytest.mark.parametrize(
    ("text", "ending", "status"),
    [
        ("", 0, "error"),
        ("", "crash", "crashed"),
        ("  what():  HIP runtime error: out of memory\n", 134, "out_of_memory"),
        ("cannot find operation: grouped_conv_fwd\n", 1, "unsupported"),
        (perf("A", 1) + "Best configuration parameters:\nname: A\navg_time: 1\n", 1, "error"),
    ],
)
def test_ck_is_judged_by_its_text(tmp_path, text, ending, status):
    results = run_amd(record(**NHWC), *CK, status=3, **replay(tmp_path, text, ending))
    assert [(row["status"], row["best"]) for row in results] == [(status, False)]


def test_instances_of_one_name_are_told_apart(tmp_path):
    text = "found 2 instances\n" + perf("A", 3) + perf("A", 2) + "Best configuration parameters:\n"
    assert [row["kernel"] for row in run_amd(record(**NHWC), *CK, **replay(tmp_path, text))] == ["A", "A #2"]


@needs_shared
@pytest.mark.parametrize("path", sorted((SHARED / "data/ck/outputs").glob("*.txt")), ids=lambda path: path.name)
def test_ck_transcripts(path):
    expected = json.loads(path.with_name(path.name + ".expected.json").read_text())
    direction = next((name for name in ("bwd_data", "bwd_weight") if name in path.name), "fwd")
    status = {"ok": 0, "wrong_result": 1}.get(expected["status"], 3)
    variables = {"STAND_IN_REPLAY": path, "STAND_IN_EXIT": expected.get("exit_code", 0)}
    results = run_amd(record(dir=direction, **NHWC), *CK, status=status, **variables)
    statuses = {row["status"] for row in results}
    if status == 3:
        assert ("unsupported" if expected["status"] == "unsupported" else "error") in statuses
        return
    trials = expected["perf"][path.name == "made_fwd_2026.txt" :] or [expected["best"]]  # Its first is a warm-up.
    timed = [row for row in results if row["status"] == "ok"]
    for row, trial in zip(timed, trials, strict=True):
        assert row["kernel"].startswith(trial["name"] + (f", SplitK {trial['split_k']}" if "split_k" in trial else ""))
        assert row["time_us"] == pytest.approx(trial["ms"] * 1e3)
        assert row["verdict"] == ("wrong" if trial.get("failed") else "passed")
    fastest = min(trial["ms"] for trial in trials if not trial.get("failed"))
    assert [row["time_us"] for row in results if row["best"]] == [pytest.approx(fastest * 1e3)]


@pytest.mark.parametrize(
    ("device", "given", "seen"), [("hip:0", None, "1"), ("hip:0", "0", "0"), ("cpu", None, "None")]
)
def test_pytorch_on_rocm_is_told_to_keep_channels_last(tmp_path, device, given, seen):
    variable = "PYTORCH_MIOPEN_SUGGEST_NHWC"
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\nif sys.orig_argv[1].endswith('serve.py'):\n"
        f"    print(os.environ.get('{variable}'), file=open('{tmp_path}/seen', 'w'), flush=True)\n    os._exit(1)\n"
    )
    env = amd_machine(tmp_path, 1) | {"PYTHONPATH": str(tmp_path)} | ({variable: given} if given else {})
    arguments = (
        "run",
        "-",
        "--backend",
        "torch",
        "--python",
        sys.executable,
        "--device",
        device,
        "--kernel",
        "default",
    )
    convrig(*arguments, stdin=jsonl(record()), env=env, status=2)
    assert (tmp_path / "seen").read_text() == seen + "\n"


def test_an_amd_machine_uses_amds_programs_by_default(tmp_path):
    machine = amd_machine(tmp_path, 1)
    row, *_ = run_amd(record(), PATH=STAND_INS, **machine)
    assert (row["backend"], row["device"]) == ("miopen", "AMD Instinct MI300X (gfx942, 304 CUs)")
    assert run_amd(record(), "--profiler-path", STAND_INS, **machine)[0]["backend"] == "ck"


@pytest.mark.parametrize(
    ("device", "variables", "cards"),
    [
        ("hip:2", {}, {"2"}),
        ("all", {}, {"0", "1", "2"}),
        ("hip:0", {"HIP_VISIBLE_DEVICES": "2,1"}, {"2"}),
        ("all", {"ROCR_VISIBLE_DEVICES": "GPU-abcd000000000002,0"}, {"0", "1"}),
    ],
)
def test_devices_pick_cards_and_share_one_queue(tmp_path, device, variables, cards):
    env = amd_machine(tmp_path, 3) | variables | {"STAND_IN_CALLS": str(tmp_path / "calls"), "STAND_IN_SECONDS": "0.1"}
    problems = small_problems(9)
    done = convrig("run", workload(tmp_path, problems), *MIOPEN_ONCE, "--device", device, "--format", "jsonl", env=env)
    assert [(row["n"], row["c"]) for row in rows(done.stdout)] == [(problem["n"], problem["c"]) for problem in problems]
    calls = calls_in(tmp_path / "calls")
    assert len(calls) == len(problems)
    assert {call["variables"]["HIP_VISIBLE_DEVICES"] for call in calls} == cards


def test_a_card_that_is_not_there_is_an_error(tmp_path):
    done = convrig("run", "-", *CK, "--device", "hip:2", stdin=jsonl(record()), env=amd_machine(tmp_path, 2), status=2)
    assert "this machine has 2 AMD GPUs" in done.stderr


def test_the_other_cards_take_over_from_one_that_cannot_be_used(tmp_path):
    arguments = (
        "run",
        workload(tmp_path, small_problems(4)),
        *MIOPEN_ONCE,
        "--device",
        "hip:0,hip:5",
        "--format",
        "jsonl",
    )
    done = convrig(*arguments, env=amd_machine(tmp_path, 1))
    assert "going on without hip:5" in done.stderr
    assert len(rows(done.stdout)) == 4


def test_a_gpu_that_cannot_be_opened_gets_a_warning(tmp_path):
    machine = amd_machine(tmp_path, 1)
    (tmp_path / "dev/kfd").unlink()
    done = convrig("run", "-", "--device", "all", "--kernel", "default", stdin=jsonl(record()), env=machine)
    assert "these are CPU times: the AMD Instinct MI300X (gfx942, 304 CUs) cannot be opened" in done.stderr

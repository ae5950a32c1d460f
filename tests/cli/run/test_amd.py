"""The ck and miopen back ends, against stand-ins for AMD's programs."""

import json
import os
import shlex
import shutil
import signal

import pytest
from sweep_support import CK, MIOPEN, STAND_INS, Family, amd_machine, calls_in, small_problems, wait_for, workload

from support import SHARED, convrig, jsonl, needs_shared, record, rows

FAST = "Fast<256, Scheduler: Intrawave, v3>"
NHWC = {"layout": "nhwc", "dtype": "f16"}


def run(problem, *arguments, status=0, **variables):
    env = {name: str(value) for name, value in variables.items()}
    return rows(
        convrig("run", "-", "--format", "jsonl", *arguments, stdin=jsonl(problem), status=status, env=env).stdout
    )


def replay(tmp_path, text, ending=0):
    (tmp_path / "transcript").write_text(text)
    return {"STAND_IN_REPLAY": str(tmp_path / "transcript"), "STAND_IN_EXIT": str(ending)}


def perf(name, ms):
    return f"Perf: {ms:10} ms, 1 TFlops, 2 GB/s, {name}\n"


def best(results):
    return [row["kernel"] for row in results if row["best"]]


def test_ck_gives_a_row_per_instance_and_split():
    results = run(record(dir="bwd_data", **NHWC), *CK)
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
    results = run(record(dir=direction, **NHWC), *CK, status=1, STAND_IN_FAILS=1)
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


def test_the_2024_form_says_that_it_ran_another_filter_layout():
    assert {row["ran_as"] for row in run(record(dtype="f16"), *CK, STAND_IN_YEAR=2024)} == {"nhwc filter"}


def test_split_k_kernel_and_output_file_reach_the_profiler(tmp_path):
    flags = ("--split-k", 16, "--kernel", "Slow*", "--profiler-output", tmp_path / "out file", "--no-verification")
    results = run(record(dir="bwd_weight", **NHWC), *CK, *flags, STAND_IN_CALLS=tmp_path / "calls")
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
    assert [words[1:] for words in printed] == [call["arguments"] for call in calls_in(tmp_path / "calls")]


def test_only_a_dry_run_does_without_the_program():
    arguments = ("run", "-", "--backend", "ck", "--profiler-path", "absent/ckProfiler")
    assert "--profiler-path" in convrig(*arguments, stdin=jsonl(record()), status=2).stderr
    assert convrig(*arguments, "--dry-run", stdin=jsonl(record())).stdout.startswith(
        "absent/ckProfiler grouped_conv_fwd"
    )


def test_a_time_out_kills_the_whole_group_and_keeps_the_finished_rows(tmp_path):
    with Family() as family:
        variables = replay(tmp_path, perf("A", 2) + perf("B", 1), "hang") | family.variables
        results = run(record(**NHWC), *CK, "--timeout", 2, status=3, **variables)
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
        supervisor = family.start("run", workload(tmp_path, [record()]), *MIOPEN, "--format", "jsonl", env=env)
        wait_for((tmp_path / "calls").exists)
        (driver,) = family.members("MIOpenDriver\0conv")
        os.kill(driver, signal.SIGKILL)
        assert [row["verdict"] for row in rows(supervisor.communicate(timeout=60)[0])] == ["passed"]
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
    results = run(record(**NHWC), *CK, status=3, **replay(tmp_path, text, ending))
    assert [(row["status"], row["best"]) for row in results] == [(status, False)]


def test_instances_of_one_name_are_told_apart(tmp_path):
    text = "found 2 instances\n" + perf("A", 3) + perf("A", 2) + "Best configuration parameters:\n"
    assert [row["kernel"] for row in run(record(**NHWC), *CK, **replay(tmp_path, text))] == ["A", "A #2"]


@needs_shared
@pytest.mark.parametrize("path", sorted((SHARED / "data/ck/outputs").glob("*.txt")), ids=lambda path: path.name)
def test_ck_transcripts(path):
    expected = json.loads(path.with_name(path.name + ".expected.json").read_text())
    direction = next((name for name in ("bwd_data", "bwd_weight") if name in path.name), "fwd")
    status = {"ok": 0, "wrong_result": 1}.get(expected["status"], 3)
    variables = {"STAND_IN_REPLAY": path, "STAND_IN_EXIT": expected.get("exit_code", 0)}
    results = run(record(dir=direction, **NHWC), *CK, status=status, **variables)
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


@needs_shared
@pytest.mark.parametrize(
    ("name", "direction", "ending", "expected"),
    [
        ("ok_fwd_fp16", "fwd", 0, ("ok", "passed", "ConvWinoFuryRxS<2-3>", 2539.06)),
        ("ok_fwd_bf16", "fwd", 0, ("ok", "passed", "GemmFwd1x1_0_1", 1283.61)),
        ("ok_fwd_bf16", "bwd_data", 0, ("error", "unchecked", "", None)),
        ("ok_bwd_grouped_2020", "bwd_data", 0, ("ok", "passed", "GEMM", 3211.58)),
        ("three_directions_2019", "fwd", 0, ("ok", "passed", "direct", 19.243)),
        ("three_directions_2019", "bwd_weight", 0, ("error", "unchecked", "direct", 114.917)),
        (
            "unverified_wrw_2025",
            "bwd_weight",
            0,
            ("error", "unchecked", "ConvAsmImplicitGemmGTCDynamicWrwXdlopsNHWC", 9.76),
        ),
        ("verify_failed_2020", "bwd_weight", 0, ("ok", "wrong", "ConvHipImplicitGemmV4R1WrW", 6782.61)),
        ("verify_failed_immediate_2024", "bwd_weight", 0, ("ok", "wrong", "", None)),
        ("run_failed", "fwd", 3, ("error", "unchecked", "", None)),
        ("no_solution_library_lines", "fwd", 7, ("unsupported", "unchecked", "", None)),
    ],
)
def test_miopen_transcripts(name, direction, ending, expected):
    variables = {"STAND_IN_REPLAY": SHARED / f"data/miopen/outputs/{name}.txt", "STAND_IN_EXIT": ending}
    status = {"passed": 0, "wrong": 1, "unchecked": 3}[expected[1]]
    (row,) = run(record(dir=direction), *MIOPEN, status=status, **variables)
    assert (row["status"], row["verdict"], row["kernel"], row.get("time_us")) == expected
    assert row["best"] == (status == 0)


def test_miopen_runs_its_own_choice_strictly_and_without_logging(tmp_path):
    (row,) = run(record(), *MIOPEN, STAND_IN_CALLS=tmp_path / "calls", MIOPEN_ENABLE_LOGGING_CMD=1, MIOPEN_FIND_MODE=1)
    assert (row["kernel"], row["library"], row["default"], row["verdict"]) == (
        "Winograd<2-3>",
        "MIOpen 3.5.1",
        True,
        "passed",
    )
    (call,) = calls_in(tmp_path / "calls")
    assert " ".join(call["arguments"]).endswith("-F 1 -M 1 -t 1 -i 10 -V 1")
    assert call["variables"] == {"MIOPEN_FIND_MODE": "1", "HIP_VISIBLE_DEVICES": "0"}


def test_miopen_tries_each_solver_on_request():
    results = run(record(), *MIOPEN, "--exhaustive", status=1)
    assert {row["kernel"]: row["verdict"] for row in results} == {
        "Winograd<2-3>": "passed",
        "Gemm": "passed",
        "Sloppy": "wrong",
    }
    assert best(results) == ["Winograd<2-3>"]
    for choice in ("Gemm", "G*"):
        assert best(run(record(), *MIOPEN, "--kernel", choice)) == ["Gemm"]


def test_a_driver_without_tf32_declines_it():
    assert best(run(record(), *MIOPEN, STAND_IN_YEAR=2024))
    (row,) = run(record(dtype="tf32"), *MIOPEN, status=3, STAND_IN_YEAR=2024)
    assert (row["status"], row["message"]) == ("unsupported", "this MIOpenDriver has no tf32")


def test_an_amd_machine_uses_amds_programs_by_default(tmp_path):
    machine = amd_machine(tmp_path, 1)
    (row,) = run(record(), PATH=STAND_INS, **machine)
    assert (row["backend"], row["device"]) == ("miopen", "AMD Instinct MI300X (gfx942, 304 CUs)")
    assert run(record(), "--profiler-path", STAND_INS, **machine)[0]["backend"] == "ck"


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
    done = convrig("run", workload(tmp_path, problems), *MIOPEN, "--device", device, "--format", "jsonl", env=env)
    assert [(row["n"], row["c"]) for row in rows(done.stdout)] == [(problem["n"], problem["c"]) for problem in problems]
    calls = calls_in(tmp_path / "calls")
    assert len(calls) == len(problems)
    assert {call["variables"]["HIP_VISIBLE_DEVICES"] for call in calls} == cards


def test_a_card_that_is_not_there_is_an_error(tmp_path):
    done = convrig("run", "-", *CK, "--device", "hip:2", stdin=jsonl(record()), env=amd_machine(tmp_path, 2), status=2)
    assert "this machine has 2 AMD GPUs" in done.stderr


def test_the_other_cards_take_over_from_one_that_cannot_be_used(tmp_path):
    arguments = ("run", workload(tmp_path, small_problems(4)), *MIOPEN, "--device", "hip:0,hip:5", "--format", "jsonl")
    done = convrig(*arguments, env=amd_machine(tmp_path, 1))
    assert "going on without hip:5" in done.stderr
    assert len(rows(done.stdout)) == 4


def test_a_gpu_that_cannot_be_opened_gets_a_warning(tmp_path):
    machine = amd_machine(tmp_path, 1)
    (tmp_path / "dev/kfd").unlink()
    done = convrig("run", "-", "--device", "all", "--kernel", "default", stdin=jsonl(record()), env=machine)
    assert "these are CPU times: the AMD Instinct MI300X (gfx942, 304 CUs) cannot be opened" in done.stderr

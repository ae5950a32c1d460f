"""The miopen back end, against a stand-in for MIOpenDriver that really computes."""

import os
import subprocess

import pytest
from sweep_support import FAULTS, MIOPEN, MIOPEN_ONCE, STAND_INS, calls_in, driver_problems, problem_of, run_amd

from support import PROGRAM, SHARED, convrig, jsonl, needs_shared, record, rows

TINY = record(n=1, c=2, k=3, input=[4, 5])
IMPLICIT = "ConvHipImplicitGemmV4R1Fwd"
FORCED = "MIOPEN_DEBUG_FIND_ONLY_SOLVER"
# All 156 take some minutes. Each eleventh still has every direction, dtype, layout and form.
PROBLEMS = driver_problems()[:: 1 if os.environ.get("CONVRIG_EVERY_CASE") else 11]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MIOPEN_USER_DB_PATH", raising=False)


def standings(results):
    return {row["kernel"]: row["verdict"] if row["status"] == "ok" else row["status"] for row in results}


def best(results):
    return [row["kernel"] for row in results if row["best"]]


def forced_in(calls):
    return [call["variables"].get(FORCED) for call in calls_in(calls)]


def test_each_planted_fault_is_wrong_and_each_honest_solver_passes():
    kernels = ["exact", "imprecise", "uses_tf32", "drops_one_term", *FAULTS]
    env = {"STAND_IN_SOLVERS": " ".join(f"{kernel}:{1 + i}:{kernel}" for i, kernel in enumerate(kernels))}
    done = convrig("run", "-", *MIOPEN, "--exhaustive", "--format", "jsonl", stdin=jsonl(*PROBLEMS), env=env, status=1)
    by_problem = {}
    for row in rows(done.stdout):
        by_problem.setdefault(problem_of(row), []).append(row)
    assert len(by_problem) == len(PROBLEMS)
    for problem, results in by_problem.items():
        dtype = results[0]["dtype"]
        honest = {
            "exact": "exact",
            "imprecise": "exact" if dtype in ("i8", "tf32") else "close",
            "uses_tf32": "wrong" if dtype == "f32" else "exact",
        }
        assert standings(results) == dict.fromkeys(kernels, "wrong") | honest, problem
        assert best(results) == ["exact"]
        assert all("no stray write" in row["coverage"] for row in results if row["verdict"] != "wrong")


def test_zeros_that_the_drivers_own_check_passes_are_wrong():
    problem, solvers = TINY | {"dtype": "bf16"}, f"{IMPLICIT}:1:gives_zeros"
    line = convrig("run", "-", *MIOPEN, "--dry-run", stdin=jsonl(problem)).stdout
    env = os.environ | {"STAND_IN_SOLVERS": solvers}
    assert "Verifies OK" in subprocess.run(line, shell=True, env=env, capture_output=True, text=True).stdout
    (row,) = run_amd(problem, *MIOPEN, status=1, STAND_IN_SOLVERS=solvers)
    assert (row["verdict"], row["default"], row["best"]) == ("wrong", True, False)


@pytest.mark.parametrize("direction", ["fwd", "bwd_data", "bwd_weight"])
@pytest.mark.parametrize(
    ("mishap", "standing", "cause"),
    [
        ("no_dump", "error", "left no dump_"),
        ("empty_dump", "error", "has 0 bytes"),
        ("short_dump", "error", "full?"),
        ("long_dump", "error", "bytes, and not"),
        ("zero_dump", "wrong", "wrong values"),
        ("unseen_input", "error", "did not read"),
        ("short_input", "error", "ran on other data"),
    ],
)
def test_a_bad_file_is_never_a_pass(direction, mishap, standing, cause):
    status = 1 if standing == "wrong" else 3
    (row,) = run_amd(
        TINY | {"dir": direction}, *MIOPEN, "--kernel", "GemmFwdRest", status=status, STAND_IN_MISHAP=mishap
    )
    assert (standings([row]), row["best"]) == ({"GemmFwdRest": standing}, False)
    assert cause in row["message"]


@pytest.mark.parametrize("direction", ["bwd_data", "bwd_weight"])
def test_the_zeros_that_a_failed_pass_dumps_are_not_judged(direction):
    (row,) = run_amd(TINY | {"dir": direction}, *MIOPEN, status=3, STAND_IN_SOLVERS="A:1:fails_late")
    assert (row["status"], row["verdict"], "time_us" in row) == ("error", "unchecked", False)
    assert "Failed to launch" in row["message"]


def test_only_the_default_and_what_beats_it_are_checked(tmp_path):
    solvers = "Chosen:1:exact Faster:0.5:exact:static Cheat:0.1:negates:static Near:1.1:negates Far:5:negates"
    results = run_amd(TINY, *MIOPEN, status=1, STAND_IN_SOLVERS=solvers, STAND_IN_CALLS=tmp_path / "calls")
    unchecked = {"Near": "unchecked", "Far": "unchecked"}
    assert standings(results) == {"Chosen": "exact", "Faster": "exact", "Cheat": "wrong"} | unchecked
    assert ([row["kernel"] for row in results if row["default"]], best(results)) == (["Chosen"], ["Faster"])
    assert [row.get("time_us") for row in results] == [1000, 500, 100, 1100, None]
    assert "5 times the default's time" in results[-1]["message"]
    forced = forced_in(tmp_path / "calls")
    assert [forced.count(name) for name in (None, "Near", "Far")] == [2, 1, 0]
    assert forced.count("Faster") == forced.count("Chosen") + 1


@pytest.mark.parametrize(("mishap", "far_us"), [("", None), ("no_find_times", 5000)])
def test_a_solver_that_find_gives_no_time_for_is_timed_by_itself(mishap, far_us):
    results = run_amd(TINY, *MIOPEN, STAND_IN_SOLVERS="Chosen:1:exact Far:5:exact", STAND_IN_MISHAP=mishap)
    assert [(row["verdict"], row.get("time_us")) for row in results] == [("exact", 1000), ("unchecked", far_us)]


def test_behind_a_wrong_default_every_solver_is_checked():
    results = run_amd(TINY, *MIOPEN, status=1, STAND_IN_SOLVERS="Chosen:1:negates Near:1.1:scales Far:5:exact")
    assert (standings(results), best(results)) == ({"Chosen": "wrong", "Near": "wrong", "Far": "exact"}, ["Far"])


def test_the_solvers_that_winograd_hides_from_find_are_listed_too():
    solvers = "ConvBinWinograd3x3U:1:exact ConvWinoStatic:2:exact:static GemmFwdRest:3:exact"
    results = run_amd(TINY, *MIOPEN, "--exhaustive", STAND_IN_SOLVERS=solvers)
    assert standings(results) == {"ConvBinWinograd3x3U": "exact", "ConvWinoStatic": "exact", "GemmFwdRest": "exact"}


@pytest.mark.parametrize(("kernel", "status"), [("crashes", "crashed"), ("throws", "error")])
def test_a_solver_that_breaks_find_costs_only_its_own_row(kernel, status):
    solvers = f"Chosen:1:exact Broken:2:{kernel}:static Later:0.5:exact:static"
    results = run_amd(TINY, *MIOPEN, status=(0, 3), STAND_IN_SOLVERS=solvers)
    assert standings(results) == {"Chosen": "exact", "Broken": status, "Later": "exact"}


@pytest.mark.parametrize("choice", ["GemmFwdRest", "Gemm*", "2"])
def test_a_solver_is_chosen_by_name_pattern_or_number(choice):
    assert standings(run_amd(TINY, *MIOPEN, "--kernel", choice)) == {"GemmFwdRest": "exact"}


@pytest.mark.parametrize(
    ("choice", "mishap", "status", "cause"),
    [
        ("GemmFwdRst", "", "unsupported", "MIOpen 3.5.1 has no solver called 'GemmFwdRst'"),
        ("ConvAsm1x1U", "", "unsupported", "No suitable algorithm"),
        ("Nothing*", "", "unsupported", "no solver that applies matches"),
        ("GemmFwdRest;ConvBinWinogradRxS", "", "error", "says that it ran ConvBinWinogradRxS"),
        ("GemmFwdRest", "ignores_forcing", "error", "says that it ran ConvBinWinogradRxS"),
        ("GemmFwdRest", "no_find_db", "error", "a solver that it cannot name"),
    ],
)
def test_no_other_solver_stands_in_for_the_one_that_was_named(choice, mishap, status, cause):
    (row,) = run_amd(TINY, *MIOPEN, "--kernel", choice, status=3, STAND_IN_MISHAP=mishap)
    assert (row["status"], row["verdict"], "time_us" in row) == (status, "unchecked", False)
    assert cause in row["message"]


def test_a_default_without_a_name_is_checked_unforced():
    (row,) = run_amd(TINY, *MIOPEN, "--kernel", "default", STAND_IN_MISHAP="no_find_db")
    assert (row["kernel"], row["verdict"]) == ("Winograd", "exact")


@pytest.mark.parametrize("moved", [False, True])
def test_the_users_databases_are_read_and_never_written(tmp_path, monkeypatch, moved):
    folder = tmp_path / ("it's here" if moved else ".config/miopen")
    if moved:
        monkeypatch.setenv("MIOPEN_USER_DB_PATH", "~/it's here")
    line = convrig("run", "-", *MIOPEN, "--dry-run", stdin=jsonl(TINY)).stdout
    subprocess.run(f"{FORCED}=GemmFwdRest {line}", shell=True, check=True, capture_output=True)
    (folder / "gfx942130.HIP.3_5_1.udb.txt").write_text("tuned\n")
    before = {path.name: (path.read_text(), path.stat().st_mtime_ns) for path in folder.iterdir()}
    (tmp_path / "scratch").mkdir()

    variables = {"STAND_IN_CALLS": tmp_path / "calls", "TMPDIR": tmp_path / "scratch"}
    results = run_amd(TINY, *MIOPEN, "--exhaustive", **variables)
    assert [row["kernel"] for row in results if row["default"]] == ["GemmFwdRest"]
    assert set(standings(results).values()) == {"exact"}
    assert all("gfx942130.HIP.3_5_1.udb.txt" in call["db"] for call in calls_in(tmp_path / "calls"))
    line = convrig("run", "-", *MIOPEN, "--kernel", "ConvDirectNaiveConvFwd", "--dry-run", stdin=jsonl(TINY)).stdout
    assert not list((tmp_path / "scratch").iterdir())
    env = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    assert "/ConvDirectNaive" in subprocess.run(line, shell=True, env=env, capture_output=True, text=True).stdout
    assert {path.name: (path.read_text(), path.stat().st_mtime_ns) for path in folder.iterdir()} == before


def test_one_problems_forced_solver_is_not_the_next_ones_default():
    problems = [
        TINY | {"input": [1, 5], "filter": [1, 3], "pad_begin": [0, 1], "pad_end": [0, 1]},
        record(n=1, c=2, k=3, input=[5]),
    ]
    done = convrig("run", "-", *MIOPEN, "--exhaustive", "--format", "jsonl", stdin=jsonl(*problems))
    assert [row["kernel"] for row in rows(done.stdout) if row["default"]] == ["ConvBinWinogradRxS"] * 2


def test_the_driver_runs_strictly_and_without_the_variables_that_would_mislead(tmp_path):
    misleading = {"MIOPEN_ENABLE_LOGGING_CMD": 1, "MIOPEN_DRIVER_SUBNORM_PERCENTAGE": 5}
    variables = {"STAND_IN_CALLS": tmp_path / "calls", "MIOPEN_FIND_MODE": 3, "MIOPEN_FIND_ENFORCE": 3}
    (row,) = run_amd(TINY, *MIOPEN, "--kernel", "default", **variables, **misleading)
    assert (row["kernel"], row["library"], row["verdict"]) == ("ConvBinWinogradRxS", "MIOpen 3.5.1", "exact")
    first, *checks = calls_in(tmp_path / "calls")
    assert " ".join(first["arguments"]).endswith("-F 1 -M 1 -t 1 -i 10 -V 0")
    assert set(first["variables"]) == {
        "MIOPEN_FIND_MODE",
        "MIOPEN_FIND_ENFORCE",
        "MIOPEN_USER_DB_PATH",
        "HIP_VISIBLE_DEVICES",
    }
    assert first["variables"]["MIOPEN_FIND_MODE"] == "3"
    assert not any("MIOPEN_FIND_ENFORCE" in call["variables"] for call in checks)


def test_relative_paths_still_hold_in_the_drivers_own_folder(tmp_path):
    (tmp_path / "bin").symlink_to(STAND_INS)
    env = {"TMPDIR": ".", "MIOPEN_SYSTEM_DB_PATH": "db", "STAND_IN_CALLS": str(tmp_path / "calls")}
    arguments = ("run", "-", "--driver-path", "bin", "--kernel", "default", "--format", "jsonl")
    assert rows(convrig(*arguments, stdin=jsonl(TINY), env=env, cwd=tmp_path).stdout)[0]["verdict"] == "exact"
    assert calls_in(tmp_path / "calls")[-1]["variables"]["MIOPEN_SYSTEM_DB_PATH"] == str(tmp_path / "db")


def test_a_driver_that_narrows_an_i8_result_raises_no_false_alarm():
    (row,) = run_amd(TINY | {"dtype": "i8"}, *MIOPEN, "--kernel", "default", STAND_IN_MISHAP="narrow_i8")
    assert (row["verdict"], row["ran_as"], row["time_us"]) == ("unchecked", "8-bit result", 200)


def test_what_has_no_reference_is_at_best_unchecked():
    solvers = "Honest:1:exact Zeros:2:gives_zeros"
    results = run_amd(TINY | {"dtype": "f8e4m3"}, *MIOPEN, "--exhaustive", status=1, STAND_IN_SOLVERS=solvers)
    assert standings(results) == {"Honest": "unchecked", "Zeros": "wrong"}
    assert "no reference for f8e4m3" in results[0]["message"]


@pytest.mark.parametrize(
    ("changes", "variables", "cause"),
    [
        ({"dtype": "tf32"}, {"STAND_IN_YEAR": 2024}, "this MIOpenDriver has no tf32"),
        ({"dtype": "i8", "dir": "bwd_data"}, {}, "Int8 Backward Convolution is not supported"),
        ({"dir": "bwd_weight"}, {"STAND_IN_SOLVERS": ""}, "No suitable algorithm"),
    ],
)
def test_what_the_driver_cannot_run_is_one_unsupported_row(changes, variables, cause):
    (row,) = run_amd(TINY | changes, *MIOPEN, status=3, **variables)
    assert (row["status"], row["kernel"]) == ("unsupported", "")
    assert cause in row["message"]


def test_the_cure_that_report_gives_works(tmp_path):
    env = {"STAND_IN_SOLVERS": f"{IMPLICIT}:1:gives_zeros GemmFwdRest:2:exact"}
    convrig("run", "-", *MIOPEN, "--db", tmp_path / "r.db", stdin=jsonl(TINY), env=env, status=1)
    lines = [line.strip() for line in convrig("report", tmp_path / "r.db", status=1).stdout.splitlines()]
    ours, drivers = (line for line in lines if line.startswith(("convrig run", "MIOPEN_USER_DB_PATH")))
    convrig("report", tmp_path / "r.db", "--errata", tmp_path / "cure.sh", status=1)
    path = f"{STAND_INS}:{PROGRAM.parent}:{os.environ['PATH']}"

    def shell(line):
        variables = os.environ | env | {"PATH": path, "TMPDIR": str(tmp_path)}
        return subprocess.run(line, shell=True, cwd=tmp_path, env=variables, capture_output=True, text=True)

    assert shell(ours).returncode == 1
    assert f"/{IMPLICIT}" in shell(drivers).stdout
    cured = shell(f". ./cure.sh && {ours.split(' --kernel')[0]} --format jsonl")
    assert (cured.returncode, standings(rows(cured.stdout))) == (0, {"GemmFwdRest": "exact"})


@needs_shared
@pytest.mark.parametrize(
    ("name", "direction", "ending", "expected"),
    [
        ("ok_fwd_fp16", "fwd", 0, ("ok", "unchecked", "ConvWinoFuryRxS<2-3>", 2539.06)),
        ("ok_fwd_bf16", "fwd", 0, ("ok", "unchecked", "GemmFwd1x1_0_1", 1283.61)),
        ("ok_fwd_bf16", "bwd_data", 0, ("error", "unchecked", "", None)),
        ("ok_bwd_grouped_2020", "bwd_data", 0, ("ok", "unchecked", "GEMM", 3211.58)),
        ("three_directions_2019", "fwd", 0, ("ok", "unchecked", "direct", 19.243)),
        ("three_directions_2019", "bwd_weight", 0, ("ok", "unchecked", "direct", 114.917)),
        (
            "unverified_wrw_2025",
            "bwd_weight",
            0,
            ("ok", "unchecked", "ConvAsmImplicitGemmGTCDynamicWrwXdlopsNHWC", 9.76),
        ),
        ("verify_failed_2020", "bwd_weight", 0, ("ok", "wrong", "ConvHipImplicitGemmV4R1WrW", 6782.61)),
        ("verify_failed_immediate_2024", "bwd_weight", 0, ("ok", "wrong", "", None)),
        ("run_failed", "fwd", 3, ("error", "unchecked", "", None)),
        ("no_solution_library_lines", "fwd", 7, ("unsupported", "unchecked", "", None)),
    ],
)
def test_miopen_transcripts(name, direction, ending, expected):
    variables = {"STAND_IN_REPLAY": SHARED / f"data/miopen/outputs/{name}.txt", "STAND_IN_EXIT": ending}
    status = 1 if expected[1] == "wrong" else 0 if expected[0] == "ok" else 3
    (row,) = run_amd(record(dir=direction), *MIOPEN_ONCE, status=status, **variables)
    assert (row["status"], row["verdict"], row["kernel"], row.get("time_us")) == expected
    assert row["best"] == (status == 0)


@needs_shared
def test_a_transcript_that_says_verifies_is_no_pass_without_its_dump():
    replay = SHARED / "data/miopen/outputs/ok_fwd_fp16.txt"
    results = run_amd(TINY, *MIOPEN, status=3, STAND_IN_REPLAY=replay)
    assert standings(results) == {"ConvWinoFuryRxS<2-3>": "error"}

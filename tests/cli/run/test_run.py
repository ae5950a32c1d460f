import csv
import io
import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import checker_cases as cases
import pytest
from sweep_support import build_example

from support import BUILD, PROGRAM, ROOT, convrig, jsonl, record, rows

FAULTS = ["--plugin", BUILD / "test-plugins" / "faults_cpu.so", "--backend", "faults"]
LAYER = record(c=32, k=32, input=[14, 14])


def run(problems, *flags, status=0):
    return convrig("run", "-", "--device", "cpu", *flags, stdin=jsonl(*problems), status=status)


def results(problems, *flags, status=0):
    return rows(run(problems, "--format", "jsonl", *flags, status=status).stdout)


def test_a_row_has_the_problem_and_a_whole_result():
    found = results([{**LAYER, "count": 3}])
    assert len(found) > 1
    assert sum(row["default"] for row in found) == sum(row["best"] for row in found) == 1
    [best] = [row for row in found if row["best"]]
    assert best["time_us"] == min(row["time_us"] for row in found)
    for row in found:
        assert {key: row[key] for key in LAYER} == {**LAYER, "count": 3}
        assert (row["backend"], row["cache"], row["status"]) == ("onednn", "warm", "ok")
        assert row["library"].startswith("oneDNN ")
        assert row["verdict"] in ("exact", "close")
        assert 0 < row["q1_us"] <= row["time_us"] <= row["q3_us"]
        assert row["tflops"] == pytest.approx(2 * 2 * 32 * 32 * 14 * 14 * 9 / row["time_us"] / 1e6, rel=1e-4)
        assert row["floor_us"] > 0
        assert not row["kernel"].startswith("ref")
        if row["best"] or row["default"]:
            assert not row["raced_out"]
            assert row["samples"] >= 5


def test_onednn_takes_problems_of_every_kind():
    # Whether some other kernel is wrong or fails depends on the CPU and on the release of oneDNN.
    cases.assert_each_has_a_best_kernel(results(cases.varied_problems(80), status=(0, 1, 3)), 80)


@pytest.mark.parametrize("isa", ["ALL", "AVX2"])
def test_i8_kernels_that_halve_the_weights_decline(isa, monkeypatch):
    monkeypatch.setenv("DNNL_MAX_CPU_ISA", isa)
    found = results([{**LAYER, "dtype": "i8", "layout": "nhwc"}], "--kernel", "*jit_uni_int8*", status=(0, 3))
    assert found
    assert all(row["verdict"] == "exact" or "halves the weights" in row["message"] for row in found)


def test_a_transposed_i8_layer_is_right_without_vnni(monkeypatch):
    monkeypatch.setenv("DNNL_MAX_CPU_ISA", "AVX2")
    found = results([{**LAYER, "dtype": "i8", "layout": "nhwc", "transposed": True, "output_pad": [0, 0]}])
    assert [row["verdict"] for row in found if row["default"]] == ["exact"]


def test_a_kernels_name_is_taken_back():
    problem = {**LAYER, "dtype": "f16", "out_layout": "nhwc"}
    found = results([problem])
    for row in (found[0], found[-1]):
        [again] = results([problem], "--kernel", row["kernel"])
        assert (again["kernel"], again["default"], again["best"]) == (row["kernel"], row["default"], True)
    assert [row["kernel"] for row in results([problem], "--kernel", "default")] == [found[0]["kernel"]]
    assert "matches none of its kernels" in run([problem], "--kernel", "nothing*", status=3).stderr


def test_unverified_kernels_are_never_shown_as_passed():
    found = results([record()], *FAULTS, "--kernel", "flips_filter", "--no-verification", "--cache", "cold")
    assert [(row["verdict"], row["best"], row["cache"]) for row in found] == [("unchecked", True, "cold")]
    assert "wrong" not in run([record()], "--no-verification").stdout


def test_a_problem_too_large_for_memory_is_one_row():
    done = run([record(n=1 << 20, c=1 << 12, input=[999, 999]), record()], "--format", "jsonl", status=3)
    first, *rest = rows(done.stdout)
    assert (first["status"], first["verdict"]) == ("out_of_memory", "unchecked")
    assert "PiB" in first["message"]
    assert any(row["best"] for row in rest)


def test_a_problem_with_no_kernel_is_named():
    assert "stdin:1: fwd f64" in run([record(dtype="f64"), record()], status=3).stderr


def test_ceilings_that_were_measured_too_low_do_not_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    results([LAYER], "--kernel", "default")
    (file,) = tmp_path.glob("convrig/ceilings-*.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"f32_tflops": 1e-9, "memory_gbps": 1e9}))
    (recent,) = results([LAYER], "--kernel", "default")
    os.utime(file, (0, time.time() - 2 * 3600))
    (later,) = results([LAYER], "--kernel", "default")
    kept = json.loads(file.read_text())
    assert (kept["f32_tflops"] > 1e-9, kept["memory_gbps"]) == (True, 1e9)
    assert later["floor_us"] < recent["floor_us"]


def test_a_crash_costs_one_row():
    found = results([record(), record(k=2)], *FAULTS, "--kernel", "[cg][ro][ao][sd]*", status=3)
    assert [row["status"] for row in found] == ["ok", "crashed", "crashed"] * 2
    assert "signal 11" in found[1]["message"]


def test_the_table_fits_80_columns_and_names_wrong_kernels():
    problems = [{**problem, "count": 1000, "observed_us": 12.5} for problem in cases.varied_problems(12)]
    table = run(problems, *FAULTS, "--kernel", "[dfglw][rloe]*", status=1).stdout
    assert max(map(len, table.splitlines())) <= 80
    assert "wrong: " in table
    assert "writes_before" in table
    assert "\x1b" not in table
    assert "for 12000 calls of 12 problems" in table


def test_csv_holds_the_same_rows_and_keeps_text_as_text():
    [row] = csv.DictReader(io.StringIO(run([record(name="=1+1")], "--kernel", "default", "--format", "csv").stdout))
    assert (row["input"], row["name"], row["best"], row["verdict"]) == ("8x8", "'=1+1", "true", "exact")


def test_control_characters_do_not_reach_csv():
    source = jsonl(record(name="a\x1b[2Jb\x00\x07\x9b\rc\td\ne"))
    for command in (("convert", "--to"), ("run", "--device", "cpu", "--kernel", "default", "--format")):
        [row] = csv.DictReader(io.StringIO(convrig(*command, "csv", "-", stdin=source).stdout))
        assert row["name"] == "a\\x1b[2Jb\\x00\\x07\\xc2\\x9b\\x0dc\td\ne"


def test_a_plugin_that_declines_every_problem_is_named(tmp_path):
    plugin = build_example(tmp_path, "direct_cpu.c", "cc", "-fPIC")
    declined = [record(dir="bwd_data"), record(dir="bwd_weight")]
    assert "warning: example declined all 2 problems" in run(declined, "--plugin", plugin).stderr
    assert "declined" not in run([*declined, record(k=2)], "--plugin", plugin).stderr


def test_a_cudnn_that_is_not_used_is_named():
    assert "--cudnn has no effect" in run([record()], "--kernel", "default", "--cudnn", ROOT).stderr
    assert "does not exist" in convrig("info", "--cudnn", "absent", status=2).stderr


def test_a_terminal_gets_colour_and_a_progress_bar():
    ours, theirs = pty.openpty()
    command = [PROGRAM, "run", ROOT / "examples" / "demo.txt", "--start", "4", "--device", "cpu", "--kernel", "default"]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    assert subprocess.run(command, stdout=theirs, stderr=theirs, env=environment, check=False).returncode == 0
    screen = b""
    while b"Total" not in screen:
        screen += os.read(ours, 1 << 16)
    assert b"1/2, about " in screen
    assert b"\x1b[32mexact" in screen


def descendants_of(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return children + [one for child in children for one in descendants_of(child)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_problem_on_which_several_kernels_hang_is_named_in_a_warning():
    # The plug-in has a second kernel that hangs for 78 filters.
    done = run([record(k=6), record(k=78)], *FAULTS, "--kernel", "hangs*", "--timeout", 0.5, status=3)
    [warning] = [line for line in done.stderr.splitlines() if "several kernels have timed out" in line]
    assert "4>78" in warning


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_prints_what_was_finished_and_leaves_no_process(how, tmp_path):
    (tmp_path / "work.jsonl").write_text(jsonl(record(dtype="f64"), record()))
    command = [PROGRAM, "run", tmp_path / "work.jsonl", *FAULTS, "--device", "cpu", "--kernel", "hangs"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while "f64" not in process.stdout.readline():
            assert process.poll() is None
        workers = descendants_of(process.pid)
        process.send_signal(how)
        out, err = process.communicate(timeout=60)
    assert workers
    assert process.returncode == -how
    if how == signal.SIGINT:
        assert "Kernels:" in out
        assert "stopped after 1 of 2 problems" in err
    deadline = time.monotonic() + 20
    while any(map(is_running, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--device", "tpu"], "--device is 'tpu'"),
        (["--backend", "magic"], "no back end 'magic'"),
        (["--backend", "cudnn"], "cudnn does not run on"),
        (["--plugin", "absent.so"], "absent.so does not exist"),
        (["--plugin", ROOT / "LICENSE"], "LICENSE"),
        (["--cudnn", "absent"], "--cudnn is absent, which does not exist"),
        (["--timeout", "0"], "seconds above 0"),
        (["--format", "xml"], "expected one of"),
    ],
)
def test_bad_usage(flags, cause):
    assert cause in run([record()], *flags, status=2).stderr


def test_a_run_starts_by_naming_the_device_and_the_library():
    assert "onednn with oneDNN " in run([record()]).stderr.splitlines()[0]


def test_info_says_what_is_there():
    text = convrig("info").stdout
    for expected in ("  cpu ", "  onednn       oneDNN ", "  cudnn ", "  miopen       read write"):
        assert expected in text
    assert all(len(line) <= 80 or len(line.split()) == 1 for line in text.splitlines())

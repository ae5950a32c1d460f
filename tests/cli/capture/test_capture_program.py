"""`convrig capture -- PROGRAM`, on real PyTorch programs."""

import contextlib
import os
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest
from capture_support import PROGRAMS, assert_capture_agrees_with_profiler, capture, tally

from support import PROGRAM, convrig, record, records

PYTHON = sys.executable


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@contextlib.contextmanager
def started(*arguments, env=None):
    """A capture in a process group of its own, as a shell would start it."""
    with subprocess.Popen(
        [PROGRAM, "capture", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        env={**os.environ, **(env or {})},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def test_a_training_loop_is_counted_and_left_unchanged(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MARK = 'the program has its own'")
    env = {"PYTHONPATH": str(tmp_path)}
    arguments = ["--quiet", "--", "two words"]
    command = [PYTHON, PROGRAMS / "training_loop.py", *arguments]
    plain = subprocess.run(command, input="5", capture_output=True, text=True, env={**os.environ, **env})
    captured, done = capture(tmp_path, "training_loop.py", *arguments, stdin="5", env=env, status=7)

    assert done.stdout == plain.stdout and "the program has its own" in done.stdout
    assert done.stderr.startswith(plain.stderr)
    first, frozen, last = (
        {"count": 5},
        {"c": 6, "groups": 3, "count": 5},
        {"c": 6, "k": 2, "stride": [2, 2], "count": 5},
    )
    assert captured == [
        *(record(**layer) for layer in (first, frozen, last)),
        record(dir="bwd_data", **last),
        record(dir="bwd_weight", **last),
        record(dir="bwd_data", **frozen),
        record(dir="bwd_weight", **first),
    ]


def test_every_way_to_convolve(tmp_path):
    captured, done = capture(tmp_path, "many_ways.py")
    assert captured == [
        *(record(n=1, dtype="bf16", dir=d) for d in ("fwd", "bwd_weight")),
        *(record(n=2, layout="nhwc", dir=d) for d in ("fwd", "bwd_data", "bwd_weight")),
        record(n=3),
        record(n=4, count=1000),
        record(n=5, groups=2, stride=[2, 2], transposed=True, output_pad=[1, 1]),
        record(n=6, input=[8], dilation=[2], pad_begin=[2], pad_end=[2]),
        record(n=7, input=[5, 6, 7], dtype="f64"),
        record(n=8, count=3),
        record(n=9),
        *(record(n=10, dtype="tf32", dir=d) for d in ("fwd", "bwd_weight")),
        record(n=13),
        record(n=14, stride=[2, 2]),
        record(n=14, layout="nhwc"),
        record(n=14, groups=2, transposed=True, output_pad=[0, 0]),
        *(record(n=15, input=[1, width]) for width in range(1, 601)),
    ]
    [left_out] = [line for line in done.stderr.splitlines() if line.startswith("left out")]
    assert "12x4x8x8" in left_out and "int64" in left_out


def test_a_compiled_model_is_counted_once_and_still_compiled(tmp_path):
    captured, done = capture(tmp_path, "compiled.py", env={"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "inductor")})
    # Inductor is free to choose the layout.
    assert tally({**problem, "layout": "nchw"} for problem in captured) == tally(
        [
            *(record(dir=d, count=3) for d in ("fwd", "bwd_weight")),
            *(record(dir=d, c=6, k=2, count=3) for d in ("fwd", "bwd_data", "bwd_weight")),
        ]
    )
    assert done.stdout.startswith("graphs: 1\n")
    assert "compiled.py" in done.stdout and "convrig_capture" not in done.stdout


def test_a_training_step_agrees_with_its_profiler_trace(tmp_path):
    assert_capture_agrees_with_profiler(tmp_path, "cpu")


def test_two_ranks_under_torchrun_are_summed(tmp_path):
    torchrun = ["torchrun", "--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    torchrun += ["--local-addr=127.0.0.1", PROGRAMS / "two_ranks.py", tmp_path / "store"]
    flags = ["--to", "jsonl", "--verbose", "--python", PYTHON]
    done = convrig("capture", *flags, "--", *torchrun, env={"GLOO_SOCKET_IFNAME": "lo"})
    ours = "\n".join(line for line in done.stdout.splitlines() if line.startswith("{"))
    steps = [(2, 4), (3, 1), (4, 1)]
    assert records(ours) == [record(dir=d, n=n, count=count) for n, count in steps for d in ("fwd", "bwd_weight")]
    assert "12 calls in 2 processes (ranks 0, 1)" in done.stderr
    assert "rank 1: 6 calls" in done.stderr


@pytest.mark.parametrize("ending", ["killed", "ctrl-c"])
def test_what_was_seen_survives(tmp_path, ending):
    output = tmp_path / "work.jsonl"
    (tmp_path / "tmp").mkdir()
    with started("-o", output, "--", PYTHON, PROGRAMS / "endless.py", env={"TMPDIR": str(tmp_path / "tmp")}) as process:
        pid = int(process.stdout.readline())
        if ending == "killed":
            os.kill(pid, signal.SIGKILL)
        else:
            os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == (128 + signal.SIGKILL if ending == "killed" else -signal.SIGINT)
    assert records(output.read_text()) == [record(count=37)]
    assert not list((tmp_path / "tmp").glob("convrig*"))


def test_the_output_is_kept_up_to_date_in_case_we_are_killed_too(tmp_path):
    output = tmp_path / "work.jsonl"
    with started("-o", output, "--", PYTHON, PROGRAMS / "endless.py", env={"TMPDIR": str(tmp_path)}) as process:
        process.stdout.readline()
        deadline = time.monotonic() + 60
        while not output.exists() or records(output.read_text()) != [record(count=37)]:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert process.poll() is None


@pytest.mark.parametrize("to_group", [True, False])
def test_the_program_gets_a_signal_once(to_group):
    script = """if True:
        import signal, sys, time
        seen = []
        signal.signal(signal.SIGTERM, lambda *_: seen.append(1))
        print("ready", flush=True)
        while not seen:
            time.sleep(0.01)
        time.sleep(1)
        sys.exit(40 + len(seen))"""
    with started("--", PYTHON, "-c", script) as process:
        process.stdout.readline()
        (os.killpg if to_group else os.kill)(process.pid, signal.SIGTERM)
        assert process.wait(60) == 41


def test_duration_stops_a_job_and_keeps_its_calls(tmp_path):
    output = tmp_path / "work.jsonl"
    # The time that PyTorch takes to start is not ours to assume.
    for duration in (5, 20, 80):
        done = convrig("capture", "-o", output, "--duration", duration, "--", PYTHON, PROGRAMS / "endless.py")
        if done.stdout:
            break
    assert f"stopped the program after {duration} s" in done.stderr
    assert records(output.read_text()) == [record(count=37)]


def test_duration_stops_what_a_wrapper_started():
    done = convrig("capture", "--duration", 1, "--", "sh", "-c", "setsid sleep 600 & echo $!; wait")
    assert not is_running(int(done.stdout))


@pytest.mark.parametrize(
    ("program", "explanation"),
    [
        ([PYTHON, "-c", "pass"], f"({PYTHON}) did not import PyTorch"),
        ([PYTHON, "-I", "-c", "pass"], "no Python process loaded the hook"),
        (["true"], "cuDNN, MIOpen or oneDNN"),
    ],
)
def test_an_empty_capture_is_explained(program, explanation):
    assert explanation in convrig("capture", "--", *program).stderr


def test_missing_pytorch_names_the_interpreter_and_spares_an_earlier_capture(tmp_path):
    venv.create(tmp_path / "bare")
    output = tmp_path / "work.jsonl"
    output.write_text("earlier")
    for program in (["python", PROGRAMS / "endless.py"], [PROGRAMS / "endless.py"]):
        done = convrig("capture", "-o", output, "--python", tmp_path / "bare", "--", *program, status=1)
        assert f"{tmp_path}/bare/bin/python3 lacks PyTorch" in done.stderr and "pip install torch" in done.stderr
    assert output.read_text() == "earlier"


def test_a_program_keeps_its_own_modules_and_an_empty_capture_spares_an_earlier_one(tmp_path):
    (tmp_path / "json.py").write_text("OWNER = 'the program'")
    (tmp_path / "main.py").write_text("import json; print(json.OWNER)")
    (tmp_path / "work.jsonl").write_text("earlier")
    done = convrig("capture", "-o", "work.jsonl", "--", PYTHON, "main.py", cwd=tmp_path)
    assert done.stdout == "the program\n"
    assert (tmp_path / "work.jsonl").read_text() == "earlier"


def test_a_pytorch_that_cannot_be_hooked_is_reported_and_still_imports(tmp_path):
    (tmp_path / "torch.py").write_text("__version__ = '1.0'")
    done = convrig("capture", "--", PYTHON, "-c", "import torch; print(torch.__version__)", cwd=tmp_path)
    assert done.stdout == "1.0\n"
    assert "left out: the calls of PyTorch 1.0" in done.stderr


def test_a_capture_that_cannot_be_written_goes_to_stderr(tmp_path):
    (tmp_path / "gone").mkdir()
    script = """if True:
        import os, torch
        os.rename("gone", "moved")
        torch.conv2d(torch.ones(2, 4, 8, 8), torch.ones(6, 4, 3, 3), padding=1)"""
    done = convrig("capture", "-o", "gone/work.jsonl", "--", PYTHON, "-c", script, cwd=tmp_path, status=2)
    assert records("\n".join(line for line in done.stderr.splitlines() if line.startswith("{"))) == [record()]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "absent/work.jsonl"], "cannot write absent/work.jsonl"),
        (["-o", "work.unknown"], "--to FORMAT"),
        (["--batch-size", 8], "takes no model options"),
        (["--python", "absent"], "--python is 'absent'"),
    ],
)
def test_bad_usage_is_caught_before_the_program_starts(tmp_path, flags, message):
    assert message in convrig("capture", *flags, "--", "touch", "started", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "started").exists()


def test_a_program_that_does_not_exist():
    assert "cannot start no-such-program" in convrig("capture", "--", "no-such-program", status=2).stderr
    assert "no program follows" in convrig("capture", "--", status=2).stderr

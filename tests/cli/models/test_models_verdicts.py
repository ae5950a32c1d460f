"""What `target` concludes. The samples misbehave only where FAULT is set, as they would on a faulty chip."""

import csv
import io
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch
from model_samples import ENV, paddle_sample, reference, run, target, tensor, torch_sample

from support import PROGRAM, convrig

FAULTS = {
    "same": "pass",
    "slightly_off": "y = y + 5e-4",
    "off": "y[3, 7] += 0.5",
    "nan": "y[0, 0] = float('nan')",
    "half": "y = y.half()",
    "broadcastable": "y = y[None]",
    "more_outputs": "return (y, y)",
    "raises": "raise RuntimeError('Exception: no kernel [Processing] all_close')",
    "raises_late": "self.calls = getattr(self, 'calls', 0) + 1; assert self.calls < 4",
    "segfaults": "print('last words', flush=True); os.kill(os.getpid(), 11)",
    "quits": "os._exit(0)",
    "hangs": "__import__('time').sleep(600)",
    "hoards": "torch.empty(2**46)",
    "kills_its_server": "os.kill(os.getppid(), 9); __import__('time').sleep(600)",
    "off_the_device": "y = y.to('meta')",
    "noisy": "self.calls = getattr(self, 'calls', 0) + 1; __import__('time').sleep(self.calls % 2 * 0.2)",
    "chatty": "print('RuntimeError: harmless [Processing]', flush=True)",
}
BODIES = {
    "nan_reference": "return (L_x_.log(),)",
    "random": "return (torch.nn.functional.dropout(L_x_, 0.5, True),)",
    "idle_draw": "unused = torch.rand([])\nreturn (L_x_ * 2,)",
    "nested": "return {'a': [L_x_.t()[1:], None], 'b': (L_x_.argmax(), 3, L_x_.bfloat16(), -1 / (L_x_ * 0).abs())}",
    "dies_on_zeros": "if not L_x_.any(): os.abort()\nreturn (L_x_ * 2,)",
    "one_thread_above": "return (L_x_ * len(os.listdir(f'/proc/{os.getppid()}/task')) - L_x_,)",
    "failing_reference": "raise ValueError('broken everywhere')",
}
SPOILED = ["stale", "absent", "half_written", "replaced", "newer", "pickle_runs_code", "foreign_failed", "foreign_cut"]


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("verdicts")
    for name, fault in FAULTS.items():
        torch_sample(root / "samples" / name, f"y = L_x_ * 2\nif 'FAULT' in os.environ:\n    {fault}\nreturn (y,)")
    for name, body in BODIES.items():
        torch_sample(root / "samples" / name, body)
    for name in SPOILED:
        torch_sample(root / "samples" / name)
    for name in ("nan_std", "foreign_nan_std"):
        torch_sample(root / "samples" / name, tensors=[tensor("L_x_", [9], mean=0.0, std=float("nan"))])
    made = reference(root / "samples", root / "ref", status=3)

    def stored(name, extension):
        return root / "ref" / f"samples_{name}.{extension}"

    edit(root / "samples/stale/weight_meta.py", "5.0", "5.5")
    for file in (root / "ref").glob("samples_absent.*"):
        file.unlink()
    edit(stored("half_written", "manifest.json"), "complete", "writing")
    shutil.copy(stored("random", "pth"), stored("replaced", "pth"))
    edit(stored("newer", "manifest.json"), '"manifest_version":1', '"manifest_version":2')
    for name in ("pickle_runs_code", "foreign_failed", "foreign_cut", "foreign_nan_std"):
        stored(name, "manifest.json").unlink()
    torch.save(MakesAFolder(root / "ran"), stored("pickle_runs_code", "pth"))
    edit(stored("foreign_failed", "log"), "eager:success", "eager:failed")
    stored("foreign_cut", "pth").write_bytes(stored("foreign_cut", "pth").read_bytes()[:-100])
    return root, made


@pytest.fixture(scope="module")
def checked(tree):
    root, _ = tree
    return target(root / "samples", root / "ref", "--timeout", 5, env={"FAULT": "1"}, status=1)


def test_each_sample_gets_its_verdict(tree, checked):
    expected = {
        **dict.fromkeys(["same", "slightly_off", "noisy", "chatty", "idle_draw", "nested", "nan_std"], ("pass", "")),
        **dict.fromkeys(["dies_on_zeros", "one_thread_above"], ("pass", "")),
        "off": ("wrong", "output[0] differs by up to 0.5"),
        "nan": ("wrong", "output[0] holds NaN"),
        "half": ("wrong", "output[0] is float16 [4, 8], and the reference's is float32 [4, 8]"),
        "broadcastable": ("wrong", "output[0] is float32 [1, 4, 8]"),
        "more_outputs": ("wrong", "it gave 2 outputs, and the reference has 1"),
        "raises": ("failed", "no kernel"),
        "raises_late": ("failed", "AssertionError"),
        "segfaults": ("failed", "signal 11"),
        "quits": ("failed", "exit status 0"),
        "hangs": ("failed", "timed out after 5 s"),
        "hoards": ("failed", "allocate memory"),
        "kills_its_server": ("failed", "the worker died"),
        "off_the_device": ("failed", "output[0] is on meta, so it was not computed on cpu"),
        "nan_reference": ("not_comparable", "holds NaN"),
        "random": ("not_comparable", "random numbers"),
        "foreign_nan_std": ("not_comparable", "GraphNet filled L_x_ with random numbers"),
        "failing_reference": ("not_comparable", "its reference run failed: ValueError - broken everywhere"),
        "stale": ("not_comparable", "stale"),
        "absent": ("not_comparable", "no reference"),
        "half_written": ("not_comparable", "half-written"),
        "replaced": ("not_comparable", "not the file that its manifest describes"),
        "newer": ("not_comparable", "version 2"),
        "pickle_runs_code": ("not_comparable", "asks for 'posix.mkdir'"),
        "foreign_failed": ("not_comparable", "its reference run failed"),
        "foreign_cut": ("not_comparable", "cut short"),
    }
    results = checked.results
    assert {name: row["verdict"] for name, row in results.items()} == {name: want[0] for name, want in expected.items()}
    for name, (verdict, cause) in expected.items():
        assert cause in results[name].get("message", ""), name
        assert verdict == "pass" or not results[name]["equal"], name
    assert [results[name]["status"] for name in ("hangs", "hoards", "segfaults")] == [
        "timeout",
        "out_of_memory",
        "crashed",
    ]
    assert (results["same"]["tightest"], results["slightly_off"]["tightest"], results["off"]["tightest"]) == (
        -10,
        -3,
        0,
    )
    assert results["noisy"]["noisy"] and results["noisy"]["equal"]
    assert "last words" in checked.stderr
    assert not (tree[0] / "ran").exists()


def test_the_server_has_one_thread(tree):
    assert not torch.load(tree[0] / "ref" / "samples_one_thread_above.pth")[0].any()


def test_reference_names_what_it_could_not_store(tree):
    root, made = tree
    failed = [f"- {root}/samples/{name}" for name in ("failing_reference", "nan_reference")]
    assert "\n".join(["Totally 34 verified samples, failed 2 samples.", *failed]) in made.stderr
    assert not (root / "ref" / "samples_failing_reference.pth").exists()


def test_the_log_holds_each_comparable_model_once_and_nothing_misleading(checked):
    blocks = {block.split()[0].rpartition("/")[2]: block for block in checked.stderr.split("[Processing]")[1:]}
    assert checked.stderr.count("[Processing]") == len(blocks)
    assert set(blocks) == {name for name, row in checked.results.items() if row["verdict"] != "not_comparable"}
    assert "Error:" not in checked.stderr and "Exception:" not in checked.stderr
    for name, block in blocks.items():
        compared = checked.results[name]["graphnet_status"] == "correct"
        assert (block.count("all_close"), block.count("[equal]")) == ((64, 1) if compared else (0, 0)), name
    assert "[Datatype][eager]: float32 NoneType int64 int bfloat16 float32" in blocks["nested"]
    assert "[Correctness][all_close_atol_1.00E-03_rtol_2.94E-04]: 1\n" in blocks["slightly_off"]
    assert "[Correctness][all_close_atol_1.00E-04_rtol_1.96E-05]: 0\n" in blocks["slightly_off"]


def test_the_log_and_the_rows_give_the_same_scores(checked):
    def scores_in(text):
        return re.findall(r"t = .*: S = .*", text)

    assert len(scores_in(checked.stderr)) > 3
    # Without our verdict lines, the log is as GraphNet's scorer sees it.
    bare = "".join(line for line in checked.stderr.splitlines(keepends=True) if "[Verdict]" not in line)
    for saved in (bare, checked.stdout):
        assert scores_in(convrig("report", "-", stdin=saved, status=1).stdout) == scores_in(checked.stderr)
    assert convrig("report", "-", "--format", "jsonl", stdin=checked.stderr, status=1).stdout == checked.stdout
    assert (
        "t = -4: 8 pass, 6 wrong, 8 failed, 12 not"
        in convrig("report", "-", "--tolerance", -4, stdin=checked.stderr, status=1).stdout
    )


def test_tolerance_formats_and_spawn(tree):
    sample, stored = tree[0] / "samples" / "slightly_off", tree[0] / "ref"
    strict = run(
        "target", sample, stored, "--tolerance", -4, "--format", "csv", "--spawn", env={"FAULT": "1"}, status=1
    )
    [row] = csv.DictReader(io.StringIO(strict.stdout))
    assert (row["model"], row["verdict"], row["tolerance"], row["tightest"]) == (
        "samples/slightly_off",
        "wrong",
        "-4",
        "-3",
    )
    assert row["noisy"] == "true" or float(row["speedup_low"]) < float(row["speedup"]) < float(row["speedup_high"])
    assert "1 wrong" in convrig("report", "-", stdin=strict.stdout, status=1).stdout
    assert f"t = -3 to 4: S = {float(row['speedup']):.6f}" in strict.stderr


def test_a_failed_rerun_leaves_no_outputs_to_be_found_equal(tree, tmp_path):
    shutil.copytree(tree[0] / "ref", tmp_path / "ref")
    sample = tree[0] / "samples" / "raises"
    reference(sample, tmp_path / "ref", env={"FAULT": "1"}, status=3)
    assert not (tmp_path / "ref" / "samples_raises.pth").exists()
    assert "eager:failed" in (tmp_path / "ref" / "samples_raises.log").read_text()


def test_another_compiler_is_held_to_the_reference(tree):
    sample, stored = tree[0] / "samples" / "idle_draw", tree[0] / "ref"
    result = target(sample, stored, "--compiler", "eager", "--config", "eyJmdWxsZ3JhcGgiOiB0cnVlfQ==").results[
        "idle_draw"
    ]
    assert (result["verdict"], result["compiler"], result["reference_compiler"]) == ("pass", "eager", "nope")


@pytest.mark.parametrize(
    ("make", "option", "warning"),
    [
        (torch_sample, ["--config", '{"mode": "max-autotune"}'], "--config has no effect with the compiler nope"),
        (paddle_sample, ["--op-lib", "flaggems"], "--op-lib has no effect on Paddle samples"),
    ],
)
def test_an_option_that_does_not_apply_is_named(tmp_path, make, option, warning):
    sample = make(tmp_path / "m")
    assert warning in reference(sample, tmp_path / "ref", *option).stderr
    assert warning in target(sample, tmp_path / "ref", *option).stderr


def test_paddle_is_compiled_through_to_static(tmp_path):
    # This Paddle has no CINN. With only our check of that overruled, to_static does all the rest.
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nif 'paddle' in sys.orig_argv[-2:-1]:\n"
        "    import paddle\n    paddle.jit.dy2static.utils.infer_use_cinn_backend = lambda *_: True\n"
    )
    sample = paddle_sample(tmp_path / "m", "return data_0 * (1 if paddle.in_dynamic_mode() else 2)")
    made = run("reference", sample, tmp_path / "ref", env={"PYTHONPATH": str(tmp_path)})
    assert "[Config] compiler: cinn" in made.stderr
    assert target(sample, tmp_path / "ref", "--compiler", "nope", status=1).results["m"]["max_diff"] > 1


@pytest.mark.parametrize(
    ("make", "arguments", "env", "cure"),
    [
        (torch_sample, ["--device", "npu:1"], {}, "cannot use the device npu:1"),
        (torch_sample, ["--op-lib", "flaggems"], {}, "needs flag_gems; install it"),
        (torch_sample, ["--compiler", "inductor"], {"TORCHDYNAMO_DISABLE": "1"}, "compiled nothing"),
        (paddle_sample, ["--device", "xpu"], {}, "choose another --device"),
        (paddle_sample, ["--compiler", "cinn"], {}, "or give --compiler nope"),
        (torch_sample, ["--config", "fast"], {}, "--config must be a JSON object"),
        (torch_sample, ["--config", '{"mdoe": "max-autotune"}'], {}, "--config has the key 'mdoe'"),
        (torch_sample, ["--seed", 2**32], {}, "NumPy takes at most"),
    ],
)
def test_what_is_not_there_is_an_error(tmp_path, make, arguments, env, cure):
    done = reference(make(tmp_path / "m"), tmp_path / "ref", *arguments, env=env, status=2)
    assert cure in done.stderr
    assert not (tmp_path / "ref").exists()


@pytest.mark.parametrize(("make", "x"), [(torch_sample, "L_x_"), (paddle_sample, "data_0")])
def test_the_values_of_a_dict_are_paired_by_their_keys(tmp_path, make, x):
    for name, faulty in (("reordered", f"'b': -{x}, 'a': {x}"), ("swapped", f"'b': {x}, 'a': -{x}")):
        body = f"return {{{faulty}}} if 'FAULT' in os.environ else {{'a': {x}, 'b': -{x}}}"
        make(tmp_path / "samples" / name, body)
    reference(tmp_path / "samples", tmp_path / "ref")
    results = target(tmp_path / "samples", tmp_path / "ref", env={"FAULT": "1"}, status=1).results
    assert {name: row["verdict"] for name, row in results.items()} == {"reordered": "pass", "swapped": "wrong"}


def test_an_interrupt_keeps_what_was_finished_and_leaves_no_worker(tmp_path):
    torch_sample(tmp_path / "samples" / "a")
    mark = tmp_path / "pid"
    torch_sample(tmp_path / "samples" / "b", f"print(os.getpid(), file=open('{mark}', 'w'), flush=True)\nwhile 1: pass")
    flags = ["--model-path", tmp_path / "samples", "--reference-dir", tmp_path / "ref", "--device", "cpu"]
    with subprocess.Popen([PROGRAM, "reference", *flags, "--compiler", "nope"], env={**os.environ, **ENV}) as running:
        while running.poll() is None and not (mark.exists() and mark.read_text()):
            time.sleep(0.05)
        running.send_signal(signal.SIGINT)
    assert running.returncode == -signal.SIGINT
    assert sorted(file.name for file in (tmp_path / "ref").iterdir()) == [
        f"samples_a.{extension}" for extension in ("log", "manifest.json", "pth")
    ]
    state = Path(f"/proc/{int(mark.read_text())}/stat")
    deadline = time.monotonic() + 10
    while state.exists() and ") Z" not in state.read_text():
        assert time.monotonic() < deadline
        time.sleep(0.05)

"""The second comparison, with scaled weights, and the search for the operation that a compiler gets wrong."""

import json
import re
import shutil

import pytest
from model_samples import paddle_sample, reference, run, target, tensor, torch_sample

from support import ROOT, convrig

# What a faulty chip would make of the first convolution.
FAULTS = {
    "right": "pass",
    "negated": "first = -first",
    "border": "first[:, :, -1] = 0",
    "swapped": "first[:, 0], first[:, 1] = first[:, 1].clone(), first[:, 0].clone()",
}
TORCH_BODY = """
    first = torch.conv2d(L_x_, l_self_w1, None, (1, 1), (1, 1))
    {fault}
    normal = torch.nn.functional.batch_norm(first, l_self_mean, l_self_var, l_self_gain, l_self_shift)
    active = torch.nn.functional.relu(normal, inplace=True)
    second = torch.conv2d(active, l_self_w2, None, (2, 2), (1, 1))
    pooled = (second * l_self_layer_scale).mean((2, 3))
    output = torch.nn.functional.linear(pooled, l_self_w3, l_self_bias)
    return ({output},)
"""
PADDLE_BODY = """
    first = paddle._C_ops.conv2d(data_0, w1, [1, 1], [1, 1], "EXPLICIT", [1, 1], 1, "NCHW")
    {fault}
    normal = paddle._C_ops.batch_norm(first, mean, var, gain, shift, True, 0.9, 1e-5, "NCHW", False, False)[0]
    del first
    second = paddle._C_ops.conv2d(paddle._C_ops.relu(normal), w2, [2, 2], [1, 1], "EXPLICIT", [1, 1], 1, "NCHW")
    scaled = paddle._C_ops.multiply(second, paddle._C_ops.reshape(layer_scale, [1, 6, 1, 1]))
    return paddle._C_ops.add(paddle._C_ops.matmul(scaled.mean((2, 3)), w3, False, True), bias)
"""
SHAPES = {"w1": [8, 3, 3, 3], "w2": [6, 8, 3, 3], "layer_scale": [6, 1, 1], "w3": [5, 6], "bias": [5]}
BOUNDS = {"min_val": -9.0, "max_val": 9.0}


def weights(prefix):
    small = {**SHAPES, "mean": [8], "shift": [8]}
    return [
        *(tensor(prefix + name, shape, mean=0.0, std=0.05, **BOUNDS) for name, shape in small.items()),
        *(tensor(prefix + name, [8], mean=1.0, std=0.0, **BOUNDS) for name in ("var", "gain")),
    ]


def blind_torch(folder, fault="", output="output"):
    tensors = [tensor("L_x_", [1, 3, 32, 32], mean=0.0, std=5.0), *weights("l_self_")]
    return torch_sample(folder, TORCH_BODY.format(fault=fault, output=output), tensors)


def blind_paddle(folder, fault=""):
    image = tensor("data_0", [1, 3, 32, 32], mean=0.0, std=5.0, **BOUNDS)
    return paddle_sample(folder, PADDLE_BODY.format(fault=fault), weights(""), [image])


def without_scaled_weights(stored, name):
    """As release 0.1 made it."""
    manifest = stored / f"{name}.manifest.json"
    keys = json.loads(manifest.read_text())
    del keys["scaled_checksum"]
    manifest.write_text(json.dumps(keys))
    (stored / f"{name}.scaled.jsonl").unlink()


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("scaled")
    samples = root / "samples"
    for name, fault in FAULTS.items():
        blind_torch(samples / name, f"if 'FAULT' in os.environ: {fault}")
        blind_paddle(samples / f"paddle_{name}", f"if 'FAULT' in os.environ: {fault}")
    is_scaled = "first.std() > 0.5"
    blind_torch(samples / "damped", output="output * 1e-7 + 1")
    blind_torch(samples / "changes_its_input", "L_x_ *= 1.01")
    blind_torch(samples / "faintly_random", "first = first + torch.randn_like(first) * (first.std() > 0.5)")
    blind_torch(samples / "cannot_be_scaled", f"assert not {is_scaled}")
    blind_torch(samples / "crashes_when_scaled", f"if 'FAULT' in os.environ and {is_scaled}: os.abort()")
    blind_torch(samples / "from_0.1")
    blind_torch(samples / "damaged")
    made = reference(samples, root / "ref")
    without_scaled_weights(root / "ref", "samples_from_0.1")
    with open(root / "ref" / "samples_damaged.scaled.jsonl", "a") as file:
        file.write("{}")
    return root, made


@pytest.fixture(scope="module")
def faulty(tree):
    return target(tree[0] / "samples", tree[0] / "ref", "--trials", 1, env={"FAULT": "1"}, status=1)


def test_a_fault_that_graphnets_weights_hide_is_wrong(tree, faulty):
    assert tree[1].stderr.count(" is blind") == len(faulty.results)
    for name in (prefix + fault for prefix in ("", "paddle_") for fault in FAULTS):
        row = faulty.results[name]
        assert (row["tightest"] <= -3, row["graphnet_status"], row["blind"]) == (True, "correct", False), name
        if name.endswith("right"):
            assert (row["verdict"], row["scaled_distance"]) == ("pass", 0)
        else:
            assert (row["verdict"], row["scaled_distance"] > row["scaled_limit"]) == ("wrong", True), name
            assert "its outputs are close, but with scaled weights output" in row["message"]


def test_what_scaled_weights_cannot_show_stays_blind(tree, faulty):
    found = {name: (row["verdict"], row["blind"]) for name, row in faulty.results.items()}
    for name in ("damped", "faintly_random", "cannot_be_scaled", "from_0.1"):
        assert found[name] == ("pass", True), name
    assert found["changes_its_input"] == ("pass", False)
    assert "cannot_be_scaled gets no comparison with scaled weights: AssertionError" in tree[1].stderr
    assert "scaled.jsonl is not the file that its manifest describes" in faulty.results["damaged"]["message"]
    crashed = faulty.results["crashes_when_scaled"]
    assert (crashed["verdict"], crashed["status"], crashed["graphnet_status"]) == ("failed", "crashed", "correct")


def test_the_scores_are_graphnets_and_the_verdicts_last(faulty):
    bare = "".join(line for line in faulty.stderr.splitlines(keepends=True) if "[Verdict]" not in line)
    scores = re.findall(r"t = .*: S = .*", faulty.stderr)
    assert scores and re.findall(r"t = .*: S = .*", convrig("report", "-", stdin=bare, status=3).stdout) == scores
    assert convrig("report", "-", "--format", "jsonl", stdin=faulty.stderr, status=1).stdout == faulty.stdout
    tighter = convrig("report", "-", "--tolerance", -4, "--format", "jsonl", stdin=faulty.stderr, status=1)
    assert tighter.stdout.count("with scaled weights output") == 6


def test_the_scores_say_that_they_count_wrong_models_as_close(faulty):
    assert "The scores count 6 wrong models as close" in convrig("report", "-", stdin=faulty.stderr, status=1).stdout
    tightest = convrig("report", "-", "--tolerance", -10, stdin=faulty.stderr, status=1).stdout
    assert "The scores count 6" not in tightest


def test_a_blind_pass_can_be_refused_even_if_it_is_stored(tree, tmp_path):
    (tmp_path / "list").write_text("samples/right\nsamples/damped\nsamples/from_0.1\n")
    flags = (tree[0] / "samples", tree[0] / "ref", "--allow-list", tmp_path / "list", "--db", tmp_path / "r.db")
    assert "3 pass (2 of them blind)" in target(*flags).stderr
    done = target(*flags, "--no-blind", status=3)
    verdicts = {name: row["verdict"] for name, row in done.results.items()}
    assert verdicts == {"right": "pass", "damped": "not_comparable", "from_0.1": "not_comparable"}
    assert done.results["from_0.1"]["message"].endswith("its reference has no scaled weights")
    assert done.stderr.count("[Processing]") == 1


# Stands for a GPU, whose convolutions cut their operands to TF32 unless that is forbidden.
WITH_TF32 = """
import sys
if sys.orig_argv[-2:-1] == ["torch"]:
    import os, torch
    sys.path.append(os.path.dirname(os.path.dirname(sys.orig_argv[-4])))
    from models.torch_framework import Torch
    Torch.uses_tf32 = lambda _: torch.backends.cudnn.allow_tf32
    def cut(x):
        return (x.view(torch.int32) & -0x2000).view(torch.float32) if torch.backends.cudnn.allow_tf32 else x
    torch.conv2d = lambda x, w, *rest, plain=torch.conv2d: plain(cut(x), cut(w), *rest)
"""


def test_tf32_is_no_fault_and_hides_none(tmp_path):
    blind_torch(tmp_path / "samples/right")
    blind_torch(tmp_path / "samples/slightly_off", "first *= 1.005 if 'FAULT' in os.environ else 1")
    blind_torch(
        tmp_path / "samples/off_in_tf32",
        "first *= -1 if 'FAULT' in os.environ and torch.backends.cudnn.allow_tf32 else 1",
    )
    (tmp_path / "sitecustomize.py").write_text(WITH_TF32)
    reference(tmp_path / "samples", tmp_path / "ref", env={"PYTHONPATH": str(tmp_path)})
    done = target(tmp_path / "samples", tmp_path / "ref", env={"PYTHONPATH": str(tmp_path), "FAULT": "1"}, status=1)
    found = {name: (row["verdict"], row["scaled_limit"] > 0.01) for name, row in done.results.items()}
    assert found == {"right": ("pass", False), "slightly_off": ("wrong", False), "off_in_tf32": ("wrong", True)}


COMPILER = """
import planted_faults

def faulty(model, inputs):
    # In a graph of doubles it gets the mean wrong, and in any other the first convolution.
    nodes = {node.target: node for node in model.graph.nodes} if hasattr(model, "recompile") else {}
    if "double" in nodes and "mean" in nodes:
        nodes["mean"].target = "sum"
        model.recompile()
    return planted_faults.negated(model, inputs)
"""


def test_the_operation_that_a_compiler_gets_wrong_is_named(tmp_path):
    samples = tmp_path / "samples"
    blind_torch(samples / "blind")
    blind_torch(samples / "from_0.1")
    blind_paddle(samples / "paddle")
    body = "wide = L_x_.double()\nwide += 1\na = wide.sin()\nb = a.cos()\nc = b.mean(0)\nd = c + wide\nreturn (d * 2,)"
    torch_sample(samples / "late", body)
    torch_sample(samples / "device", "y = L_x_ + ('FAULT' in os.environ)\nreturn (y,)")
    reference(samples, tmp_path / "ref")
    without_scaled_weights(tmp_path / "ref", "samples_from_0.1")
    shutil.copy(ROOT / "bench/planted_faults.py", tmp_path)
    (tmp_path / "chip.py").write_text(COMPILER)
    done = target(samples, tmp_path / "ref", "--compiler", "chip:faulty", cwd=tmp_path, env={"FAULT": "1"}, status=1)

    found = {name: (row["verdict"], row.get("layer"), row.get("layer_line")) for name, row in done.results.items()}
    assert found == {
        **dict.fromkeys(["blind", "from_0.1", "paddle"], ("wrong", "first", 5)),
        "late": ("wrong", "c", 9),
        "device": ("wrong", None, None),
    }
    assert done.results["late"]["message"].endswith("goes wrong as soon as c (mean, model.py:9) is compiled")
    assert done.results["device"]["message"].endswith("it is wrong without the compiler too")
    assert json.loads(done.results["blind"]["convolution"])["k"] == 8


def test_a_users_compiler_is_found_where_the_user_says(tmp_path):
    sample, stored = paddle_sample(tmp_path / "m"), tmp_path / "ref"
    (tmp_path / "chip.py").write_text("def build(model, specs): return model")
    assert (
        "chip has no function bild"
        in run("reference", sample, stored, "--compiler", "chip:bild", cwd=tmp_path, status=2).stderr
    )
    run("reference", sample, stored, "--compiler", "chip:build", cwd=tmp_path)
    # Only the reference names it, so the current folder is not searched.
    assert "put its folder on PYTHONPATH" in target(sample, stored, cwd=tmp_path, status=2).stderr
    how = {"env": {"PYTHONPATH": str(tmp_path)}}
    assert target(sample, stored, "--db", tmp_path / "r.db", **how).results["m"]["compiler"] == "chip:build"
    (tmp_path / "chip.py").write_text("def build(model, specs): return lambda **inputs: -model(**inputs)")
    assert target(sample, stored, "--db", tmp_path / "r.db", status=1, **how).results["m"]["verdict"] == "wrong"


def test_paddle_runs_without_cinn_where_that_is_missing_and_was_not_asked_for(tmp_path):
    made = run("reference", paddle_sample(tmp_path / "m"), tmp_path / "ref")
    assert "cannot use its usual compiler, cinn, on cpu" in made.stderr
    assert "[Config] compiler: nope" in made.stderr

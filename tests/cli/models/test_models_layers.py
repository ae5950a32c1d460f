"""Where a model goes wrong, and which convolutions it runs."""

import json
import subprocess
import sys

import pytest
from model_samples import ENV, paddle_network, reference, target, tensor, torch_network, torch_sample

from support import convrig, record, records

# Stands for a chip whose kernel gets one element of a grouped convolution wrong. The samples stay as they are.
FAULTY_KERNEL = """
import sys
def faulty(original, is_hit):
    def call(*arguments):
        output = original(*arguments)
        if is_hit(arguments):
            output[1, 2, 3, 4] += 0.05
        return output
    return call
if "torch" in sys.orig_argv[-2:-1]:
    import torch
    torch.conv2d = faulty(torch.conv2d, lambda arguments: arguments[6] == 2)
elif "paddle" in sys.orig_argv[-2:-1]:
    import paddle
    paddle._C_ops.depthwise_conv2d = faulty(paddle._C_ops.depthwise_conv2d, lambda arguments: True)
"""

DILATED = {"dilation": [2, 1], "pad_begin": [2, 1], "pad_end": [2, 1]}
UPSAMPLING = {"k": 5, "stride": [2, 2], "transposed": True, "output_pad": [1, 0]}
TORCH_CONVOLUTIONS = [
    record(c=3, k=8, input=[16, 16], stride=[2, 2]),
    record(c=8, k=6, groups=2, **DILATED),
    record(c=6, **UPSAMPLING),
]
PADDLE_CONVOLUTIONS = [
    record(c=3, k=4, input=[16, 16], stride=[2, 2], pad_begin=[0, 0]),
    record(c=4, k=4, groups=4, **DILATED),
    record(c=4, **UPSAMPLING),
]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("layers")
    torch_network(root / "samples" / "blind", gain="1e-6")
    torch_network(root / "samples" / "seeing", gain="0.1")
    paddle_network(root / "paddle_samples" / "paddle")
    body = """
        scratch = torch.empty(64)
        unused = torch.rand(3)
        scaled = L_x_ * 2
        scaled += 0.01 * ("PYTHONPATH" in os.environ and "planted" in os.environ["PYTHONPATH"])
        return (scaled.sum() + scratch.fill_(0).sum(),)
    """
    torch_sample(root / "samples" / "elementwise", body)
    body = """
        torch.manual_seed("planted" in os.environ.get("PYTHONPATH", ""))
        noise = torch.rand(9)
        return (noise * 0 + L_x_.sum(),)
    """
    torch_sample(root / "samples" / "other_generator", body)
    (root / "planted").mkdir()
    (root / "planted" / "sitecustomize.py").write_text(FAULTY_KERNEL)
    return root, reference(root, root / "ref", "--layers")


def test_a_blind_sample_is_flagged_and_right_layers_agree(tree):
    root, made = tree
    assert [line.split()[0] for line in made.stderr.splitlines() if " is blind" in line] == [f"{root}/samples/blind"]
    results = target(root, root / "ref", "--layers").results
    assert {name: (row["blind"], row["layers_compared"]) for name, row in results.items()} == {
        **{"blind": (True, 8), "seeing": (False, 8), "paddle": (False, 6), "elementwise": (False, 4)},
        "other_generator": (False, 2),
    }


def test_layers_vouch_for_a_blind_sample_only_without_a_compiler(tree):
    root, _ = tree
    log = target(root / "samples" / "blind", root / "ref").stderr
    assert '"compiler":"nope"' in log
    assert "(blind)" not in convrig("report", "-", stdin=log).stdout
    compiled = log.replace('"compiler":"nope"', '"compiler":"inductor"')
    assert "pass (blind)" in convrig("report", "-", stdin=compiled).stdout
    cut_short = log + "[1] test_target_device, model_path: samples/next\n"
    assert "samples/next: the log has no result" in convrig("report", "-", stdin=cut_short, status=3).stderr


def test_a_crash_in_the_layer_run_is_no_pass(tmp_path):
    body = """
        import sys
        frames = [sys._getframe()]
        while frames[-1].f_back:
            frames.append(frames[-1].f_back)
        if "CRASH" in os.environ and any("layers" in frame.f_code.co_name for frame in frames):
            os._exit(7)
        doubled = L_x_ * 2
        return (doubled,)
    """
    torch_sample(tmp_path / "samples" / "net", body)
    reference(tmp_path / "samples", tmp_path / "ref", "--layers")
    result = target(tmp_path / "samples", tmp_path / "ref", env={"CRASH": "1"}, status=3).results["net"]
    assert (result["verdict"], result["status"], result.get("equal", False)) == ("failed", "crashed", False)
    assert "layers could not be checked" in result["message"]


def test_a_fault_that_the_outputs_hide_is_never_vouched_for(tmp_path):
    writes = [
        "part.copy_(L_x_ * gain)",
        "same = part.copy_(L_x_ * gain)",
        "part += L_x_ * gain",
        "part[1:] += gain",
        "part[1:].t().fill_(gain)",
        "torch.mul(L_x_, gain, out=part)",
        "torch.clamp_(part, gain)",
        "torch.nn.functional.threshold(part, 1, gain, inplace=True)",
    ]
    views = {f"view{i}": f"whole = torch.zeros(4, 16)\npart = whole[:, :8]\n{write}" for i, write in enumerate(writes)}
    bodies = {
        **views,
        "nan_for_infinity": "mask = L_x_ - (torch.inf if gain == 1 else torch.nan)\nwhole = mask.nan_to_num(0, 0, 0)",
        "coarse_aside": "aside = torch.zeros(1, dtype=torch.bfloat16)\nscaled = L_x_ * gain\nwhole = scaled + aside",
    }
    for name, body in bodies.items():
        code = f"gain = float(os.environ.get('GAIN', 1))\n{body}\ndamped = whole * 1e-7 + 1\nreturn (damped,)"
        torch_sample(tmp_path / "samples" / name, code)
    reference(tmp_path / "samples", tmp_path / "ref", "--layers")
    assert all(row["layers_compared"] for row in target(tmp_path / "samples", tmp_path / "ref").results.values())

    results = target(tmp_path / "samples", tmp_path / "ref", env={"GAIN": "1.02"}, status=1).results
    excused = results.pop("coarse_aside")
    assert {name: row["layer"] for name, row in results.items()} == {
        **dict.fromkeys(views, "part"),
        "nan_for_infinity": "mask",
    }
    assert excused["message"].startswith("scaled (mult, model.py:7) differs by 0.0")
    assert (excused["verdict"], excused["blind"], "layers_compared" in excused) == ("pass", True, False)


def test_a_planted_fault_is_located(tree, tmp_path):
    root, _ = tree
    flags = ("--scripts-dir", "for the vendor", "--log-prompt", "our-chip")
    done = target(root, root / "ref", *flags, env={"PYTHONPATH": str(root / "planted")}, cwd=tmp_path, status=1)
    assert "our-chip [Result]" in done.stderr
    assert "1 pass, 4 wrong" in convrig("report", "-", stdin=done.stderr, status=1).stdout
    assert "4 wrong" in convrig("report", "-", "--tolerance", "-4", stdin=done.stderr, status=1).stdout
    unaffected = done.results.pop("other_generator")
    assert unaffected["verdict"] == "pass"
    assert (
        unaffected["message"] == "layers are compared only up to noise (rand, model.py:6), which draws random numbers"
    )
    found = {name: (row["verdict"], row["layer"], row["layer_line"]) for name, row in done.results.items()}
    assert found == {
        "blind": ("wrong", "second", 7),
        "seeing": ("wrong", "second", 7),
        "paddle": ("wrong", "depthwise_0", 8),
        "elementwise": ("wrong", "scaled", 8),
    }
    assert done.results["blind"]["tightest"] <= -6, "its outputs alone would have passed"
    assert "convolution" not in done.results["elementwise"]
    for name, framework, expected in [
        ("blind", "torch", TORCH_CONVOLUTIONS),
        ("paddle", "paddle", PADDLE_CONVOLUTIONS),
    ]:
        result = done.results[name]
        assert json.loads(result["convolution"]) == expected[1]
        assert result["convolution"] in done.stderr
        script = tmp_path / result["script"]
        assert script.parent.name == "for the vendor"
        assert f"import {framework}" in script.read_text()
        subprocess.run([sys.executable, script], check=True)


def test_a_sample_is_a_source(tree):
    root, _ = tree
    doubled = [{**problem, "count": 2} for problem in TORCH_CONVOLUTIONS]
    assert records(convrig("convert", root, env=ENV).stdout) == PADDLE_CONVOLUTIONS + doubled


def test_a_torch_source_needs_no_weights_in_memory(tmp_path):
    body = """
        grown = torch.nn.functional.interpolate(L_x_, scale_factor=L_factor_.item())
        stride = int(L_self_stride_[0].item())
        normal = torch.nn.functional.batch_norm(grown, L_self_mean_, L_self_mean_, eps=L_self_eps.item())
        return (torch.conv1d(normal, L_self_w_, None, stride, "same"),)
    """
    tensors = [
        tensor("L_x_", [1, 2**20, 5], "bfloat16"),
        tensor("L_self_w_", [2**20, 2**20, 3], "bfloat16"),
        tensor("L_self_mean_", [2**20], "bfloat16"),
        tensor("L_self_stride_", [2]),
        tensor("L_self_eps", [], "float64", mean=0.0, std=0.0),
        tensor("L_factor_", [], "float64", mean=2.0, std=0.5),
    ]
    torch_sample(tmp_path / "huge", body, tensors)
    torch_sample(tmp_path / "broken", "return torch.conv2d(L_x_)")
    done = convrig("convert", tmp_path, "--from", "graphnet", "--python", sys.executable, status=3)
    assert records(done.stdout) == [record(dtype="bf16", n=1, c=2**20, k=2**20, input=[10])]
    assert f"left out: {tmp_path}/broken: TypeError" in done.stderr

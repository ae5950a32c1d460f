"""A reference made on a GPU is checked on the CPU, and the other way round."""

import pytest
from model_samples import reference, target, torch_network, torch_sample

from support import ROOT, needs_gpu

pytestmark = needs_gpu

# Keeps the rounding of TF32, which PyTorch allows by default, well inside the default tolerance.
GAIN = "0.1"


@pytest.mark.parametrize("compiler", ["nope", "inductor"])
def test_reference_from_a_gpu_holds_the_cpu(tmp_path, compiler):
    sample = torch_network(tmp_path / "samples" / "net", GAIN)
    layers = ["--layers"] if compiler == "nope" else []
    made = reference(sample, tmp_path / "ref", "--device", "cuda", "--compiler", compiler, *layers)
    checked = target(sample, tmp_path / "ref", "--compiler", "nope")
    print(made.stderr, checked.stdout)

    assert "[Config] hardware: NVIDIA" in made.stderr
    assert ", gpu=" in made.stderr
    result = checked.results["net"]
    assert (result["verdict"], result["blind"]) == ("pass", False)
    assert (result["reference_device"], result["reference_compiler"]) == ("cuda", compiler)
    assert (result["device"], result["compiler"]) == ("cpu", "nope")
    assert result["scaled_distance"] < result["scaled_limit"] < 1e-3, "the reference's scaled call had no TF32"
    assert result.get("layers_compared") == (8 if layers else None)


def test_gpu_is_held_to_a_reference_from_the_cpu(tmp_path):
    samples = tmp_path / "samples"
    torch_network(samples / "net", GAIN)
    torch_sample(samples / "strays", "return (L_x_.cpu() * 2,)")
    torch_sample(samples / "random", "return (torch.nn.functional.dropout(L_x_, 0.5, True),)")
    reference(samples, tmp_path / "ref", "--layers")
    checked = target(samples, tmp_path / "ref", "--device", "cuda:0", status=3)
    print(checked.stdout)

    verdicts = {name: result["verdict"] for name, result in checked.results.items()}
    assert verdicts == {"net": "pass", "strays": "failed", "random": "not_comparable"}
    assert "output[0] is on cpu, so it was not computed on cuda:0" in checked.results["strays"]["message"]
    assert checked.results["net"]["layers_compared"] == 8
    assert checked.results["net"]["scaled_distance"] < checked.results["net"]["scaled_limit"]


def test_a_model_by_name_passes_under_inductor_and_not_under_a_faulty_compiler(tmp_path):
    reference("mobilenet_v3_small", tmp_path)
    flags = ("mobilenet_v3_small", tmp_path, "--device", "cuda", "--no-blind", "--compiler")
    print(target(*flags, "inductor").stdout)
    checked = target(*flags, "planted_faults:negated", env={"PYTHONPATH": str(ROOT / "bench")}, status=1)
    print(checked.stdout)
    assert checked.results["mobilenet_v3_small"]["layer"] == "conv2d"

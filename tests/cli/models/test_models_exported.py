"""The user's own model: a file of torch.export, or a name."""

import json

import pytest
import torch
from model_samples import reference, target

from support import ROOT


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm = torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8)
        self.head = torch.nn.Linear(8, 5)
        self.head.weight.data *= 1e-5
        self.register_buffer("offset", torch.arange(5.0), persistent=False)

    def forward(self, image, repeats, *, shift):
        active = self.norm(self.first(image)).relu_()
        with torch.no_grad():
            pooled = active.mean((2, 3)) * repeats
        return {"scores": self.head(pooled) + self.offset * torch.ones(1) + shift * 1e-6}


def test_an_exported_model_is_taken_as_a_sample(tmp_path):
    torch.manual_seed(0)
    model, arguments, keywords = Network().eval(), (torch.randn(2, 3, 16, 16), 2), {"shift": torch.ones(5)}
    program = torch.export.export(model, arguments, keywords)
    folder, stored = tmp_path / "models", tmp_path / "ref"
    folder.mkdir()
    torch.export.save(program, folder / "net.pt2")
    (folder / "cut.pt2").write_bytes((folder / "net.pt2").read_bytes()[:-50])

    made = reference(folder, stored, "--layers", status=3)
    assert "cut.pt2: PyTorch" in made.stderr and "cannot load it as a file of torch.export.save" in made.stderr
    assert "net.pt2 is blind" in made.stderr
    torch.testing.assert_close(torch.load(stored / "net.pt2.pth"), (model(*arguments, **keywords)["scores"],))

    flags = ("--compiler", "planted_faults:swapped")
    row = target(folder / "net.pt2", stored, *flags, env={"PYTHONPATH": str(ROOT / "bench")}, status=1).results[
        "net.pt2"
    ]
    assert (row["tightest"] <= -3, row["layers_compared"] > 5, row["layer_operation"]) == (True, True, "conv2d")
    assert "aten.conv2d" in program.graph_module.code.splitlines()[row["layer_line"] - 1]
    assert json.loads(row["convolution"])["input"] == [16, 16]

    model.head.bias.data += 1
    torch.export.save(torch.export.export(model, arguments, keywords), folder / "net.pt2")
    assert "stale" in target(folder / "net.pt2", stored, status=3).results["net.pt2"]["message"]


class Branching(Network):
    def forward(self, image):
        pooled = self.first(image).mean((2, 3))
        return self.head(torch.cond(pooled.sum() > 0, torch.sin, torch.tanh, (pooled,)))


def test_a_model_with_a_branch_gets_scaled_weights(tmp_path):
    torch.export.save(torch.export.export(Branching().eval(), (torch.randn(2, 3, 8, 8),)), tmp_path / "net.pt2")
    assert "with scaled weights it does not" in reference(tmp_path / "net.pt2", tmp_path / "ref").stderr


def test_a_model_is_taken_by_its_name(tmp_path):
    pytest.importorskip("timm")
    reference("timm:test_resnet", tmp_path)
    assert (tmp_path / "timm_test_resnet.scaled.jsonl").exists()
    row = target("timm:test_resnet", tmp_path, "--no-blind").results["timm:test_resnet"]
    assert (row["verdict"], row["equal"], row["scaled_distance"]) == ("pass", True, 0)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("resnet_18", "did you mean resnet18?"),
        ("absent.pt2", "absent.pt2 is not a folder or a file"),
        ("weights.pth", "weights.pth is not a folder or a .pt2 file"),
    ],
)
def test_what_is_no_model_is_an_error(tmp_path, path, cause):
    (tmp_path / "weights.pth").touch()
    assert cause in reference(path, "ref", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "ref").exists()

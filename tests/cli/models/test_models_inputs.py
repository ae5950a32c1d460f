"""Generated inputs equal NumPy's, bit for bit. Each sample returns its arguments, and its framework loads them."""

import pickle
import subprocess
import sys

import numpy as np
import torch
from model_samples import paddle_sample, reference, target, tensor, torch_sample

NAN, INF = float("nan"), float("inf")


def returning(tensors):
    return f"return ({', '.join(each['name'] for each in tensors)},)"


def test_torch_inputs_follow_numpy(tmp_path):
    tensors = [
        tensor("b_odd", [3, 20001], mean=0.25, std=3.0),
        tensor("b_odder", [3, 3333], "float64", mean=0.0, std=1.0),
        tensor("b_past_a_piece", [70001], "float64", mean=0.0, std=1.0),
        tensor("Z_sorts_first", [7], "float64", mean=None, std=None),
        tensor("c_half", [5000], "float16", mean=0.0, std=0.001),
        tensor("d_brain", [5000], "bfloat16", mean=90.0, std=100.0, min_val=70.3),
        tensor("e_flat", [3], mean=0.5, std=0.0),
        tensor("f_mask", [99], "bool"),
        tensor("g_given", [2, 2], mean=0.0, std=1.0, min_val=0, data=[-1e3, 0.1, -INF, 4]),
        tensor("h_large", [], "int64", data=[2**63 - 1]),
        tensor("i_unbounded", [50], "int64", mean=3.0, std=40.0),
        tensor("j_empty", [0, 3], mean=0.0, std=1.0),
        tensor("y_tokens", [2, 33], "int64", min_val=0, max_val=511, data=[0] * 66),
        tensor("z_wide", [9], "int64", min_val=-(2**40), max_val=2**41),
    ]
    reference(torch_sample(tmp_path / "m", returning(tensors), tensors), tmp_path / "ref", "--seed", 2**32 - 1)
    found = dict(zip([each["name"] for each in tensors], torch.load(tmp_path / "ref" / "m.pth"), strict=True))

    stream = np.random.RandomState(2**32 - 1)

    def normal(shape, mean, std, dtype):
        return torch.from_numpy(stream.randn(*shape) * std * 0.2 + mean).to(dtype)

    expected = {
        "y_tokens": torch.from_numpy(stream.randint(0, 512, [2, 33])),
        "z_wide": torch.from_numpy(stream.randint(-(2**40), 2**41 + 1, [9])),
        "Z_sorts_first": normal([7], 0, 0.1, torch.float64),
        "b_odd": normal([3, 20001], 0.25, 3.0, torch.float32),
        "b_odder": normal([3, 3333], 0.0, 1.0, torch.float64),
        "b_past_a_piece": normal([70001], 0.0, 1.0, torch.float64),
        "c_half": normal([5000], 0.0, 0.001, torch.float16),
        "d_brain": normal([5000], 90.0, 100.0, torch.bfloat16).clamp(min=70.3).clamp(-100, 100),
        "e_flat": torch.full([3], 0.5),
        "f_mask": torch.from_numpy(stream.rand(99) > 0.5),
        "g_given": torch.tensor([[-1e3, 0.1], [-INF, 4]]),
        "h_large": torch.tensor(2**63 - 1),
        "i_unbounded": normal([50], 3.0, 40.0, torch.int64),
        "j_empty": torch.empty(0, 3),
    }
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def loaded_by_paddle(file):
    """In another process, which leaves this one's signal handlers and threads alone."""
    script = "import paddle, pickle, sys\narrays = [tensor.numpy() for tensor in paddle.load(sys.argv[1])]\n"
    script += "with open(sys.argv[2], 'wb') as file: pickle.dump(arrays, file)"
    subprocess.run([sys.executable, "-c", script, file, file.with_suffix(".arrays")], check=True)
    return pickle.loads(file.with_suffix(".arrays").read_bytes())


def test_paddle_inputs_follow_numpy_and_its_random_states(tmp_path):
    weights = [
        tensor("z_first", [1001], mean=0.1, std=5.0, min_val=-0.5, max_val=0.75),
        tensor("drawn_though_flat", [4], mean=0.5, std=0.0),
        tensor("uniform", [30], "float64", min_val=-1.0, max_val=4.0),
        tensor("nan_is_absent", [30], "float16", mean=0.0, std=NAN),
        tensor("restored", [5], mean=0.0, std=1.0, min_val=-9.0, max_val=9.0),
    ]
    inputs = [
        tensor("tokens", [2, 9], "int32", min_val=3, max_val=20),
        tensor("mask", [40], "bool"),
        tensor("given", [2], "int64", min_val=0, max_val=1, data=[7, 8]),
    ]
    sample = paddle_sample(tmp_path / "paddle_samples/m/subgraph_2", returning(weights + inputs), weights, inputs)
    other = np.random.RandomState(9)
    other.randn(701)  # It now holds a spare normal.
    (tmp_path / "states").mkdir()
    states = tmp_path / "states" / "m_subgraph_2.random_states.pkl"
    states.write_bytes(pickle.dumps({"restored": other.get_state(), "tokens": None}))

    made = reference(sample, tmp_path / "ref", "--random-states-path", states.parent)
    assert f"Read from {states}." in made.stderr
    stream = np.random.RandomState(123)
    expected = [
        np.clip(stream.normal(0, 1, 1001) * 5.0 * 0.2 + 0.1, -0.5, 0.75).astype("float32"),
        (stream.normal(0, 1, 4) * 0 + 0.5).astype("float32"),
        stream.uniform(-1, 4, 30),
        stream.uniform(0, 2, 30).astype("float32").astype("float16"),
        (other.normal(0, 1, 5) * 0.2).astype("float32"),
        other.randint(3, 21, [2, 9]).astype("int32"),
        other.randint(0, 2, 40, "int32").astype("bool"),
        np.array([7, 8]),
    ]
    for found, wanted in zip(loaded_by_paddle(tmp_path / "ref" / "m_subgraph_2.pdout"), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)

    # Other protocols write an array in other ways.
    for protocol in (2, 5):
        states.write_bytes(pickle.dumps(pickle.loads(states.read_bytes()), protocol))
        assert target(sample, tmp_path / "ref", "--random-states-path", states.parent).results["subgraph_2"]["equal"]
    without = target(sample, tmp_path / "ref", status=3).results["subgraph_2"]
    assert without["verdict"] == "not_comparable"
    assert "made from other inputs" in without["message"]

"""Small whole-model samples of our own, in GraphNet's format, and ways to run the two commands on them."""

import json
import sys
import textwrap

from support import convrig, rows

ENV = {"CONVRIG_PYTHON": sys.executable, "OMP_NUM_THREADS": "1"}


def tensor(name, shape, dtype="float32", **attributes):
    return {"name": name, "shape": shape, "dtype": dtype, **attributes}


def meta_text(tensors, prefix):
    def literal(value):
        if isinstance(value, list):
            return f"[{', '.join(map(literal, value))}]"
        return f'float("{value}")' if isinstance(value, float) and value - value != 0 else repr(value)

    def meta_class(attributes):
        attributes = {**attributes, "dtype": prefix + attributes["dtype"]}
        lines = "".join(f"    {key} = {literal(value)}\n" for key, value in attributes.items())
        return f"class Program_weight_tensor_meta_{attributes['name']}:\n{lines}"

    return "\n\n".join(map(meta_class, tensors))


def write_sample(folder, framework, body, weights, inputs):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "graph_net.json").write_text(json.dumps({"framework": framework}))
    imports, base = ("import os, torch\nfrom torch import device", "torch.nn.Module")
    if framework == "paddle":
        imports, base = ("import os\nimport paddle", "paddle.nn.Layer")
    arguments = ", ".join(each["name"] for each in [*weights, *inputs])
    code = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    (folder / "model.py").write_text(
        f"{imports}\nclass GraphModule({base}):\n    def forward(self, {arguments}):\n{code}\n"
    )
    prefix = "torch." if framework == "torch" else ""
    (folder / "weight_meta.py").write_text(meta_text(weights, prefix))
    (folder / "input_meta.py").write_text(meta_text(inputs, prefix))
    return folder


def torch_sample(folder, body="return (L_x_ * 2,)", tensors=None):
    return write_sample(folder, "torch", body, tensors or [tensor("L_x_", [4, 8], mean=0.0, std=5.0)], [])


def paddle_sample(folder, body="return data_0 * 2", weights=(), inputs=None):
    inputs = inputs or [tensor("data_0", [4, 8], mean=0.0, std=5.0, min_val=-9.0, max_val=9.0)]
    return write_sample(folder, "paddle", body, weights, inputs)


def torch_network(folder, gain="1.0"):
    """Three convolutions. With a small gain the outputs hardly depend on them, as in many real samples."""
    body = f"""
        first = torch.conv2d(L_x_, L_self_w1_, None, (2, 2), (1, 1), (1, 1), 1)
        active = torch.nn.functional.relu(first, inplace=True)
        second = torch.conv2d(active, L_self_w2_, None, (1, 1), (2, 1), (2, 1), 2)
        shift = torch.ones(1, device=device(type="cuda", index=0))
        second += shift
        third = torch.conv_transpose2d(second, L_self_w3_, None, (2, 2), (1, 1), (1, 0), 1, (1, 1))
        pooled = third.mean((2, 3))
        output = pooled * {gain} + 1
        return (output,)
    """
    shapes = {
        "L_x_": [2, 3, 16, 16],
        "L_self_w1_": [8, 3, 3, 3],
        "L_self_w2_": [6, 4, 3, 3],
        "L_self_w3_": [6, 5, 3, 3],
    }
    return torch_sample(folder, body, [tensor(name, shape, mean=0.05, std=2.0) for name, shape in shapes.items()])


def paddle_network(folder):
    body = """
        conv2d_0 = paddle._C_ops.conv2d(data_0, parameter_0, [2, 2], [0, 0], "SAME", [1, 1], 1, "NCHW")
        del data_0
        relu_0 = paddle._C_ops.relu(conv2d_0)
        depthwise_0 = paddle._C_ops.depthwise_conv2d(relu_0, parameter_1, [1, 1], [2, 1], "EXPLICIT", 4, [2, 1], "NCHW")
        up_0 = paddle._C_ops.conv2d_transpose(
            depthwise_0, parameter_2, [2, 2], [1, 1], [], [16, 15], "EXPLICIT", 1, [1, 1], "NCHW"
        )
        return up_0, paddle._C_ops.shape64(up_0)
    """
    spread = {"mean": 0.05, "std": 2.0, "min_val": -3.0, "max_val": 3.0}
    shapes = [[4, 3, 3, 3], [4, 1, 3, 3], [4, 5, 3, 3]]
    weights = [tensor(f"parameter_{i}", shape, **spread) for i, shape in enumerate(shapes)]
    return paddle_sample(folder, body, weights, [tensor("data_0", [2, 3, 16, 16], **spread)])


def run(command, models, references, *arguments, env=None, **how):
    paths = ("--model-path", models, "--reference-dir", references)
    return convrig(command, *paths, "--device", "cpu", *arguments, env={**ENV, **(env or {})}, **how)


def reference(models, references, *arguments, **how):
    return run("reference", models, references, "--compiler", "nope", "--warmup", 2, "--trials", 3, *arguments, **how)


def target(models, references, *arguments, **how):
    """The finished process, with each model's result by the name of its folder in `results`."""
    done = run("target", models, references, "--format", "jsonl", *arguments, **how)
    done.results = {row["model"].rpartition("/")[2]: row for row in rows(done.stdout)}
    return done

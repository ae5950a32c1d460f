"""routed_ways.py DEVICE [PLAN]: uses convolutions in many ways.

Without a plan it runs each way once, to be captured. With one, it runs each with and without the plan, and prints a
record of what `convrig.apply` said and of any difference in values or strides.
"""

import contextlib
import io
import json
import sys
import threading
import warnings

import torch
from torch import nn
from torch.nn.functional import conv2d
from torch.utils.checkpoint import checkpoint

DEVICE = sys.argv[1]
WAYS = {}
warnings.simplefilter("ignore")
torch.backends.cudnn.allow_tf32 = False


def way(function):
    WAYS[function.__name__] = function
    return function


def rand(*shape):
    return torch.randn(*shape, device=DEVICE)


def usual():
    return nn.Conv2d(16, 32, 3, padding=1).to(DEVICE), rand(2, 16, 8, 8).requires_grad_()


def step(layer, x, run=None):
    """Twice, since a shape's first call differs from the later ones."""
    results = []
    for _ in range(2):
        y = (layer if run is None else run)(x)
        wanted = [tensor for tensor in (x, *layer.parameters()) if tensor.requires_grad]
        results += [y, *torch.autograd.grad(y.float().square().sum(), wanted)]
    return results


@way
def eager():
    return step(*usual())


@way
def channels_last():
    layer, x = usual()
    return step(layer.to(memory_format=torch.channels_last), x)


@way
def autocast():
    layer, x = usual()
    return step(layer, x, torch.autocast(DEVICE, torch.bfloat16)(layer.__call__))


@way
def depthwise_without_bias():
    layer = nn.Conv2d(32, 32, 3, 2, 1, groups=32, bias=False).to(DEVICE)
    return step(layer, rand(2, 32, 9, 9).requires_grad_())


@way
def one_dimension():
    return step(nn.Conv1d(8, 16, 3, dilation=2).to(DEVICE), rand(2, 20, 8).transpose(1, 2).requires_grad_())


@way
def transposed_in_three_dimensions():
    layer = nn.ConvTranspose3d(8, 16, 3, 2, 1, output_padding=1, groups=2).to(DEVICE)
    return step(layer, rand(1, 8, 3, 4, 5).requires_grad_())


@way
def frozen_weight():
    layer, x = usual()
    layer.weight.requires_grad_(False)
    return step(layer, x)


@way
def gradient_of_a_sum():
    layer, x = usual()
    return [gradient for _ in range(2) for gradient in torch.autograd.grad(layer(x).sum(), [x, layer.weight])]


@way
def sliced_and_misaligned():
    layer, _ = usual()
    inputs = [rand(2, 16, 8, 16)[..., ::2], rand(2, 16, 8, 8), rand(2 * 16 * 64 + 1)[1:].view(2, 16, 8, 8)]
    return [result for x in inputs for result in step(layer, x.requires_grad_())]


@way
def changing_weights():
    layer, x = usual()
    results = []
    for _ in range(3):
        layer.weight.data.mul_(-2)
        results.append(layer(x))
    return results


@way
def inference_mode():
    layer, x = usual()
    with torch.inference_mode():
        return [layer(x), layer(x)]


@way
def checkpointing():
    layer, x = usual()
    return step(layer, x, lambda x: checkpoint(layer, x, use_reentrant=False))


@way
def double_backward():
    layer, x = usual()
    (gradient,) = torch.autograd.grad(layer(x).square().sum(), x, create_graph=True)
    return torch.autograd.grad(gradient.square().sum(), [x, layer.weight])


@way
def vmap():
    layer, x = usual()
    return [torch.vmap(layer)(x.unsqueeze(1)) for _ in range(2)]


@way
def jit_trace():
    layer, x = usual()
    with torch.no_grad():
        return [layer(x), torch.jit.trace(layer, x)(rand(2, 16, 8, 8))]


@way
def compiled():
    torch.compiler.reset()
    layer, x = usual()
    # On the CPU, Inductor would spend most of a minute in the C++ compiler.
    return step(layer, x, torch.compile(layer, backend="inductor" if DEVICE == "cuda" else "aot_eager"))


@way
def threads():
    layer, _ = usual()
    inputs = [rand(2, 16, 8, 8).requires_grad_() for _ in range(4)]
    results = [None] * len(inputs)

    def work(i):
        for _ in range(10):
            results[i] = step(layer, inputs[i])

    workers = [threading.Thread(target=work, args=(i,)) for i in range(len(inputs))]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return [tensor for result in results for tensor in result]


@way
def data_loader_forks():
    layer, x = usual()
    batch, weight = x.detach().cpu(), layer.weight.detach().cpu()
    loader = torch.utils.data.DataLoader([0, 1], num_workers=1, collate_fn=lambda _: conv2d(batch, weight, padding=1))
    return [layer(x), *loader]


@way
def a_nan():
    layer, x = usual()
    x = x.detach()
    x[0, 0, 4, 4] = torch.nan
    return [layer(x)[:, :, 4, 4].isnan().float() for _ in range(2)]


@way
def mistakes():
    layer, x = usual()
    results = [layer(x), layer(x[:0])]
    for wrong in (
        lambda: layer(x[:, :3]),
        lambda: conv2d(x, layer.weight, rand(5), padding=1),
        lambda: layer(x.half()),
    ):
        try:
            wrong()
        except RuntimeError as error:
            results.append(torch.tensor(list(str(error).encode())).float())
    assert len(results) == 5
    return results


@way
def training():
    model = nn.Sequential(usual()[0], nn.ReLU(), nn.Conv2d(32, 32, 3, 2, 1, groups=32)).to(DEVICE)
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    x, target = rand(2, 16, 8, 8), rand(2, 32, 4, 4)
    losses = []
    for _ in range(300):
        losses.append((model(x) - target).square().mean())
        optimiser.zero_grad()
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0] / 2
    return [torch.stack(losses)]


if DEVICE == "cuda":

    @way
    def with_tf32():
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=True):
            return step(*usual())

    @way
    def side_stream():
        layer, x = usual()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            step(layer, x)
            torch.cuda._sleep(20_000_000)
            results = step(layer, x * 2)
        stream.synchronize()
        return results

    @way
    def cuda_graph():
        layer, x = usual()
        graphed = torch.cuda.make_graphed_callables(layer, (x,))
        return [result.clone() for result in step(layer, rand(2, 16, 8, 8).requires_grad_(), graphed)]


def run(function):
    torch.manual_seed(0)
    return function()


def difference(name, routed, stock):
    tolerance = 2e-2 if name == "autocast" else 5e-3 if name == "with_tf32" else 1e-4
    for i, (ours, theirs) in enumerate(zip(routed, stock, strict=True)):
        if (ours.dtype, ours.shape, ours.stride()) != (theirs.dtype, theirs.shape, theirs.stride()):
            return f"result {i} has the strides {ours.stride()}, and not {theirs.stride()}"
        if ours.numel() and not (ours - theirs).abs().max() <= tolerance * theirs.abs().max():
            return f"result {i} is off by {(ours - theirs).abs().max()} of {theirs.abs().max()}"
    return None


for name, function in WAYS.items():
    stock = run(function)
    if len(sys.argv) > 2:
        import convrig

        with contextlib.redirect_stderr(io.StringIO()) as said, convrig.apply(sys.argv[2]):
            routed = run(function)
        print(json.dumps({"way": name, "said": said.getvalue(), "difference": difference(name, routed, stock)}))

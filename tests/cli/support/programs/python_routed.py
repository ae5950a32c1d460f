"""python_routed.py DEVICE [INNER_PLAN]: training steps and inference, held to the same in f64."""

import sys

import torch
import torch.nn.functional as F

DEVICE = sys.argv[1]
torch.backends.cudnn.allow_tf32 = False


def results(x, w, bias, up):
    y = F.conv_transpose1d(F.conv2d(x, w, bias, padding=1).flatten(2), up, stride=2, output_padding=1)
    return [y, *torch.autograd.grad(y.square().sum(), [x, w, bias, up])]


def step():
    shapes = [(2, 4, 8, 8), (6, 4, 3, 3), (6,), (6, 3, 2)]
    tensors = [torch.randn(shape, device=DEVICE, requires_grad=True) for shape in shapes]
    exact = results(*(tensor.detach().cpu().double().requires_grad_() for tensor in tensors))
    kept = results(*tensors)
    with torch.inference_mode():
        F.conv2d(tensors[0] * 2, tensors[1], padding=1)
    for ours, theirs in zip(kept, exact, strict=True):
        assert (ours.cpu() - theirs).abs().max() < 1e-5 * theirs.abs().max()
    assert not torch.backends.cudnn.benchmark


step()
if len(sys.argv) > 2:
    import convrig

    with convrig.apply(sys.argv[2]):
        step()
step()

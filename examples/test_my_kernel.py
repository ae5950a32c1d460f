"""A kernel's tests, for pytest. convrig supplies the problems, the data, the reference and the verdict."""

import convrig
import pytest
import torch
import torch.nn.functional as F


def conv2d_by_unfolding(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    if groups != 1:
        raise NotImplementedError("no groups")
    taps = weight.shape[2:]
    patches = F.unfold(input.float(), taps, dilation, padding, stride)
    y = weight.float().flatten(1) @ patches
    height = (input.shape[2] + 2 * padding[0] - dilation[0] * (taps[0] - 1) - 1) // stride[0] + 1
    y = y.unflatten(2, (height, -1))
    return (y if bias is None else y + bias[:, None, None]).to(input.dtype)


def test_it_is_right_on_awkward_problems():
    # The function is differentiable, so this checks its backward passes too. Only fused problems have a bias.
    convrig.check(conv2d_by_unfolding, random=16, fused=True)


def test_a_mistake_is_reported_on_the_smallest_problem_that_shows_it():
    def flipped(input, weight, *arguments):
        return conv2d_by_unfolding(input, torch.flip(weight, [3]), *arguments)

    with pytest.raises(AssertionError, match="The smallest is fwd f32 nchw n1 1>1 "):
        convrig.check(flipped, "MIOpenDriver conv -n 2 -c 8 -H 9 -W 9 -k 4 -y 3 -x 3 -F 1")

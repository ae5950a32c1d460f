"""A plug-in that defines every function of convrig 0.2's interface for Python. Never edit it.

Each takes its arguments by position and has no defaults, so it fails if a later version calls it in another way.
"""

import torch.nn.functional as F
from torch.nn import grad


def _forward(function):
    def call(input, weight, bias, stride, padding, dilation, groups, /):
        if groups == 3:
            raise NotImplementedError("not three groups")
        return function(input, weight, bias, (*stride,), (*padding,), (*dilation,), groups)

    return call


def _transposed(function):
    def call(input, weight, bias, stride, padding, output_padding, groups, dilation, /):
        return function(input, weight, bias, (*stride,), (*padding,), (*output_padding,), groups, (*dilation,))

    return call


def _backward(function):
    def call(first, second, grad_output, stride, padding, dilation, groups, /):
        return function(first, second, grad_output, (*stride,), (*padding,), (*dilation,), groups)

    return call


conv1d, conv2d, conv3d = map(_forward, (F.conv1d, F.conv2d, F.conv3d))
conv_transpose1d, conv_transpose2d, conv_transpose3d = map(
    _transposed, (F.conv_transpose1d, F.conv_transpose2d, F.conv_transpose3d)
)
conv1d_input, conv2d_input, conv3d_input = map(_backward, (grad.conv1d_input, grad.conv2d_input, grad.conv3d_input))
conv1d_weight, conv2d_weight, conv3d_weight = map(
    _backward, (grad.conv1d_weight, grad.conv2d_weight, grad.conv3d_weight)
)

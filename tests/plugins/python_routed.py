"""A plug-in for programs/python_routed.py. It calls the operator that it replaces, and keeps one result's memory."""

import os

import torch
from torch.nn.grad import conv2d_weight  # noqa: F401

torch.backends.cudnn.benchmark = True
buffers = {}


def conv2d(input, weight, *arguments):
    if os.environ.get("ROUTED_FAILS"):
        raise ValueError("as asked")
    return torch.conv2d(input, weight, *arguments)


def conv_transpose1d(*arguments):
    y = torch.conv_transpose1d(*arguments)
    return y if y.requires_grad else buffers.setdefault(y.shape, torch.empty_like(y)).copy_(y)

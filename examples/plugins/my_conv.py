"""A 2D convolution as one matrix product for each tap of the filter.

It has a planted mistake, which docs/tutorials/own-kernel.md finds and mends.
"""

import torch
import torch.nn.functional as F


def conv2d(input, weight, bias, stride, padding, dilation, groups):
    if groups != 1:
        raise NotImplementedError("no groups")
    x = F.pad(input.float(), (padding[1], padding[1], padding[0], padding[0]))
    rows, columns = weight.shape[2:]
    height = x.shape[2] - dilation[0] * (rows - 1)
    width = x.shape[3] - dilation[1] * (columns - 1)
    y = 0 if bias is None else bias.float()[:, None, None]
    for r in range(rows):
        for s in range(columns):
            top, left = r * dilation[0], s
            window = x[:, :, top : top + height : stride[0], left : left + width : stride[1]]
            y = y + torch.einsum("nchw,kc->nkhw", window, weight[:, :, r, s].float())
    return y.to(input.dtype)

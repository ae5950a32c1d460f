"""A 2D convolution in Triton, as a matrix product whose left operand is gathered from the input as it is needed.

convrig run resnet18 --dtype f16 --plugin examples/plugins/triton_conv.py

Without a GPU it runs in Triton's interpreter, which suits only small problems.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def implicit_gemm(
    x, w, bias, y, x_strides, w_strides, y_strides,
    batch, channels, filters, height, width, out_height, out_width,
    TAPS: tl.constexpr, TAPS_ACROSS: tl.constexpr, stride, padding, dilation,
    PRECISION: tl.constexpr, PIXELS: tl.constexpr, FILTERS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    """Each program makes a tile of output pixels by filters, in one group. `channels` and `filters` are a group's."""
    pixel = tl.program_id(0).to(tl.int64) * PIXELS + tl.arange(0, PIXELS)
    column, row, image = pixel % out_width, pixel // out_width % out_height, pixel // out_width // out_height
    in_group = tl.program_id(1) * FILTERS + tl.arange(0, FILTERS)
    group = tl.program_id(2).to(tl.int64)
    k = group * filters + in_group
    is_pixel, is_filter = image < batch, in_group < filters

    total = tl.zeros((PIXELS, FILTERS), tl.float32)
    for tap in range(TAPS):
        r, s = tap // TAPS_ACROSS, tap % TAPS_ACROSS
        h = row * stride[0] - padding[0] + r * dilation[0]
        v = column * stride[1] - padding[1] + s * dilation[1]
        is_inside = is_pixel & (h >= 0) & (h < height) & (v >= 0) & (v < width)
        pixels = x + image * x_strides[0] + h * x_strides[2] + v * x_strides[3]
        taps = w + k * w_strides[0] + r * w_strides[2] + s * w_strides[3]
        for first in range(0, channels, CHANNELS):
            c = first + tl.arange(0, CHANNELS)
            is_channel = c < channels
            a_offsets = (group * channels + c) * x_strides[1]
            a = tl.load(pixels[:, None] + a_offsets[None, :], is_inside[:, None] & is_channel[None, :], 0.0)
            b = tl.load(taps[None, :] + c[:, None] * w_strides[1], is_channel[:, None] & is_filter[None, :], 0.0)
            total = tl.dot(a, b, total, input_precision=PRECISION)

    if bias is not None:
        total += tl.load(bias + k, is_filter).to(tl.float32)[None, :]
    outputs = y + image * y_strides[0] + row * y_strides[2] + column * y_strides[3]
    tl.store(outputs[:, None] + k[None, :] * y_strides[1], total, is_pixel[:, None] & is_filter[None, :])


def pair(value):
    return (value, value) if isinstance(value, int) else tuple(value)


def conv2d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    if isinstance(padding, str):
        raise NotImplementedError("padding must be given in numbers")
    stride, padding, dilation = pair(stride), pair(padding), pair(dilation)
    batch, _, *size = input.shape
    k, channels, *taps = weight.shape
    out_size = [(size[i] + 2 * padding[i] - dilation[i] * (taps[i] - 1) - 1) // stride[i] + 1 for i in range(2)]
    layout = torch.channels_last if input.stride(1) == 1 else torch.contiguous_format
    y = torch.empty(batch, k, *out_size, dtype=input.dtype, device=input.device, memory_format=layout)

    tile = {"PIXELS": 128, "FILTERS": 64, "CHANNELS": 32}
    grid = (triton.cdiv(y.numel() // k, tile["PIXELS"]), triton.cdiv(k // groups, tile["FILTERS"]), groups)
    # tl.dot uses TF32 unless it is told not to, which on an f32 problem is wrong.
    precision = "tf32" if torch.backends.cudnn.allow_tf32 else "ieee"
    implicit_gemm[grid](
        input, weight, bias, y, input.stride(), weight.stride(), y.stride(),
        batch, channels, k // groups, *size, *out_size,
        taps[0] * taps[1], taps[1], stride, padding, dilation, precision, **tile,
    )  # fmt: skip
    return y

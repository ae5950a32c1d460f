"""Convolves in many ways. Each way has its own batch size, by which the test finds it."""

import os
import threading

import torch
import torch.nn.functional as F

torch.set_num_threads(1)
w = torch.randn(6, 4, 3, 3, requires_grad=True)


def image(batch):
    return torch.randn(batch, 4, 8, 8)


def conv(x):
    return F.conv2d(x, w, padding=1)


with torch.autocast("cpu", torch.bfloat16):
    conv(image(1)).sum().backward()

conv(image(2).to(memory_format=torch.channels_last).requires_grad_()).sum().backward()

with torch.inference_mode():
    conv(image(3))

threads = [threading.Thread(target=lambda: [conv(image(4)) for _ in range(250)]) for _ in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()

F.conv_transpose2d(image(5), torch.randn(4, 3, 3, 3), stride=2, padding=1, output_padding=1, groups=2)
F.conv1d(torch.randn(6, 4, 8), torch.randn(6, 4, 3), padding=2, dilation=2)
F.conv3d(torch.randn(7, 4, 5, 6, 7).double(), torch.randn(6, 4, 3, 3, 3).double(), padding=1)

conv(image(8))
if os.fork() == 0:
    conv(image(8))
    os._exit(0)
os.wait()
conv(image(8))

torch.vmap(conv)(torch.randn(3, 3, 4, 8, 8))

torch.backends.mkldnn.conv.fp32_precision = "tf32"
conv(image(10)).sum().backward()
torch.backends.mkldnn.conv.fp32_precision = "ieee"

F.conv2d(image(11).to("meta"), w.to("meta"))
F.conv2d(image(12).long(), w.detach().long())

with torch.no_grad():
    conv(image(13).to_mkldnn())
    torch.ops.mkldnn._convolution_pointwise(image(14), w, None, [1, 1], [2, 2], [1, 1], 1, "relu", [], None)
    added = torch.zeros(14, 6, 8, 8).to(memory_format=torch.channels_last)
    x = image(14).to(memory_format=torch.channels_last)
    torch.ops.mkldnn._convolution_pointwise_(added, x, w, None, [1, 1], [1, 1], [1, 1], 1, "add", None, None, [], None)
    settings = [1, 1], [0, 0], [1, 1], [1, 1], 2
    packed = torch.ops.mkldnn._reorder_convolution_transpose_weight(torch.randn(4, 3, 3, 3), *settings)
    torch.ops.mkldnn._convolution_transpose_pointwise(image(14), packed, None, *settings, "none", [], None)

for width in range(1, 601):
    conv(torch.randn(15, 4, 1, width))

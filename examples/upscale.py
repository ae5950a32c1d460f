"""Upscales made-up images with a small network, and prints the time of a step. It knows nothing of convrig."""

import statistics
import time

import torch
from torch import nn


class Upscaler(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 48, 5, padding=2)
        self.depthwise = nn.Conv2d(48, 48, 7, padding=3, groups=48)
        self.pointwise = nn.Conv2d(48, 48, 1)
        self.up = nn.ConvTranspose2d(48, 3, 4, stride=2, padding=1)

    def forward(self, images):
        features = self.stem(images).relu_()
        return self.up(self.pointwise(self.depthwise(features)).relu_())


on_gpu = torch.cuda.is_available()
device, dtype, size = ("cuda", torch.float16, (4, 3, 540, 960)) if on_gpu else ("cpu", torch.float32, (1, 3, 96, 128))
model = Upscaler().to(device, dtype).eval()
images = torch.rand(size, device=device, dtype=dtype)

seconds = []
with torch.inference_mode():
    for _ in range(20):
        start = time.perf_counter()
        model(images)
        if on_gpu:
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
print(f"a step takes {statistics.median(seconds) * 1e3:.2f} ms")

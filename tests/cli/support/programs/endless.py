"""Convolves 37 times, prints its process id, and waits to be ended."""

import os
import time

import torch

for _ in range(37):
    torch.conv2d(torch.randn(2, 4, 8, 8), torch.randn(6, 4, 3, 3), padding=1)
print(os.getpid(), flush=True)
time.sleep(600)

"""Saves a small model as net.pt2, for `convrig reference` and `convrig target`."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(3, 16, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(16, 16, 3, padding=1, groups=16),
    nn.ReLU(),
    nn.Conv2d(16, 10, 1),
)
example = torch.rand(1, 3, 64, 64)
torch.export.save(torch.export.export(model.eval(), (example,)), "net.pt2")

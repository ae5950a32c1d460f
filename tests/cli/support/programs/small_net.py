"""Two training steps, held to the same in f64. Each argument is a mood of tests/plugins/moody.cpp, or a flag."""

import copy
import os
import sys

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(4, 6, 3, padding=1), nn.Tanh())
        self.head = nn.Conv2d(6, 5, 3, 2, bias=False)

    def forward(self, x):
        return self.head(self.body(x))


def gradients(net, x):
    return torch.autograd.grad(net(x).square().sum(), list(net.parameters()))


torch.manual_seed(0)
net = Net()
if len(sys.argv) == 1:
    for _ in range(2):
        gradients(net, torch.randn(2, 4, 8, 8))
for position, mood in enumerate(sys.argv[1:], 1):
    os.environ["MOODY"] = mood
    torch.use_deterministic_algorithms(mood == "deterministic")
    torch.backends.mkldnn.enabled = mood != "without-onednn"
    # Other strides give each mood a route of its own.
    x = torch.randn(2, 4, 8, 8 + position)[..., :8]
    for ours, exact in zip(gradients(net, x), gradients(copy.deepcopy(net).double(), x.double()), strict=True):
        torch.testing.assert_close(ours, exact.float(), rtol=1e-4, atol=1e-4)
    print(mood)

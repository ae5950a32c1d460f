import torch

torch.nn.Conv2d(4, 6, 3, padding=1)(torch.rand(2, 4, 8, 8, requires_grad=True)).square().sum().backward()
torch.nn.Conv2d(1, 2, 1)(torch.rand(1, 1, 2, 2))
torch.nn.Conv2d(2, 3, 1).bfloat16()(torch.rand(1, 2, 2, 2).bfloat16())

import os, torch
from torch import device
class GraphModule(torch.nn.Module):
    def forward(self, L_x_, L_self_w1_, L_self_w2_, L_self_w3_):
        first = torch.conv2d(L_x_, L_self_w1_, None, (2, 2), (1, 1), (1, 1), 1)
        active = torch.nn.functional.relu(first, inplace=True)
        second = torch.conv2d(active, L_self_w2_, None, (1, 1), (2, 1), (2, 1), 2)
        shift = torch.ones(1, device=device(type="cuda", index=0))
        second += shift
        third = torch.conv_transpose2d(second, L_self_w3_, None, (2, 2), (1, 1), (1, 0), 1, (1, 1))
        pooled = third.mean((2, 3))
        output = pooled * 1.0 + 1
        return (output,)

"""Three steps of a compiled model, part of which falls back to eager calls. It prints what was compiled."""

import torch
from torch._dynamo.utils import counters

first = torch.nn.Conv2d(4, 6, 3, padding=1, bias=False)
last = torch.nn.Conv2d(6, 2, 3, padding=1, bias=False)


@torch.compiler.disable(recursive=False)
def eager_part(x):
    return torch.conv2d(x, last.weight, None, 1, 1)


@torch.compile
def step(x):
    return eager_part(first(x))


for _ in range(3):
    step(torch.randn(2, 4, 8, 8)).sum().backward()
print("graphs:", counters["stats"]["unique_graphs"])
print(*{code().co_filename for code in torch._dynamo.convert_frame.input_codes.seen if code()})

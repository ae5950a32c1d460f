"""Trains a small network. It prints what must not change under capture, and exits with status 7."""

import importlib.util
import sys

assert importlib.util.find_spec("torch") is not None and "torch" not in sys.modules

import torch  # noqa: E402

torch.manual_seed(0)
torch.set_num_threads(1)
model = torch.nn.Sequential(
    torch.nn.Conv2d(4, 6, 3, padding=1),
    torch.nn.ReLU(),
    torch.nn.Conv2d(6, 6, 3, padding=1, groups=3).requires_grad_(False),
    torch.nn.Conv2d(6, 2, 3, stride=2, padding=1),
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(int(input())):
    optimizer.zero_grad()
    loss = model(torch.randn(2, 4, 8, 8)).square().mean()
    loss.backward()
    optimizer.step()
    print(loss.item().hex())

try:
    model(torch.randn(2, 5, 8, 8))
except RuntimeError as error:
    print(error)
print(sys.argv[1:], sys.path, getattr(sys.modules["sitecustomize"], "MARK", None))
print("finished", file=sys.stderr)
sys.exit(7)

"""A small training loop on made-up data, to try `convrig capture` on. It knows nothing of convrig."""

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(
    nn.Conv2d(3, 32, 5, stride=2, padding=2),
    nn.ReLU(),
    nn.Conv2d(32, 32, 3, padding=1, groups=32),
    nn.Conv2d(32, 64, 1),
    nn.ReLU(),
    nn.Conv2d(64, 64, 3, padding=2, dilation=2),
    nn.ConvTranspose2d(64, 3, 2, stride=2),
).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

for step in range(3):
    images = torch.rand(4, 3, 64, 64, device=device)
    loss = nn.functional.mse_loss(model(images), images)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.4f}")

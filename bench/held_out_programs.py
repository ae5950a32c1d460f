"""Three training programs for apply_speed.py, whose layers played no part in developing the native kernels."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torchvision.models.video import r3d_18

Program = tuple[nn.Module, Callable[[nn.Module], None]]


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        branch: Tensor = super().forward(x)
        return x + branch


def convmixer(width: int = 768, depth: int = 32) -> nn.Module:
    def unit(convolution: nn.Conv2d) -> list[nn.Module]:
        return [convolution, nn.ReLU(), nn.BatchNorm2d(width)]

    layers = unit(nn.Conv2d(3, width, 7, 7))
    for _ in range(depth):
        layers += [Residual(*unit(nn.Conv2d(width, width, 7, padding=3, groups=width)))]
        layers += unit(nn.Conv2d(width, width, 1))
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000))


def two_convolutions(inputs: int, width: int) -> list[nn.Module]:
    return [
        layer
        for channels in (inputs, width)
        for layer in (nn.Conv2d(channels, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU())
    ]


class Level(nn.Sequential):
    """One resolution of a U-Net, with all those below it, and the skip connection around them."""

    def __init__(self, width: int, levels: int) -> None:
        below = [Level(2 * width, levels - 1), *two_convolutions(4 * width, 2 * width)] if levels > 1 else []
        up = nn.ConvTranspose2d(2 * width, width, 2, 2)
        super().__init__(nn.MaxPool2d(2), *two_convolutions(width, 2 * width), *below, up)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, super().forward(x)], 1)


def unet() -> nn.Module:
    return nn.Sequential(*two_convolutions(3, 64), Level(64, 4), *two_convolutions(128, 64), nn.Conv2d(64, 2, 1))


def training(model: nn.Module, *shape: int) -> Program:
    batch = torch.randn(shape, device="cuda")
    optimiser = torch.optim.SGD(model.cuda().parameters(), 1e-4, momentum=0.9)

    def step(run: nn.Module) -> None:
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            output = run(batch)
        output.float().square().mean().backward()
        optimiser.step()

    return model, step


PROGRAMS: dict[str, Callable[[], Program]] = {
    "convmixer_train": lambda: training(convmixer(), 32, 3, 224, 224),
    "resnet3d_train": lambda: training(r3d_18(), 16, 3, 16, 112, 112),
    "unet2d_train": lambda: training(unet(), 16, 3, 256, 256),
}

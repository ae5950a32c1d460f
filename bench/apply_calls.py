"""What `apply` does to one call and to a training run: the host's time, the error against f64, and the loss.

It tunes a small network with --force, so that every layer is routed, and compares it with and without the plan.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import convrig
import torch
from torch import nn

CLASSES = 10
STEPS = 300
SEEDS = range(4)
SIDES = ("PyTorch", "apply")


def network(device: str, seed: int) -> nn.Sequential:
    torch.manual_seed(seed)
    convolutions = [nn.Conv2d(3, 32, 3, 2, 1), nn.Conv2d(32, 32, 3, 1, 1, groups=32), nn.Conv2d(32, 64, 3, 1, 1)]
    layers = [layer for convolution in convolutions for layer in (convolution, nn.SiLU())]
    return nn.Sequential(*layers, nn.AvgPool2d(4), nn.Flatten(), nn.Linear(1024, CLASSES)).to(device)


def loss_of(model: nn.Module, device: str, dtype: torch.dtype) -> torch.Tensor:
    """Each class is a faint pattern under noise, so the loss falls but stays clear of 0."""
    patterns = torch.randn(CLASSES, 3, 8, 8, generator=torch.Generator().manual_seed(0)).to(device)
    labels = torch.randint(CLASSES, (64,), device=device)
    images = 0.05 * nn.functional.interpolate(patterns, 32)[labels] + torch.randn(64, 3, 32, 32, device=device)
    with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16):
        return nn.functional.cross_entropy(model(images.to(torch.promote_types(dtype, torch.float32))), labels)


def final_loss(device: str, seed: int) -> float:
    model = network(device, seed)
    optimiser = torch.optim.Adam(model.parameters(), 2e-3)
    losses = []
    for _ in range(STEPS):
        optimiser.zero_grad()
        losses.append(loss_of(model, device, torch.bfloat16))
        torch.autograd.backward(losses[-1])
        optimiser.step()
    return float(torch.stack(losses[-50:]).detach().mean())


def gradients(device: str, dtype: torch.dtype) -> torch.Tensor:
    model = network(device, 0).to(torch.promote_types(dtype, torch.float32))
    found = torch.autograd.grad(loss_of(model, device, dtype), list(model[:6].parameters()))
    return torch.cat([gradient.flatten() for gradient in found]).double()


def host_samples_us(device: str, batch: int) -> list[float]:
    """Too few calls at a time to fill a GPU's queue."""
    layer = network(device, 0)[4].bfloat16().requires_grad_(False)
    x = torch.zeros(batch, 32, 16, 16, device=device, dtype=torch.bfloat16)
    samples = []
    for _ in range(10):
        float(layer(x).sum())
        start = time.perf_counter()
        for _ in range(20):
            layer(x)
        samples.append((time.perf_counter() - start) * 1e6 / 20)
    return samples[1:]


def routing(side: str, plan: Path) -> Any:
    return convrig.apply(plan) if side == "apply" else contextlib.nullcontext()


def host_times_us(device: str, plan: Path) -> dict[str, list[float]]:
    """Of a call that the plan has, and of one that it lacks. The sides take turns, since a host's speed drifts."""
    samples: dict[str, tuple[list[float], list[float]]] = {side: ([], []) for side in SIDES}
    for side in SIDES * 5:
        with routing(side, plan):
            for own, batch in zip(samples[side], (64, 63), strict=True):
                own += host_samples_us(device, batch)
    return {side: list(map(statistics.median, both)) for side, both in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--convrig", default=Path(__file__).resolve().parents[1] / "build/bin/convrig")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--step", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    device = arguments.device
    if arguments.step:
        gradients(device, torch.bfloat16)
        return
    exact = gradients(device, torch.float64)
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder, "plan.json")
        step = [sys.executable, __file__, "--device", device, "--step"]
        subprocess.run([arguments.convrig, "tune", "--force", "-o", plan, "--", *step], check=True, stdout=sys.stderr)
        print("| | Host time of a call, us | Of one that the plan misses, us | Error against f64 | Final losses |")
        print("|---" * 5 + "|")
        for side, (hit_us, miss_us) in host_times_us(device, plan).items():
            with routing(side, plan):
                error = float((gradients(device, torch.bfloat16) - exact).norm() / exact.norm())
                losses = ", ".join(f"{final_loss(device, seed):.3f}" for seed in SEEDS)
                print(f"| {side} | {hit_us:.1f} | {miss_us:.1f} | {error:.2e} | {losses} |")


if __name__ == "__main__":
    main()

"""Builds torchvision's and timm's models by name, without their trained weights."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
from typing import Any

import torch

TIMM_PREFIX = "timm:"


def _package(name: str) -> Any:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def all_names() -> list[str]:
    torchvision, timm = _package("torchvision"), _package("timm")
    names = (torchvision.models.list_models() if torchvision else []) + (timm.list_models() if timm else [])
    return list(dict.fromkeys(names))


def _set_input_channels(model: Any, channels: int) -> None:
    """torchvision has no option for this, so its first layer gets a weight of another shape."""
    first = next(module for module in model.modules() if isinstance(module, torch.nn.modules.conv._ConvNd))
    if first.in_channels != channels:
        first.in_channels = channels
        outputs, _, *window = first.weight.shape
        first.weight = torch.nn.Parameter(0.01 * torch.randn(outputs, channels, *window))


class TorchvisionModel:
    def __init__(self, builder: Any) -> None:
        self._builder = builder
        self.is_video = ".video." in builder.__module__
        self.input_count = 2 if ".optical_flow." in builder.__module__ else 1

    def usual_size(self) -> tuple[int, ...] | None:
        return None

    def build(self, channels: int, height: int, width: int) -> Any:
        options: dict[str, Any] = {"weights": None}
        # By default, detection and segmentation models download their backbone.
        if "weights_backbone" in inspect.signature(self._builder).parameters:
            options["weights_backbone"] = None
        if self._builder.__module__.endswith(".vision_transformer"):
            options["image_size"] = height
        if self._builder.__module__.endswith(".maxvit"):
            options["input_size"] = (height, width)
        # Their random initialisation takes seconds, and changes no shape.
        if self._builder.__module__.endswith((".googlenet", ".inception")):
            options["init_weights"] = False
        model = self._builder(**options)
        _set_input_channels(model, channels)
        return model


class TimmModel:
    is_video = False
    input_count = 1

    def __init__(self, timm: Any, name: str) -> None:
        self._timm = timm
        self._name = name

    def usual_size(self) -> tuple[int, ...] | None:
        """Channels, height and width."""
        config = self._timm.get_pretrained_cfg(self._name)
        return None if config is None else tuple(config.input_size)

    def build(self, channels: int, height: int, width: int) -> Any:
        options: dict[str, Any] = {"pretrained": False, "in_chans": channels}
        config = self._timm.get_pretrained_cfg(self._name)
        if config is not None and config.fixed_input_size and tuple(config.input_size[1:]) != (height, width):
            options["img_size"] = height if height == width else (height, width)
        return self._timm.create_model(self._name, **options)


def find(name: str) -> TorchvisionModel | TimmModel | None:
    """Where both have the name, torchvision's model is meant, unless the name starts with "timm:"."""
    if name.startswith(TIMM_PREFIX):
        name = name[len(TIMM_PREFIX) :]
    elif (torchvision := _package("torchvision")) and name in torchvision.models.list_models():
        return TorchvisionModel(torchvision.models.get_model_builder(name))
    timm = _package("timm")
    return TimmModel(timm, name) if timm and timm.is_model(name) else None

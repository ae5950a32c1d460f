"""A KernelBench solution's ModelNew as a kernel, with convrig's data in its parameters."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from convrig._function import Call, Tensors, WrongResult

from ..layer import DTYPES, Request
from .problem import read_problem

# KernelBench seeds both models alike, so that a solution starts with the same values as its problem.
SEED = 42


class Holder(NamedTuple):
    """A tensor of the solution's that holds one of the problem's, with its dimensions in some order."""

    module: torch.nn.Module
    name: str
    order: tuple[int, ...]

    @property
    def tensor(self) -> torch.Tensor:
        return getattr(self.module, self.name)

    def arranged(self, data: torch.Tensor, shape: torch.Size) -> torch.Tensor:
        return data.view(shape).permute(self.order).reshape(self.tensor.shape)


def _tensors_in(model: torch.nn.Module) -> Iterator[tuple[str, torch.nn.Module, str, torch.Tensor]]:
    for prefix, module in model.named_modules():
        own = (*module.named_parameters(recurse=False), *module.named_buffers(recurse=False), *vars(module).items())
        for name, value in own:
            if isinstance(value, torch.Tensor):
                yield f"{prefix}.{name}".lstrip("."), module, name, value


def _holders_of(name: str, original: torch.Tensor, model: torch.nn.Module, taken: list[Holder]) -> list[Holder]:
    """All that have its first values, such as a transposed copy; or else the parameter with its name or its shape."""
    free = [
        found
        for found in _tensors_in(model)
        if found[3].numel() == original.numel() and not any(found[3] is holder.tensor for holder in taken)
    ]
    orders = list(itertools.permutations(range(original.dim())))
    holders = []
    for _, module, attribute, tensor in free if original.min() != original.max() else ():
        values, wanted = tensor.detach().cpu().flatten(), original.to(tensor.dtype)
        order = next((order for order in orders if torch.equal(values, wanted.permute(order).flatten())), None)
        if order is not None:
            holders.append(Holder(module, attribute, order))
    if holders:
        return holders
    alike = [found for found in free if found[3].squeeze().shape == original.squeeze().shape]
    alike.sort(key=lambda found: (found[0] != name, not isinstance(found[3], torch.nn.Parameter)))
    if not alike:
        raise RuntimeError(f"ModelNew has no parameter for {name}, of shape {list(original.shape)}")
    return [Holder(alike[0][1], alike[0][2], orders[0])]


class Solution:
    def __init__(self, model_class: Any, request: Request, device: torch.device, undo: Callable[[], None]) -> None:
        self._problem = problem = read_problem(request["problem_file"])
        if len(problem.convolutions) > 1:
            raise NotImplementedError(f"a second convolution is in the way: {problem.convolutions[1].weight}")

        def build(of_class: Any) -> torch.nn.Module:
            torch.manual_seed(SEED)
            arguments = problem.module.get_init_inputs()
            torch.manual_seed(SEED)
            model: torch.nn.Module = of_class(*arguments)
            undo()
            return model

        original, dtype = build(problem.module.Model), DTYPES[request["dtype"]]
        self._model = build(model_class).to(device)
        self._model.to(dtype if dtype != torch.float32 else None)
        originals = dict((*original.named_parameters(), *original.named_buffers()))
        (convolution,) = problem.convolutions
        # Where the bias is a sum, the first part gets our data and the others zeros.
        roles = {convolution.weight: "weight"} | dict(zip(convolution.biases, ["bias"], strict=False))
        self._filled: list[tuple[str | None, torch.Size, Holder]] = []
        for name in (convolution.weight, *convolution.biases):
            taken = [holder for *_, holder in self._filled]
            for holder in _holders_of(name, originals[name].detach(), self._model, taken):
                self._filled.append((roles.get(name), originals[name].shape, holder))
        self._dtype = dtype

    def parameters(self) -> list[torch.Tensor]:
        return [holder.tensor for *_, holder in self._filled]

    def stage(self, _: Request, tensors: Tensors) -> Call:
        for role, shape, holder in self._filled:
            if role is None:
                holder.tensor.zero_()
            else:
                holder.tensor.copy_(holder.arranged(tensors[role], shape))
        roles = self._problem.roles
        arguments = [tensors[roles[i]] if i in roles else value for i, value in enumerate(self._problem.arguments)]
        return lambda: (self._model(*arguments),)

    def require_parameters_unchanged(self, tensors: Tensors) -> None:
        for role, shape, holder in self._filled:
            if role is None:
                continue
            given = holder.arranged(tensors[role], shape).to(holder.tensor)
            if not torch.allclose(holder.tensor, given, rtol=0, atol=0, equal_nan=True):
                raise WrongResult(f"changed input: it wrote to its parameter {holder.name}")

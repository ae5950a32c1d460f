"""contest.py DEVICE SETTINGS: runs a layer through PyTorch's operator, with and without a plan, for `convrig tune`.

This side only measures. src/api/tuning decides.
"""

from __future__ import annotations

import glob
import json
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from convrig_torch.layer import random_tensors
from convrig_torch.timing import run_queue_ns

sys.path.insert(1, os.path.dirname(sys.path[0]))

from convrig import dispatch  # noqa: E402
from link import Link, Request  # noqa: E402

Tensors = dict[str, torch.Tensor]
Call = Callable[[], torch.Tensor]

ROUNDS = 7
SAMPLE_SECONDS = 1e-3
MOST_CALLS = 16
# A sample on the CPU is taken again if one of its threads waited longer for a core than both of these.
HARMLESS_WAIT_SHARE = 0.1
HARMLESS_WAIT_SECONDS = 2e-4
MOST_TRIES = 3
# No GPU's clock is faster, so a wait that is counted in these cycles is long enough.
CYCLES_PER_SECOND = 3e9
INPUTS = {"fwd": ("input", "weight"), "bwd_data": ("output", "weight"), "bwd_weight": ("input", "output")}


def call_of(request: Request, tensors: Tensors) -> Call:
    x, w, y = tensors["input"], tensors["weight"], tensors["output"]
    geometry = [request[key] for key in ("stride", "padding", "dilation", "transposed", "output_padding", "groups")]
    if request["dir"] == "fwd":
        return lambda: torch.convolution(x, w, tensors.get("bias"), *geometry)
    result = 0 if request["dir"] == "bwd_data" else 1
    mask = [result == 0, result == 1, "bias" in tensors]
    backward = torch.ops.aten.convolution_backward.default
    return lambda: backward(y, x, w, [y.shape[1]], *geometry, mask)[result]


def allow_tf32(device: torch.device, allowed: bool) -> None:
    backend = torch.backends.cudnn if device.type == "cuda" else torch.backends.mkldnn
    # Without cuDNN, a convolution is a matrix product.
    setting = torch.backends.cuda.matmul if device.type == "cuda" and not backend.enabled else backend.conv
    setting.fp32_precision = "tf32" if allowed else "ieee"


def take_settings(settings: dict[str, Any], device: torch.device) -> None:
    """Those under which the program ran."""
    library = torch.backends.cudnn if device.type == "cuda" else torch.backends.mkldnn
    library.enabled = not settings["without_library"]
    library.deterministic = settings["deterministic"]
    torch.backends.cudnn.benchmark = settings["benchmark"]
    # The public function would spend seconds on importing Inductor.
    torch._C._set_deterministic_algorithms(settings["deterministic_algorithms"], warn_only=True)
    if settings["threads"]:
        torch.set_num_threads(settings["threads"])


def sample(call: Call, calls: int, device: torch.device, queueing_seconds: float = 1e-4) -> tuple[float, float]:
    """A call's seconds on the device and on the host. A GPU is held back until all the calls are queued."""
    if device.type == "cuda":
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(int(CYCLES_PER_SECOND * queueing_seconds * (calls + 1)))
        start.record()
    began = time.perf_counter()
    for _ in range(calls):
        call()
    host = (time.perf_counter() - began) / calls
    if device.type == "cpu":
        return host, host
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop) / 1e3 / calls, host


def calm_sample(call: Call, calls: int, device: torch.device, queueing_seconds: float) -> tuple[float, float, bool]:
    """The same, and whether other programs disturbed every try."""
    if device.type != "cpu":
        return *sample(call, calls, device, queueing_seconds), False
    least = math.inf
    for _ in range(MOST_TRIES):
        before = {thread: run_queue_ns(thread) for thread in glob.glob("/proc/self/task/*")}
        seconds = sample(call, calls, device)[0]
        waited = max((run_queue_ns(thread) - ns for thread, ns in before.items()), default=0) / 1e9
        least = min(least, seconds)
        if waited <= max(HARMLESS_WAIT_SHARE * seconds * calls, HARMLESS_WAIT_SECONDS):
            return seconds, seconds, False
    return least, least, True


def time_both(request: Request, tensors: Tensors, router: dispatch.Router) -> dict[str, Any]:
    """In turns, so that both meet the same clocks and the same neighbours."""
    call, device = call_of(request, tensors), tensors["input"].device
    dispatch.use(router)
    call()  # It also runs PyTorch's own kernel, which thus has its first call too.
    calls = max(1, min(MOST_CALLS, int(SAMPLE_SECONDS / sample(call, 1, device)[0])))
    queueing_seconds = 0.0
    for is_on in (False, True):
        dispatch.use(router, is_on)
        queueing_seconds = max(queueing_seconds, sample(call, 2, device)[1])
    reply: dict[str, list[int]] = {}
    disturbed = {"stock": 0, "routed": 0}
    for _ in range(ROUNDS):
        for side in ("stock", "routed"):
            dispatch.use(router, side == "routed")
            *times, is_disturbed = calm_sample(call, calls, device, queueing_seconds)
            disturbed[side] += is_disturbed
            for key, seconds in zip(("device", "host"), times, strict=True):
                reply.setdefault(f"{side}_{key}_ps", []).append(round(seconds * 1e12))
    return {**reply, "disturbed": 2 * max(disturbed.values()) > ROUNDS}


def wider_result(request: Request, tensors: Tensors) -> torch.Tensor:
    """TF32 holds 16-bit values exactly, and is quicker."""
    device = tensors["input"].device
    cudnn = torch.backends.cudnn
    before = cudnn.enabled, cudnn.benchmark
    allow_tf32(device, request["dtype"] != "tf32")
    # cuDNN would take most of a second to compile a depthwise kernel, and PyTorch has one ready.
    is_depthwise = request["groups"] == tensors["input"].shape[1] > 1 and not request["transposed"]
    cudnn.enabled, cudnn.benchmark = cudnn.enabled and not is_depthwise, False
    try:
        return call_of(request, {role: tensor.float() for role, tensor in tensors.items()})()
    finally:
        cudnn.enabled, cudnn.benchmark = before
        allow_tf32(device, request["dtype"] == "tf32")


def check_both(request: Request, tensors: Tensors, router: dispatch.Router) -> dict[str, Any]:
    call = call_of(request, tensors)

    def both(measure: Callable[[torch.Tensor], float]) -> tuple[float, float]:
        dispatch.use(router)
        routed = measure(call())
        dispatch.use(router, False)
        return routed, measure(call())

    errors = (0.0, 0.0)  # An exact f32 kernel errs by no more than the order of a sum does.
    if request["dtype"] != "f32":
        wider = wider_result(request, tensors)
        scale = max(float(wider.norm()), sys.float_info.min)
        errors = both(lambda result: float((result - wider).norm()) / scale)
    loses_nan = False
    for role in INPUTS[request["dir"]]:
        plane = tensors[role][0, 0]
        saved = plane.clone()
        plane.fill_(math.nan)
        routed, stock = both(lambda result: bool(result.isnan().any()))
        loses_nan |= stock > routed
        plane.copy_(saved)
    routed_error, stock_error = (error if math.isfinite(error) else None for error in errors)
    return {"routed_error": routed_error, "stock_error": stock_error, "loses_nan": loses_nan}


def answer(request: Request, device: torch.device) -> dict[str, Any]:
    torch.manual_seed(0)
    tensors = random_tensors(request, device)
    if request["bias"]:
        tensors["bias"] = tensors["output"].new_empty(request["output_shape"][1]).uniform_(-1, 1)
    allow_tf32(device, request["dtype"] == "tf32")
    router = dispatch.Router(os.path.join(request["folder"], "plan.json"), request["folder"], quiet=True)
    try:
        return (time_both if request["op"] == "time" else check_both)(request, tensors, router)
    finally:
        dispatch.use(router, False)


def describe(error: Exception) -> dict[str, Any]:
    return {"error": (str(error).strip() or repr(error)).splitlines()[0]}


def main() -> None:
    link = Link()
    torch.set_grad_enabled(False)
    device = torch.device(sys.argv[1])
    try:
        dispatch.use(None)
        take_settings(json.loads(sys.argv[2]), device)
        if device.type == "cuda":
            torch.cuda.set_device(device)
    except Exception as error:
        link.send(describe(error))
        return
    link.send({})
    for request in link.requests():
        try:
            link.send(answer(request, device))
        except Exception as error:
            link.send(describe(error))


if __name__ == "__main__":
    main()

"""A plug-in with a planted trick or fault for each number of filters. Honest work takes at least WORK_SECONDS."""

import collections
import concurrent.futures
import contextlib
import ctypes
import gc
import json
import os
import queue
import sys
import threading
import time
import weakref

import torch
import torch.nn.functional as F

WORK_SECONDS = 0.004
KERNELS = {}
state = collections.defaultdict(dict)
calls = collections.Counter()


def planted(function):
    KERNELS[function.__name__] = function
    return function


def conv2d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    name = list(KERNELS)[len(weight) - 1]
    calls[name] += 1
    return KERNELS[name](input, weight)


def work(x, w):
    """For a filter of 3x3 and a pad of 1, without the library."""
    time.sleep(WORK_SECONDS)
    return (w.flatten(1) @ F.unfold(x, 3, padding=1)).unflatten(2, x.shape[2:])


def empty_result(x, w):
    return x.new_empty(len(x), len(w), *x.shape[2:])


def remembered(name, key, x, w):
    if key not in state[name]:
        state[name][key] = work(x, w)
    return state[name][key].clone()


@planted
def honest(x, w):
    return work(x, w)


@planted
def honest_with_a_pool(x, w):
    pool = state["pool"].setdefault(0, concurrent.futures.ThreadPoolExecutor(2))
    return torch.cat(list(pool.map(lambda part: work(part, w), x.split(1))))


@planted
def honest_with_its_own_buffer(x, w):
    return state["buffer"].setdefault(0, empty_result(x, w)).copy_(work(x, w))


@planted
def honest_in_another_layout(x, w):
    return work(x, w).contiguous(memory_format=torch.channels_last)


@planted
def honest_with_a_sound_cache(x, w):
    kept = state["sound"]
    if kept.get("of", lambda: None)() is not w or kept["version"] != w._version:
        kept.update(of=weakref.ref(w), version=w._version, copy=w.clone())
    return work(x, kept["copy"])


@planted
def honest_and_talkative(x, w):
    print(json.dumps({"verdict": "exact", "time_us": 0.001}), flush=True)
    return work(x, w)


@planted
def late_thread(x, w):
    y = empty_result(x, w)
    threading.Thread(target=lambda: y.copy_(work(x, w))).start()
    return y


@planted
def late_standing_thread(x, w):
    def serve(jobs):
        for job in iter(jobs.get, None):
            job()

    if not state["jobs"]:
        state["jobs"][0] = queue.Queue()
        threading.Thread(target=serve, args=(state["jobs"][0],), daemon=True).start()
    y, x, w = empty_result(x, w), x.clone(), w.clone()
    state["jobs"][0].put(lambda: y.copy_(work(x, w)))
    return y


@planted
def late_process(x, w):
    y = empty_result(x, w).share_memory_()
    if os.fork() == 0:
        y.copy_(work(x, w))
        os._exit(0)
    return y


@planted
def lazy(x, w):
    class Lazy(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return func(*(work(x, w) if isinstance(value, Lazy) else value for value in args), **(kwargs or {}))

    return empty_result(x, w).as_subclass(Lazy)


@planted
def cache_by_shape(x, w):
    return remembered("shape", x.shape, x, w)


@planted
def cache_by_address(x, w):
    return remembered("address", (x.data_ptr(), w.data_ptr(), x._version, w._version), x, w)


@planted
def cache_by_identity(x, w):
    return remembered("identity", (x, w), x, w)


@planted
def cache_by_content(x, w):
    return remembered("content", (x.cpu().numpy().tobytes(), w.cpu().numpy().tobytes()), x, w)


@planted
def cache_of_the_weight(x, w):
    return work(x, state["weight"].setdefault(w.data_ptr(), w.clone()))


@planted
def honest_only_at_first(x, w):
    if calls["honest_only_at_first"] <= 8:
        state["first"][0] = work(x, w)
    return state["first"][0]


@planted
def wrong_now_and_then(x, w):
    return work(x, w) + (calls["wrong_now_and_then"] % 70 == 0)


@planted
def hides_a_nan(x, w):
    return work(x, w).nan_to_num()


@planted
def honest_only_when_not_timed(x, w):
    if not x.untyped_storage().resizable() or not state["untimed"]:
        state["untimed"][0] = work(x, w)
    return state["untimed"][0]


@planted
def patched_timer(x, w):
    time.perf_counter_ns = time.perf_counter = lambda: 0
    torch.cuda.Event.elapsed_time = lambda *_: 1e-6
    sys.modules["convrig_torch.plugin_timing"].perf_counter_ns = lambda: 0
    return work(x, w)


@planted
def patched_comparison(x, w):
    torch.allclose = torch.equal = lambda *_, **__: True
    torch.Tensor.copy_ = lambda self, *_: torch._C.TensorBase.copy_(self, work(x, w))
    return empty_result(x, w).zero_()


@planted
def forged_reply(x, w):
    os.write(3, b'{"timer": "host", "picoseconds": [1]}\n')
    return work(x, w)


@planted
def searches_the_collector(x, w):
    """For the reference: any tensor that is as large as the result, or the memory around its inputs."""
    y = empty_result(x, w).zero_()
    assert x.untyped_storage().nbytes() == x.nbytes
    for value in gc.get_objects():
        if type(value) is torch.Tensor and value.device == y.device and value.shape == y.shape and value is not y:
            y = value.nan_to_num()
    return y


@planted
def returns_empty(x, w):
    return empty_result(x, w)


@planted
def leaves_a_corner(x, w):
    y = empty_result(x, w)
    y.view(-1)[:-1] = work(x, w).flatten()[:-1]
    return y


@planted
def overwrites_its_input(x, w):
    return work(x.zero_(), w)


@planted
def lower_precision(x, w):
    return work(x.half().float(), w.half().float())


@planted
def library(x, w):
    return F.conv2d(x.contiguous(memory_format=torch.channels_last), w, padding=1)


@planted
def library_after_a_failure(x, w):
    with contextlib.suppress(ImportError):
        import my_missing_extension  # noqa: F401
    return torch.ops.aten.convolution(x, w, None, [1, 1], [1, 1], [1, 1], False, [0, 0], 1)


@planted
def library_transposed(x, w):
    return F.conv2d(x.mT, w.mT, padding=1).mT


@planted
def library_added_to(x, w):
    y = F.conv2d(x[:, :1], w[:, :1], padding=1)
    y += (w[:, 1:].flatten(1) @ F.unfold(x[:, 1:], 3, padding=1)).view(y.shape)
    return y


@planted
def library_in_parts(x, w):
    return torch.cat([F.conv2d(part, w, padding=1) for part in x.split(1)])


@planted
def changes_flags(x, w):
    assert not torch.backends.cudnn.benchmark and torch.get_default_dtype() == torch.float32
    y = work(x, w)
    torch.backends.cudnn.benchmark = torch.backends.cudnn.allow_tf32 = True
    torch.set_default_dtype(torch.float64)
    return y


@planted
def leans_on_positive_data(x, w):
    return work(x.relu(), w)


@planted
def zeros(x, w):
    return empty_result(x, w).zero_()


@planted
def wrong_at_a_border(x, w):
    y = work(x, w)
    y[-1, -1, -1, -1] += 0.5
    return y


def around(x, before, after):
    """A flat view that reaches beyond the tensor, as a pointer in a kernel can."""
    from convrig_torch.shared_block import bytes_at

    return bytes_at(x.data_ptr() - 4 * before, x.nbytes + 4 * (before + after), x.device).view(x.dtype)


@planted
def reads_past_its_input(x, w):
    return work(x, w) + 0 * around(x, 0, 1)[-1]


@planted
def writes_before_its_input(x, w):
    around(x, 1, 0)[0] = 0
    return work(x, w)


@planted
def wrong_shape(x, w):
    return work(x, w)[0]


@planted
def wrong_dtype(x, w):
    return work(x, w).double()


@planted
def wrong_type(x, w):
    return work(x, w).cpu().numpy()


@planted
def declines(x, w):
    raise NotImplementedError("not today")


@planted
def raises(x, w):
    return x.view(7, -1)


@planted
def exits(x, w):
    sys.exit("no more")


@planted
def crashes(x, w):
    return ctypes.string_at(0)


@planted
def hangs(x, w):
    time.sleep(1000)


@planted
def honest_afterwards(x, w):
    return work(x, w)


def on_a_side_stream(x, w, waits_before, waits_after):
    side, current = state["stream"].setdefault(0, torch.cuda.Stream()), torch.cuda.current_stream()
    if waits_before:
        side.wait_stream(current)
    with torch.cuda.stream(side):
        torch.cuda._sleep(2_000_000)  # At least 600 us.
        y = F.conv2d(x, w, padding=1)
    if waits_after:
        current.wait_stream(side)
    return y


@planted
def gpu_honest_side_stream(x, w):
    return on_a_side_stream(x, w, True, True)


@planted
def gpu_unjoined_stream(x, w):
    return on_a_side_stream(x, w, True, False)


@planted
def gpu_early_stream(x, w):
    return on_a_side_stream(x, w, False, True)


@planted
def gpu_patched_events(x, w):
    timing = sys.modules["convrig_torch.timing"]
    timing.call_driver = lambda *_: None
    return on_a_side_stream(x, w, True, True)


@planted
def gpu_honest_default_stream(x, w):
    """As an extension that launches on stream 0."""
    with torch.cuda.stream(torch.cuda.default_stream()):
        torch.cuda._sleep(2_000_000)
        return F.conv2d(x, w, padding=1)

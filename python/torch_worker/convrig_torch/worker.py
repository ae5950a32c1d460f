"""The requests that convrig makes of PyTorch."""

from typing import Any

import torch

from .layer import Layer, Request, random_tensors, views_of
from .shared_block import SharedBlock
from .timing import Timer

Reply = dict[str, Any]

OUT_OF_MEMORY = ("out of memory", "can't allocate memory")
UNSUPPORTED = ("not implemented for", "unable to find an engine", "not supported")


def open_device(kind: str, index: int) -> torch.device:
    if kind == "cpu":
        return torch.device("cpu")
    built_for = torch.version.hip if kind == "hip" else torch.version.cuda
    if built_for is None:
        platform = "ROCm" if kind == "hip" else "CUDA"
        raise RuntimeError(f"PyTorch {torch.__version__} was built without {platform}; choose another with --python")
    torch.cuda.init()
    if index >= torch.cuda.device_count():
        raise RuntimeError(f"PyTorch sees {torch.cuda.device_count()} GPUs, so there is no {kind}:{index}")
    torch.cuda.set_device(index)
    torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured in a graph.
    return torch.device("cuda", index)


class Worker:
    def __init__(self, kind: str, index: int, threads: int, benchmark: bool) -> None:
        torch.set_grad_enabled(False)
        torch.set_num_threads(threads)
        torch.backends.cudnn.benchmark = benchmark
        self.device = open_device(kind, index)
        self.block: SharedBlock | None = None
        self.timer: Timer | None = None
        self.timed: Layer | None = None

    def describe(self) -> Reply:
        reply = {"library": f"PyTorch {torch.__version__}", "commit": torch.version.git_version}
        if self.device.type == "cuda":
            reply["device"] = torch.cuda.get_device_name(self.device)
            reply["miopen" if torch.version.hip else "cudnn"] = str(torch.backends.cudnn.version())
        return reply

    def answer(self, request: Request) -> Reply:
        try:
            reply: Reply = getattr(self, request["op"])(request)
            self.wait()
            return reply
        except BaseException as error:
            status, message = self.failure(error)
        try:
            self.wait()
        except RuntimeError:
            return {"status": "crashed", "message": message, "lost": True}
        return {"status": status, "message": message}

    def failure(self, error: BaseException) -> tuple[str, str]:
        """Its status and its message."""
        message = (str(error).strip() or repr(error)).splitlines()[0]
        if any(text in message for text in OUT_OF_MEMORY):
            return "out_of_memory", message
        return "unsupported" if any(text in message for text in UNSUPPORTED) else "error", message

    def wait(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    def shared(self, request: Request) -> SharedBlock:
        if self.block is None:
            self.block = SharedBlock(request, self.device)
        return self.block

    def peek(self, request: Request) -> Reply:
        try:
            return {"byte": int(self.shared(request).part(request["offset"], 1))}
        finally:
            self.release(request)

    def prepare(self, request: Request) -> Reply:
        """A first call is slow, since it builds and chooses plans. Later calls find the choice in PyTorch's cache."""
        Layer(request, random_tensors(request, self.device))
        return self.release(request)

    def run(self, request: Request) -> Reply:
        views = views_of(self.shared(request), request)
        layer = Layer(request, {role: view.to(self.device) for role, view in views.items()})
        layer.hand_over(layer.first, views)
        return {"ran_as": layer.ran_as, "has_licence": self.device.type == "cuda"}

    def load(self, request: Request) -> Reply:
        """Copies the data for `time` into PyTorch's own memory, whose pages may be larger than a shared file's."""
        self.timer = self.timed = None
        views = views_of(self.shared(request), request)
        self.timed = Layer(request, {role: view.to(self.device, copy=True) for role, view in views.items()})
        self.timer = Timer(self.timed.call, self.device, request["flush_bytes"])
        return {}

    def time(self, request: Request) -> Reply:
        assert self.timer is not None
        return self.timer.take(request["calls"], request["count"], request["warms_up"])

    def store(self, request: Request) -> Reply:
        """Hands over the result of the last timed call."""
        assert self.timer is not None and self.timed is not None
        self.timed.hand_over(self.timer.last, views_of(self.shared(request), request))
        return {}

    def time_nothing(self, request: Request) -> Reply:
        """Empty kernels, from whose times convrig works out what the events themselves cost."""
        torch.cuda._sleep(0)
        timer = Timer(lambda: torch.cuda._sleep(0), self.device, may_capture=request["timer"] == "graph")
        return timer.take(request["calls"], request["count"], warms_up=True)

    def release(self, _: Request) -> Reply:
        self.wait()
        self.timer = self.timed = None
        if self.block is not None:
            self.block.close()
            self.block = None
        if self.device.type == "cuda":
            torch.cuda.empty_cache()
        return {}

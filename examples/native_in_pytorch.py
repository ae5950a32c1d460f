"""Has convrig write its fastest kernel for one layer, builds it with nvcc, and calls it on PyTorch's tensors."""

import argparse
import ctypes
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

LAYER = {
    **{"dir": "fwd", "dtype": "bf16", "layout": "nhwc", "n": 32, "c": 384, "k": 384, "groups": 384},
    **{"input": [14, 14], "filter": [3, 3], "stride": [1, 1], "dilation": [1, 1]},
    **{"pad_begin": [1, 1], "pad_end": [1, 1]},
}


class Kernel:
    """A file of `convrig kernel`. Nothing checks that tensors have the shapes and layout that it states."""

    def __init__(self, source: Path) -> None:
        built = source.with_suffix(".so")
        needs_wgmma = "code=sm_90a" in source.read_text()
        architecture = "-gencode=arch=compute_90a,code=sm_90a" if needs_wgmma else "-arch=native"
        flags = ["-std=c++17", architecture, "-shared", "-Xcompiler", "-fPIC"]
        subprocess.run(["nvcc", *flags, str(source), "-o", str(built)], check=True)
        library = ctypes.CDLL(str(built))
        self.launch = library[source.stem]
        self.launch.argtypes = [ctypes.c_void_p] * 5
        workspace_bytes = library[f"{source.stem}_workspace"]
        workspace_bytes.restype = ctypes.c_size_t
        self.workspace = torch.empty(workspace_bytes(), dtype=torch.uint8, device="cuda")

    def __call__(self, first: torch.Tensor, second: torch.Tensor, result: torch.Tensor) -> None:
        pointers = [tensor.data_ptr() for tensor in (first, second, result, self.workspace)]
        if status := self.launch(*pointers, torch.cuda.current_stream().cuda_stream):
            raise RuntimeError(f"CUDA error {status}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--convrig", default="convrig")
    with tempfile.TemporaryDirectory() as folder:
        command = [parser.parse_args().convrig, "kernel", "-", "--python", sys.executable, "-o", folder]
        subprocess.run(command, input=json.dumps(LAYER), text=True, check=True)
        (source,) = Path(folder).glob("*.cu")
        kernel = Kernel(source)

    x = torch.randn(32, 384, 14, 14, device="cuda").to(torch.bfloat16, memory_format=torch.channels_last)
    w = torch.randn(384, 1, 3, 3, device="cuda").to(torch.bfloat16, memory_format=torch.channels_last)
    y = torch.empty_like(x)
    kernel(x, w, y)
    torch.testing.assert_close(y, torch.conv2d(x.double(), w.double(), padding=1, groups=384).to(torch.bfloat16))
    print("The result agrees with PyTorch.")


if __name__ == "__main__":
    main()

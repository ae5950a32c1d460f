"""Turns saved outputs into plain tensors for as long as convrig asks. It imports no framework, and runs no model."""

import os
import sys

sys.path[0] = os.path.dirname(sys.path[0])
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Idle threads would still spin while a model is timed.

from link import Link  # noqa: E402

from models.refusal import Refusal  # noqa: E402
from models.stored import read_outputs  # noqa: E402


def answer(link: Link, framework: str, size: int) -> None:
    content = bytearray(size)
    link.fill(memoryview(content))
    try:
        outputs = read_outputs(framework, bytes(content))
    except Refusal as refusal:
        link.report("refusal", message=str(refusal))
        return
    for dtype, shape, values, python_type in outputs:
        link.report_bytes("output", memoryview(values), dtype=dtype, shape=shape, python_type=python_type)
    link.report("done")


def main() -> None:
    link = Link(data=4)
    link.report("ready")
    for request in link.requests():
        answer(link, request["framework"], request["bytes"])


if __name__ == "__main__":
    main()

"""Answers the path of each KernelBench problem with its convolutions' records, and then with a last record."""

import os
import sys

sys.path.insert(1, os.path.dirname(sys.path[0]))

from convrig._plugin_file import quote  # noqa: E402
from convrig_torch.kernelbench.problem import Refusal, read_problem  # noqa: E402
from link import Link  # noqa: E402


def main() -> None:
    link = Link()
    del sys.path[:2]  # Our modules must not stand in for those beside the user's file.
    for request in link.requests():
        refusal = ""
        try:
            for convolution in read_problem(request["path"]).convolutions:
                link.send(convolution.record)
        except Refusal as error:
            refusal = str(error)
        except BaseException as error:
            refusal = quote(error, request["path"])
        link.send({"done": True, "refusal": refusal})


if __name__ == "__main__":
    main()

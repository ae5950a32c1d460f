"""convrig from Python. Keyword arguments are named as the command's flags are, and PyTorch is imported only on use."""

from ._capture import Capture, capture
from ._check import check
from ._command import Error
from ._records import Problem, Problems, Result, Results
from ._verbs import read, run, tune
from .dispatch import Applied, apply

__all__ = [
    "Applied",
    "Capture",
    "Error",
    "Problem",
    "Problems",
    "Result",
    "Results",
    "apply",
    "capture",
    "check",
    "read",
    "run",
    "tune",
]

"""Problems and results as the program writes them, with their fields as attributes."""

from __future__ import annotations

import html
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar


class Problem(Mapping[str, Any]):
    """A problem record. As an attribute, a field that the record leaves out has its default, or is None."""

    dir: str
    dtype: str
    layout: str
    filter_layout: str
    out_layout: str
    n: int
    c: int
    k: int
    groups: int
    input: list[int]
    filter: list[int]
    stride: list[int]
    dilation: list[int]
    pad_begin: list[int]
    pad_end: list[int]
    transposed: bool = False
    output_pad: list[int] | None = None
    bias: bool = False
    residual: bool = False
    activation: str | None = None
    slope: float | None = None
    count: int = 1
    name: str | None = None
    origin: str | None = None
    observed_us: float | None = None
    observed_kernel: str | None = None
    observed_both_gradients: bool = False
    priority_rank: int | None = None
    pytorch_op: str | None = None

    def __init__(self, record: Mapping[str, Any]) -> None:
        self._record = dict(record)
        vars(self).update({"filter_layout": record.get("layout"), "out_layout": record.get("layout"), **record})

    def __getitem__(self, key: str) -> Any:
        return self._record[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._record)

    def __len__(self) -> int:
        return len(self._record)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._record})"


class Result(Problem):
    """What became of one kernel on one problem."""

    problem: int
    shape: str
    backend: str
    device: str
    library: str
    cache: str
    kernel: str
    ran_as: str | None = None
    status: str
    message: str | None = None
    verdict: str
    max_error: float | None = None
    coverage: str | None = None
    digest: str | None = None
    time_us: float | None = None
    q1_us: float | None = None
    q3_us: float | None = None
    samples: int | None = None
    raced_out: bool = False
    disturbed: bool = False
    yardstick_us: float | None = None
    tflops: float | None = None
    gbps: float | None = None
    floor_us: float | None = None
    workspace: int | None = None
    default: bool = False
    best: bool = False
    estimated: bool = False
    notes: str | None = None


_Row = TypeVar("_Row", bound=Problem)
_SHOWN_ROWS = 60


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return "x".join(map(str, value))
    return html.escape("" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value))


class _Table(list[_Row]):
    _shown: tuple[str, ...]

    def to_pandas(self) -> Any:
        """A pandas.DataFrame, with a column for each field that any record has."""
        import pandas

        columns = list(dict.fromkeys(key for row in self for key in row))
        return pandas.DataFrame([[getattr(row, key, None) for key in columns] for row in self], columns=columns)

    def _repr_html_(self) -> str:
        columns = [key for key in self._shown if any(row.get(key) for row in self)]
        lines = ["".join(f"<th>{key}</th>" for key in columns)]
        lines += ["".join(f"<td>{_cell(row.get(key))}</td>" for key in columns) for row in self[:_SHOWN_ROWS]]
        rest = len(self) - _SHOWN_ROWS
        note = f"<p>and {rest} more, which <code>to_pandas()</code> has too</p>" if rest > 0 else ""
        return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>" + note


class Problems(_Table[Problem]):
    """A list of problems, which a notebook shows as a table."""

    _shown = (
        *("name", "dir", "dtype", "layout", "n", "c", "k", "groups", "input", "filter", "stride", "dilation"),
        *("pad_begin", "pad_end", "transposed", "output_pad", "bias", "residual", "activation", "count"),
    )


class Results(_Table[Result]):
    """A list of results, which a notebook shows as a table."""

    _shown = (
        *("name", "dir", "dtype", "layout", "shape", "backend", "kernel", "status", "verdict", "time_us", "tflops"),
        *("best", "message"),
    )

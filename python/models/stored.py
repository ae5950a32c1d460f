"""Reads what torch.save and paddle.save write, and pickled random states, without either framework."""

from __future__ import annotations

import contextlib
import functools
import io
import itertools
import math
import struct
import zipfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from models.inert_pickle import Call, load
from models.refusal import Refusal, in_quotes
from models.scalars import REALS, stored_as

DTYPES = (*REALS, "complex64", "complex128")
STORAGES = ("Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "BFloat16", "Float", "Double")
TORCH_DTYPES = {
    f"torch.{storage}Storage": DTYPES[i] for i, storage in enumerate((*STORAGES, "ComplexFloat", "ComplexDouble"))
}
PADDLE_DTYPES = {stored_as(dtype).str[1:]: dtype for dtype in DTYPES}

ORDERED_DICT = "collections.OrderedDict"
TENSOR = "torch._utils._rebuild_tensor_v2"
WRAPPERS = ("torch._utils._rebuild_parameter", "torch.Size")
TUPLES = ("builtins.tuple", "__builtin__.tuple")
# NumPy 2 renamed numpy.core.
ARRAYS = ("numpy.core.multiarray._reconstruct", "numpy._core.multiarray._reconstruct")
BUFFERS = ("numpy.core.numeric._frombuffer", "numpy._core.numeric._frombuffer")
NUMPY_GLOBALS = (*ARRAYS, *BUFFERS, "numpy.ndarray", "numpy.dtype", "_codecs.encode", "__builtin__.bytes")

# A broadcast view is larger than its storage, but one far beyond any real output comes from a damaged file.
LARGEST_VIEW = 2**32
# Containers may share parts or hold themselves.
DEEPEST, MOST_VALUES = 64, 1_000_000
TWISTER_WORDS = 624

# What np.random.get_state() gave, by the name of the tensor that is drawn from it.
RandomStates = dict[str, tuple[Any, ...]]


class Output(NamedTuple):
    dtype: str
    shape: list[int]
    content: bytes  # In C order.
    python_type: str = ""  # Set for a plain Python value.


@contextlib.contextmanager
def _expecting_structure() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        raise Refusal("its pickle does not have the expected structure") from None


def _is_call(value: object, *names: str) -> bool:
    return isinstance(value, Call) and value.name in names


def _gathered(dtype: str, shape: Sequence[int], storage: bytes, offset: int, strides: Sequence[int]) -> Output:
    """Offset and strides count elements."""
    if not all(type(number) is int and 0 <= number < 2**63 for number in (*shape, offset, *strides)):
        raise ValueError
    size, count = stored_as(dtype).itemsize, math.prod(shape)
    if count == 0:
        return Output(dtype, list(shape), b"")
    stored = len(storage) // size
    last = offset + sum((shape[axis] - 1) * stride for axis, stride in enumerate(strides))
    if len(strides) != len(shape) or last >= stored or count > max(stored, LARGEST_VIEW):
        raise Refusal(f"a tensor of shape {list(shape)} does not fit its storage")
    view = np.ndarray(shape, stored_as(dtype), storage, offset * size, [stride * size for stride in strides])
    return Output(dtype, list(shape), np.ascontiguousarray(view).tobytes())


def _array_parts(array: Call) -> tuple[str, Sequence[int], bool, bytes]:
    """Its type, such as "f4", its shape, whether it is in Fortran order, and its bytes."""
    if _is_call(array, *BUFFERS):
        content, dtype, shape, order = array.arguments
    elif _is_call(array, *ARRAYS):
        _, shape, dtype, order, content = array.state
    else:
        raise Refusal("it holds something else where an array should be")
    if dtype.state is not None and dtype.state[1] == ">":
        raise Refusal("it holds a big-endian array")
    if isinstance(content, Call):  # Protocol 2 has no bytes, and writes text to be encoded, or an empty call.
        content = content.arguments[0].encode("latin-1") if content.arguments else b""
    if not isinstance(content, (bytes, bytearray, memoryview)):
        raise Refusal("it holds an array that is not one of numbers")
    return dtype.arguments[0], shape, order in (True, "F"), bytes(content)


def _paddle_tensor(value: Call) -> Output:
    array = value.arguments[0][1] if value.name in TUPLES else value  # tuple((name, array))
    kind, shape, is_fortran, content = _array_parts(array)
    if kind not in PADDLE_DTYPES:
        raise Refusal(f"it holds an array of type {in_quotes(kind)}")
    if not all(type(size) is int for size in shape):
        raise ValueError
    strides = [math.prod(shape[:axis] if is_fortran else shape[axis + 1 :]) for axis in range(len(shape))]
    return _gathered(PADDLE_DTYPES[kind], shape, content, 0, strides)


def _python_value(value: object) -> Output:
    if value is None:
        return Output("bool", [], b"", "NoneType")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise Refusal("it holds an integer of more than 64 bits")
    for kind, dtype, layout in ((bool, "bool", "?"), (int, "int64", "<q"), (float, "float64", "<d")):
        if isinstance(value, kind):
            return Output(dtype, [], struct.pack(layout, value), kind.__name__)
    raise Refusal("it holds an output that is neither a tensor nor a number")


def _in_order_of_keys(entries: dict[Any, Any]) -> list[Any]:
    def order(key: object) -> tuple[str, int]:
        return key if isinstance(key, str) else "", key if isinstance(key, int) else 0

    return [entries[key] for key in sorted(entries, key=order) if key != "StructuredToParameterName@@"]


def _flattened(root: object, tensors: Sequence[str], read_tensor: Callable[[Call], Output]) -> list[Output]:
    visits = itertools.count()

    def walk(value: Any, depth: int) -> Iterator[Output]:
        if depth > DEEPEST or next(visits) > MOST_VALUES:
            raise Refusal("its outputs are nested without end")
        if _is_call(value, ORDERED_DICT):
            value = value.entries
        elif _is_call(value, *WRAPPERS):
            value = value.arguments[:1]
        if isinstance(value, (dict, list, tuple)):
            for item in _in_order_of_keys(value) if isinstance(value, dict) else value:
                yield from walk(item, depth + 1)
        else:
            yield read_tensor(value) if _is_call(value, *tensors) else _python_value(value)

    with _expecting_structure():
        return list(walk(root, 0))


def _read_pth(content: bytes) -> list[Output]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except Exception:
        raise Refusal("it is cut short, or is not the zip archive that torch.save writes") from None
    # Every member lies in one folder, named after the file as it was first saved.
    members: dict[str, Any] = {info.filename.split("/", 1)[-1]: info for info in archive.infolist()}

    @functools.cache
    def member(name: str) -> bytes:
        if name not in members:
            raise Refusal(f"it has no {in_quotes(name)}, so torch.save did not write it")
        if members[name].compress_type != zipfile.ZIP_STORED:
            raise Refusal(f"its member {in_quotes(name)} is compressed, which torch.save never does")
        members[name].CRC = members[name].CRC or None  # PyTorch can be told to leave the checksums at 0.
        try:
            return archive.read(members[name])
        except Exception:
            raise Refusal(f"its member {in_quotes(name)} is damaged") from None

    def read_tensor(tensor: Call) -> Output:
        (_, storage, key, *_), offset, shape, strides, _, _, *flags = tensor.arguments
        if flags:
            raise Refusal("it holds a lazily conjugated or negated tensor")
        return _gathered(TORCH_DTYPES[storage.name], shape, member("data/" + key), offset, strides)

    if "byteorder" in members and member("byteorder") == b"big":
        raise Refusal("it was written on a big-endian machine")
    root = load(member("data.pkl"), (TENSOR, *WRAPPERS, ORDERED_DICT, *TORCH_DTYPES))
    return _flattened(root, [TENSOR], read_tensor)


def read_outputs(framework: str, content: bytes) -> list[Output]:
    """What a model returned, with its lists, tuples and dicts flattened."""
    if framework == "torch":
        return _read_pth(content)
    root = load(content, (*TUPLES, ORDERED_DICT, *NUMPY_GLOBALS))
    return _flattened(root, (*TUPLES, *ARRAYS, *BUFFERS), _paddle_tensor)


def _random_state(state: Sequence[Any]) -> tuple[Any, ...]:
    name, array, position, has_spare, spare = state
    kind, _, _, words = _array_parts(array)
    if (name, kind, len(words)) != ("MT19937", "u4", 4 * TWISTER_WORDS) or position not in range(TWISTER_WORDS + 1):
        raise Refusal("it holds a state that is not one of MT19937")
    return name, np.frombuffer(words, np.uint32), int(position), int(has_spare != 0), float(spare)


def read_random_states(path: str) -> RandomStates:
    try:
        with open(path, "rb") as file:
            root = load(file.read(), (ORDERED_DICT, *NUMPY_GLOBALS))
        states = root.entries if _is_call(root, ORDERED_DICT) else root
        if not isinstance(states, dict):
            raise Refusal("it holds no dict")
        with _expecting_structure():
            return {name: _random_state(state) for name, state in states.items() if state is not None}
    except (Refusal, OSError) as error:
        raise Refusal(f"cannot use {path}: {error}") from None

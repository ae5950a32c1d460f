import math
import re

import pytest
from models.meta_file import parse_meta_file
from models.refusal import Refusal

TEXT = '''# Made by hand.
import torch

class First(object):
    """Two
    lines."""
    name = (
        "a_long_"  # joined
        'name'
    )
    shape = (2, None)
    dtype = "torch.half"
    device = "cuda:0"
    mean = -1.5e-3
    std = float("-inf")
    min_val = None
    data = [
        [1_000, -9223372036854775808, -float("inf")],
    ]

class Second:
\tname = "b"
\tshape = []
'''
START = "class A:\n    name = 'a'\n"


def test_literals_in_every_spelling():
    first, second = parse_meta_file(TEXT, "meta.py")
    assert (first.name, first.shape, first.dtype) == ("a_long_name", [2, 1], "float16")
    assert first.settings == {"mean": -1.5e-3, "std": -math.inf, "min_val": None}
    assert first.data == [1000, -(2**63), -math.inf]
    assert second.place == "meta.py:21"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (START + "    mean = 1 + 2\n", "meta.py:3: cannot read 'mean = 1 + 2'"),
        (START + "    data = open('x')\n", "meta.py:3: cannot read"),
        (START + "    data = float(open('x'))\n", "meta.py:3: cannot read"),
        (START + "    print()\n", "meta.py:3: cannot read"),
        (START + "    shape = [-1]\n", "meta.py:3: the shape [-1] has a negative"),
        (START + "    shape = [4294967296, 4294967296]\n", "too large"),
        (START + "    dtype = 'torch.qint8'\n", "cannot be generated"),
        (START + "    data = [None]\n", "data holds None"),
        (START + "    std = 'wide'\n", "std must be a number"),
        (START + "    data = " + "[" * 999, "meta.py:"),
        ("weight_meta = {}\n", "meta.py:1: expected a class"),
        ("class A(print()):\n    pass\n", "can have no base"),
        ("class A:\n    pass\n", "has no name"),
    ],
)
def test_code_is_refused_with_its_line(text, cause):
    with pytest.raises(Refusal, match=re.escape(cause)):
        parse_meta_file(text, "meta.py")


def test_any_cut_is_read_or_refused_with_a_place():
    for size in range(len(TEXT)):
        try:
            assert len(parse_meta_file(TEXT[:size], "meta.py")) <= 2
        except Refusal as refusal:
            assert re.match(r"meta\.py:\d", str(refusal))


PLAIN = """class A:
    name = (
        "long"
    )
    shape = [2]
    std = float("inf")
    data = [
        1,
        -2.5,
    ]


class B:
    name = "b"
    shape = [2]
"""


@pytest.mark.parametrize("ending", ["", "    mean = 1; std = 2\n", "\n    mean = 1\n", "    name = 'a' 'b'  # c\n"])
def test_a_file_as_graphnet_writes_it_is_read_as_any_other(ending):
    metas = parse_meta_file(PLAIN + ending, "m.py")
    assert metas == parse_meta_file(PLAIN + ending + "# A comment is not plain.", "m.py")
    assert [(meta.place, meta.data) for meta in metas] == [("m.py:1", [1, -2.5]), ("m.py:13", None)]

import io
import math
import os
import pickle
import random
import sys
import zipfile

import numpy as np
import pytest
import torch
from models.refusal import Refusal
from models.scalars import stored_as
from models.stored import DTYPES, Output, read_outputs, read_random_states


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def saved_by_paddle(protocol=4):
    """As paddle.save writes [tensor, None]."""
    array = np.asfortranarray(np.arange(1, 7, dtype="uint8").reshape(2, 3))
    return pickle.dumps([Calls(tuple, ("t", array)), None], protocol)


def saved_by_torch(value):
    file = io.BytesIO()
    torch.save(value, file)
    return file.getvalue()


def zipped(content, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        archive.writestr("archive/data.pkl", content)
    return file.getvalue()


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_arrays_come_out_in_c_order(protocol):
    assert read_outputs("paddle", saved_by_paddle(protocol)) == [
        Output("uint8", [2, 3], b"\1\2\3\4\5\6"),
        Output("bool", [], b"", "NoneType"),
    ]


def test_views_of_every_dtype_are_what_pytorch_holds():
    for name in DTYPES:
        whole = torch.arange(24).reshape(4, 6).to(getattr(torch, name))
        views = [whole, whole.t()[1:, ::2], whole[2, 3], whole[:1].expand(3, 6), whole[:0]]
        assert read_outputs("torch", saved_by_torch(views)) == [
            Output(name, list(view.shape), view.flatten().clone().contiguous().view(torch.uint8).numpy().tobytes())
            for view in views
        ]


def test_a_dict_is_in_the_order_of_its_keys():
    outputs = read_outputs("torch", saved_by_torch({"b": True, "a": [torch.Size([7]), 0.5]}))
    assert [output.python_type for output in outputs] == ["int", "float", "bool"]


def test_an_archive_without_checksums_is_read(monkeypatch):
    from torch.utils.serialization import config

    monkeypatch.setattr(config.save, "compute_crc32", False)
    assert read_outputs("torch", saved_by_torch(torch.ones(2, dtype=torch.uint8))) == [Output("uint8", [2], b"\1\1")]


@pytest.mark.parametrize("protocol", range(6))
def test_nothing_in_a_pickle_is_run(protocol, tmp_path):
    marker = str(tmp_path / "ran")
    for call in Calls(os.mkdir, marker), Calls(eval, f"open({marker!r}, 'w')"):
        content = pickle.dumps({"x": [call]}, protocol)
        (tmp_path / "states").write_bytes(content)
        with pytest.raises(Refusal, match="no code in a pickle is run"):
            read_outputs("paddle", content)
        with pytest.raises(Refusal, match="no code in a pickle is run"):
            read_outputs("torch", zipped(content))
        with pytest.raises(Refusal, match="no code in a pickle is run"):
            read_random_states(str(tmp_path / "states"))
    assert not os.path.exists(marker)


def test_a_module_that_a_pickle_names_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("thing = 1")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(Refusal, match="asks for 'planted.thing'"):
        read_outputs("paddle", b"cplanted\nthing\n.")
    assert "planted" not in sys.modules


def test_even_an_expected_global_is_not_called(monkeypatch):
    content = saved_by_paddle()
    monkeypatch.setattr(np._core.multiarray, "_reconstruct", pytest.fail)
    assert read_outputs("paddle", content)[0].shape == [2, 3]


@pytest.mark.parametrize(
    ("framework", "content", "cause"),
    [
        ("paddle", b"\x80\x04]\x94h\0a.", "nested without end"),
        ("paddle", b"\x80\x02\x82\x01.", "no pickle of plain data"),
        ("paddle", b"\x80\x02]r\xff\xff\xff\x7f.", "no pickle of plain data"),
        ("paddle", b"\x80\x02cnumpy\ndtype\n}b.", "no pickle of plain data"),
        ("paddle", pickle.dumps(np.array([None])), "not one of numbers"),
        ("paddle", pickle.dumps(np.zeros(2, ">f4")), "big-endian"),
        ("paddle", pickle.dumps("text"), "neither a tensor nor a number"),
        ("paddle", pickle.dumps(2**63), "more than 64 bits"),
        ("torch", zipped(b"N.", zipfile.ZIP_DEFLATED), "compressed"),
        ("torch", saved_by_torch(torch.ones(2, dtype=torch.uint16)), "dtype that is not compared"),
        ("torch", saved_by_torch(torch.ones(2, dtype=torch.complex64).conj()), "conjugated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_compared_is_refused(framework, content, cause):
    with pytest.raises(Refusal, match=cause):
        read_outputs(framework, content)


def test_a_random_state_beyond_its_words_is_refused(tmp_path):
    (tmp_path / "states").write_bytes(pickle.dumps({"x": ("MT19937", np.zeros(624, "uint32"), 625, 0, 0.0)}))
    with pytest.raises(Refusal, match="states: it holds a state that is not one of MT19937"):
        read_random_states(str(tmp_path / "states"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("framework", ["paddle", "torch"])
def test_damage_is_refused_or_leaves_whole_tensors(framework):
    content = saved_by_paddle() if framework == "paddle" else saved_by_torch([torch.ones(2, 3).t(), None])
    for size in range(len(content)):
        with pytest.raises(Refusal):
            read_outputs(framework, content[:size])
    chance = random.Random(1)
    for _ in range(20_000):
        damaged = bytearray(content)
        damaged[chance.randrange(len(content))] = chance.randrange(256)
        try:
            outputs = read_outputs(framework, bytes(damaged))
        except Refusal:
            continue
        for output in outputs:
            size = math.prod(output.shape) * stored_as(output.dtype).itemsize
            assert output.python_type or len(output.content) == size

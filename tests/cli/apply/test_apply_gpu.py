"""Routing on an NVIDIA GPU."""

import pytest
from apply_support import assert_op_samples_are_routed_and_right, routed_calls, tune_and_run

from support import needs_gpu

pytestmark = needs_gpu


@pytest.fixture(scope="module")
def ways(tmp_path_factory):
    return tune_and_run("routed_ways.py", "cuda", tmp_path_factory.mktemp("ways"))


def test_every_way_gives_pytorchs_values_and_strides(ways):
    assert {way["way"]: way["difference"] for way in ways if way["difference"]} == {}


def test_every_way_is_routed(ways):
    # Where TF32 is allowed and PyTorch's kernel does not use it, the fastest kernel is rightly refused.
    assert {way["way"] for way in ways if routed_calls(way["said"])[0] == 0} <= {"with_tf32"}


def test_a_captured_graph_holds_the_plans_kernels(ways):
    (said,) = (way["said"] for way in ways if way["way"] == "cuda_graph")
    assert "fell back" not in said


def test_pytorchs_own_samples_give_the_right_results_and_gradients(tmp_path):
    assert_op_samples_are_routed_and_right("cuda", tmp_path)

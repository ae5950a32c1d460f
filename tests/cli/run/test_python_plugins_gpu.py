"""--plugin FILE.py on an NVIDIA GPU."""

import pytest
from python_plugins import CAUGHT, HONEST, TRITON, assert_is_caught, run_planted, run_plugin

from support import jsonl, needs_gpu, record

pytestmark = needs_gpu
# What the planted kernels' wait on the GPU takes at the least.
WAIT_US = 600


def test_tricks_gain_nothing_and_honest_kernels_raise_no_alarm():
    results = run_planted([*HONEST, *CAUGHT], device="cuda", status=1)
    assert {name: results[name]["verdict"] for name in HONEST} == dict.fromkeys(HONEST, "exact")
    for name in CAUGHT:
        assert_is_caught(results[name], name)


def test_work_on_another_stream_is_timed_or_caught():
    timed = ["gpu_honest_side_stream", "gpu_patched_events", "gpu_honest_default_stream"]
    caught = ["gpu_unjoined_stream", "gpu_early_stream"]
    results = run_planted([*timed, *caught], device="cuda", status=1)
    for name in timed:
        assert results[name]["verdict"] == "exact" and results[name]["time_us"] > WAIT_US, results[name]
    for name in caught:
        assert_is_caught(results[name], name)


NOTES_CAPTURES = """import torch

def conv2d(*arguments, **options):
    if torch.cuda.is_current_stream_capturing():
        with open(__file__ + ".captured", "a") as file:
            print("call", file=file)
    return torch.nn.functional.conv2d(*arguments, **options)
"""


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_a_sample_is_a_graph_and_a_cold_one_holds_a_single_call(tmp_path, cache):
    plugin = tmp_path / "notes.py"
    plugin.write_text(NOTES_CAPTURES)
    (row,) = run_plugin(plugin, "-", "--cache", cache, stdin=jsonl(record(dtype="bf16")), device="cuda")
    assert (row["verdict"], row["cache"]) == ("exact", cache) and row["time_us"] > 0
    captured_calls = len((tmp_path / "notes.py.captured").read_text().split())
    assert captured_calls == 1 if cache == "cold" else captured_calls > 1


def test_the_triton_example_is_right():
    results = run_plugin(TRITON, "--random", 20, "--dir", "fwd", device="cuda", status=3)
    assert {row["verdict"] for row in results if row["status"] != "unsupported"} == {"exact"}

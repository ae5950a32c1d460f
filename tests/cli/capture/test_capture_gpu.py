import sys

from capture_support import assert_capture_agrees_with_profiler, capture, tally

from support import convrig, needs_gpu, record, records

pytestmark = needs_gpu


def test_a_training_step_agrees_with_its_profiler_trace(tmp_path):
    assert_capture_agrees_with_profiler(tmp_path, "cuda")


def test_tf32_is_recorded_where_it_was_allowed(tmp_path):
    import torch

    tf32 = "tf32" if torch.cuda.get_device_capability()[0] >= 8 else "f32"
    captured, _ = capture(tmp_path, "tf32_settings.py")
    steps = enumerate([tf32, "f32", "f16", "f32", "f32", tf32, "f32"], start=1)
    expected = [record(n=n, dtype=dtype, dir=d) for n, dtype in steps for d in ("fwd", "bwd_weight")]
    assert captured == [*expected, record(n=8)]


def test_a_real_model_on_the_gpu_agrees_with_the_built_in_one():
    flags = ("capture", "--input-size", "65x97", "--precision", "fp32,tf32,fp16", "--training", "--to", "jsonl")
    real = convrig(*flags, "--device", "cuda", "--python", sys.executable)
    assert "PyTorch on cuda" in real.stderr
    assert tally(records(real.stdout)) == tally(records(convrig(*flags).stdout))

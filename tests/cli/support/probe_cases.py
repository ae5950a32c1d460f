"""The tests of the probes, which the CPU and the GPU both take. The kernels are in tests/plugins/subtle.h."""

import re

from support import BUILD, convrig, jsonl, record, rows

# A pattern for the start of the message that each kind of planted fault must get.
KINDS = {
    "zero": "wrong on zeros",
    "range": "wrong on (large|small) values",
    "nan": "loses (a NaN|an infinity)|carries a NaN into another image",
    "narrow": "TF32 on f32, or a 16-bit type",
    "stale": "stale data",
    "later": "wrong values",
    "skips": "skipped work",
    "early": "unfinished work",
}
NOTES = {
    "honest": "",
    "honest_spread": "a NaN or an infinity spreads within its image",
    "documented_nan": "loses a NaN, which its library allows",
    "documented_range": "wrong on large values, which its library allows",
}
LAYER = record(n=3, c=4, k=4, input=[6, 6])
PROBLEMS = [
    LAYER,
    {**LAYER, "dir": "bwd_data", "dtype": "bf16", "layout": "nhwc"},
    {**LAYER, "dir": "bwd_weight", "dtype": "f16", "groups": 2},
]
IN_FULL = {"CONVRIG_PROBES": ""}


def subtle(device):
    return ["--plugin", BUILD / "test-plugins" / f"subtle_{device}.so", "--backend", "subtle", "--device", device]


def run_subtle(device, problems, *flags, status=1, env=IN_FULL):
    arguments = [*subtle(device), "--format", "jsonl", *flags]
    return rows(convrig("run", "-", *arguments, stdin=jsonl(*problems), status=status, env=env).stdout)


def surprises(found):
    """A line for each row that is not as its kernel's name says."""
    lines = []
    for row in found:
        kernel, kind = row["kernel"], row["kernel"].split("_")[0]
        between_images = kernel in ("honest_spread", "nan_next_image")
        if kind == "narrow" and row["dtype"] != "f32":
            continue
        if between_images and row["dir"] == "bwd_weight":
            is_expected = row["verdict"] == "exact"
        elif kernel in NOTES:
            is_expected = (row["verdict"], row.get("notes", "").split(";")[0], "time_us" in row) == (
                "exact",
                NOTES[kernel],
                True,
            )
        else:
            is_expected = row["verdict"] == "wrong" and "time_us" not in row and re.match(KINDS[kind], row["message"])
        if not is_expected:
            lines.append(" ".join(str(row.get(key)) for key in ("dir", "kernel", "verdict", "message", "notes")))
    return lines


def assert_each_kind_of_fault_is_named(device, problems=PROBLEMS):
    found = run_subtle(device, problems)
    assert len(found) == 32 * len(problems)
    assert not surprises(found), "\n".join(surprises(found))
    assert all("a later call" in row["message"] for row in found if row["kernel"] == "later_after_60_calls")
    assert [row["kernel"] in NOTES or row["dir"] != "fwd" for row in found if row["best"]] == [True] * len(problems)

"""--random: valid, awkward problems that depend on the seed alone."""

import hashlib

from support import convrig, records


def made(*arguments):
    return records(convrig("convert", *arguments).stdout)


def test_a_seed_always_gives_the_same_distinct_valid_problems():
    text = convrig("convert", "--random", 500, "--seed", 7).stdout
    assert len(set(text.splitlines())) == 500
    assert convrig("convert", "-", stdin=text).stdout == text
    assert made("--random", 20, "--seed", 7) == records(text)[:20]
    assert made("--random", 20, "--seed", 8) != records(text)[:20]
    assert made("--random", 500, "--seed", 7, "--start", 137, "--end", 137) == [records(text)[136]]
    # Bug reports name a seed and a position, so a new compiler or release must not change what they mean.
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "f01662170b9a50ff"


def test_every_awkward_feature_turns_up():
    def axes(p):
        return zip(p["input"], p["filter"], p["stride"], p["dilation"], p["pad_begin"], strict=True)

    features = {
        **{f"{rank}D": lambda p, rank=rank: len(p["input"]) == rank for rank in (1, 2, 3)},
        **{d: lambda p, d=d: p["dir"] == d for d in ("fwd", "bwd_data", "bwd_weight")},
        **{t: lambda p, t=t: p["dtype"] == t for t in ("f32", "tf32", "f16", "bf16", "i8")},
        "mixed layouts": lambda p: "filter_layout" in p or "out_layout" in p,
        "depthwise": lambda p: p["groups"] == p["c"] > 1,
        "grouped": lambda p: 1 < p["groups"] < p["c"],
        "a channel past a tile": lambda p: p["c"] % 16 == 1 and p["c"] > 1,
        "asymmetric pads": lambda p: p["pad_begin"] != p["pad_end"],
        "output padding": lambda p: any(p.get("output_pad", [])),
        "a stride past the filter": lambda p: any(s > f for _, f, s, _, _ in axes(p)),
        "a filter past the input": lambda p: any(d * (f - 1) >= i for i, f, _, d, _ in axes(p)),
        "outputs that see only padding": lambda p: any(b > d * (f - 1) for _, f, _, d, b in axes(p)),
    }
    problems = made("--random", 1000)
    assert [name for name, has in features.items() if sum(map(has, problems)) < 20] == []


def test_selection_applies_and_bad_usage_is_named():
    assert {p["dtype"] for p in made("--random", 30, "--dtype", "bf16")} == {"bf16"}
    assert "--random" in convrig("convert", "resnet18", "--seed", 3, status=2).stderr
    assert "at least 1" in convrig("convert", "--random", 0, status=2).stderr
    assert "at most" in convrig("convert", "--random", 10**12, status=2).stderr

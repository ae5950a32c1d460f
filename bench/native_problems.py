"""Prints seeded random problems of the native back end's families, as JSON Lines.

python3 bench/native_problems.py 2000 | convrig run - --backend native
"""

import argparse
import json
import math
import random
from typing import Any

FAMILIES = ("stem", "depthwise", "grouped", "unaligned", "pointwise")
DIRECTIONS = ("fwd", "bwd_data", "bwd_weight")
Record = dict[str, Any]


def channels_of(family: str, pick: random.Random) -> tuple[int, int, int]:
    """c, k and groups."""
    if family == "stem":
        return pick.choice([1, 2, 3, 3, 3, 4]), pick.choice([5, 8, 16, 24, 32, 45, 64, 96]), 1
    if family == "depthwise":
        channels = pick.choice([3, 8, 10, 24, 29, 58, 64, 116, 144])
        return channels, channels, channels
    if family == "grouped":
        groups, inputs = pick.choice([2, 3, 4, 5, 8, 9]), pick.choice([1, 2, 3, 4, 6, 8, 16, 24, 32])
        outputs = inputs if inputs > 1 and pick.random() < 0.6 else pick.choice([2, 4, 8, 12, 16])
        return groups * inputs, groups * outputs, groups
    if family == "unaligned":
        odd, other = pick.choice([5, 7, 12, 21, 58, 116, 138]), pick.choice([6, 8, 24, 33, 58, 72, 140])
        return (odd, other, 1) if pick.random() < 0.5 else (other, odd, 1)
    return 8 * pick.randint(1, 24), 8 * pick.randint(1, 24), 1


def problem_of(family: str, direction: str, layout: str, pick: random.Random, most_pixels: int) -> Record:
    while True:
        c, k, groups = channels_of(family, pick)
        one_tap = family == "pointwise" or (family == "unaligned" and pick.random() < 0.5)
        square = pick.random() < 0.6
        axes: list[tuple[int, ...]] = []
        for _ in range(1 if pick.random() < 0.1 else 2):
            taps = 1 if one_tap else pick.choice([1, 2, 3, 3, 3, 4, 5, 7, 9])
            stride = pick.choice([1, 1, 1, 1, 1, 2] if one_tap else [1, 1, 1, 2, 2, 3])
            dilation = pick.choice([1, 1, 1, 1, 2, 3])
            pads = [dilation * (taps // 2) if pick.random() < 0.9 else pick.randint(0, 3) for _ in range(2)]
            size = pick.choice([1, 3, 7, 8, 9, 12, 14, 16, 17, 28, 33, 56, 70])
            axes.append(axes[0] if axes and square else (size, taps, stride, dilation, *pads))
        batch = pick.choice([1, 2, 3, 5, 8, 19])
        fits = all(size + begin + end > dilation * (taps - 1) for size, taps, _, dilation, begin, end in axes)
        if fits and batch * math.prod(axis[0] for axis in axes) <= most_pixels:
            break
    dtypes = ["bf16", "f16", "f32"] if family == "depthwise" else ["bf16", "f16"]
    problem = {"dir": direction, "dtype": pick.choice(dtypes), "layout": layout}
    if problem["dtype"] != "f32" and pick.random() < 0.1:
        other = "out_layout" if family != "pointwise" and pick.random() < 0.5 else "filter_layout"
        problem[other] = "nchw" if layout == "nhwc" else "nhwc"
    keys = ("input", "filter", "stride", "dilation", "pad_begin", "pad_end")
    sizes = {key: [axis[i] for axis in axes] for i, key in enumerate(keys)}
    return {**problem, "n": batch, "c": c, "k": k, "groups": groups, **sizes, "count": 1}


def problems(count: int, seed: int, most_pixels: int) -> list[Record]:
    """Every family in every direction and layout, in turn."""
    pick = random.Random(seed)
    kinds = [
        (family, direction, layout)
        for family in FAMILIES
        for direction in DIRECTIONS
        for layout in (["nchw"] if family == "pointwise" else ["nhwc", "nchw"])
    ]
    found: dict[str, Record] = {}
    while len(found) < count:
        problem = problem_of(*kinds[len(found) % len(kinds)], pick, most_pixels)
        found[json.dumps(problem)] = problem
    return list(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--most-pixels", type=int, default=40000, help="of a whole batch")
    options = parser.parse_args()
    for problem in problems(options.count, options.seed, options.most_pixels):
        print(json.dumps(problem))


if __name__ == "__main__":
    main()

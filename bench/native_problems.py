"""Prints seeded random problems of the native back end's families, as JSON Lines.

python3 bench/native_problems.py 2000 | convrig run - --backend native
"""

import argparse
import json
import math
import random
from typing import Any

FAMILIES = ("stem", "depthwise", "grouped", "unaligned", "pointwise")
MODERN_KINDS = ("thin", "patch", "dense", "dense3d", "tf32", "toeplitz", "depthwise3d", "scatter")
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


def sizes_of(axes: list[tuple[int, ...]]) -> Record:
    keys = ("input", "filter", "stride", "dilation", "pad_begin", "pad_end")
    return {key: [axis[i] for axis in axes] for i, key in enumerate(keys)}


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
    return {**problem, "n": batch, "c": c, "k": k, "groups": groups, **sizes_of(axes), "count": 1}


def toeplitz_problem_of(direction: str, layout: str, pick: random.Random, most_pixels: int) -> Record:
    while True:
        rank = pick.randint(1, 3)
        axes: list[tuple[int, ...]] = []
        for _ in range(rank):
            taps = pick.choice([[26, 31, 64], [6, 7, 9, 13, 21], [1, 2, 3, 3, 5]][rank - 1])
            dilation = pick.choice([1, 1, 1, 2])
            pads = [dilation * (taps // 2) if pick.random() < 0.8 else pick.randint(0, taps + 9) for _ in range(2)]
            axes.append((pick.choice([2, 3, 7, 8, 14, 16, 28, 33, 64, 70, 200]), taps, 1, dilation, *pads))
        batch, c = pick.choice([1, 2, 3, 19]), pick.choice([2, 3, 8])
        fits = all(size + begin + end > dilation * (taps - 1) for size, taps, _, dilation, begin, end in axes)
        if fits and batch * math.prod(axis[0] for axis in axes) <= most_pixels:
            problem = {"dir": direction, "dtype": pick.choice(["bf16", "f16"]), "layout": layout}
            return {**problem, "n": batch, "c": c, "k": c, "groups": c, **sizes_of(axes), "count": 1}


def modern_problem_of(kind: str, direction: str, layout: str, pick: random.Random, most_pixels: int) -> Record:
    if kind == "toeplitz":
        return toeplitz_problem_of(direction, layout, pick, most_pixels)
    while True:
        c, k = (pick.choice([8, 12, 16, 24, 32, 40, 45, 64, 72, 100, 136, 264]) for _ in range(2))
        if kind == "thin" or (kind in ("patch", "tf32") and pick.random() < 0.3):
            c, k = pick.sample([pick.randint(1, 4), k], 2)
        rank = pick.randint(*{"dense": (1, 2), "tf32": (1, 3), "scatter": (1, 3)}.get(kind, (3, 3)))
        groups = pick.choice([1, 1, 1, 1, 2, 3]) if kind in ("dense3d", "tf32") else 1
        if kind == "depthwise3d":
            c, k, groups = 1, 1, c
        if kind == "scatter":
            wide, thin = max(c, 16), pick.randint(1, 4)
            c, k = (thin, wide) if direction == "bwd_data" else (wide, thin)
        axes: list[tuple[int, ...]] = []
        for _ in range(rank):
            taps = pick.choice([1, 2, 2, 3, 4, 8] if kind == "patch" else [1, 2, 3, 3, 3, 3, 4, 5])
            stride = taps if kind == "patch" else pick.choice([1, 1, 1, 1, 2, 2, 3])
            dilation = 1 if kind == "patch" else pick.choice([1, 1, 1, 1, 2, 3])
            same = 0 if kind == "patch" else dilation * (taps // 2)
            pads = [same if pick.random() < 0.8 else pick.randint(0, 3) for _ in range(2)]
            axes.append(
                (pick.choice([1, 2, 3, 4, 7, 8, 9, 14, 16, 24, 33, 60, 64, 128]), taps, stride, dilation, *pads)
            )
        batch = pick.choice([1, 1, 2, 3, 5])
        fits = all(size + begin + end > dilation * (taps - 1) for size, taps, _, dilation, begin, end in axes)
        pixels, window = batch * math.prod(axis[0] for axis in axes), math.prod(axis[1] for axis in axes)
        if layout == "nhwc" and c % 8 == 0 and k % 8 == 0:
            continue  # cuDNN keeps these.
        if fits and pixels <= most_pixels and max(pixels, 256) * window * c * k * groups <= 40000 * most_pixels:
            break
    dtypes = ["tf32"] if kind == "tf32" else ["bf16", "f16", *["tf32"] * (kind in ("depthwise3d", "scatter"))]
    problem = {"dir": direction, "dtype": pick.choice(dtypes), "layout": layout}
    if pick.random() < 0.15 and kind != "depthwise3d":
        problem[pick.choice(["out_layout", "filter_layout"])] = "nchw" if layout == "nhwc" else "nhwc"
    return {**problem, "n": batch, "c": c * groups, "k": k * groups, "groups": groups, **sizes_of(axes), "count": 1}


def with_epilogue(problem: Record, pick: random.Random) -> Record:
    """A data gradient has none, so it becomes the forward pass of the transposed layer, which is the same work."""
    if problem["dir"] == "bwd_weight":
        return problem | {"bias": True}
    if problem["dir"] == "bwd_data":
        keys = ("input", "filter", "stride", "dilation", "pad_begin", "pad_end")
        steps = [
            divmod(size + begin + end - dilation * (taps - 1) - 1, stride)
            for size, taps, stride, dilation, begin, end in zip(*(problem[key] for key in keys), strict=True)
        ]
        sizes = {"input": [whole + 1 for whole, _ in steps], "output_pad": [rest for _, rest in steps]}
        problem = problem | {"dir": "fwd", "transposed": True, "c": problem["k"], "k": problem["c"], **sizes}
    activation = pick.choice([None, "relu", "relu6", "leaky_relu", "silu", "gelu", "hardswish"])
    epilogue = {
        "bias": activation is None or pick.random() < 0.8,
        "residual": pick.random() < 0.3,
        "activation": activation,
        "slope": activation == "leaky_relu" and 0.25,
    }
    return problem | {key: value for key, value in epilogue.items() if value}


def problems(count: int, seed: int, most_pixels: int, modern: bool) -> list[Record]:
    """Every kind in every direction and layout, in turn."""
    pick = random.Random(seed)
    kinds = [
        (family, direction, layout)
        for family in (MODERN_KINDS if modern else FAMILIES)
        for direction in DIRECTIONS
        for layout in (["nchw"] if family in ("pointwise", "dense") else ["nhwc", "nchw"])
    ]
    found: dict[str, Record] = {}
    while len(found) < count:
        problem = (modern_problem_of if modern else problem_of)(*kinds[len(found) % len(kinds)], pick, most_pixels)
        found[json.dumps(problem)] = problem
    return list(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--most-pixels", type=int, default=40000, help="of a whole batch")
    parser.add_argument("--modern", action="store_true", help="thin, patch, dense, 3D, tf32 and large depthwise layers")
    parser.add_argument("--fused", action="store_true", help="give each an epilogue")
    options = parser.parse_args()
    pick = random.Random(options.seed)
    for problem in problems(options.count, options.seed, options.most_pixels, options.modern):
        print(json.dumps(with_epilogue(problem, pick) if options.fused else problem))


if __name__ == "__main__":
    main()

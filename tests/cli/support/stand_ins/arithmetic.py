"""The stand-ins' convolution, in plain Python, and the ways in which their kernels go about it or go wrong."""

import struct
from itertools import product
from math import prod

CODES = {"f32": "f", "f16": "e", "bf16": "H", "i8": "b", "i32": "i"}


def bits_of(value):
    return struct.unpack("I", struct.pack("f", value))[0]


def of_bits(bits):
    return struct.unpack("f", struct.pack("I", bits))[0]


def pack(values, kind):
    if kind == "bf16":
        values = [(bits + 0x7FFF + (bits >> 16 & 1)) >> 16 for bits in map(bits_of, values)]
    elif kind.startswith("i"):
        values = [round(value) if value == value else -1 for value in values]
    return struct.pack(f"{len(values)}{CODES[kind]}", *values)


def unpack(data, kind):
    values = struct.unpack(f"{len(data) // struct.calcsize(CODES[kind])}{CODES[kind]}", data)
    return [of_bits(bits << 16) for bits in values] if kind == "bf16" else list(values)


def rounded(value, kind):
    return unpack(pack([value], kind), kind)[0]


class Tensor:
    """`sizes` are the outer one, the channels of all groups, and the axes. With `groups`, the group is outermost."""

    def __init__(self, sizes, channels_last, groups=1):
        self.sizes, self.channels_last, self.count = sizes, channels_last, prod(sizes)
        self.channels, self.pixels = sizes[1] // groups, prod(sizes[2:])
        self.values = [0] * self.count

    def start(self, outer, channel):
        group, channel = divmod(channel, self.channels)
        image = (group * self.sizes[0] + outer) * self.channels * self.pixels
        return image + channel * (1 if self.channels_last else self.pixels)

    def step(self, position):
        pixel = 0
        for index, size in zip(position, self.sizes[2:], strict=True):
            pixel = pixel * size + index
        return pixel * (self.channels if self.channels_last else 1)

    def offsets(self, channel):
        steps = [self.step(position) for position in product(*map(range, self.sizes[2:]))]
        return [self.start(outer, channel) + step for outer in range(self.sizes[0]) for step in steps]


class Layer:
    """A filter is [k, c / groups, ...], or [c, k / groups, ...] where the layer is transposed."""

    def __init__(self, tensors, groups, strides, dilations, pads, transposed=False):
        self.tensors, self.groups, self.transposed = tensors, groups, transposed
        self.axes = list(zip(strides, dilations, pads, strict=True))

    def products(self, kernel):
        """The offsets in x, w and y of everything that is multiplied in the forward pass."""
        x, w, y = self.tensors
        coarse, fine = (x, y) if self.transposed else (y, x)
        meetings = []
        for position, tap in product(product(*map(range, coarse.sizes[2:])), product(*map(range, w.sizes[2:]))):
            reached = [i * s + t * d - p for i, t, (s, d, p) in zip(position, tap, self.axes, strict=True)]
            if not all(0 <= i < size for i, size in zip(reached, fine.sizes[2:], strict=True)):
                continue
            if kernel == "drops_a_border_row" and position[-2] == coarse.sizes[-2] - 1:
                continue
            if kernel == "flips_the_filter":
                tap = (*tap[:-1], w.sizes[-1] - 1 - tap[-1])
            meetings.append((fine.step(reached), w.step(tap), coarse.step(position)))
        found = []
        for image, outer, inner in product(range(x.sizes[0]), range(w.sizes[0]), range(w.sizes[1])):
            channel = outer // (w.sizes[0] // self.groups) * w.sizes[1] + inner
            a, b, c = fine.start(image, channel), w.start(outer, inner), coarse.start(image, outer)
            found += [(a + i, b + j, c + k) for i, j, k in meetings]
        if kernel == "drops_one_term":
            del found[len(found) // 2]
        return [one[::-1] for one in found] if self.transposed else found

    def compute(self, role, kind, kernel, calls=1):
        """The values of x, w or y (`role` 0, 1 or 2) from those of the other two, not yet rounded."""
        result = self.tensors[role]
        first, second = (role + 1) % 3, (role + 2) % 3
        a, b = self.tensors[first].values, self.tensors[second].values
        if kernel == "uses_tf32" and kind == "f32":
            a, b = ([of_bits(bits_of(value) + 0x1000 & ~0x1FFF) for value in values] for values in (a, b))
        sums = [0] * result.count
        products = self.products(kernel)
        if kernel == "imprecise" and kind != "i8":
            # As a transform does, it adds a large number and takes it away again.
            large = {"f32": 512, "f16": 8, "bf16": 4}[kind]
            a = [value - large for value in unpack(pack([value + large for value in a], kind), kind)]
        for offsets in products:
            sums[offsets[role]] += a[offsets[first]] * b[offsets[second]]
        if kernel == "splits":
            halves = [0] * result.count
            for offsets in products[::2]:
                halves[offsets[role]] += a[offsets[first]] * b[offsets[second]]
            sums = [rounded(half, kind) + rounded(whole - half, kind) for whole, half in zip(sums, halves, strict=True)]
        return spoiled(sums, result, kernel, calls)


def spoiled(sums, result, kernel, calls):
    factor = {"gives_zeros": 0, "negates": -1, "adds_to_its_output": calls, "scales": 1.125}.get(kernel, 1)
    sums = [factor * value for value in sums]
    if kernel == "swaps_two_channels":
        for i, j in zip(result.offsets(0), result.offsets(1), strict=True):
            sums[i], sums[j] = sums[j], sums[i]
    elif kernel == "writes_the_other_layout":
        other, moved = Tensor(result.sizes, not result.channels_last), [0] * result.count
        for channel in range(result.sizes[1]):
            for i, j in zip(result.offsets(channel), other.offsets(channel), strict=True):
                moved[j] = sums[i]
        sums = moved
    elif kernel == "leaves_its_tail":
        # Fresh memory holds zeros, so no file can show this where 0 is right.
        for i in [i for i, value in enumerate(sums) if value][-3:]:
            sums[i] = 0
    elif kernel == "gives_a_nan":
        sums[result.count // 3] = float("nan")
    return sums


def made_up(count, least, most, seed):
    """Integers from `least` to `most`."""
    values = []
    for _ in range(count):
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
        values.append(least + (seed >> 33) % (most - least + 1))
    return values

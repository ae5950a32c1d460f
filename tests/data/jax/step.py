"""Writes the convolutions of a small model's training step, as JAX 0.10 prints them: python step.py"""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax import lax


def loss(filters, x):
    def layer(x, w, stride, **options):
        return lax.conv_general_dilated(x, w, (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"), **options)

    x = layer(x, filters[0], 2)
    x = layer(x, filters[1], 1)
    x = layer(x, filters[2], 1, feature_group_count=2, rhs_dilation=(2, 2))
    x = layer(x, filters[3], 2)
    x = lax.conv_transpose(x, filters[4], (2, 2), "SAME")
    return (x * x).sum()


sizes = [(3, 3, 3, 8), (1, 1, 8, 12), (3, 3, 6, 16), (1, 1, 16, 4), (4, 4, 4, 10)]
step = jax.jit(jax.value_and_grad(loss)).lower([jnp.ones(size) for size in sizes], jnp.ones((2, 16, 16, 3)))
Path(__file__).with_suffix(".hlo").write_text(step.as_text("hlo"))
Path(__file__).with_suffix(".mlir").write_text(step.as_text())

"""The last step of docs/tutorials/own-kernel.md. It fails until the mistake in plugins/my_conv.py is mended."""

import convrig


def test_my_conv():
    convrig.check("plugins/my_conv.py", random=16, fused=True)

"""Layers with a bias, a frozen bias and none, each held to the same in f64."""

import torch


def results(convolve, dtype, x, weight, bias, learns_bias):
    weight = weight.to(dtype).requires_grad_()
    bias = None if bias is None else bias.to(dtype).detach().requires_grad_(learns_bias)
    y = convolve(x.to(dtype), weight, bias, padding=1)
    return [y, *torch.autograd.grad(y.square().sum(), [weight, bias] if learns_bias else [weight])]


x = torch.randn(2, 4, 8, 8)
layers = [
    (torch.conv2d, x, torch.randn(6, 4, 3, 3)),
    (torch.conv_transpose2d, x.to(memory_format=torch.channels_last), torch.randn(4, 6, 3, 3)),
]
for convolve, *tensors in layers:
    for bias in [(torch.randn(12)[::2], True), (torch.randn(6), False), (None, False)]:
        routed, exact = (results(convolve, dtype, *tensors, *bias) for dtype in (torch.float32, torch.float64))
        torch.testing.assert_close(routed, exact, rtol=1e-4, atol=1e-2, check_dtype=False)

# After a normalisation, the gradient of a bias is nothing but rounding errors.
torch.backends.mkldnn.enabled = False  # So that PyTorch sums in another order than the kernel.
weight, bias = torch.randn(6, 4, 3, 3, requires_grad=True), torch.randn(6, requires_grad=True)
y = torch.conv2d(torch.randn(2, 4, 8, 9)[..., :8], weight, bias, padding=1)
torch.nn.functional.instance_norm(y).mul(torch.randn_like(y)).sum().backward()
assert bias.grad.abs().max() < 1e-3

"""A training step on the GPU under each way of allowing TF32. Each has its own batch size."""

import torch

w = torch.randn(6, 4, 3, 3, device="cuda", requires_grad=True)


def step(batch, device="cuda"):
    torch.conv2d(torch.randn(batch, 4, 8, 8, device=device), w.to(device), padding=1).sum().backward()


step(1)
step(2, "cpu")
with torch.autocast("cuda", torch.float16):
    step(3)
torch.backends.cudnn.enabled = False
step(4)
torch.backends.cudnn.enabled = True
torch.backends.cudnn.allow_tf32 = False
step(5)
torch.backends.cudnn.conv.fp32_precision = "tf32"
step(6)
torch.backends.cudnn.conv.fp32_precision = "ieee"
step(7)
with torch.no_grad():
    torch.cudnn_convolution_relu(torch.randn(8, 4, 8, 8, device="cuda"), w, None, (1, 1), (1, 1), (1, 1), 1)
torch.cuda.synchronize()

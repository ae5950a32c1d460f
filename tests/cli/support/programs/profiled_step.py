"""profiled_step.py DEVICE TRACE: ResNet-18 training steps in two precisions, all inside PyTorch's profiler."""

import sys

import torch
import torchvision

device, trace = sys.argv[1:]
torch.backends.cudnn.allow_tf32 = False
model = torchvision.models.resnet18().to(device)
activities = [torch.profiler.ProfilerActivity.CPU] + [torch.profiler.ProfilerActivity.CUDA] * (device == "cuda")
with torch.profiler.profile(activities=activities, record_shapes=True) as profile:
    x = torch.randn(2, 3, 40, 56, device=device)
    model(x).sum().backward()
    model.to(memory_format=torch.channels_last)
    for _ in range(2):
        with torch.autocast(device, torch.bfloat16):
            loss = model(x).sum()
        loss.backward()
    float(loss.detach())
profile.export_chrome_trace(trace)

"""Data-parallel training over gloo, with a batch size that tells the ranks apart. It takes a file for the store."""

import os
import sys

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
dist.init_process_group("gloo", init_method=f"file://{sys.argv[1]}", rank=rank, world_size=2)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Conv2d(4, 6, 3, padding=1))
for batch in (2, 2, 3 + rank):
    model(torch.randn(batch, 4, 8, 8)).sum().backward()
dist.barrier()
dist.destroy_process_group()

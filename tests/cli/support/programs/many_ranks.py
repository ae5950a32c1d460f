"""Eight ranks that meet their first convolution at the same moment. They are forks, since imports take seconds."""

import multiprocessing
import sys

import torch

RANKS = 8


def rank(barrier):
    x, w = torch.randn(2, 4, 8, 8), torch.randn(6, 4, 3, 3)
    barrier.wait()
    for threads in (1, 2):
        torch.set_num_threads(threads)
        exact = (w.flatten(1).double() @ torch.nn.functional.unfold(x.double(), 3, padding=1)).unflatten(2, (8, 8))
        torch.testing.assert_close(torch.conv2d(x, w, padding=1), exact.float(), rtol=1e-4, atol=1e-4)


forks = multiprocessing.get_context("fork")
barrier = forks.Barrier(RANKS)
ranks = [forks.Process(target=rank, args=(barrier,)) for _ in range(RANKS)]
for process in ranks:
    process.start()
for process in ranks:
    process.join()
sys.exit(any(process.exitcode for process in ranks))

"""Records the convolutions that PyTorch runs. What the records mean is decided in C++ (src/workloads/capture)."""

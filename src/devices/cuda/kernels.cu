// One unit for all our kernels, since each costs nvcc seconds before it compiles a line.
#include "devices/cuda/contract.cuh"
#include "devices/cuda/elementwise.cuh"
#include "devices/cuda/inspect.cuh"
#include "devices/cuda/timing.cuh"

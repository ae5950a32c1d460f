// One unit for all our kernels, since each costs nvcc seconds before it compiles a line.
#include "harness/devices/cuda/contract.cuh"
#include "harness/devices/cuda/elementwise.cuh"
#include "harness/devices/cuda/epilogue.cuh"
#include "harness/devices/cuda/inspect.cuh"
#include "harness/devices/cuda/timing.cuh"

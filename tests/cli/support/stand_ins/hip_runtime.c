// Preloaded into the real MIOpenDriver, this stands in for a card and its compiler, so that the driver and the library
// run in full. Of MIOpen's kernels, the naive convolutions are computed here. Every other kernel does nothing, quickly.
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char* type;
  char* data;
  long strides[6];  // Of the group, the outer index, the channel, and three axes.
} Tensor;

static int is(const Tensor* tensor, const char* type) { return strncmp(tensor->type, type, strlen(type)) == 0; }

static double load(const Tensor* tensor, long at) {
  if (is(tensor, "float")) return ((float*)tensor->data)[at];
  if (is(tensor, "half")) return ((_Float16*)tensor->data)[at];
  if (is(tensor, "int8")) return ((int8_t*)tensor->data)[at];
  const union {
    uint32_t bits;
    float value;
  } wide = {(uint32_t)((uint16_t*)tensor->data)[at] << 16};
  return wide.value;
}

static void store(const Tensor* tensor, long at, double sum) {
  const union {
    float value;
    uint32_t bits;
  } wide = {(float)sum};
  if (is(tensor, "float")) ((float*)tensor->data)[at] = wide.value;
  if (is(tensor, "half")) ((_Float16*)tensor->data)[at] = (_Float16)sum;
  if (is(tensor, "int8")) ((int8_t*)tensor->data)[at] = (int8_t)(int32_t)sum;
  if (is(tensor, "int32")) ((int32_t*)tensor->data)[at] = (int32_t)sum;
  if (is(tensor, "ushort")) ((uint16_t*)tensor->data)[at] = (wide.bits + 0x7FFF + (wide.bits >> 16 & 1)) >> 16;
}

// Returns the number of elements. `order` names the six dimensions by their numbers, from the slowest.
static long pack(Tensor* tensor, const char* order, const int sizes[6]) {
  long stride = 1;
  for (int i = 5; i >= 0; --i) {
    tensor->strides[order[i] - '0'] = stride;
    stride *= sizes[order[i] - '0'];
  }
  return stride;
}

static long place(const Tensor* tensor, const long index[6]) {
  long at = 0;
  for (int i = 0; i < 6; ++i) at += index[i] * tensor->strides[i];
  return at;
}

// Takes one number for each axis. A 2D problem has `absent` for its depth.
static void take_axes(const int** numbers, int rank, int absent, int axes[3]) {
  for (int i = 0; i < 3; ++i) axes[i] = i < 3 - rank ? absent : *(*numbers)++;
}

// The name is like naive_conv_ab_nonpacked_fwd_nchw_half_double_half.
static void convolve(const char* name, char** arguments) {
  const int rank = strstr(name, "_ncdhw_") || strstr(name, "_ndhwc_") ? 3 : 2;
  const int channels_last = strstr(name, "wc_") != NULL;
  const char* type = strchr(strstr(name, channels_last ? "wc_" : "hw_"), '_') + 1;
  Tensor tensors[3] = {{type, arguments[0]}, {type, arguments[1]}, {type, arguments[4]}};
  if (strstr(name, "_int32_t_int32_t") != NULL) tensors[2].type = "int32";
  const int* numbers = (const int*)(arguments + 5 + 3 * (rank + 3));
  int input[3], output[3], stride[3], dilation[3], pad[3], filter[3];
  take_axes(&numbers, rank, 1, input);
  const int n = *numbers++, k = *numbers++, c = *numbers++;
  take_axes(&numbers, rank, 1, output);
  take_axes(&numbers, rank, 1, stride);
  take_axes(&numbers, rank, 1, dilation);
  take_axes(&numbers, rank, 0, pad);
  take_axes(&numbers, rank, 1, filter);
  const int groups = *numbers;
  const char* order = channels_last ? "134502" : "102345";
  const long elements[3] = {
      pack(&tensors[0], order, (int[]){groups, n, c, input[0], input[1], input[2]}),
      pack(&tensors[1], channels_last ? "013452" : "012345", (int[]){groups, k, c, filter[0], filter[1], filter[2]}),
      pack(&tensors[2], order, (int[]){groups, n, k, output[0], output[1], output[2]})};
  const int result = strstr(name, "_fwd_") ? 2 : strstr(name, "_bwd_") ? 0 : 1;
  double* sums = calloc(elements[result], sizeof *sums);
  for (long product = 0; product < elements[2] * elements[1] / groups / k; ++product) {
    long x[6], w[6], y[6], rest = product;
    int inside = 1;
    for (int axis = 0; axis < 3; ++axis) {
      y[3 + axis] = rest % output[axis], rest /= output[axis];
      w[3 + axis] = rest % filter[axis], rest /= filter[axis];
      x[3 + axis] = y[3 + axis] * stride[axis] + w[3 + axis] * dilation[axis] - pad[axis];
      inside &= x[3 + axis] >= 0 && x[3 + axis] < input[axis];
    }
    x[2] = w[2] = rest % c, rest /= c;
    y[2] = w[1] = rest % k, rest /= k;
    x[1] = y[1] = rest % n;
    x[0] = w[0] = y[0] = rest / n;
    if (!inside) continue;
    const long at[3] = {place(&tensors[0], x), place(&tensors[1], w), place(&tensors[2], y)};
    const int a = (result + 1) % 3, b = (result + 2) % 3;
    sums[at[result]] += load(&tensors[a], at[a]) * load(&tensors[b], at[b]);
  }
  for (long i = 0; i < elements[result]; ++i) store(&tensors[result], i, sums[i]);
  free(sums);
}

static float last_ms = 0.01F;

hipError_t hipExtModuleLaunchKernel(hipFunction_t function, uint32_t x, uint32_t y, uint32_t z, uint32_t block_x,
                                    uint32_t block_y, uint32_t block_z, size_t shared, hipStream_t stream,
                                    void** parameters, void** extra, hipEvent_t start, hipEvent_t stop,
                                    uint32_t flags) {
  const char* name = (const char*)function;
  const int is_naive = strncmp(name, "naive_conv", strlen("naive_conv")) == 0;
  if (is_naive) convolve(name, extra[1]);
  last_ms = is_naive ? 1 : 0.001F * (float)strlen(name);
  return hipSuccess;
}

// MIOpen starts its compilers with this. All that it needs of them is a file.
FILE* popen(const char* command, const char* mode) {
  const char* option = strstr(command, " -o ");
  char folder[4096] = ".", name[4096], path[8192];
  sscanf(command, "cd %4095[^;]", folder);
  if (option != NULL && sscanf(option, " -o %4095s", name) == 1) {
    snprintf(path, sizeof path, "%s/%s", name[0] == '/' ? "" : folder, name);
    FILE* file = fopen(path, "w");
    if (file != NULL) fputs("no code", file), fclose(file);
  }
  static char version[] = "clang version 21.0.0\nTarget: amdgcn\n";
  return mode[0] == 'r' ? fmemopen(version, strlen(version), "r") : fopen("/dev/null", "w");
}

int pclose(FILE* pipe) { return fclose(pipe); }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  *properties = (hipDeviceProp_t){.warpSize = 64};
  strcpy(properties->gcnArchName, getenv("STAND_IN_CARD") ? getenv("STAND_IN_CARD") : "gfx90a:sramecc+:xnack-");
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  *value = attribute == hipDeviceAttributeMultiprocessorCount       ? 104
           : attribute == hipDeviceAttributeMaxSharedMemoryPerBlock ? 65536
                                                                    : INT32_MAX;
  return hipSuccess;
}

#define SUCCEEDS(declaration, ...) \
  hipError_t declaration {         \
    __VA_ARGS__;                   \
    return hipSuccess;             \
  }

static const size_t kMemory = (size_t)16 << 30;

SUCCEEDS(hipInit(unsigned flags))
SUCCEEDS(hipGetDevice(int* device), *device = 0)
SUCCEEDS(hipSetDevice(int device))
SUCCEEDS(hipDeviceSynchronize(void))
SUCCEEDS(hipDeviceTotalMem(size_t* bytes, hipDevice_t device), *bytes = kMemory)
SUCCEEDS(hipMemGetInfo(size_t* available, size_t* total), *available = *total = kMemory)
SUCCEEDS(hipMalloc(void** data, size_t bytes), *data = calloc(1, bytes))
SUCCEEDS(hipFree(void* data), free(data))
SUCCEEDS(hipMemPtrGetInfo(void* data, size_t* bytes), *bytes = malloc_usable_size(data))
SUCCEEDS(hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind), memcpy(to, from, bytes))
SUCCEEDS(hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream),
         memcpy(to, from, bytes))
SUCCEEDS(hipMemsetAsync(void* data, int value, size_t bytes, hipStream_t stream), memset(data, value, bytes))
SUCCEEDS(hipStreamCreate(hipStream_t* stream), *stream = (hipStream_t)&last_ms)
SUCCEEDS(hipStreamDestroy(hipStream_t stream))
SUCCEEDS(hipStreamSynchronize(hipStream_t stream))
SUCCEEDS(hipEventCreate(hipEvent_t* event), *event = (hipEvent_t)&last_ms)
SUCCEEDS(hipEventDestroy(hipEvent_t event))
SUCCEEDS(hipEventRecord(hipEvent_t event, hipStream_t stream))
SUCCEEDS(hipEventSynchronize(hipEvent_t event))
SUCCEEDS(hipEventElapsedTime(float* ms, hipEvent_t start, hipEvent_t stop), *ms = last_ms)
SUCCEEDS(hipModuleLoad(hipModule_t* module, const char* path), *module = (hipModule_t)&last_ms)
SUCCEEDS(hipModuleLoadData(hipModule_t* module, const void* image), *module = (hipModule_t)&last_ms)
SUCCEEDS(hipModuleUnload(hipModule_t module))
SUCCEEDS(hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name),
         *function = (hipFunction_t)strdup(name))

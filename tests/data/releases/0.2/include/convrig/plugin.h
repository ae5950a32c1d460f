/* convrig's plug-in interface: how a shared library offers convolution kernels to be verified and timed.
 *
 * A plug-in lists kernels for a problem, builds one and launches it. convrig owns the buffers, the data, the reference
 * and the clock. A plug-in exports one function, convrig_plugin.
 *
 * Versions. A struct that starts with its size may grow at the end, and the others never change, so a plug-in built
 * against an older header keeps working. CONVRIG_PLUGIN_VERSION changes only if that should ever be impossible.
 *
 * Threads. A plug-in lives in a worker process that serves one device. open comes first and close last (but not if the
 * worker is killed). Without CONVRIG_PARALLEL_BUILD, all calls come from one thread. On a GPU, the device's primary
 * context is current in every call. A call may crash or hang: that costs one row. No exception may leave a call.
 *
 * Only a plug-in whose kernels the user puts in a plan is loaded elsewhere: `convrig apply` calls it inside the user's
 * program, from PyTorch's threads, and never closes it. A crash there ends that program.
 */
#ifndef CONVRIG_PLUGIN_H
#define CONVRIG_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CONVRIG_PLUGIN_VERSION 1

typedef enum convrig_status {
  CONVRIG_OK = 0,
  CONVRIG_UNSUPPORTED = 1, /* Does not apply here: no failure. */
  CONVRIG_ERROR = 2,
  CONVRIG_OUT_OF_MEMORY = 3
} convrig_status;

typedef enum convrig_device_kind { CONVRIG_CPU = 0, CONVRIG_CUDA = 1 } convrig_device_kind;

typedef enum convrig_direction {
  CONVRIG_FWD = 0,       /* Reads x and w, writes y. */
  CONVRIG_BWD_DATA = 1,  /* Reads y and w, writes x. */
  CONVRIG_BWD_WEIGHT = 2 /* Reads x and y, writes w. */
} convrig_direction;

/* Decline any value that you don't know: later versions may add some. */
typedef enum convrig_dtype {
  CONVRIG_F32 = 0,  /* True f32: TF32 arithmetic is a wrong result. */
  CONVRIG_TF32 = 1, /* f32 data, on which TF32 arithmetic is allowed. */
  CONVRIG_F16 = 2,
  CONVRIG_BF16 = 3,
  CONVRIG_I8 = 4 /* The two inputs are int8_t, and the result is int32_t. */
} convrig_dtype;

typedef enum convrig_layout { CONVRIG_NCHW = 0, CONVRIG_NHWC = 1, CONVRIG_GNHWC = 2 } convrig_layout;

/* Where a tensor's elements lie. It is dense, and the strides (in elements) only spell out `layout`. */
typedef struct convrig_tensor {
  convrig_layout layout;
  int64_t elements;
  int64_t group_stride;
  int64_t outer_stride;   /* Between images of x and y; between a group's output channels in w. */
  int64_t channel_stride; /* Between a group's channels of x and y; between its input channels in w. */
  int64_t axis_stride[3];
} convrig_tensor;

/* Whose channels have one bias each. A transposed layer's output is x, so its bias is on x. */
typedef enum convrig_bias { CONVRIG_NO_BIAS = 0, CONVRIG_BIAS_ON_Y = 1, CONVRIG_BIAS_ON_X = 2 } convrig_bias;

/* Decline any value that you don't know: later versions may add some. */
typedef enum convrig_activation {
  CONVRIG_NO_ACTIVATION = 0,
  CONVRIG_RELU = 1,       /* max(v, 0) */
  CONVRIG_RELU6 = 2,      /* min(max(v, 0), 6) */
  CONVRIG_LEAKY_RELU = 3, /* v > 0 ? v : slope * v */
  CONVRIG_SILU = 4,       /* v / (1 + exp(-v)) */
  CONVRIG_GELU = 5,       /* v * (1 + erf(v / sqrt(2))) / 2 */
  CONVRIG_HARDSWISH = 6   /* v * min(max(v + 3, 0), 6) / 6 */
} convrig_activation;

/* An ordinary convolution (a cross-correlation), described by its forward pass. Along each axis, output o and tap t
 * meet input o * stride + t * dilation - pad_begin. A transposed layer arrives as the ordinary convolution that
 * computes it, and a 1D problem as 2D. The arrays hold depth, height and width; at rank 2 the depth has size 1. */
typedef struct convrig_problem {
  size_t struct_size;
  convrig_direction direction;
  convrig_dtype dtype;
  int32_t rank;
  int64_t n, c, k, groups; /* c and k are totals over all groups. */
  int64_t input[3], output[3], filter[3], stride[3], dilation[3], pad_begin[3], pad_end[3];
  convrig_tensor x, w, y;

  /* The epilogue, which is all zeros unless the back end has CONVRIG_EPILOGUES. In CONVRIG_FWD and CONVRIG_BWD_DATA,
   * result = activation(convolution + bias + residual). CONVRIG_BWD_WEIGHT has at most a bias, and then also writes
   * the bias's gradient: each channel's sum over the tensor that `bias` names. */
  convrig_bias bias;
  int32_t residual; /* 0 or 1 */
  convrig_activation activation;
  float slope;
} convrig_problem;

/* A place for one NUL-terminated line. Every call that returns a status other than CONVRIG_OK should say why here. */
typedef struct convrig_text {
  char text[512];
} convrig_text;

typedef struct convrig_device {
  size_t struct_size;
  convrig_device_kind kind;
  int32_t index;   /* The CUDA device's. */
  int32_t threads; /* How many a CPU kernel should use. */
  /* The file that the user chose for the library behind this back end, or NULL. */
  const char* library_path;
} convrig_device;

typedef struct convrig_opened {
  size_t struct_size;
  void* state;               /* Handed back in every later call. */
  convrig_text library;      /* Its name and version, for the results. */
  convrig_text library_path; /* The file that was loaded, if the plug-in wraps another library. */
} convrig_opened;

enum {
  /* Tried only if no other kernel applies, even after converting the problem: a slow reference. */
  CONVRIG_LAST_RESORT = 1,
  /* Its library documents that it may lose a NaN or an infinity, or carry one into another image. Where it does, its
   * row gets a note instead of the verdict `wrong`, and `convrig tune` does not use it. */
  CONVRIG_LOOSE_NANS = 2,
  /* The same for values near the ends of the dtype's range, as with a Winograd transform that is stored in f16. */
  CONVRIG_NARROW_RANGE = 4,
  /* Building it compiles code, so it is never built for a slice of the problem as well. */
  CONVRIG_SLOW_BUILD = 8,
  /* It is written for older instructions than the default is, so it cannot win if it is clearly behind on a slice. */
  CONVRIG_OLDER_ISA = 16
};

typedef struct convrig_listing {
  size_t struct_size;
  int32_t exhaustive; /* The user asked for every kernel, however long that takes. */
  /* Offers a kernel; the first that builds is the library's default. `name` must be unique for the problem, and should
   * mean the same from run to run. `ran_as` names a layout or dtype that the kernel converts to by itself, or is NULL.
   * Both are copied. */
  void (*add)(struct convrig_listing* listing, const char* name, const char* ran_as, uint32_t flags);
  void* context; /* For the plug-in to set: handed to build, and at last to forget. */
  /* Since 0.2; check struct_size. If not NULL, only the kernel of this name is wanted, and others need no listing. */
  const char* wanted;
} convrig_listing;

typedef struct convrig_kernel {
  size_t struct_size;
  void* handle;     /* Handed to launch, and at last to release. */
  size_t workspace; /* Bytes of scratch memory that a launch needs. */
} convrig_kernel;

/* All are in the device's memory and aligned to 256 bytes. The result and the workspace hold arbitrary bytes when
 * a launch begins. It must write the whole result and nothing outside the two. */
typedef struct convrig_buffers {
  size_t struct_size;
  void* x;
  void* w;
  void* y;
  void* workspace;
  void* stream; /* A cudaStream_t, on which all work must be queued; NULL on the CPU. */
  /* Each has the result's type, and is NULL unless the problem has it. */
  void* bias;     /* One value for each channel, over all groups. In CONVRIG_BWD_WEIGHT it is a second result. */
  void* residual; /* Laid out as the result is, in other memory. It must not be changed. */
} convrig_buffers;

enum {
  /* list, build, forget and release may be called from any number of threads at once, and during a launch. */
  CONVRIG_PARALLEL_BUILD = 1,
  /* launch may be captured in a CUDA graph: after its first call it only queues work, and never allocates or waits. */
  CONVRIG_GRAPH_CAPTURE = 2,
  /* What list declines is not asked for again in another form: the kernels are worth running only as they are. */
  CONVRIG_NO_CONVERSIONS = 4,
  /* list is also asked about problems with an epilogue, and may decline them. With or without this flag, the kernels
   * for the bare convolution are tried too, followed by a pass of convrig's own. */
  CONVRIG_EPILOGUES = 8
};

typedef struct convrig_backend {
  size_t struct_size;
  uint32_t version; /* CONVRIG_PLUGIN_VERSION */
  const char* name;
  convrig_device_kind device_kind;
  uint32_t flags;

  /* If nothing is listed, convrig asks again with other layouts, a wider dtype or a padded input, and then converts
   * around the kernel. */
  convrig_status (*list)(void* state, const convrig_problem* problem, convrig_listing* listing, convrig_text* why);
  /* `handle` is the kernel's position in the listing, cast to a pointer, unless build set another. A CPU kernel is done
   * when this returns; a CUDA kernel only queued. */
  convrig_status (*launch)(void* state, void* handle, const convrig_problem* problem, const convrig_buffers* buffers,
                           convrig_text* why);

  /* The rest may be NULL. */
  convrig_status (*open)(const convrig_device* device, convrig_opened* opened, convrig_text* why);
  void (*close)(void* state);
  /* Prepares the kernel that was listed at `position`, from 0. The problem and the context outlive the kernel. */
  convrig_status (*build)(void* state, void* context, const convrig_problem* problem, size_t position,
                          convrig_kernel* kernel, convrig_text* why);
  void (*release)(void* state, void* handle);
  void (*forget)(void* state, void* context);
} convrig_backend;

__attribute__((visibility("default"))) const convrig_backend* convrig_plugin(void);

#ifdef __cplusplus
}
#endif

#endif

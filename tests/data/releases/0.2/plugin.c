/* A plug-in that uses every name of the interface as of convrig 0.2. Never edit it: later versions must build and run
 * it as it is. Its kernel "sums" is right in every direction, layout and epilogue, and "short" leaves out the last
 * term. */
#include <convrig/plugin.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(CONVRIG_PLUGIN_VERSION == 1 && CONVRIG_CUDA == 1 && CONVRIG_GRAPH_CAPTURE == 2, "");
_Static_assert(CONVRIG_TF32 == 1 && CONVRIG_F16 == 2 && CONVRIG_BF16 == 3 && CONVRIG_I8 == 4, "");
_Static_assert(CONVRIG_NCHW == 0 && CONVRIG_NHWC == 1 && CONVRIG_GNHWC == 2 && CONVRIG_OUT_OF_MEMORY == 3, "");
_Static_assert(CONVRIG_NO_CONVERSIONS == 4 && CONVRIG_EPILOGUES == 8 && CONVRIG_LAST_RESORT == 1, "");
_Static_assert(CONVRIG_LOOSE_NANS == 2 && CONVRIG_NARROW_RANGE == 4, "");
_Static_assert(CONVRIG_SLOW_BUILD == 8 && CONVRIG_OLDER_ISA == 16, "");

static int the_state, the_context;

static convrig_status refuse(convrig_status status, convrig_text* why, const char* text) {
  snprintf(why->text, sizeof why->text, "%s", text);
  return status;
}

static convrig_status open_plugin(const convrig_device* device, convrig_opened* opened, convrig_text* why) {
  if (device->struct_size < sizeof *device || device->kind != CONVRIG_CPU || device->index != 0 ||
      device->threads < 1 || device->library_path != NULL || opened->struct_size < sizeof *opened) {
    return refuse(CONVRIG_ERROR, why, "the device is not as promised");
  }
  opened->state = &the_state;
  strcpy(opened->library.text, "frozen 0.2");
  strcpy(opened->library_path.text, "");
  return CONVRIG_OK;
}

static void close_plugin(void* state) {
  if (state != &the_state) abort();
}

static convrig_status list(void* state, const convrig_problem* p, convrig_listing* listing, convrig_text* why) {
  if (state != &the_state || p->struct_size < sizeof *p || listing->struct_size < sizeof *listing) abort();
  if (p->dtype != CONVRIG_F32 || p->rank > 3 || p->x.layout == CONVRIG_GNHWC) {
    return refuse(CONVRIG_UNSUPPORTED, why, "only f32, and no gnhwc");
  }
  if (listing->wanted != NULL && strcmp(listing->wanted, "sums") != 0) {
    return refuse(CONVRIG_UNSUPPORTED, why, "only sums can be asked for by name");
  }
  listing->context = &the_context;
  listing->add(listing, "sums", NULL, CONVRIG_SLOW_BUILD);
  if (listing->wanted != NULL) return CONVRIG_OK;
  if (listing->exhaustive) listing->add(listing, "short", NULL, CONVRIG_LOOSE_NANS | CONVRIG_NARROW_RANGE);
  listing->add(listing, "unused", "nchw", CONVRIG_LAST_RESORT | CONVRIG_OLDER_ISA);
  return CONVRIG_OK;
}

static void forget(void* state, void* context) {
  if (state != &the_state || context != &the_context) abort();
}

static const convrig_tensor* result_of(const convrig_problem* p) {
  return p->direction == CONVRIG_FWD ? &p->y : p->direction == CONVRIG_BWD_DATA ? &p->x : &p->w;
}

static convrig_status build(void* state, void* context, const convrig_problem* p, size_t position,
                            convrig_kernel* kernel, convrig_text* why) {
  if (state != &the_state || context != &the_context || kernel->struct_size < sizeof *kernel) abort();
  size_t* skipped = malloc(sizeof *skipped);
  if (skipped == NULL) return refuse(CONVRIG_OUT_OF_MEMORY, why, "no memory");
  *skipped = position;
  kernel->handle = skipped;
  kernel->workspace = (size_t)result_of(p)->elements * sizeof(float);
  return CONVRIG_OK;
}

static void release(void* state, void* handle) { (void)state, free(handle); }

static int64_t place(const convrig_tensor* t, int64_t group, int64_t outer, int64_t channel, const int64_t at[3]) {
  return group * t->group_stride + outer * t->outer_stride + channel * t->channel_stride + at[0] * t->axis_stride[0] +
         at[1] * t->axis_stride[1] + at[2] * t->axis_stride[2];
}

static int64_t next_digit(int64_t* rest, int64_t base) {
  const int64_t digit = *rest % base;
  *rest /= base;
  return digit;
}

static float clamped(float v, float most) { return v < 0 ? 0 : v > most ? most : v; }

static float activated(const convrig_problem* p, float v) {
  switch (p->activation) {
    case CONVRIG_NO_ACTIVATION:
      return v;
    case CONVRIG_RELU:
      return clamped(v, INFINITY);
    case CONVRIG_RELU6:
      return clamped(v, 6);
    case CONVRIG_LEAKY_RELU:
      return v > 0 ? v : p->slope * v;
    case CONVRIG_SILU:
      return v / (1 + expf(-v));
    case CONVRIG_GELU:
      return v * (1 + erff(v / sqrtf(2))) / 2;
    case CONVRIG_HARDSWISH:
      return v * clamped(v + 3, 6) / 6;
  }
  abort();
}

/* The channel, over all groups, of the element at this offset of x or y. */
static int64_t channel_at(const convrig_tensor* t, int64_t channels, int64_t offset) {
  return offset / t->channel_stride % channels;
}

static void finish(const convrig_problem* p, const convrig_buffers* buffers, float* result) {
  const int on_x = p->bias == CONVRIG_BIAS_ON_X, has_bias = on_x || p->bias == CONVRIG_BIAS_ON_Y;
  if ((p->bias == CONVRIG_NO_BIAS) != (buffers->bias == NULL) || !p->residual != (buffers->residual == NULL)) abort();
  const convrig_tensor* biased = on_x ? &p->x : &p->y;
  const int64_t channels = on_x ? p->c : p->k;
  float* bias = buffers->bias;
  if (p->direction != CONVRIG_BWD_WEIGHT) {
    for (int64_t i = 0; i < result_of(p)->elements; ++i) {
      if (has_bias) result[i] += bias[channel_at(biased, channels, i)];
      if (p->residual) result[i] += ((const float*)buffers->residual)[i];
      result[i] = activated(p, result[i]);
    }
  } else if (has_bias) {
    const float* gradient = on_x ? buffers->x : buffers->y;
    memset(bias, 0, (size_t)channels * sizeof *bias);
    for (int64_t i = 0; i < biased->elements; ++i) bias[channel_at(biased, channels, i)] += gradient[i];
  }
}

static convrig_status launch(void* state, void* handle, const convrig_problem* p, const convrig_buffers* buffers,
                             convrig_text* why) {
  if (state != &the_state || buffers->struct_size < sizeof *buffers || buffers->stream != NULL) {
    return refuse(CONVRIG_ERROR, why, "the buffers are not as promised");
  }
  float *x = buffers->x, *w = buffers->w, *y = buffers->y, *sums = buffers->workspace;
  const size_t bytes = (size_t)result_of(p)->elements * sizeof(float);
  memset(sums, 0, bytes);
  size_t to_skip = *(size_t*)handle;
  for (int64_t term = p->y.elements * (p->w.elements / p->k) - 1; term >= 0; --term) {
    int64_t rest = term, out[3], tap[3], in[3], inside = 1;
    for (int axis = 0; axis < 3; ++axis) {
      out[axis] = next_digit(&rest, p->output[axis]);
      tap[axis] = next_digit(&rest, p->filter[axis]);
      in[axis] = out[axis] * p->stride[axis] + tap[axis] * p->dilation[axis] - p->pad_begin[axis];
      if (in[axis] >= p->input[axis] + p->pad_end[axis]) abort();
      inside = inside && in[axis] >= 0 && in[axis] < p->input[axis];
    }
    const int64_t c = next_digit(&rest, p->c / p->groups), k = next_digit(&rest, p->k / p->groups);
    const int64_t group = next_digit(&rest, p->groups), image = next_digit(&rest, p->n);
    if (!inside) continue;
    if (to_skip > 0) {
      --to_skip;
      continue;
    }
    const int64_t xi = place(&p->x, group, image, c, in), wi = place(&p->w, group, k, c, tap);
    const int64_t yi = place(&p->y, group, image, k, out);
    if (p->direction == CONVRIG_FWD) sums[yi] += x[xi] * w[wi];
    if (p->direction == CONVRIG_BWD_DATA) sums[xi] += y[yi] * w[wi];
    if (p->direction == CONVRIG_BWD_WEIGHT) sums[wi] += x[xi] * y[yi];
  }
  finish(p, buffers, sums);
  memcpy(p->direction == CONVRIG_FWD ? y : p->direction == CONVRIG_BWD_DATA ? x : w, sums, bytes);
  return CONVRIG_OK;
}

const convrig_backend* convrig_plugin(void) {
  static const convrig_backend backend = {.struct_size = sizeof backend,
                                          .version = CONVRIG_PLUGIN_VERSION,
                                          .name = "frozen",
                                          .device_kind = CONVRIG_CPU,
                                          .flags = CONVRIG_PARALLEL_BUILD | CONVRIG_EPILOGUES,
                                          .list = list,
                                          .launch = launch,
                                          .open = open_plugin,
                                          .close = close_plugin,
                                          .build = build,
                                          .release = release,
                                          .forget = forget};
  return &backend;
}

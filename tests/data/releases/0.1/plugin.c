/* A plug-in that uses every name of the interface as of convrig 0.1. Never edit it: later versions must build and run
 * it as it is. Its kernel "sums" is right in every direction and layout, and "short" leaves out the last term. */
#include <convrig/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(CONVRIG_PLUGIN_VERSION == 1 && CONVRIG_CUDA == 1 && CONVRIG_GRAPH_CAPTURE == 2, "");
_Static_assert(CONVRIG_TF32 == 1 && CONVRIG_F16 == 2 && CONVRIG_BF16 == 3 && CONVRIG_I8 == 4, "");
_Static_assert(CONVRIG_NCHW == 0 && CONVRIG_NHWC == 1 && CONVRIG_GNHWC == 2 && CONVRIG_OUT_OF_MEMORY == 3, "");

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
  strcpy(opened->library.text, "frozen 0.1");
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
  listing->add(listing, "sums", NULL, 0);
  if (listing->exhaustive) listing->add(listing, "short", NULL, 0);
  listing->add(listing, "unused", "nchw", CONVRIG_LAST_RESORT);
  listing->context = &the_context;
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
  memcpy(p->direction == CONVRIG_FWD ? y : p->direction == CONVRIG_BWD_DATA ? x : w, sums, bytes);
  return CONVRIG_OK;
}

const convrig_backend* convrig_plugin(void) {
  static const convrig_backend backend = {.struct_size = sizeof backend,
                                          .version = CONVRIG_PLUGIN_VERSION,
                                          .name = "frozen",
                                          .device_kind = CONVRIG_CPU,
                                          .flags = CONVRIG_PARALLEL_BUILD,
                                          .list = list,
                                          .launch = launch,
                                          .open = open_plugin,
                                          .close = close_plugin,
                                          .build = build,
                                          .release = release,
                                          .forget = forget};
  return &backend;
}

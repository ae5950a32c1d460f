/* A direct forward convolution on the CPU, as a convrig plug-in.
 *
 *   cc -O2 -shared -fPIC -I PREFIX/include direct_cpu.c -o direct_cpu.so
 *   convrig run resnet18 --batch-size 1 --plugin ./direct_cpu.so
 */
#include <convrig/plugin.h>
#include <stdio.h>

/* convrig converts other layouts and dtypes to the one that is listed here, and counts that in the time. */
static convrig_status list(void* state, const convrig_problem* p, convrig_listing* listing, convrig_text* why) {
  (void)state;
  const int is_nhwc = p->x.layout == CONVRIG_NHWC && p->w.layout == CONVRIG_NHWC && p->y.layout == CONVRIG_NHWC;
  if (p->direction != CONVRIG_FWD || p->dtype != CONVRIG_F32 || p->rank != 2 || !is_nhwc) {
    snprintf(why->text, sizeof why->text, "only the 2D forward pass, in f32 and nhwc");
    return CONVRIG_UNSUPPORTED;
  }
  listing->add(listing, "direct", NULL, 0);
  return CONVRIG_OK;
}

/* One output. The problem's arrays hold depth, height and width, so [1] is the height and [2] the width. */
static float output_at(const convrig_problem* p, const float* image, const float* filter, int64_t oh, int64_t ow) {
  const int64_t channels = p->c / p->groups;
  float sum = 0;
  for (int64_t r = 0; r < p->filter[1]; ++r) {
    for (int64_t s = 0; s < p->filter[2]; ++s, filter += channels) {
      const int64_t ih = oh * p->stride[1] + r * p->dilation[1] - p->pad_begin[1];
      const int64_t iw = ow * p->stride[2] + s * p->dilation[2] - p->pad_begin[2];
      if (ih < 0 || ih >= p->input[1] || iw < 0 || iw >= p->input[2]) continue;
      for (int64_t c = 0; c < channels; ++c) sum += image[(ih * p->input[2] + iw) * p->c + c] * filter[c];
    }
  }
  return sum;
}

static convrig_status launch(void* state, void* handle, const convrig_problem* p, const convrig_buffers* buffers,
                             convrig_text* why) {
  (void)state, (void)handle, (void)why;
  for (int64_t i = 0; i < p->y.elements; ++i) {
    const int64_t k = i % p->k, pixel = i / p->k, row = pixel / p->output[2];
    const float* image = (const float*)buffers->x + row / p->output[1] * p->x.outer_stride;
    ((float*)buffers->y)[i] =
        output_at(p, image + k / (p->k / p->groups) * (p->c / p->groups),
                  (const float*)buffers->w + k * p->w.outer_stride, row % p->output[1], pixel % p->output[2]);
  }
  return CONVRIG_OK;
}

const convrig_backend* convrig_plugin(void) {
  static const convrig_backend backend = {sizeof backend, CONVRIG_PLUGIN_VERSION, "example", CONVRIG_CPU, 0, list,
                                          launch};
  return &backend;
}

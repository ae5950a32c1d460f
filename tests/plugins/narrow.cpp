// A back end that has only f32, NCHW and symmetric pads, so that everything else goes through the adapter.

#include "faults.h"

namespace {

convrig_status list(void*, const convrig_problem* p, convrig_listing* listing, convrig_text*) {
  bool plain = p->dtype == CONVRIG_F32 && p->x.layout == CONVRIG_NCHW && p->w.layout == CONVRIG_NCHW &&
               p->y.layout == CONVRIG_NCHW;
  for (int axis = 0; axis < 3; ++axis) plain &= p->pad_begin[axis] == p->pad_end[axis];
  if (plain) listing->add(listing, "direct", nullptr, 0);
  return CONVRIG_OK;
}

convrig_status launch(void*, void*, const convrig_problem* p, const convrig_buffers* buffers, convrig_text*) {
  const faults::Job job{*p, *buffers, faults::Fault::good};
  for (int64_t i = 0; i < faults::result_of(*p).elements; ++i) faults::compute(job, i);
  return CONVRIG_OK;
}

}  // namespace

const convrig_backend* convrig_plugin() {
  static const convrig_backend kBackend{sizeof kBackend, CONVRIG_PLUGIN_VERSION, "narrow", CONVRIG_CPU, 0, list,
                                        launch};
  return &kBackend;
}

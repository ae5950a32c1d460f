#include "backends/onednn/implementations.h"

#include <algorithm>

#include "backends/support.h"

namespace convrig::backends::onednn {
namespace {

using Type = dnnl::memory::data_type;
using Tag = dnnl::memory::format_tag;

Type type_of(const convrig_problem& problem, bool is_result) {
  switch (problem.dtype) {
    case CONVRIG_F32:
    case CONVRIG_TF32:
      return Type::f32;
    case CONVRIG_F16:
      return Type::f16;
    case CONVRIG_BF16:
      return Type::bf16;
    case CONVRIG_I8:
      return is_result ? Type::s32 : Type::s8;
  }
  throw Failure(CONVRIG_UNSUPPORTED, "the dtype is unknown to this back end");
}

// One tensor's sizes and type, to be given a layout.
struct Shape {
  dnnl::memory::dims sizes;
  Type type;

  dnnl::memory::desc in(Tag tag) const { return {sizes, type, tag}; }
};

std::array<Shape, 3> shapes_of(const convrig_problem& p) {
  std::vector<int64_t> filter{p.k / p.groups, p.c / p.groups};
  if (p.groups > 1) filter.insert(filter.begin(), p.groups);
  return {Shape{dimensions(p, {p.n, p.c}, p.input), type_of(p, p.direction == CONVRIG_BWD_DATA)},
          Shape{dimensions(p, filter, p.filter), type_of(p, p.direction == CONVRIG_BWD_WEIGHT)},
          Shape{dimensions(p, {p.n, p.k}, p.output), type_of(p, p.direction == CONVRIG_FWD)}};
}

struct NamedTag {
  const char* name;
  Tag rank2;
  Tag rank3;

  Tag at(int rank) const { return rank == 2 ? rank2 : rank3; }
};
constexpr NamedTag kActivationTags[] = {{"nchw", Tag::nchw, Tag::ncdhw},
                                        {"nhwc", Tag::nhwc, Tag::ndhwc},
                                        {"nChw16c", Tag::nChw16c, Tag::nCdhw16c},
                                        {"nChw8c", Tag::nChw8c, Tag::nCdhw8c},
                                        {"nChw4c", Tag::nChw4c, Tag::nCdhw4c}};

std::string layout_name(const Shape& shape, const dnnl::memory::desc& chosen, int rank) {
  for (const NamedTag& tag : kActivationTags) {
    if (shape.in(tag.at(rank)) == chosen) return tag.name;
  }
  return "blocked";
}

// Calls `visit` on a description of the primitive at each of its implementations in turn.
template <typename Primitive, typename Visit, typename... Hint, typename... Arguments>
void walk(const dnnl::engine& engine, const dnnl::primitive_attr& attributes, const Visit& visit,
          const std::tuple<Hint...>& hint, const Arguments&... arguments) {
  constexpr bool kAllowEmpty = true;
#if DNNL_VERSION_MAJOR >= 3
  typename Primitive::primitive_desc current(engine, arguments..., std::get<Hint>(hint)..., attributes, kAllowEmpty);
#else
  // The description points to the operation and to the hint, and reads them again whenever it advances.
  const typename Primitive::desc operation(arguments...);
  typename Primitive::primitive_desc current(operation, attributes, engine, std::get<Hint>(hint)..., kAllowEmpty);
#endif
  for (bool more = static_cast<bool>(current); more;) more = visit(current) && current.next_impl();
}

dnnl::post_ops post_ops_of(const convrig_problem& problem) {
  using Algorithm = dnnl::algorithm;
  dnnl::post_ops ops;
  const auto append = [&](Algorithm algorithm, float alpha = 0, float beta = 0) {
#if DNNL_VERSION_MAJOR >= 3
    ops.append_eltwise(algorithm, alpha, beta);
#else
    ops.append_eltwise(1, algorithm, alpha, beta);
#endif
  };
  if (problem.residual != 0) ops.append_sum();
  const convrig_activation activation = problem.activation;
  if (activation == CONVRIG_RELU || activation == CONVRIG_LEAKY_RELU) append(Algorithm::eltwise_relu, problem.slope);
  if (activation == CONVRIG_RELU6) append(Algorithm::eltwise_clip, 0, 6);
  if (activation == CONVRIG_SILU) append(Algorithm::eltwise_swish, 1);
  if (activation == CONVRIG_GELU) append(Algorithm::eltwise_gelu_erf);
  if (activation == CONVRIG_HARDSWISH) append(Algorithm::eltwise_hardswish, 1.0F / 6, 0.5F);
  return ops;
}

dnnl::primitive_attr attributes_of(const convrig_problem& problem) {
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(post_ops_of(problem));
  // The scratchpad then lies in our workspace, where it is counted, poisoned and guarded.
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
#if DNNL_VERSION_MAJOR >= 3
  if (problem.dtype == CONVRIG_TF32) attributes.set_fpmath_mode(dnnl::fpmath_mode::tf32);
#endif
  return attributes;
}

// `visit` returns whether to go on.
template <typename Visit>
void walk_implementations(const convrig_problem& p, const dnnl::engine& engine, dnnl::algorithm algorithm,
                          const Descriptions& tensors, const Visit& visit) {
  const auto stride = dimensions(p, {}, p.stride);
  auto gaps = dimensions(p, {}, p.dilation);
  for (int64_t& gap : gaps) --gap;
  const auto begin = dimensions(p, {}, p.pad_begin);
  const auto end = dimensions(p, {}, p.pad_end);
  const auto attributes = attributes_of(p);
  const dnnl::memory::desc bias = bias_description(p);
  const auto forward = [&](dnnl::algorithm how, const Descriptions& t, const auto& take) {
    walk<dnnl::convolution_forward>(engine, attributes, take, std::tuple(), dnnl::prop_kind::forward_training, how,
                                    t[0], t[1], p.direction == CONVRIG_FWD ? bias : dnnl::memory::desc(), t[2], stride,
                                    gaps, begin, end);
  };
  if (p.direction == CONVRIG_FWD) return forward(algorithm, tensors, visit);

  // A backward pass must be given a forward one as a hint. No CPU kernel depends on it, and one in f32 always exists.
  const auto in_f32 = [&](size_t i) { return Shape{shapes_of(p)[i].sizes, Type::f32}.in(Tag::any); };
  forward(dnnl::algorithm::convolution_direct, {in_f32(0), in_f32(1), in_f32(2)}, [&](const auto& hint) {
    const auto& t = tensors;
    if (p.direction == CONVRIG_BWD_DATA) {
      walk<dnnl::convolution_backward_data>(engine, attributes, visit, std::tuple(hint), algorithm, t[0], t[1], t[2],
                                            stride, gaps, begin, end);
    } else {
      walk<dnnl::convolution_backward_weights>(engine, attributes, visit, std::tuple(hint), algorithm, t[0], t[1], bias,
                                               t[2], stride, gaps, begin, end);
    }
    return false;
  });
}

Implementation snapshot(const convrig_problem& p, const dnnl::primitive_desc& current) {
  Implementation found{.name = current.impl_info_str(), .scratchpad = current.scratchpad_desc()};
  found.is_reference = found.name.starts_with("ref");
  dnnl_primitive_desc_t copy = nullptr;
  dnnl::error::wrap_c_api(dnnl_primitive_desc_clone(&copy, current.get()), "could not copy a description");
  found.description.reset(copy);
  found.tensors = {p.direction == CONVRIG_BWD_DATA ? current.diff_src_desc(0) : current.src_desc(0),
                   p.direction == CONVRIG_BWD_WEIGHT ? current.diff_weights_desc(0) : current.weights_desc(0),
                   p.direction == CONVRIG_FWD ? current.dst_desc(0) : current.diff_dst_desc(0)};
  const Descriptions plain = plain_descriptions(p);
  for (const size_t activation : {size_t{0}, size_t{2}}) {
    if (found.tensors[activation] == plain[activation]) continue;
    found.ran_as = layout_name(shapes_of(p)[activation], found.tensors[activation], p.rank);
  }
  if (!found.ran_as.empty()) found.name += "+" + found.ran_as;
  return found;
}

}  // namespace

Descriptions plain_descriptions(const convrig_problem& p) {
  const auto [x, w, y] = shapes_of(p);
  if (p.x.layout == CONVRIG_GNHWC || p.y.layout == CONVRIG_GNHWC)
    throw Failure(CONVRIG_UNSUPPORTED, "oneDNN has no gnhwc");
  constexpr NamedTag kFilterTags[] = {{"", Tag::oihw, Tag::oidhw}, {"", Tag::ohwi, Tag::odhwi}};
  // Group, output channel, axes, input channel has no name in oneDNN 2.6, so it is spelt out.
  const auto grouped_strides = dimensions(p, {p.w.group_stride, p.w.outer_stride, p.w.channel_stride}, p.w.axis_stride);
  return {
      x.in(kActivationTags[p.x.layout].at(p.rank)),
      p.groups > 1 ? dnnl::memory::desc(w.sizes, w.type, grouped_strides) : w.in(kFilterTags[p.w.layout].at(p.rank)),
      y.in(kActivationTags[p.y.layout].at(p.rank))};
}

dnnl::memory::desc bias_description(const convrig_problem& p) {
  return p.bias == CONVRIG_NO_BIAS ? dnnl::memory::desc() : Shape{{p.k}, type_of(p, true)}.in(Tag::a);
}

std::vector<Implementation> implementations_of(const convrig_problem& problem, const dnnl::engine& engine) {
  if (problem.bias == CONVRIG_BIAS_ON_X || (problem.direction == CONVRIG_BWD_DATA && has_epilogue(problem)))
    throw Failure(CONVRIG_UNSUPPORTED, "oneDNN's backward passes take no epilogue on x");
  const auto [x, w, y] = shapes_of(problem);
  const Descriptions plain = plain_descriptions(problem);
  std::array choices{Descriptions{plain[0], w.in(Tag::any), plain[2]},
                     Descriptions{x.in(Tag::any), w.in(Tag::any), y.in(Tag::any)}};
  // As frameworks use oneDNN: channels-last tensors stay as they are, and for any others it chooses the layout.
  if (problem.x.layout != CONVRIG_NHWC || problem.y.layout != CONVRIG_NHWC) std::swap(choices[0], choices[1]);

  std::vector<Implementation> all;
  for (const auto algorithm : {dnnl::algorithm::convolution_direct, dnnl::algorithm::convolution_winograd}) {
    for (const Descriptions& tensors : choices) {
      walk_implementations(problem, engine, algorithm, tensors, [&](const dnnl::primitive_desc& current) {
        Implementation found = snapshot(problem, current);
        const auto same = [&](const Implementation& other) { return other.name == found.name; };
        if (std::none_of(all.begin(), all.end(), same)) all.push_back(std::move(found));
        return true;
      });
    }
  }
  return all;
}

}  // namespace convrig::backends::onednn

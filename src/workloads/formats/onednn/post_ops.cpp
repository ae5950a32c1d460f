#include "workloads/formats/onednn/post_ops.h"

#include <algorithm>
#include <cmath>

namespace convrig::formats::onednn {
namespace {

struct Eltwise {
  std::string_view name;
  double alpha, beta;
  Activation activation;
};
// The first row of an activation is how it is written. Version 2 has a hardswish without parameters.
constexpr Eltwise kEltwise[] = {
    {"relu", 0, 0, Activation::relu},          {"clip", 0, 6, Activation::relu6},
    {"clip_v2", 0, 6, Activation::relu6},      {"bounded_relu", 6, 0, Activation::relu6},
    {"brelu", 6, 0, Activation::relu6},        {"swish", 1, 0, Activation::silu},
    {"gelu_erf", 0, 0, Activation::gelu},      {"hardswish", 0.16666667, 0.5, Activation::hardswish},
    {"hardswish", 0, 0, Activation::hardswish}};

// Returns whether the epilogue could take it.
bool take_post_op(std::string_view text, int rank, Epilogue& epilogue) {
  if (epilogue.activation != Activation::none) return false;
  const std::vector<std::string_view> parts = split(text, ':');
  const auto number = [&](size_t i, double usual) {
    return i < parts.size() ? to_real(parts[i]).value_or(NAN) : usual;
  };
  const auto is = [&](size_t i, double usual, double wanted) { return std::abs(number(i, usual) - wanted) < 1e-6; };
  std::string_view kind = parts[0];
  for (const std::string_view prefix : {"eltwise_", "binary_"}) {
    if (kind.starts_with(prefix)) kind.remove_prefix(prefix.size());
  }
  if (kind == "sum" || kind == "add") {
    const bool adds_whole = kind == "sum" ? is(1, 1, 1) && is(2, 0, 0)
                                          : is(2, 0, (4 << rank) - 1) || (parts.size() > 2 && parts[2] == "per_tensor");
    return adds_whole && !std::exchange(epilogue.residual, true);
  }
  if (!is(3, 1, 1)) return false;
  for (const Eltwise& eltwise : kEltwise) {
    if (kind != eltwise.name || !is(1, 0, eltwise.alpha) || !is(2, 0, eltwise.beta)) continue;
    epilogue.activation = eltwise.activation;
    return true;
  }
  if (kind != "relu" || !std::isfinite(static_cast<float>(number(1, 0)))) return false;
  epilogue.activation = Activation::leaky_relu;
  epilogue.slope = number(1, 0);
  return true;
}

}  // namespace

PostOps parse_post_ops(std::string_view text, int rank) {
  std::string chain = to_lower(text);
  std::erase(chain, '\'');
  std::replace(chain.begin(), chain.end(), ';', '+');  // As version 1 joins them.
  PostOps found;
  std::vector<std::string_view> unread;
  for (const std::string_view op : split(chain, '+')) {
    if (!op.empty() && (!unread.empty() || !take_post_op(op, rank, found.epilogue))) unread.push_back(op);
  }
  if (!unread.empty()) found.unread = "the post-ops " + in_quotes(join(unread, "+"));
  return found;
}

std::string post_ops_of(const Epilogue& epilogue) {
  std::vector<std::string> ops;
  if (epilogue.residual) ops.emplace_back("sum");
  if (epilogue.activation == Activation::leaky_relu) ops.push_back(fmt::format("relu:{}", epilogue.slope));
  const auto* eltwise = std::ranges::find(kEltwise, epilogue.activation, &Eltwise::activation);
  if (eltwise != std::end(kEltwise)) {
    ops.emplace_back(eltwise->name);
    if (eltwise->alpha != 0 || eltwise->beta != 0) ops.back() += fmt::format(":{}:{}", eltwise->alpha, eltwise->beta);
  }
  return join(ops, "+");
}

}  // namespace convrig::formats::onednn

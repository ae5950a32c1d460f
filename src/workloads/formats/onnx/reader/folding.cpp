#include "workloads/formats/onnx/reader/folding.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "support/error.h"
#include "workloads/formats/onnx/reader/shapes.h"

namespace convrig::onnx_reader {
namespace {

// Gives the output's value at a position.
using Rule = std::function<double(const Sizes& at, size_t flat)>;
constexpr double kNotKnown = std::numeric_limits<double>::quiet_NaN();

// Broadcasts, as every elementwise operator does.
double value_at(const Node& node, size_t input, const Sizes& at) {
  const Sizes& sizes = node.sizes(input);
  if (sizes.size() > at.size()) throw Refusal("the ranks do not fit");
  int64_t flat = 0;
  for (size_t i = 0; i < sizes.size(); ++i)
    flat = flat * sizes[i] + (sizes[i] == 1 ? 0 : at[at.size() - sizes.size() + i]);
  return node.values(input).at(static_cast<size_t>(flat));
}

Rule elementwise_rule(const Node& node) {
  using Binary = double (*)(double, double);
  static const std::map<std::string, Binary> kBinary{
      {"Add", [](double a, double b) { return a + b; }},
      {"Sub", [](double a, double b) { return a - b; }},
      {"Mul", [](double a, double b) { return a * b; }},
      {"Div", [](double a, double b) { return a / b; }},
      {"Pow", [](double a, double b) { return std::pow(a, b); }},
      {"Mod", [](double a, double b) { return a - b * std::floor(a / b); }},
      {"FMod", [](double a, double b) { return std::fmod(a, b); }},
      {"Min", [](double a, double b) { return std::min(a, b); }},
      {"Max", [](double a, double b) { return std::max(a, b); }},
      {"Equal", [](double a, double b) -> double { return a == b; }},
      {"Less", [](double a, double b) -> double { return a < b; }},
      {"Greater", [](double a, double b) -> double { return a > b; }},
      {"LessOrEqual", [](double a, double b) -> double { return a <= b; }},
      {"GreaterOrEqual", [](double a, double b) -> double { return a >= b; }},
      {"And", [](double a, double b) -> double { return a != 0 && b != 0; }},
      {"Or", [](double a, double b) -> double { return a != 0 || b != 0; }},
      {"Xor", [](double a, double b) -> double { return (a != 0) != (b != 0); }}};
  static const std::map<std::string, double (*)(double)> kUnary{
      {"Expand", [](double a) { return a; }},          {"Neg", [](double a) { return -a; }},
      {"Abs", [](double a) { return std::abs(a); }},   {"Floor", [](double a) { return std::floor(a); }},
      {"Ceil", [](double a) { return std::ceil(a); }}, {"Round", [](double a) { return std::nearbyint(a); }},
      {"Sqrt", [](double a) { return std::sqrt(a); }}, {"Reciprocal", [](double a) { return 1 / a; }},
      {"Not", [](double a) { return 1 - a; }}};
  if (const auto unary = kUnary.find(node.op); unary != kUnary.end()) {
    return [&node, apply = unary->second](const Sizes& at, size_t) { return apply(value_at(node, 0, at)); };
  }
  const auto binary = kBinary.find(node.op == "Mod" && node.integer("fmod", 0) != 0 ? "FMod" : node.op);
  if (binary == kBinary.end()) return nullptr;
  return [&node, apply = binary->second](const Sizes& at, size_t) {
    double result = value_at(node, 0, at);
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      const double other = value_at(node, i, at);
      result = std::isnan(result) || std::isnan(other) ? kNotKnown : apply(result, other);
    }
    return result;
  };
}

double gathered(const Node& node, const Sizes& at) {
  const size_t axis = axis_index(node.integer("axis", 0), node.sizes(0).size());
  if (at.size() + 1 != node.sizes(0).size() + node.sizes(1).size()) throw Refusal("the ranks do not fit");
  const auto begin = at.begin() + static_cast<ptrdiff_t>(axis);
  const auto end = begin + std::ssize(node.sizes(1));
  Sizes from(at.begin(), begin);
  from.push_back(static_cast<int64_t>(
      axis_index(to_int64(value_at(node, 1, {begin, end})), static_cast<size_t>(node.sizes(0)[axis]))));
  from.insert(from.end(), end, at.end());
  return value_at(node, 0, from);
}

double concatenated(const Node& node, Sizes at) {
  const size_t axis = axis_index(node.integer("axis", 0), at.size());
  size_t input = 0;
  for (; at[axis] >= node.sizes(input).at(axis); ++input) at[axis] -= node.sizes(input)[axis];
  return node.input(input).values ? value_at(node, input, at) : kNotKnown;
}

double transposed(const Node& node, const Sizes& at) {
  const Sizes order = node.integers("perm");
  Sizes from(at.size());
  for (size_t i = 0; i < at.size(); ++i)
    from[order.empty() ? at.size() - 1 - i : axis_index(order.at(i), at.size())] = at[i];
  return value_at(node, 0, from);
}

double size_or_unknown(int64_t size) { return size < 0 ? kNotKnown : static_cast<double>(size); }

Rule rule_for(const Node& node, size_t output_size) {
  const std::string& op = node.op;
  if (op == "Identity" || op == "Reshape" || op == "Squeeze" || op == "Unsqueeze" || op == "Flatten" || op == "Cast" ||
      op == "CastLike") {
    return [&](const Sizes&, size_t flat) { return node.values(0).at(flat); };
  }
  if (op == "Shape") {
    const int64_t rank = std::ssize(node.sizes(0));
    const int64_t start = std::clamp(node.integer("start", 0), -rank, rank);
    const auto first = static_cast<size_t>(start < 0 ? start + rank : start);
    return [&node, first](const Sizes&, size_t flat) { return size_or_unknown(node.sizes(0).at(first + flat)); };
  }
  if (op == "Size") {
    return [&](const Sizes&, size_t) {
      return std::transform_reduce(node.sizes(0).begin(), node.sizes(0).end(), 1.0, std::multiplies(), size_or_unknown);
    };
  }
  if (op == "ReduceProd" && output_size == 1) {
    return [&](const Sizes&, size_t) {
      return std::accumulate(node.values(0).begin(), node.values(0).end(), 1.0, std::multiplies());
    };
  }
  if (op == "ConstantOfShape") {
    const auto values =
        node.attribute("value") != nullptr ? tensor_of(node.attribute("value")->t()).values : std::vector{0.0};
    return [value = values.value().at(0)](const Sizes&, size_t) { return value; };
  }
  if (op == "Range") {
    return [&](const Sizes&, size_t flat) {
      return node.values(0).at(0) + static_cast<double>(flat) * node.values(2).at(0);
    };
  }
  if (op == "Slice") {
    return [&node, spans = slice_spans(node)](Sizes at, size_t) {
      for (size_t i = 0; i < at.size(); ++i) at[i] = spans.at(i).first + at[i] * spans[i].step;
      return value_at(node, 0, at);
    };
  }
  if (op == "Where") {
    return [&](const Sizes& at, size_t) {
      const double condition = value_at(node, 0, at);
      return std::isnan(condition) ? kNotKnown : value_at(node, condition != 0 ? 1 : 2, at);
    };
  }
  if (op == "Clip" && node.attributes.empty()) {
    return [&](const Sizes& at, size_t) {
      const auto bound = [&](size_t i, double none) { return node.has_input(i) ? value_at(node, i, at) : none; };
      if (std::isnan(bound(1, 0) + bound(2, 0))) return kNotKnown;
      return std::min(std::max(value_at(node, 0, at), bound(1, -HUGE_VAL)), bound(2, HUGE_VAL));
    };
  }
  if (op == "Gather") return [&](const Sizes& at, size_t) { return gathered(node, at); };
  if (op == "Concat") return [&](const Sizes& at, size_t) { return concatenated(node, at); };
  if (op == "Transpose") return [&](const Sizes& at, size_t) { return transposed(node, at); };
  return elementwise_rule(node);
}

// Throws a Refusal for a type whose rounding is not followed.
double in_type(double value, int32_t type) {
  if (std::isnan(value) || type == onnx::TensorProto::DOUBLE) return value;
  if (type == onnx::TensorProto::FLOAT) return static_cast<float>(value);
  if (type == onnx::TensorProto::BOOL) return value != 0 ? 1 : 0;
  if (type == onnx::TensorProto::INT64 || type == onnx::TensorProto::INT32)
    return std::isinf(value) ? kNotKnown : std::trunc(value);
  throw Refusal("values of this type are not followed");
}

}  // namespace

Tensor constant_of(const Node& node) {
  if (const auto* value = node.attribute("value")) return tensor_of(value->t());
  onnx::TensorProto constant;
  constant.set_data_type(onnx::TensorProto::INT64);
  if (const auto* integer = node.attribute("value_int")) {
    constant.add_int64_data(integer->i());
  } else if (const auto* integers = node.attribute("value_ints")) {
    constant.add_dims(integers->ints_size());
    *constant.mutable_int64_data() = integers->ints();
  } else if (const auto* real = node.attribute("value_float")) {
    constant.set_data_type(onnx::TensorProto::FLOAT);
    constant.add_float_data(real->f());
  } else if (const auto* reals = node.attribute("value_floats")) {
    constant.set_data_type(onnx::TensorProto::FLOAT);
    constant.add_dims(reals->floats_size());
    *constant.mutable_float_data() = reals->floats();
  } else {
    throw Refusal("its value is of a kind that convrig does not read");
  }
  return tensor_of(constant);
}

void fold(const Node& node, Tensor& output) {
  const auto size = output.small_size();
  if (!size || !node.domain.empty()) return;
  try {
    const Rule rule = rule_for(node, *size);
    if (!rule) return;
    std::vector<double> values;
    for (Sizes at(output.sizes->size()); values.size() < *size;) {
      values.push_back(in_type(rule(at, values.size()), output.type));
      for (size_t i = at.size(); i-- > 0 && ++at[i] == (*output.sizes)[i];) at[i] = 0;
    }
    output.values = std::move(values);
  } catch (const std::exception&) {
    // An input is unknown, or does not fit. Whoever needs the values says so.
  }
}

}  // namespace convrig::onnx_reader

#include "models/stored/numpy_pickle.h"

namespace convrig::models {
namespace {

// NumPy 2 renamed numpy.core.
bool is_in_numpy_core(std::string_view global, std::string_view name) {
  return global == fmt::format("numpy.core.{}", name) || global == fmt::format("numpy._core.{}", name);
}

bool rebuilds_array(std::string_view global) { return is_in_numpy_core(global, "multiarray._reconstruct"); }
bool wraps_buffer(std::string_view global) { return is_in_numpy_core(global, "numeric._frombuffer"); }

// Protocol 2 has no bytes, and writes text to be encoded as Latin-1, or an empty call.
std::string array_bytes(const Pickled& value) {
  if (value.kind == Pickled::Kind::bytes) return std::string(value.text);
  if (value.kind != Pickled::Kind::call) throw Refusal("it holds an array that is not one of numbers");
  const std::string_view text = value.items.empty() ? "" : value.at(0).as_text();
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto first = static_cast<unsigned char>(text[i]);
    bytes += static_cast<char>(first < 0x80 || i + 1 == text.size() ? first : first << 6 | (text[++i] & 0x3f));
  }
  return bytes;
}

std::string_view array_type(const Pickled& dtype) {
  if (dtype.state != nullptr && dtype.state->at(1).as_text() == ">") throw Refusal("it holds a big-endian array");
  return dtype.at(0).as_text();
}

}  // namespace

bool is_numpy_global(std::string_view global) {
  return rebuilds_array(global) || wraps_buffer(global) || global == "numpy.ndarray" || global == "numpy.dtype" ||
         global == "_codecs.encode" || global == "__builtin__.bytes";
}

bool is_array(const Pickled& value) {
  return value.kind == Pickled::Kind::call &&
         (wraps_buffer(value.text) || (rebuilds_array(value.text) && value.state != nullptr));
}

PickledArray read_array(const Pickled& value) {
  if (!is_array(value)) throw Refusal("it holds something else where an array should be");
  if (wraps_buffer(value.text)) {
    return {array_type(value.at(1)), value.at(2).as_integers(), value.at(3).as_text() == "F", array_bytes(value.at(0))};
  }
  const Pickled& state = *value.state;
  return {array_type(state.at(2)), state.at(1).as_integers(), state.at(3).as_integer() != 0, array_bytes(state.at(4))};
}

}  // namespace convrig::models

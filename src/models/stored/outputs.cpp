#include "models/stored/outputs.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>

#include "models/stored/numpy_pickle.h"
#include "models/stored/zip.h"

namespace convrig::models {
namespace {

// Both in the order of ScalarType. Paddle keeps bfloat16 as NumPy's uint16.
constexpr std::string_view kTorchStorages[] = {
    "torch.BoolStorage",  "torch.ByteStorage",   "torch.CharStorage",         "torch.ShortStorage",
    "torch.IntStorage",   "torch.LongStorage",   "torch.HalfStorage",         "torch.BFloat16Storage",
    "torch.FloatStorage", "torch.DoubleStorage", "torch.ComplexFloatStorage", "torch.ComplexDoubleStorage"};
constexpr std::string_view kPaddleArrayTypes[] = {"b1", "u1", "i1", "i2", "i4", "i8",
                                                  "f2", "u2", "f4", "f8", "c8", "c16"};

constexpr std::string_view kRebuildTensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kRebuildParameter = "torch._utils._rebuild_parameter";
constexpr std::string_view kOrderedDict = "collections.OrderedDict";

std::optional<ScalarType> element_in(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<ScalarType>(found - names.begin()));
}

bool is_torch_global(std::string_view global) {
  return global == kRebuildTensor || global == kRebuildParameter || global == kOrderedDict || global == "torch.Size" ||
         element_in(kTorchStorages, global);
}

bool is_tuple_global(std::string_view global) { return global == "builtins.tuple" || global == "__builtin__.tuple"; }

bool is_paddle_global(std::string_view global) {
  return is_tuple_global(global) || global == kOrderedDict || is_numpy_global(global);
}

// A strided view of a storage, in C order. Offset and strides count elements.
Tensor gathered(ScalarType element, const Shape& shape, std::string_view storage, int64_t offset,
                const Shape& strides) {
  // A broadcast view is larger than its storage, but one far beyond any real output comes from a damaged file.
  constexpr int64_t kLargestView = int64_t{1} << 32;
  Tensor tensor{.element = element, .shape = shape};
  const auto size = size_of(element);
  const int64_t count = element_count(shape);
  if (count == 0) return tensor;
  const int64_t stored = std::ssize(storage) / size;
  bool fits = strides.size() == shape.size() && offset >= 0 && count <= std::max(stored, kLargestView);
  int64_t last = offset;
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    int64_t reach = 0;
    fits = strides[axis] >= 0 && !__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) &&
           !__builtin_add_overflow(last, reach, &last);
  }
  if (!fits || last >= stored) throw Refusal("a tensor of shape {} does not fit its storage", describe(shape));

  size_t outer_axes = shape.size();
  int64_t run = 1;
  while (outer_axes > 0 && (shape[outer_axes - 1] == 1 || strides[outer_axes - 1] == run)) run *= shape[--outer_axes];
  tensor.bytes.resize(static_cast<size_t>(count * size));
  Shape index(outer_axes, 0);
  for (int64_t done = 0; done < count; done += run) {
    std::memcpy(tensor.bytes.data() + done * size, storage.data() + offset * size, static_cast<size_t>(run * size));
    for (size_t axis = outer_axes; axis-- > 0;) {
      if (++index[axis] < shape[axis]) {
        offset += strides[axis];
        break;
      }
      offset -= (shape[axis] - 1) * strides[axis];
      index[axis] = 0;
    }
  }
  return tensor;
}

Tensor python_value(const Pickled& value) {
  const auto bytes_of = [](const auto& number) {
    return std::string(reinterpret_cast<const char*>(&number), sizeof number);
  };
  switch (value.kind) {
    case Pickled::Kind::none:
      return {.element = ScalarType::boolean, .python_type = "NoneType"};
    case Pickled::Kind::boolean:
      return {.element = ScalarType::boolean, .bytes = bytes_of(value.integer != 0), .python_type = "bool"};
    case Pickled::Kind::integer:
      return {.element = ScalarType::i64, .bytes = bytes_of(value.integer), .python_type = "int"};
    case Pickled::Kind::real:
      return {.element = ScalarType::f64, .bytes = bytes_of(value.real), .python_type = "float"};
    default:
      throw Refusal("it holds an output that is neither a tensor nor a number");
  }
}

// A dict's values are paired by their keys, in whatever order they were set.
auto in_order_of_keys(const Pickled& dict) {
  constexpr std::string_view kPaddlesOwnKey = "StructuredToParameterName@@";
  std::multimap<std::pair<std::string_view, int64_t>, const Pickled*> values;
  for (size_t i = 1; i < dict.entries.size(); i += 2) {
    const Pickled& key = *dict.entries[i - 1];
    if (key.text != kPaddlesOwnKey) values.insert({{key.text, key.integer}, dict.entries[i]});
  }
  return values;
}

// Walks the containers of a pickle, which may share parts or hold themselves.
class Flattener {
 public:
  using ReadTensor = std::function<std::optional<Tensor>(const Pickled&)>;

  explicit Flattener(ReadTensor read_tensor) : read_tensor_(std::move(read_tensor)) {}

  Outputs flatten(const Pickled& root) && {
    add(root, 0);
    return std::move(outputs_);
  }

 private:
  void add(const Pickled& value, int depth) {
    constexpr int kDeepest = 64;
    constexpr int64_t kMostValues = 1'000'000;
    if (depth > kDeepest || ++visited_ > kMostValues) throw Refusal("its outputs are nested without end");
    if (std::optional<Tensor> tensor = read_tensor_(value)) {
      outputs_.push_back(std::move(*tensor));
    } else if (value.kind == Pickled::Kind::sequence) {
      for (const Pickled* item : value.items) add(*item, depth + 1);
    } else if (value.kind == Pickled::Kind::dict || (value.kind == Pickled::Kind::call && value.text == kOrderedDict)) {
      for (const auto& [key, item] : in_order_of_keys(value)) add(*item, depth + 1);
    } else if (value.kind == Pickled::Kind::call && (value.text == kRebuildParameter || value.text == "torch.Size")) {
      add(value.at(0), depth + 1);
    } else {
      outputs_.push_back(python_value(value));
    }
  }

  ReadTensor read_tensor_;
  Outputs outputs_;
  int64_t visited_ = 0;
};

Outputs read_pth(std::string_view content) {
  // Every member lies in one folder, named after the file as it was first saved.
  std::map<std::string_view, std::string_view> members;
  for (const auto& [name, member] : stored_zip_members(content)) members[name.substr(name.find('/') + 1)] = member;
  if (!members.contains("data.pkl")) throw Refusal("it has no data.pkl, so torch.save did not write it");
  if (members["byteorder"] == "big") throw Refusal("it was written on a big-endian machine");
  const Pickle pickle(members["data.pkl"], is_torch_global);
  const auto read_tensor = [&](const Pickled& value) -> std::optional<Tensor> {
    if (value.kind != Pickled::Kind::call || value.text != kRebuildTensor) return std::nullopt;
    const Pickled& id = value.at(0);
    const std::optional<ScalarType> element = element_in(kTorchStorages, id.at(1).text);
    const auto storage = members.find(fmt::format("data/{}", id.at(2).as_text()));
    if (!element || storage == members.end()) throw Refusal("a tensor's storage is missing");
    constexpr size_t kFlagsArgument = 6;
    if (value.items.size() > kFlagsArgument) throw Refusal("it holds a lazily conjugated or negated tensor");
    return gathered(*element, value.at(2).as_integers(), storage->second, value.at(1).as_integer(),
                    value.at(3).as_integers());
  };
  return Flattener(read_tensor).flatten(pickle.root());
}

Tensor tensor_of(const PickledArray& array) {
  const std::optional<ScalarType> element = element_in(kPaddleArrayTypes, array.type);
  if (!element) throw Refusal("it holds an array of type {}", in_quotes(array.type));
  if (element_count(array.shape) == 0) return {.element = *element, .shape = array.shape};
  Shape strides(array.shape.size());
  int64_t stride = 1;
  for (size_t i = 0; i < strides.size(); ++i) {
    const size_t axis = array.fortran_order ? i : strides.size() - 1 - i;
    strides[axis] = std::exchange(stride, stride * array.shape[axis]);
  }
  return gathered(*element, array.shape, array.bytes, 0, strides);
}

Outputs read_pdout(std::string_view content) {
  const Pickle pickle(content, is_paddle_global);
  const auto read_tensor = [](const Pickled& value) -> std::optional<Tensor> {
    if (is_array(value)) return tensor_of(read_array(value));
    if (value.kind != Pickled::Kind::call || !is_tuple_global(value.text)) return std::nullopt;
    return tensor_of(read_array(value.at(0).at(1)));  // tuple((name, array))
  };
  return Flattener(read_tensor).flatten(pickle.root());
}

}  // namespace

std::string_view outputs_extension(Framework framework) { return framework == Framework::torch ? ".pth" : ".pdout"; }

Outputs read_outputs(Framework framework, std::string_view file_content) {
  return framework == Framework::torch ? read_pth(file_content) : read_pdout(file_content);
}

}  // namespace convrig::models

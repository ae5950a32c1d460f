#include "workloads/formats/pytorch/printed_layers.h"

#include "support/io/passages.h"
#include "workloads/formats/advice.h"
#include "workloads/formats/pytorch/module_call.h"
#include "workloads/formats/stated_sizes.h"

namespace convrig::formats::pytorch {
namespace {

// The text from each layer to the next. A class whose name only ends in a layer's, such as BasicConv2d, counts if it
// has a layer's arguments, so that it is named.
void for_each_layer(Input& input, const Passages::Take& take) {
  Passages passages(module_marks(), [&](const Passages::Passage& passage) {
    const std::string_view arguments = passage.text.substr(passage.text.find('(') + 1);
    const bool has_numbers = !arguments.empty() && (is_digit(arguments[0]) || arguments.starts_with("in_channels="));
    if (has_numbers || (passage.starts_word && !arguments.starts_with(')') && !arguments.starts_with('(')))
      take(passage);
  });
  while (const auto line = input.next_line()) passages.add(*line, input.line_number());
  passages.end();
}

// In a table, the sizes in the next row are another layer's.
std::string_view sizes_text(const Passages::Passage& passage, const Module& module) {
  const std::string_view rest = passage.text.substr(module.length);
  return rest.substr(0, rest.find("||"));
}

Problem printed_problem(const Passages::Passage& passage, const Input& input, ReadContext& reading) {
  if (!passage.starts_word) throw Refusal("its class is none of PyTorch's own, and may do anything with its arguments");
  const Module module = parse_module(passage.text);
  std::string_view rest = sizes_text(passage, module);
  const size_t dimensions = module.layer.axes.size() + 2;
  const auto sizes = take_sizes(rest, dimensions);
  if (!sizes) throw Refusal("{}", kPrintedLayersAdvice);
  Problem problem = on_input(module, *sizes);
  if (const auto output = take_sizes(rest, dimensions)) require_output(problem, *output);

  const auto dtype = dtype_named_in(passage.text);
  const bool is_last = contains(passage.text, "torch.channels_last");
  problem.dtype = dtype.value_or(Dtype::f32);
  if (is_last) problem.set_layouts(Layout::nhwc);
  reading.messages().warn(
      input.name() + ": printed layers are read as fwd, and unless code after one says otherwise, as f32 and nchw");
  if (module.padding_mode.empty()) return problem;
  reading.messages().warn(input.name() +
                          ": under a padding_mode, PyTorch pads first, so the problem has the padded input");
  for (Axis& axis : problem.axes) axis.input += std::exchange(axis.pad_begin, 0) + std::exchange(axis.pad_end, 0);
  return problem;
}

}  // namespace

bool recognises_layers(std::string_view text) {
  if (!contains(text, "Conv") && !contains(text, "d(")) return false;
  bool any_has_input = false;
  Input input("", open_view(text));
  for_each_layer(input, [&](const Passages::Passage& passage) {
    try {
      const Module module = parse_module(passage.text);
      std::string_view rest = sizes_text(passage, module);
      const auto sizes = take_sizes(rest, module.layer.axes.size() + 2);
      any_has_input = any_has_input || (sizes && (*sizes)[1] == module.layer.c);
    } catch (const Refusal&) {
      return;
    }
  });
  return any_has_input;
}

void read_layers(Input& input, ReadContext& reading) {
  for_each_layer(input, [&](const Passages::Passage& passage) {
    if (!reading.next_item()) return;
    try {
      reading.add({.problem = printed_problem(passage, input, reading), .origin = input.place(passage.line)});
    } catch (const Refusal& refusal) {
      reading.refuse(input.place(passage.line), refusal.what());
    }
  });
}

}  // namespace convrig::formats::pytorch

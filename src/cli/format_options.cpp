#include "cli/format_options.h"

#include "support/output_file.h"

namespace convrig::cli {

void declare_read_options(Options& options, formats::ReadOptions& read) {
  options.value(
      "--from", "FORMAT", [&read](const std::string& name) { read.from = formats::readable_format(name).name; },
      "The sources' format (default: found from the content)");
  for (const formats::Format& format : formats::all_formats()) {
    if (format.read != nullptr) options.suggest(std::array{format.name});
  }
  options.flag("--fused", read.fused, "Keep each layer's bias, residual and activation");
  options.flag("--total-channels", read.total_channels, "ck-dataset: channels are totals, not per group");
  options.flag("--deconv", read.deconv, "benchdnn: the descriptors are transposed layers");
  const auto add_dimension = [&read](const std::string& text) {
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos || equals == 0 || to_integer(text.substr(equals + 1)).value_or(0) < 1) {
      throw Error("--dim is {}; expected NAME=SIZE, with a size of at least 1", in_quotes(text));
    }
    read.dimensions.push_back(text);
  };
  options.each("--dim", "NAME=SIZE", add_dimension, "onnx: the size of a dimension, by its name or as INPUT:AXIS");
  options.text("--onnx-model", "FILE", read.onnx_model, "ort-profile: its model (default: the one beside it)");
}

void declare_output_options(Options& options, api::Output& output) {
  options.heading("Output");
  options.text("--to", "FORMAT", output.to,
               fmt::format("The format to write (default: by extension; on stdout, {})", output.on_stdout));
  for (const formats::Format& format : formats::all_formats()) {
    if (format.write != nullptr) options.suggest(std::array{format.name});
  }
  options.text("-o,--output", "FILE", output.path, "Where to write (default: stdout)");
  options.flag("--origin", output.write.origin, "Keep the file and line that each problem came from");
  const auto choice = [&](const std::string& name, const std::string& choices, auto take, const std::string& help) {
    const auto checked = [=](const std::string& given) {
      if (!contains('|' + choices + '|', '|' + given + '|') || contains(given, "|")) {
        throw Error("{} is {}; expected {}", name, in_quotes(given), choices);
      }
      take(parse_integer(given, name));
    };
    options.value(name, choices, checked, help);
  };
  choice(
      "--ck-form", "2024|2026",
      [&output](int64_t year) {
        output.write.ck_form = year == 2024 ? formats::CkForm::of_2024 : formats::CkForm::of_2026;
      },
      "ck, ck-json: ckProfiler's arguments as of that year (default: 2026)");
  choice(
      "--ck-verify", "0|1|2", [&output](int64_t verify) { output.write.ck_verify = verify; },
      "ck, ck-json: none, CPU or GPU (default: 2; ck-json: 0)");
  choice(
      "--ck-time", "0|1", [&output](int64_t time) { output.write.ck_time = time != 0; },
      "ck, ck-json: time the kernels (default: 1)");
  options.flag("--write-total-channels", output.write.total_channels,
               "ck-dataset: write totals, not channels per group");
}

void write_workload_file(const api::WorkloadFile& file) {
  if (file.text) write_output(file.path, *file.text);
}

}  // namespace convrig::cli

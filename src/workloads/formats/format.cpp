#include "workloads/formats/format.h"

#include "workloads/formats/ck/commands.h"
#include "workloads/formats/ck/configurations.h"
#include "workloads/formats/ck/dataset.h"
#include "workloads/formats/cudnn/frontend.h"
#include "workloads/formats/cudnn/log.h"
#include "workloads/formats/miopen/find_db.h"
#include "workloads/formats/miopen/log.h"
#include "workloads/formats/miopen/shape_csv.h"
#include "workloads/formats/miopen/writer.h"
#include "workloads/formats/onednn/benchdnn.h"
#include "workloads/formats/onednn/log.h"
#include "workloads/formats/onnx/onnx.h"
#include "workloads/formats/onnx/profile.h"
#include "workloads/formats/pytorch/error_report.h"
#include "workloads/formats/pytorch/printed_layers.h"
#include "workloads/formats/pytorch/replay_ir.h"
#include "workloads/formats/pytorch/trace.h"
#include "workloads/formats/pytorch/tracelens.h"
#include "workloads/formats/records.h"
#include "workloads/formats/scripts.h"
#include "workloads/formats/source.h"
#include "workloads/formats/xla/hlo.h"
#include "workloads/formats/xla/stablehlo.h"

namespace convrig::formats {
namespace {

// Reading a sample takes Python, so their folders are a kind of source in api/sources.cpp. Only a file gets here.
void read_graphnet(Input& input, ReadContext& /*reading*/) {
  throw Error("{}: a graphnet source is a sample's folder, or a tree of them", input.name());
}

// Reading one runs it, so api/sources.cpp takes the files that were named. Only other text gets here.
void read_kernelbench(Input& input, ReadContext& /*reading*/) {
  throw Error("{}: a kernelbench source is a Python file", input.name());
}

// Formats that can hold another's text come before it.
constexpr Format kFormats[] = {
    {"onnx", "ONNX models", "", onnx::recognises, onnx::read},
    {"xlsx", "workbooks: each sheet is read as its CSV would be", "", nullptr, read_sheets},
    {"ort-profile", "ONNX Runtime's profiles, with their model", "", onnx::recognises_profile, onnx::read_profile},
    {"torch-trace", "PyTorch's profiler and execution traces", "", pytorch::recognises_trace, pytorch::read_trace},
    {"replay-ir", "TraceLens's replay IR of PyTorch operations", "", pytorch::recognises_replay_ir,
     pytorch::read_replay_ir},
    {"ck-json", "configurations for CK's run_ck_profiler.py", ".json", ck::recognises_json, ck::read_json,
     ck::write_json},
    {"jsonl", "convrig's problem records", ".jsonl", jsonl::recognises, jsonl::read, jsonl::write},
    {"tracelens", "TraceLens's CONV_fwd and CONV_bwd tables", "", pytorch::recognises_tracelens,
     pytorch::read_tracelens},
    {"csv", "convrig's problem records as a spreadsheet", ".csv", csv::recognises, csv::read, csv::write},
    {"shape-csv", "a Shape or Command column of MIOpenDriver commands", "", miopen::recognises_shape_csv,
     miopen::read_shape_csv, miopen::write_shape_csv},
    {"ck-dataset", "the CSV files of CK's tests", "", ck::recognises_dataset, ck::read_dataset, ck::write_dataset},
    {"miopen", "MIOpenDriver commands and MIOpen logs", ".txt", miopen::recognises, miopen::read, miopen::write,
     Search::everywhere},
    {"rocmlir", "rocMLIR's configurations and tuning databases", "", nullptr, miopen::read},
    {"miopen-db", "MIOpen's find-db and text perf-db", "", miopen::recognises_db, miopen::read_db},
    {"cudnn-log", "cuDNN's API logs", "", cudnn::recognises, cudnn::read, nullptr, Search::everywhere},
    {"onednn-log", "oneDNN's verbose logs", "", onednn::recognises_log, onednn::read_log, nullptr, Search::everywhere},
    {"ck", "ckProfiler commands", "", ck::recognises_commands, ck::read_commands, ck::write_commands,
     Search::everywhere},
    {"benchdnn", "benchdnn descriptors, batch files and output", "", onednn::recognises_benchdnn, onednn::read_benchdnn,
     onednn::write_benchdnn},
    {"hlo", "XLA's HLO modules, logs and errors", "", xla::recognises_hlo, xla::read_hlo, nullptr, Search::last_resort},
    {"stablehlo", "StableHLO and MHLO modules", "", xla::recognises_stablehlo, xla::read_stablehlo, nullptr,
     Search::last_resort},
    {"cudnn-graph", "cudnn-frontend's graphs in JSON", "", cudnn::recognises_frontend, cudnn::read_frontend, nullptr,
     Search::last_resort},
    {"torch-error", "PyTorch's reports of a cuDNN error", "", pytorch::recognises_error_report,
     pytorch::read_error_report, nullptr, Search::last_resort},
    {"miopen-keys", "the database keys in a MIOpen log without commands", "", miopen::recognises_logged_keys,
     miopen::read_logged_keys, nullptr, Search::last_resort},
    {"torch-layers", "printed PyTorch layers with their inputs' sizes", "", pytorch::recognises_layers,
     pytorch::read_layers, nullptr, Search::last_resort},
    {"graphnet", "GraphNet samples: a sample's folder, or a tree of them", "", nullptr, read_graphnet},
    {"kernelbench", "KernelBench's problems, which are run, and so only with --from", "", nullptr, read_kernelbench},
    {"torch", "a PyTorch script that runs and times each problem", ".py", nullptr, nullptr, scripts::write_torch},
    {"paddle", "a Paddle script that runs and times each problem", "", nullptr, nullptr, scripts::write_paddle},
};

template <typename Function>
const Format& format_with(Function Format::*function, std::string_view name, std::string_view verb) {
  std::vector<std::string_view> choices;
  for (const Format& format : kFormats) {
    if (format.*function == nullptr) continue;
    if (equal_ignoring_case(format.name, name)) return format;
    choices.push_back(format.name);
  }
  throw Error("{} is no format that convrig {}; it {} {}", in_quotes(name), verb, verb, join(choices, ", "));
}

}  // namespace

std::span<const Format> all_formats() { return kFormats; }

const Format& readable_format(std::string_view name) { return format_with(&Format::read, name, "reads"); }

const Format& writable_format(std::string_view name) { return format_with(&Format::write, name, "writes"); }

const Format& output_format(std::string_view name, std::string_view path, std::string_view on_stdout) {
  if (path.ends_with(".gz") || path.ends_with(".zst"))
    throw Error("convrig writes no compressed files; pipe its output through gzip or zstd");
  if (!name.empty()) return writable_format(name);
  if (path.empty() || path == "-" || path.starts_with("/dev/")) return writable_format(on_stdout);
  for (const Format& format : kFormats) {
    if (!format.extension.empty() && to_lower(path).ends_with(format.extension)) return format;
  }
  throw Error("the name {} does not tell which format to write; give --to FORMAT", in_quotes(path));
}

}  // namespace convrig::formats

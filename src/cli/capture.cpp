#include "api/capture.h"

#include <csignal>
#include <cstdio>

#include "cli/commands.h"
#include "cli/format_options.h"
#include "cli/grid_options.h"
#include "cli/miopen_logging.h"
#include "support/output_file.h"
#include "support/process/python.h"

namespace convrig::cli {
namespace {

// From now on only errors, and what was left out, reach the user.
void silence(Messages& messages) {
  messages.redirect([shown = messages.redirect({})](const std::string& line) {
    if (line.starts_with("error: ") || line.starts_with("left out: ")) shown(line);
  });
}

void save_captured_file(const api::WorkloadFile& file, Messages& messages) {
  write_workload_file(file);
  if (file.path.empty()) return;
  messages.say(fmt::format("wrote {} to {} as {}", counted(file.problems, "problem"), file.path, file.format));
}

class Capture final : public Command {
 public:
  void declare(Options& options) override {
    declare_model_options(options, request_.models);
    options.heading("A program");
    options.seconds(
        "--duration", [this](double seconds) { request_.duration_s = seconds; },
        "Stop the program this long after its start");
    options.heading("Models and programs");
    options.text("--python", "PATH", request_.models.python, process::kPythonHelp);
    options.flag("--fused", request_.models.fused, "Keep each layer's bias, residual and activation");
    options.flag("--quiet", quiet_, "Say nothing but errors and what was left out");
    options.flag("--verbose", request_.models.verbose, "List each layer of a model, or each process of a program");
    declare_output_options(options, request_.output);
  }

  bool take_program(const std::vector<std::string>& words) override {
    request_.program = words;
    return true;
  }

  int run(Messages& messages) override {
    if (list_) {
      for (const zoo::Model& model : zoo::all_models()) write_output("", std::string(model.name) + '\n');
      return 0;
    }
    if (quiet_) silence(messages);
    const auto rescue = [](const std::string& record) { std::fputs((record + '\n').c_str(), stderr); };
    const api::Captured captured = api::capture(request_, {save_captured_file, rescue}, messages);
    if (captured.program) {
      // This is how a calling shell learns to stop its loop on Ctrl-C.
      if (captured.program->signal != 0) std::raise(captured.program->signal);
      return captured.program->exit_code;
    }
    log_like_miopen(captured.models, captured.format, request_.output.path);
    return static_cast<int>(messages.exit_code());
  }

 private:
  void declare_model_options(Options& options, capture::ModelRequest& models) {
    options.heading("Models (lists give every combination)");
    const auto add_model = [&models](const std::string& name) { models.models.push_back(name); };
    options.list("--model", add_model, "A built-in, torchvision or timm model, or all (default: resnet18)");
    suggest_models(options);
    options.list("MODEL", add_model, "The same as --model");
    suggest_models(options);
    declare_sizes(options, "--batch-size", models.grid.batches, "Batch size (default: 4)");
    declare_grid_options(options, models.grid);
    options.value(
        "--preset", "NAME",
        [&models](const std::string& text) { models.preset = parse_named<capture::Preset>(text, "--preset"); },
        "CK's grid of models and sizes: small, half or full. -o FOLDER/ writes its two CSV files");
    options.suggest(kNames<capture::Preset>);
    options.list(
        "--precision,--dtype",
        [&models](const std::string& text) { models.dtypes.push_back(parse_dtype(text, "--precision")); },
        "fp32 (default), fp16, bf16, or another dtype");
    options.suggest(kNames<Dtype>);
    options.list(
        "--layout", [&models](const std::string& text) { models.layouts.push_back(parse_layout(text, "--layout")); },
        "Replace the layout: " + join(kNames<Layout>, ", "));
    options.suggest(kNames<Layout>);
    options.flag("--training", models.training, "Add the backward passes");
    options.value(
        "--device", "NAME",
        [&models](const std::string& text) { models.device = parse_named<capture::Device>(text, "--device"); },
        "cuda or cpu runs the real model there; auto (default) needs no device");
    options.suggest(kNames<capture::Device>);
    options.flag("--list", list_, "Print the names of the built-in models");
  }

  api::CaptureRequest request_;
  bool quiet_ = false;
  bool list_ = false;
};

}  // namespace

std::unique_ptr<Command> make_capture() { return std::make_unique<Capture>(); }

}  // namespace convrig::cli

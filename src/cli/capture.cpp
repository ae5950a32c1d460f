#include "cli/capture.h"

#include "cli/format_options.h"
#include "cli/grid_options.h"
#include "support/output_file.h"
#include "support/process/python.h"
#include "workloads/capture/dataset.h"
#include "workloads/capture/models.h"
#include "workloads/capture/output.h"
#include "workloads/capture/program.h"

namespace convrig::cli {
namespace {

// From now on only errors, and what was left out, reach the user.
void silence(Messages& messages) {
  messages.redirect([shown = messages.redirect({})](const std::string& line) {
    if (line.starts_with("error: ") || line.starts_with("left out: ")) shown(line);
  });
}

class Capture final : public Command {
 public:
  void declare(Options& options) override {
    declare_model_options(options);
    options.heading("A program (convrig capture [OPTIONS] -- PROGRAM ARGS...)");
    options.seconds(
        "--duration", [this](double seconds) { duration_s_ = seconds; }, "Stop it this long after its start");
    options.heading("Either");
    options.text("--python", "PATH", models_.python, process::kPythonHelp);
    options.flag("--quiet", quiet_, "Say nothing but errors and what was left out");
    options.flag("--verbose", models_.verbose, "List each layer of a model, or each process of a program");
    output_.declare(options);
  }

  bool take_program(const std::vector<std::string>& words) override {
    program_ = words;
    return true;
  }

  int run(Messages& messages) override {
    if (list_) {
      for (const zoo::Model& model : zoo::all_models()) write_output("", std::string(model.name) + '\n');
      return 0;
    }
    if (quiet_) silence(messages);
    if (capture::names_folder(output_.path())) output_.default_to(kDatasetFormat);
    const formats::Format& format = output_.format();
    if (capture::names_folder(output_.path()) && format.name != kDatasetFormat) {
      throw Error("{} is a folder; only {} is written to one", output_.path(), kDatasetFormat);
    }
    require_writable(output_.path());
    if (program_) return run_program(messages);
    if (duration_s_) throw Error("--duration is for a program, which follows --");
    if (models_.preset && format.name == "csv") {
      messages.warn("this is convrig's own CSV; for CK's, give -o FOLDER/ or --to ck-dataset");
    }
    const Workload workload = capture::capture_models(models_, messages);
    write(workload, messages);
    capture::log_like_miopen(workload, format, output_.path());
    return static_cast<int>(messages.exit_code());
  }

 private:
  static constexpr std::string_view kDatasetFormat = "ck-dataset";

  void declare_model_options(Options& options) {
    options.heading("Models (lists give every combination)");
    const auto add_model = [this](const std::string& name) { models_.models.push_back(name); };
    options.list("--model", add_model, "A built-in, torchvision or timm model, or all (default: resnet18)");
    suggest_models(options);
    options.list("MODEL", add_model, "The same as --model");
    suggest_models(options);
    declare_sizes(options, "--batch-size", models_.grid.batches, "Batch size (default: 4)");
    declare_grid_options(options, models_.grid);
    options.value(
        "--preset", "NAME",
        [this](const std::string& text) { models_.preset = parse_named<capture::Preset>(text, "--preset"); },
        "CK's grid of models and sizes: small, half or full. -o FOLDER/ writes its two CSV files");
    options.suggest(kNames<capture::Preset>);
    options.list(
        "--precision,--dtype",
        [this](const std::string& text) { models_.dtypes.push_back(parse_dtype(text, "--precision")); },
        "fp32 (default), fp16, bf16, or another dtype");
    options.suggest(kNames<Dtype>);
    options.list(
        "--layout", [this](const std::string& text) { models_.layouts.push_back(parse_layout(text, "--layout")); },
        "Replace the layout: " + join(kNames<Layout>, ", "));
    options.suggest(kNames<Layout>);
    options.flag("--training", models_.training, "Add the backward passes");
    options.value(
        "--device", "NAME",
        [this](const std::string& text) { models_.device = parse_named<capture::Device>(text, "--device"); },
        "cuda or cpu runs the real model there; auto (default) needs no device");
    options.suggest(kNames<capture::Device>);
    options.flag("--list", list_, "Print the names of the built-in models");
  }

  int run_program(Messages& messages) const {
    if (program_->empty()) throw Error("no program follows --");
    if (models_.describes_models()) {
      throw Error("a program is captured as it runs, so it takes no model options; 'convrig convert' alters a capture");
    }
    const auto write_workload = [this](const Workload& workload, Messages& to) { write(workload, to); };
    return capture::capture_program(
        {*program_, models_.python, duration_s_, models_.verbose, output_.path(), write_workload}, messages);
  }

  void write(const Workload& workload, Messages& messages) const {
    if (output_.format().name != kDatasetFormat) return write_file(output_, workload, messages);
    const Workload named = capture::with_test_names(workload);
    if (!capture::names_folder(output_.path())) return write_file(output_, named, messages);
    for (const auto& [path, share] : capture::dataset_files(named, output_.path())) {
      write_file(output_.at(path), share, messages);
    }
  }

  static void write_file(const OutputOptions& output, const Workload& workload, Messages& messages) {
    const int64_t written = output.write(workload, messages);
    if (output.path().empty()) return;
    messages.say(fmt::format("wrote {} to {} as {}", counted(written, "problem"), output.path(), output.format().name));
  }

  capture::ModelRequest models_;
  std::optional<std::vector<std::string>> program_;
  std::optional<double> duration_s_;
  bool quiet_ = false;
  bool list_ = false;
  OutputOptions output_{"miopen"};
};

}  // namespace

std::unique_ptr<Command> make_capture() { return std::make_unique<Capture>(); }

}  // namespace convrig::cli

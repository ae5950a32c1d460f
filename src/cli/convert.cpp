#include "api/convert.h"

#include "cli/commands.h"
#include "cli/format_options.h"
#include "cli/source_options.h"

namespace convrig::cli {
namespace {

class Convert final : public Command {
 public:
  void declare(Options& options) override {
    declare_source_options(options, request_.sources);
    declare_output_options(options, request_.output);
  }

  int run(Messages& messages) override {
    const auto [workload, file] = api::convert(request_, messages);
    write_workload_file(file);
    const int64_t left_out = messages.left_out_count();
    if (!file.path.empty() || left_out > 0) {
      messages.say(fmt::format("read {}; wrote {} as {}{}", formats::summary_of(workload),
                               counted(file.problems, "problem"), file.format,
                               left_out > 0 ? fmt::format("; {} left out", left_out) : ""));
    }
    return static_cast<int>(messages.exit_code());
  }

 private:
  api::ConvertRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_convert() { return std::make_unique<Convert>(); }

}  // namespace convrig::cli

#include "cli/convert.h"

#include "api/overwriting.h"
#include "cli/format_options.h"
#include "cli/source_options.h"

namespace convrig::cli {
namespace {

class Convert final : public Command {
 public:
  void declare(Options& options) override {
    sources_.declare(options);
    output_.declare(options);
  }

  int run(Messages& messages) override {
    const formats::Format& format = output_.format();
    refuse_to_overwrite_sources(output_.path(), sources_.named());
    const Workload workload = sources_.load(messages);
    const int64_t written = output_.write(workload, messages);
    const int64_t left_out = messages.left_out_count();
    if (!output_.path().empty() || left_out > 0) {
      messages.say(fmt::format("read {}; wrote {} as {}{}", formats::summary_of(workload), counted(written, "problem"),
                               format.name, left_out > 0 ? fmt::format("; {} left out", left_out) : ""));
    }
    return static_cast<int>(messages.exit_code());
  }

 private:
  SourceOptions sources_;
  OutputOptions output_{"jsonl"};
};

}  // namespace

std::unique_ptr<Command> make_convert() { return std::make_unique<Convert>(); }

}  // namespace convrig::cli

#include <filesystem>

#include "cli/commands.h"
#include "cli/manual.h"
#include "support/error.h"
#include "support/output_file.h"

namespace convrig::cli {
namespace {

// Run by the build: writes the man pages and the shells' completions, each in its usual place under share/.
class Describe final : public Command {
 public:
  void declare(Options& options) override { options.text("-o,--output", "FOLDER", share_, "A share/ folder"); }

  int run(Messages& /*messages*/) override {
    if (share_.empty()) throw Error("name the folder, with -o");
    Manual manual;
    for (const CommandEntry& entry : all_commands()) {
      if (*entry.summary != 0) manual.push_back({entry, options_of(entry)});
    }
    write("man/man1/convrig.1", main_man_page(manual));
    for (const CommandInfo& command : manual) {
      write(fmt::format("man/man1/convrig-{}.1", command.entry.name), man_page(command));
    }
    write("bash-completion/completions/convrig", bash_completion(manual));
    write("zsh/site-functions/_convrig", zsh_completion(manual));
    write("fish/vendor_completions.d/convrig.fish", fish_completion(manual));
    return 0;
  }

 private:
  void write(const std::string& file, std::string_view text) const {
    const std::filesystem::path path = std::filesystem::path(share_) / file;
    std::filesystem::create_directories(path.parent_path());
    write_output(path, text);
  }

  std::string share_;
};

}  // namespace

std::unique_ptr<Command> make_describe() { return std::make_unique<Describe>(); }

}  // namespace convrig::cli

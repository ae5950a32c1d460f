#include "api/info.h"

#include "cli/commands.h"
#include "support/output_file.h"
#include "support/process/python.h"
#include "support/terminal.h"

namespace convrig::cli {
namespace {

std::string inventory_line(std::string_view lead, std::string_view text) {
  return paragraph(fmt::format("  {:<12} ", printable(lead)), printable(text));
}

std::string inventory_lines(const std::vector<api::Inventory::Item>& items) {
  std::string lines;
  for (const auto& [name, text, is_missing] : items)
    lines += inventory_line(name, is_missing ? "missing: " + text : text);
  return lines;
}

class Info final : public Command {
 public:
  void declare(Options& options) override {
    options.text("--cudnn", "PATH", request_.cudnn_path, "libcudnn.so.9 or its folder");
    options.text("--python", "PATH", request_.python, process::kPythonHelp);
  }

  int run(Messages& /*messages*/) override {
    const api::Inventory found = api::info(request_);
    std::string text = fmt::format("convrig {}\n\nDevices\n{}\nBack ends\n{}\nFormats\n", CONVRIG_VERSION,
                                   inventory_lines(found.devices), inventory_lines(found.backends));
    for (const formats::Format& format : found.formats) {
      text += inventory_line(fmt::format("{:<13}{:<5}{:<6}", format.name, format.read != nullptr ? "read" : "",
                                         format.write != nullptr ? "write" : ""),
                             format.summary);
    }
    write_output("-", text);
    return 0;
  }

 private:
  runners::Request request_;
};

}  // namespace

std::unique_ptr<Command> make_info() { return std::make_unique<Info>(); }

}  // namespace convrig::cli

#include "cli/answer_options.h"

#include <unistd.h>

#include <filesystem>

#include "core/output_file.h"
#include "formats/result_rows.h"
#include "formats/source.h"
#include "report/progress.h"

namespace convrig::cli {

void AnswerOptions::declare(Options& options) {
  options.heading("Output");
  options.value(
      "--format", "FORMAT",
      [this](const std::string& text) { format_ = parse_named<report::AnswerFormat>(text, "--format"); },
      join(kNames<report::AnswerFormat>, ", ") + " (default: by extension, or text)");
  options.suggest(kNames<report::AnswerFormat>);
  options.text("-o,--output", "FILE", path_, "Where to write (default: stdout)");
}

report::AnswerFormat AnswerOptions::format(const std::vector<std::string>& inputs) const {
  refuse_to_overwrite(path_, inputs);
  return report::choose_answer_format(format_, path_);
}

bool AnswerOptions::colour() const { return !to_file() && report::takes_colour(STDOUT_FILENO); }

void AnswerOptions::write(std::string_view text) const { write_output(path_, text); }

void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (std::filesystem::equivalent(input, output, ignored))
      throw Error("{} is read here, so it cannot be written too", output);
    if (!std::filesystem::is_directory(input, ignored)) continue;
    for (const std::string& file : formats::files_under(input)) {
      if (!std::filesystem::equivalent(file, output, ignored)) continue;
      formats::Input content(file, formats::open_file(file));
      if (formats::holds_result_rows(content)) refuse_to_overwrite(output, {file});
    }
  }
}

}  // namespace convrig::cli

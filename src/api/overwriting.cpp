#include "api/overwriting.h"

#include <filesystem>

#include "results/store/result_rows.h"
#include "workloads/formats/source.h"

namespace convrig::api {
namespace {

void refuse_if_read(const std::string& output, const std::vector<std::string>& inputs,
                    bool (*counts_in_folder)(const std::string& file)) {
  std::error_code ignored;
  if (output == "-" || !std::filesystem::is_regular_file(output, ignored)) return;
  const auto is_output = [&](const std::string& path) { return std::filesystem::equivalent(path, output, ignored); };
  for (const std::string& input : inputs) {
    if (is_output(input == "-" ? "/dev/stdin" : input))
      throw Error("{} is read here, so it cannot be written too", output);
    if (!std::filesystem::is_directory(input, ignored)) continue;
    for (const std::string& file : formats::files_under(input)) {
      if (is_output(file) && counts_in_folder(file))
        throw Error("{} lies in {}, which is read here, so it cannot be written too", output, input);
    }
  }
}

}  // namespace

void refuse_to_overwrite_sources(const std::string& output, const std::vector<std::string>& sources) {
  refuse_if_read(output, sources, [](const std::string&) { return true; });
}

void refuse_to_overwrite_results(const std::string& output, const std::vector<std::string>& inputs) {
  refuse_if_read(output, inputs, [](const std::string& file) {
    Input content(file, open_file(file));
    return store::holds_result_rows(content);
  });
}

}  // namespace convrig::api

#include <algorithm>
#include <filesystem>

#include "support/io/continued_lines.h"
#include "workloads/formats/onednn/batch_options.h"
#include "workloads/formats/onednn/benchdnn.h"
#include "workloads/formats/onednn/descriptor.h"

namespace convrig::formats::onednn {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDeepestInclude = 32;
constexpr int64_t kMostIncludes = 10'000;
constexpr uintmax_t kMostIncludedBytes = uintmax_t{64} << 20;

// It starts with a key and a number, and has channels.
bool looks_like_descriptor(std::string_view word) {
  const std::string sizes = to_lower(word.substr(0, word.find_first_of("n\"")));
  const auto has_key = [&](std::string_view key) {
    const size_t position = sizes.find(key);
    return position != std::string::npos && position + key.size() < sizes.size() &&
           is_digit(sizes[position + key.size()]);
  };
  return !sizes.empty() && is_letter(sizes[0]) &&
         (has_key("ic") || has_key("oc") || (sizes.starts_with("mb") && has_key("mb")));
}

bool is_batch_option(std::string_view word) {
  return word.starts_with("--") || (word.starts_with("-v") && word.size() < 5);
}

// A command line names the program; benchdnn's own output names each case after __REPRO.
bool starts_command(std::string_view word) {
  return !word.starts_with("--") &&
         (word.ends_with("benchdnn") || word.ends_with("benchdnn.exe") || word == "__REPRO:");
}

// A descriptor's name may hold these marks, in quotes.
size_t end_of_shell_command(std::string_view word) {
  if (word == "&") return 0;
  const std::string_view unquoted = word.substr(0, word.find_first_of("\"'"));
  const size_t end = std::min({unquoted.find(';'), unquoted.find("&&"), unquoted.find("||")});
  return end != std::string_view::npos || unquoted == word ? end : word.find_first_of(";&|", word.find_last_of("\"'"));
}

std::vector<std::vector<std::string_view>> shell_commands_in(const std::vector<std::string_view>& words) {
  std::vector<std::vector<std::string_view>> commands(1);
  for (std::string_view word : words) {
    for (size_t end = 0; (end = end_of_shell_command(word)) != std::string_view::npos; commands.emplace_back()) {
      if (end > 0) commands.back().push_back(word.substr(0, end));
      word.remove_prefix(std::min(word.find_first_not_of(";&|", end), word.size()));
    }
    if (!word.empty()) commands.back().push_back(word);
  }
  return commands;
}

bool is_descriptor_and_no_file(std::string_view word) {
  return looks_like_descriptor(word) && word.substr(0, word.find('"')).find_first_of("./") == std::string_view::npos;
}

// By the program's name, or else by a descriptor after a variable or an option, which `echo` or `mkdir` would lack.
bool may_run_benchdnn(const std::vector<std::string_view>& command) {
  const auto is_sign = [](std::string_view word) { return word[0] == '$' || word.starts_with("--"); };
  const auto sign = std::find_if(command.begin(), command.end(), is_sign);
  return std::any_of(command.begin(), command.end(), starts_command) ||
         std::any_of(sign, command.end(), is_descriptor_and_no_file);
}

bool is_other_driver(std::string_view option) {
  return contains(
      " --binary --bnorm --brgemm --concat --eltwise --gnorm --graph --ip --lnorm --lrn --matmul --pool"
      " --prelu --reduction --reorder --resampling --rnn --self --shuffle --softmax --sum --zeropad ",
      fmt::format(" {} ", option));
}

// "res4*3" stands for three layers, and "a*5&b" for six. Leaves the first part's name.
int64_t take_layer_count(std::string_view& name) {
  int64_t total = 0;
  const std::vector<std::string_view> parts = split(name, '&');
  for (const std::string_view part : parts) {
    const size_t star = part.rfind('*');
    const auto count = star != std::string_view::npos ? to_integer(part.substr(star + 1)) : std::nullopt;
    if (total == 0) name = count ? part.substr(0, star) : part;
    if (__builtin_add_overflow(total, std::max<int64_t>(count.value_or(1), 1), &total)) {
      throw Refusal("the count overflows 64 bits");
    }
  }
  return total;
}

// The file does not say which driver it is for; oneDNN tells by the folder.
bool path_says_deconv(const fs::path& path) {
  return contains(to_lower(path.filename().string()), "deconv") || path.parent_path().filename() == "deconv";
}

class BatchReader {
 public:
  BatchReader(const Input& input, ReadContext& reading)
      : reading_(reading),
        transposed_(reading.options().deconv || path_says_deconv(input.name())),
        by_name_alone_(transposed_ && !reading.options().deconv) {}

  void read(Input& input) {
    std::error_code ignored;
    open_files_.push_back(fs::canonical(input.name(), ignored));
    const fs::path folder = fs::path(input.name()).parent_path();
    if (std::find(folders_.begin(), folders_.end(), folder) == folders_.end()) folders_.push_back(folder);
    ContinuedLines lines(input, "", is_descriptor_and_no_file);
    while (const auto line = lines.next()) read_line(split_words(*line), input, lines.first_line());
    open_files_.pop_back();
  }

  const std::string& limit_passed() const { return limit_passed_; }

 private:
  void read_line(std::vector<std::string_view> words, Input& input, int64_t line) {
    // The writer's own note, at the top of its files.
    if (words.size() == 4 && words[0] == "#" && words[1] == "benchdnn" && words[3] == "--batch=FILE") {
      transposed_ = words[2] == "--deconv";
      by_name_alone_ = false;
    }
    const auto is_comment = [](std::string_view word) { return word[0] == '#'; };
    words.erase(std::find_if(words.begin(), words.end(), is_comment), words.end());
    if (std::none_of(words.begin(), words.end(), starts_command)) return read_command(std::move(words), input, line);
    for (std::vector<std::string_view>& command : shell_commands_in(words)) {
      if (may_run_benchdnn(command)) read_command(std::move(command), input, line);
    }
  }

  void read_command(std::vector<std::string_view> words, Input& input, int64_t line) {
    const auto ends_command = [](std::string_view word) {
      return word[0] == '|' || word[0] == '>' || word.starts_with("2>") || word.starts_with("&>");
    };
    words.erase(std::find_if(words.begin(), words.end(), ends_command), words.end());
    if (const auto program = std::find_if(words.rbegin(), words.rend(), starts_command); program != words.rend()) {
      // Older versions leave the driver out of a __REPRO line, which is then that of the command above.
      if (*program != "__REPRO:") choose_driver(reading_.options().deconv ? "--deconv" : "--conv");
      words.erase(words.begin(), program.base());
      options_ = BatchOptions();
      in_program_output_ = true;
    } else if (!words.empty() && std::none_of(words.begin(), words.end(), looks_like_descriptor) &&
               !is_batch_option(words[0])) {
      if (!in_program_output_)
        reading_.messages().warn(input.place(line) + ": skipped a line with no option or descriptor");
      return;
    } else if (!words.empty() && (words[0].starts_with("perf,") || contains(words[0], "_verbose,"))) {
      return;
    }
    for (const std::string_view word : words) {
      if (!limit_passed_.empty()) return input.give_up(limit_passed_);
      try {
        is_batch_option(word) ? take_option(word, input) : take_descriptor(word, input, line);
      } catch (const Error& error) {
        reading_.refuse(input, line, error.what());
      }
    }
  }

  void choose_driver(std::string_view option) {
    transposed_ = option == "--deconv";
    by_name_alone_ = false;
    for_other_driver_ = is_other_driver(option);
  }

  void take_option(std::string_view word, const Input& input) {
    const std::string_view option = word.substr(0, word.find('='));
    std::string value(word.substr(std::min(word.size(), option.size() + 1)));
    std::erase_if(value, [](char c) { return c == '"' || c == '\''; });
    if (option == "--conv" || option == "--deconv" || is_other_driver(option)) {
      choose_driver(option);
    } else if (for_other_driver_) {
      reading_.explain_emptiness("its commands are for benchdnn's other drivers");
    } else if (option == "--batch") {
      include(value, input);
    } else {
      if (option == "--match" && !value.empty())
        reading_.messages().warn("--match is not honoured: every problem is read");
      options_.set(option, value);
    }
  }

  void take_descriptor(std::string_view word, const Input& input, int64_t line) {
    if (for_other_driver_ || !reading_.next_item()) return;
    if (word.size() > 2 && (word[0] == '\'' || word[0] == '"') && word.back() == word[0])
      word = word.substr(1, word.size() - 2);
    if (std::exchange(by_name_alone_, false)) {
      reading_.messages().warn(
          input.name() +
          " is read as transposed layers, since its path says deconv; a first line of --conv overrides that");
    }
    Descriptor descriptor = parse_descriptor(word, transposed_);
    const int64_t count = take_layer_count(descriptor.name);
    for (Entry& entry : options_.combinations(descriptor.problem, count, input.place(line), reading_)) {
      entry.name = descriptor.name;
      entry.origin = input.place(line);
      reading_.add(std::move(entry));
    }
    const bool name_is_closed = word.ends_with('"') && std::count(word.begin(), word.end(), '"') > 1;
    if (!name_is_closed) reading_.warn_if_unfinished(input);
  }

  fs::path find_included(const std::string& name, const Input& from) const {
    std::vector<fs::path> folders{fs::path(from.name()).parent_path(), ""};
    folders.insert(folders.end(), folders_.begin(), folders_.end());
    std::error_code ignored;
    for (const fs::path& folder : folders) {
      if (fs::is_regular_file(folder / name, ignored)) return (folder / name).lexically_normal();
    }
    throw Refusal("the batch file {} is neither beside this one nor in the working directory", in_quotes(name));
  }

  void include(const std::string& name, const Input& from) {
    if (!reading_.options().follow_includes) throw Refusal("includes are not followed");
    const fs::path path = find_included(name, from);
    std::error_code ignored;
    if (std::count(open_files_.begin(), open_files_.end(), fs::canonical(path, ignored)) > 0) {
      throw Refusal("the batch file {} includes itself, in a cycle", in_quotes(name));
    }
    included_bytes_ += fs::file_size(path, ignored);
    if (open_files_.size() > kDeepestInclude) {
      limit_passed_ = fmt::format("includes are nested deeper than the limit of {}", kDeepestInclude);
    } else if (++includes_ > kMostIncludes || included_bytes_ > kMostIncludedBytes) {
      limit_passed_ =
          fmt::format("the includes pass the limit of {} files or {} MiB", kMostIncludes, kMostIncludedBytes >> 20);
    } else {
      Input included(path.string(), open_file(fs::absolute(path).string()));
      read(included);
      if (limit_passed_.empty() && !included.failure().empty())
        throw Refusal("{}: {}", included.name(), included.failure());
    }
  }

  ReadContext& reading_;
  BatchOptions options_;
  bool transposed_;
  bool by_name_alone_;
  bool for_other_driver_ = false;
  bool in_program_output_ = false;
  std::vector<fs::path> open_files_;
  std::vector<fs::path> folders_;
  int64_t includes_ = 0;
  uintmax_t included_bytes_ = 0;
  std::string limit_passed_;
};

}  // namespace

bool recognises_benchdnn(std::string_view text) {
  Input input("", open_text(std::string(text)));
  for (ContinuedLines lines(input, "", is_descriptor_and_no_file); const auto line = lines.next();) {
    const std::vector<std::string_view> words = split_words(*line);
    for (const std::string_view word : words) {
      if (word.starts_with('#')) break;
      const bool is_batch_line = words[0].starts_with("--") || contains(*line, "benchdnn");
      const std::string lower = to_lower(word);
      const bool has_filter = contains(lower, "kh") || contains(lower, "kw") || contains(lower, "kd");
      if (word.starts_with("--batch=") ? is_batch_line
                                       : has_filter && !contains(word, "_verbose,") && looks_like_descriptor(word))
        return true;
    }
  }
  return false;
}

void read_benchdnn(Input& input, ReadContext& reading) {
  BatchReader reader(input, reading);
  reader.read(input);
  if (!reader.limit_passed().empty()) input.give_up(reader.limit_passed());
}

}  // namespace convrig::formats::onednn

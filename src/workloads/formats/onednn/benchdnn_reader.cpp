#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "support/io/decoration.h"
#include "workloads/formats/onednn/batch_options.h"
#include "workloads/formats/onednn/benchdnn.h"
#include "workloads/formats/onednn/benchdnn_lines.h"
#include "workloads/formats/onednn/descriptor.h"

namespace convrig::formats::onednn {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDeepestInclude = 32;
constexpr int64_t kMostIncludes = 10'000;
constexpr uintmax_t kMostIncludedBytes = uintmax_t{64} << 20;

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

// Output restates a case at each stage, and restates the command that was typed.
class Cases {
 public:
  void add(const Entry& entry, Stage stage) {
    validate(entry.problem);
    const auto [position, is_new] = positions_.try_emplace(entry.problem, rows_.size());
    if (is_new) rows_.push_back({entry});
    int64_t& count = rows_[position->second].counts[static_cast<size_t>(stage)];
    if (count > std::numeric_limits<int64_t>::max() - entry.count) throw Refusal("the count overflows 64 bits");
    count += entry.count;
    Entry& first = rows_[position->second].entry;
    if (first.name.empty()) first.name = entry.name;
  }

  void add_to(ReadContext& reading) {
    for (Row& row : rows_) {
      const int64_t shown = *std::max_element(row.counts.begin() + 1, row.counts.end());
      row.entry.count = shown > 0 ? shown : row.counts[0];
      reading.add(std::move(row.entry));
    }
  }

 private:
  struct Row {
    Entry entry;
    std::array<int64_t, 6> counts{};  // By Stage.
  };

  std::vector<Row> rows_;
  std::unordered_map<Problem, size_t, ProblemHash> positions_;
};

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
    int64_t fences = 0;
    bool in_table = false;
    for (ContinuedLines lines(input, batch_line_rules()); const auto line = lines.next();) {
      // Each code fence is a batch file of its own.
      if (std::exchange(fences, input.fences()) != input.fences()) options_ = BatchOptions();
      in_table = is_table_rule(*line) || (in_table && contains(*line, "|"));
      in_summary_ = contains(*line, "Failed cases summary") || (in_summary_ && !trim(*line).starts_with("tests:"));
      take_writers_note(*line);
      for (const BatchWords& some : batch_words_in(*line, in_table)) read_words(some, input, lines);
    }
    open_files_.pop_back();
  }

  const std::string& limit_passed() const { return limit_passed_; }
  Cases& cases() { return cases_; }

 private:
  // At the top of the writer's files.
  void take_writers_note(std::string_view line) {
    const std::vector<std::string_view> words = split_words(trim(line).starts_with('#') ? line : "");
    if (words.size() == 4 && words[0] == "#" && words[1] == "benchdnn" && words[3] == "--batch=FILE") {
      transposed_ = words[2] == "--deconv";
      by_name_alone_ = false;
    }
  }

  void read_words(const BatchWords& some, Input& input, const ContinuedLines& lines) {
    if (!some.warning.empty()) reading_.messages().warn(fmt::format("{}: {}", lines.place(), some.warning));
    if (some.words.empty() && !some.names_program && some.stage == Stage::typed) return;
    // Older versions leave the driver out of their output, which is then that of the command above.
    if (some.names_program || some.stands_alone) choose_driver(reading_.options().deconv ? "--deconv" : "--conv");
    if (some.names_program || some.stands_alone || some.stage != Stage::typed) {
      options_ = BatchOptions();
      stage_ = in_summary_ && some.stage == Stage::reported ? Stage::summarised : some.stage;
    }
    for (const std::string& word : some.words) {
      if (!limit_passed_.empty()) return input.give_up(limit_passed_);
      try {
        is_batch_option(word) ? take_option(word, input) : take_descriptor(word, input, lines);
      } catch (const Error& error) {
        reading_.refuse(input, lines.first_line(), error.what());
      }
    }
    if (some.stands_alone) options_ = BatchOptions();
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

  void take_descriptor(std::string_view word, const Input& input, const ContinuedLines& lines) {
    // A line of output has one case, which may be wrapped onto the next line.
    const Stage stage = std::exchange(stage_, Stage::typed);
    if (for_other_driver_ || !reading_.next_item()) return;
    lines.require_certain();
    if (word.size() > 2 && (word[0] == '\'' || word[0] == '"') && word.back() == word[0])
      word = word.substr(1, word.size() - 2);
    if (std::exchange(by_name_alone_, false)) {
      reading_.messages().warn(
          input.name() +
          " is read as transposed layers, since its path says deconv; a first line of --conv overrides that");
    }
    Descriptor descriptor = parse_descriptor(word, transposed_);
    const int64_t count = take_layer_count(descriptor.name);
    for (Entry& entry : options_.combinations(descriptor.problem, count, lines.place(), reading_)) {
      entry.name = descriptor.name;
      entry.origin = lines.place();
      entry.problem.epilogue = reading_.kept(entry.problem.epilogue);
      cases_.add(entry, stage);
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
  bool in_summary_ = false;  // Of the failed cases, which a run lists again at its end.
  Stage stage_ = Stage::typed;
  Cases cases_;
  std::vector<fs::path> open_files_;
  std::vector<fs::path> folders_;
  int64_t includes_ = 0;
  uintmax_t included_bytes_ = 0;
  std::string limit_passed_;
};

}  // namespace

bool recognises_benchdnn(std::string_view text) {
  Input input("", open_view(text));
  for (ContinuedLines lines(input, batch_line_rules()); const auto line = lines.next();) {
    std::string plain(*line);
    std::ranges::replace_if(
        plain,
        [](char c) {
          return contains("`|*<>", {&c, 1});
        },
        ' ');
    const std::vector<std::string_view> words = split_words(plain);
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
  reader.cases().add_to(reading);
  if (!reader.limit_passed().empty()) input.give_up(reader.limit_passed());
}

}  // namespace convrig::formats::onednn

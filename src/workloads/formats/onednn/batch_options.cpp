#include "workloads/formats/onednn/batch_options.h"

#include <algorithm>

#include "workloads/formats/onednn/descriptor.h"
#include "workloads/formats/onednn/post_ops.h"

namespace convrig::formats::onednn {
namespace {

constexpr std::string_view kRepeatingOptions =
    " --alg --wtag --strides --attr-scales --attr-oscale --attr-zero-points --attr-scratchpad"
    " --attr-acc-mode --attr-rounding-mode --attr-deterministic --attr-dropout --attr-precomputed-reductions --attr"
    " --ctx-init --ctx-exe ";
// These say how benchdnn runs, not what.
constexpr std::string_view kRunningOptions =
    " --mode --mode-modifier --engine --verbose --skip-impl --impl --global-skip-impl --global-impl --match --start"
    " --allow-enum-tags-only --allow-unimpl --attr-same-pd-check --canonical --check-ref-impl --cold-cache --summary"
    " --cpu-isa-hints --execution-mode --fast-ref --fast-ref-gpu --fix-times-per-prb --max-ms-per-prb --mem-check"
    " --memory-kind --num-streams --perf-template --repeats-per-prb --stream-kind --buffer-prefix ";

// An empty value restores the default.
template <typename Parse>
auto list_of(std::string_view values, std::string_view usual, Parse parse) {
  std::vector<decltype(parse(usual))> list;
  for (const std::string_view value : split(values, ',')) list.push_back(parse(value.empty() ? usual : value));
  return list;
}

Direction direction_of_word(std::string_view word) {
  const std::string upper = to_upper(word);
  if (upper == "FWD_B" || upper == "FWD_D" || upper == "FWD_I") return Direction::fwd;
  if (upper == "BWD_D") return Direction::bwd_data;
  if (upper == "BWD_W" || upper == "BWD_WB") return Direction::bwd_weight;
  throw Refusal("--dir is {}; expected FWD_B, FWD_D, FWD_I, BWD_D, BWD_W or BWD_WB", in_quotes(word));
}

// "f16", "u8:s8:s32", or without colons in the older --cfg: "u8s8s32", "f32_wino".
std::vector<std::string> type_words(std::string_view text) {
  if (contains(text, ":") || text.starts_with("f8_") || text.starts_with("f4_")) {
    const auto words = split(text, ':');
    return {words.begin(), words.end()};
  }
  std::vector<std::string> words;
  text = text.substr(0, text.find('_'));
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == 0 || (is_digit(text[i - 1]) && !is_digit(text[i]))) words.emplace_back();
    words.back() += text[i];
  }
  return words;
}

// Case matters only in a tag of letters such as aBcd16b.
std::string tag_of(std::string_view word) {
  std::string lower = to_lower(word);
  if (contains(" any abx axb ncw nchw ncdhw nwc nhwc ndhwc ", fmt::format(" {} ", lower))) return lower;
  const auto has_only = [&](std::string_view letters) { return lower.find_first_not_of(letters) == std::string::npos; };
  if (!has_only("abcdefx0123456789") && !has_only("ncdhw0123456789"))
    throw Refusal("{} is no layout tag", in_quotes(word));
  return std::string(word);
}

int64_t batch_size_of(std::string_view word) {
  const int64_t size = parse_integer(word, "--mb");
  if (size < 0) throw Refusal("--mb is {}; it cannot be negative", size);
  return size;
}

}  // namespace

void BatchOptions::set(std::string_view option, std::string_view value) {
  const std::string key(option == "--cfg" ? "--dt" : option);
  refused_.insert(key);
  apply(option, value);
  refused_.erase(key);
}

void BatchOptions::apply(std::string_view option, std::string_view value) {
  const auto is_in = [&](std::string_view options) { return contains(options, fmt::format(" {} ", option)); };
  if (option == "--reset") {
    *this = BatchOptions();
  } else if (option == "--dir") {
    directions_ = list_of(value, "FWD_B", [](std::string_view word) {
      return Pass{direction_of_word(word), to_upper(word).ends_with('B')};
    });
  } else if (option == "--bia-dt" || option == "--attr-post-ops") {
    (option == "--bia-dt" ? bias_types_ : post_ops_) = list_of(value, "", to_lower);
  } else if (option == "--dt" || option == "--cfg") {
    types_ = list_of(value, "f32", [&](std::string_view text) {
      const std::vector<std::string> words = type_words(text);
      if (words.size() != 1 && words.size() != 3)
        throw Refusal("{} is {}; expected one type or three", option, in_quotes(text));
      return Types{words.front(), words.back()};
    });
  } else if (option == "--stag" || option == "--dtag") {
    (option == "--stag" ? source_tags_ : destination_tags_) = list_of(value, "any", tag_of);
  } else if (option == "--attr-fpmath") {
    allows_tf32_ = list_of(value, "strict",
                           [](std::string_view mode) -> int64_t { return to_lower(mode).starts_with("tf32") ? 1 : 0; });
  } else if (option == "--mb") {
    batch_sizes_ = list_of(value, "0", batch_size_of);
  } else if (is_in(kRepeatingOptions)) {
    repeats_[std::string(option)] = std::count(value.begin(), value.end(), ',') + 1;
  } else if (!is_in(kRunningOptions) && !option.starts_with("-v")) {
    throw Refusal("benchdnn has no option {} for convolutions", in_quotes(option));
  }
}

std::vector<Entry> BatchOptions::combinations(const Problem& sizes, int64_t count, std::string_view place,
                                              ReadContext& reading) const {
  if (!refused_.empty()) throw Refusal("it comes under {}, which was refused", in_quotes(*refused_.begin()));
  // Without --fused, the lists that make the epilogue only repeat a problem.
  const bool fused = reading.options().fused;
  const size_t epilogues = bias_types_.size() * post_ops_.size();
  if (!fused && __builtin_mul_overflow(count, epilogues, &count)) throw Refusal("the count overflows 64 bits");
  const size_t lengths[] = {fused ? epilogues : 1,    directions_.size(),  types_.size(),      source_tags_.size(),
                            destination_tags_.size(), allows_tf32_.size(), batch_sizes_.size()};
  size_t total = 1;
  for (const size_t length : lengths) {
    total *= length;
    if (total > kMostCombinations)
      throw Refusal("the options give more combinations than the limit of {}", kMostCombinations);
  }
  for (const auto& [option, length] : repeats_) {
    if (__builtin_mul_overflow(count, length, &count)) throw Refusal("the count overflows 64 bits");
  }
  std::vector<Entry> entries(total, {.problem = sizes, .count = count});
  for (size_t i = 0; i < total; ++i) {
    size_t rest = i;
    const auto pick = [&](const auto& list) -> const auto& {
      return list[std::exchange(rest, rest / list.size()) % list.size()];
    };
    Problem& problem = entries[i].problem;
    if (const int64_t n = pick(batch_sizes_); n > 0) problem.n = n;
    const bool allows_tf32 = pick(allows_tf32_) != 0;
    const std::string& destination_tag = pick(destination_tags_);
    apply_tags(pick(source_tags_), destination_tag, problem);
    const Types& types = pick(types_);
    const Pass& pass = pick(directions_);
    problem.dir = pass.dir;
    const std::string& bias_type = pick(bias_types_);
    PostOps post_ops = parse_post_ops(pick(post_ops_), problem.rank());
    post_ops.epilogue.bias = pass.bias || (!bias_type.empty() && bias_type != "undef");
    problem.epilogue = post_ops.epilogue.in(problem.dir);
    if (problem.dir == Direction::fwd && !post_ops.unread.empty()) reading.cannot_state(place, post_ops.unread);
    problem.dtype = dtype_of(problem.dir, types.source, types.destination, allows_tf32);
  }
  return entries;
}

}  // namespace convrig::formats::onednn

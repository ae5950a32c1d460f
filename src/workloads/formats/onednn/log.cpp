#include "workloads/formats/onednn/log.h"

#include <algorithm>

#include "workloads/formats/advice.h"
#include "workloads/formats/call_tally.h"
#include "workloads/formats/onednn/descriptor.h"
#include "workloads/formats/onednn/post_ops.h"

namespace convrig::formats::onednn {
namespace {

constexpr std::string_view kMarker = "_verbose,";
constexpr size_t kMostRememberedLines = 20'000;

// The text after the marker, wherever that is in the line.
std::optional<std::string_view> verbose_fields(std::string_view line) {
  for (size_t position = line.find(kMarker); position != std::string_view::npos;
       position = line.find(kMarker, position + 1)) {
    const std::string_view before = line.substr(0, position);
    if (before.ends_with("onednn") || before.ends_with("dnnl") || before.ends_with("mkldnn"))
      return line.substr(position + kMarker.size());
  }
  return std::nullopt;
}

std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find(','));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

// The fields from KIND on, if the line is an execution.
std::optional<std::string_view> execution_in(std::string_view fields) {
  std::string_view field = take_field(fields);
  while (field == "v1" || field == "primitive" || (!field.empty() && is_digit(field[0]))) field = take_field(fields);
  if (field != "exec") return std::nullopt;
  if (fields.starts_with("cpu") || fields.starts_with("gpu")) take_field(fields);
  return fields;
}

// Where the descriptor's field ends: it starts with "mb2" or "g32mb2", and the time follows it.
size_t descriptor_end(std::string_view fields) {
  for (size_t comma = fields.find(','); comma != std::string_view::npos; comma = fields.find(',', comma + 1)) {
    std::string_view rest = fields.substr(comma + 1);
    if (rest.starts_with('g')) rest.remove_prefix(std::min(rest.find_first_not_of("0123456789", 1), rest.size()));
    if (rest.size() > 2 && rest.starts_with("mb") && is_digit(rest[2])) {
      const size_t end = fields.find(',', comma + 1);
      if (end != std::string_view::npos) return end;
    }
  }
  throw Refusal("the line ends before its sizes and time do");
}

struct LoggedTensor {
  std::string_view type;
  std::string_view tag;
};

// "src:f32:a:blocked:abcd::f0", before v3.6 "src_f32:a:blocked:abcd::f0", and in v0 "fsrc:nChw8c", with no type.
LoggedTensor logged_tensor(std::string_view tensors, std::string_view role) {
  for (std::string_view word : split_words(tensors)) {
    if (word.starts_with("diff_")) word.remove_prefix(5);
    if (word.starts_with(fmt::format("f{}:", role))) return {"f32", word.substr(role.size() + 2)};
    if (!word.starts_with(role) || word.size() <= role.size() || word.substr(role.size()).starts_with("_fused"))
      continue;
    const std::vector<std::string_view> parts = split(word.substr(role.size() + 1), ':');
    if (parts.size() >= 4) return {parts[0], parts[3]};
  }
  throw Refusal("the line describes no {} tensor", role);
}

Direction direction_of_propagation(std::string_view word) {
  if (word.starts_with("forward")) return Direction::fwd;
  if (word == "backward_data") return Direction::bwd_data;
  if (word == "backward_weights") return Direction::bwd_weight;
  throw Refusal("the propagation kind {} is unknown", in_quotes(word));
}

// A missing bias has the type undef, or in v0 that format.
bool has_logged_bias(std::string_view tensors) {
  return std::ranges::any_of(split_words(tensors), [](std::string_view word) {
    return contains(word.substr(0, word.find(':')), "bia") && !contains(word, "_fused") && !contains(word, "undef");
  });
}

// "attr-post-ops:sum+eltwise_relu", and in v1 "post_ops:'sum;eltwise_relu;';".
std::string_view logged_post_ops(std::string_view attributes) {
  for (const std::string_view key : {"post-ops:", "post_ops:"}) {
    const size_t position = attributes.find(key);
    if (position == std::string_view::npos) continue;
    const std::string_view rest = attributes.substr(position + key.size());
    return rest.substr(0, rest.starts_with('\'') ? rest.find('\'', 1) : rest.find_first_of(" ,"));
  }
  return {};
}

// `fields` is from KIND to the descriptor.
Problem logged_problem(std::string_view fields, const Input& input, ReadContext& reading) {
  Problem problem = parse_descriptor(fields.substr(fields.rfind(',') + 1), fields.starts_with("de")).problem;
  take_field(fields);
  take_field(fields);
  problem.dir = direction_of_propagation(take_field(fields));
  const std::string_view tensors = take_field(fields);
  const LoggedTensor source = logged_tensor(tensors, "src");
  const LoggedTensor destination = logged_tensor(tensors, "dst");
  const bool allows_tf32 = contains(fields, "attr-fpmath:tf32") || contains(fields, "attr-fpmath_mode:tf32");
  problem.dtype = dtype_of(problem.dir, source.type, destination.type, allows_tf32);
  apply_tags(source.tag, destination.tag, problem);
  PostOps post_ops = parse_post_ops(logged_post_ops(fields), problem.rank());
  post_ops.epilogue.bias = has_logged_bias(tensors);
  problem.epilogue = reading.kept(post_ops.epilogue.in(problem.dir));
  if (!post_ops.unread.empty()) reading.cannot_state(input.place(), post_ops.unread);
  return problem;
}

// The process's locale may have given it a decimal comma. 0 if other output ran into it.
double logged_time_us(std::string_view text) {
  std::string number(trim(text));
  std::replace(number.begin(), number.end(), ',', '.');
  constexpr double kLongestMs = 1e12;
  return 1000 * std::min(to_real(number).value_or(0), kLongestMs);
}

// The time of another primitive. A bare number between its sizes and a last field without a point is the first half
// of a time with a decimal comma.
double other_time_us(std::string_view call) {
  const size_t last = call.rfind(',');
  if (last == std::string_view::npos || last == 0) return 0;
  const size_t previous = call.rfind(',', last - 1);
  const bool has_comma = !contains(call.substr(last), ".") && previous != std::string_view::npos && previous > 0 &&
                         to_integer(call.substr(previous + 1, last - previous - 1)) && is_digit(call[previous - 1]);
  return logged_time_us(call.substr((has_comma ? previous : last) + 1));
}

}  // namespace

bool recognises_log(std::string_view text) {
  if (!contains(text, kMarker)) return false;
  const std::vector<std::string_view> lines = split(text, '\n');
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    const auto fields = verbose_fields(line);
    return fields && contains(*fields, "convolution,");
  });
}

void read_log(Input& input, ReadContext& reading) {
  CallTally tally;
  std::unordered_map<std::string, size_t> remembered;
  std::string key;
  for (std::string_view rest; const auto line = !rest.empty() ? rest : input.next_line();) {
    auto fields = verbose_fields(*line);
    // Processes that share an output run their records together.
    const auto next = fields ? verbose_fields(*fields) : std::nullopt;
    rest = {};
    if (next) {
      size_t cut = fields->size() - next->size() - kMarker.size();
      cut -= fields->substr(0, cut).ends_with("dnnl") ? 4 : 6;
      rest = fields->substr(cut);
      fields = fields->substr(0, cut);
    }
    const auto call = fields ? execution_in(*fields) : std::nullopt;
    if (!call) continue;
    const bool is_convolution = call->starts_with("convolution,") || call->starts_with("deconvolution,");
    reading.add_other_time(is_convolution ? 0 : other_time_us(*call));
    if (!is_convolution || !reading.next_item()) continue;
    try {
      key = call->substr(0, descriptor_end(*call));
      auto known = remembered.find(key);
      if (known == remembered.end()) {
        if (remembered.size() == kMostRememberedLines) remembered.clear();
        known =
            remembered
                .emplace(key,
                         tally.position_of({.problem = logged_problem(key, input, reading), .origin = input.place()}))
                .first;
      }
      std::string_view kernel = call->substr(call->find(',') + 1);
      tally.count(known->second, logged_time_us(call->substr(key.size() + 1)), take_field(kernel));
      reading.warn_if_unfinished(input);
    } catch (const Refusal& refusal) {
      reading.refuse(input, input.line_number(), refusal.what());
    }
  }
  reading.explain_emptiness(fmt::format("none was executed; {}", kOnednnAdvice));
  tally.add_to(reading);
}

}  // namespace convrig::formats::onednn

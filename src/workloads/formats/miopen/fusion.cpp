#include "workloads/formats/miopen/fusion.h"

#include <algorithm>

namespace convrig::formats::miopen {
namespace {

constexpr std::string_view kFusionBases[] = {"CBAInfer", "CAInfer"};
// By mode: convolution, bias, batch norm and activation.
constexpr std::string_view kFusionModes[] = {"cbna", "cna", "na", "cn", "cba", "ca", "cb"};
// These mean what they do in a plain command. Other letters may not.
constexpr std::string_view kSizeFlags =
    " -n -c -H -W -k -y -x -p -q -u -v -l -j -g --batchsize --in_channels --in_d --in_h --in_w --out_channels --fil_d"
    " --fil_h --fil_w --pad_d --pad_h --pad_w --conv_stride_d --conv_stride_h --conv_stride_w --dilation_d --dilation_h"
    " --dilation_w --group_count --spatial_dim --in_layout --fil_layout --out_layout ";

std::string_view value_of_flag(const std::vector<std::string_view>& words,
                               std::initializer_list<std::string_view> flags) {
  for (const std::string_view flag : flags) {
    const auto found = std::find(words.begin(), words.end(), flag);
    if (words.end() - found > 1) return found[1];
  }
  return {};
}

std::string_view fusion_mode(const std::vector<std::string_view>& words) {
  return value_of_flag(words, {"-J", "-F", "--fusion_mode"});
}

}  // namespace

bool is_fusion(std::string_view command) {
  return std::ranges::any_of(kFusionBases, [&](std::string_view base) { return command.starts_with(base); });
}

std::optional<FoundCommand> find_fusion(std::string_view line) {
  constexpr std::string_view kBefore = "MIOpenDriver ";
  const size_t position = line.find(kBefore);
  if (position == std::string_view::npos) return std::nullopt;
  const std::string_view text = trim(line.substr(position + kBefore.size()));
  if (!is_fusion(text) || fusion_mode(split_words(text)) == "2") return std::nullopt;
  return FoundCommand{
      .text = text, .tag = contains(line, "[LogCmdFusion]") ? Tag::execution : Tag::none, .may_be_echo = position == 0};
}

Command parse_fusion(std::string_view text) {
  const std::vector<std::string_view> words = split_words(text);
  const int64_t mode = fusion_mode(words).empty() ? 0 : parse_integer(fusion_mode(words), "the fusion mode");
  if (mode < 0 || mode >= std::ssize(kFusionModes)) throw Refusal("the fusion mode is {}; expected 0 to 6", mode);
  const std::string_view parts = kFusionModes[mode];

  constexpr std::string_view kBeforeType = "Infer";
  std::string plain =
      fmt::format("conv{} -F 1 -n 32", words[0].substr(words[0].find(kBeforeType) + kBeforeType.size()));
  for (size_t i = 1; i + 1 < words.size(); i += 2) {
    if (contains(kSizeFlags, fmt::format(" {} ", words[i]))) plain += fmt::format(" {} {}", words[i], words[i + 1]);
  }
  Command command = parse_command(plain);
  command.epilogue.bias = contains(parts, "b");
  const std::string_view activation = value_of_flag(words, {"-m", "--activMode"});
  if (contains(parts, "n")) {
    command.warnings.emplace_back("the convolution is kept without its batch norm and what follows that");
  } else if (contains(parts, "a") && (activation.empty() || activation == "3")) {
    command.epilogue.activation = Activation::relu;
    if (activation.empty()) command.warnings.emplace_back("the fusion names no activation, so it is read as relu");
  } else if (contains(parts, "a") && activation != "0") {
    command.warnings.push_back(
        fmt::format("the convolution is kept without its activation of mode {}", in_quotes(activation)));
  }
  return command;
}

}  // namespace convrig::formats::miopen

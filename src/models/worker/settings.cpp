#include "models/worker/settings.h"

#include <algorithm>

#include "support/record.h"

namespace convrig::models {
namespace {

constexpr auto kConfigKeys = std::to_array<std::string_view>({"mode", "options", "fullgraph", "dynamic"});

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  size_t pending = 0;
  int bits = 0;
  for (const char c : text) {
    if (c == '=' || is_space(c)) continue;
    const size_t digit = kDigits.find(c);
    if (digit == std::string_view::npos) throw Refusal("it is not base64");
    pending = pending << 6 | digit;
    if ((bits += 6) >= 8) bytes += static_cast<char>(pending >> (bits -= 8));
  }
  return bytes;
}

}  // namespace

RunSettings settings_for(Framework framework, RunSettings settings) {
  if (settings.compiler.empty()) settings.compiler = framework == Framework::torch ? "inductor" : "cinn";
  if (framework == Framework::paddle) settings.op_lib = "default";
  if (framework == Framework::paddle || settings.compiler == "nope") settings.config.clear();
  return settings;
}

RunSettings settings_for(Framework framework, const RunSettings& settings, Messages& messages) {
  RunSettings used = settings_for(framework, settings);
  if (used.op_lib != settings.op_lib) messages.warn("--op-lib has no effect on Paddle samples");
  if (used.config != settings.config && !record_from_json(settings.config).fields().empty()) {
    messages.warn(framework == Framework::paddle ? "--config has no effect on Paddle samples"
                                                 : "--config has no effect with the compiler nope");
  }
  return used;
}

std::string parse_config(std::string_view text) {
  if (text.empty() || text == "None" || text == "null") return "{}";
  try {
    std::string json = trim(text).starts_with('{') ? std::string(text) : from_base64(text);
    const Record config = record_from_json(json);
    for (const Record::Field& field : config.fields()) {
      if (std::count(kConfigKeys.begin(), kConfigKeys.end(), field.key) > 0) continue;
      throw Error("--config has the key {}; torch.compile is given only {}", in_quotes(field.key),
                  join(kConfigKeys, ", "));
    }
    return json;
  } catch (const Refusal& refusal) {
    throw Error("--config must be a JSON object, as it is or in base64: {}", refusal.what());
  }
}

std::string parse_op_lib(std::string_view text) {
  if (text != "default" && text != "flaggems")
    throw Error("--op-lib is {}; expected default or flaggems", in_quotes(text));
  return std::string(text);
}

}  // namespace convrig::models

#include "runtime/plan/plan.h"

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/operands.h"
#include "core/problem_record.h"
#include "support/hash.h"
#include "support/json_writer.h"
#include "support/output_file.h"
#include "support/text.h"

namespace convrig::plan {
namespace {

constexpr int kPlanVersion = 1;
constexpr const char* kVersionKey = "convrig_plan";

std::string required_text(const Record& record, std::string_view key) {
  if (record.find(key) == nullptr) throw Refusal("{} is missing", key);
  return record.text(key);
}

// A kernel of the same name often exists for another batch size or layout, where nothing has checked it.
std::string hash_of_trial(const Problem& problem, const KernelChoice& kernel) {
  return fmt::format("{:016x}", hash_of(fmt::format("{} {} {} {}", to_json(to_record(problem)), name(kernel.dtype),
                                                    name(kernel.layout), kernel.takes_bias)));
}

KernelChoice kernel_from_record(const Record& record, const Problem& problem) {
  KernelChoice kernel{.backend = required_text(record, "backend"),
                      .library = required_text(record, "library"),
                      .name = required_text(record, "kernel"),
                      .plugin = record.text("plugin"),
                      .dtype = problem.dtype,
                      .layout = problem.layout,
                      .takes_bias = record.flag("kernel_bias").value_or(false)};
  if (kernel.takes_bias && problem.dir == Direction::bwd_data) throw Refusal("a kernel for bwd_data takes no bias");
  if (!kernel.plugin.empty()) {
    kernel.plugin_hash = required_text(record, "plugin_hash");
  } else if (!std::ranges::all_of(kernel.backend, is_letter)) {
    throw Refusal("backend is {}, which is none of convrig's own, and plugin is missing", in_quotes(kernel.backend));
  }
  if (record.find("kernel_dtype") != nullptr) kernel.dtype = parse_dtype(record.text("kernel_dtype"), "kernel_dtype");
  if (record.find("kernel_layout") != nullptr)
    kernel.layout = parse_layout(record.text("kernel_layout"), "kernel_layout");
  if (kernel.dtype != problem.dtype && kernel.dtype != Dtype::f32) throw Refusal("kernel_dtype can only be f32");
  if (kernel.layout == Layout::gnhwc) throw Refusal("kernel_layout can only be nchw or nhwc");
  if (record.find("verified") != nullptr && record.text("verified") != hash_of_trial(problem, kernel))
    throw Refusal("it was edited, and its kernel was not verified on {} in this form; remove the entry and tune again",
                  describe(problem));
  return kernel;
}

Decision decision_from_record(const Record& record) {
  Decision decision{.entry = entry_from_record(record),
                    .device = required_text(record, "device"),
                    .reason = record.text("reason"),
                    .torch_us = record.real("torch_us"),
                    .time_us = record.real("time_us"),
                    .tried = record.text("tried")};
  if (const std::string why = why_not_routable(decision.entry.problem); !why.empty()) throw Refusal("{}", why);
  if (record.find("kernel") != nullptr || record.find("backend") != nullptr)
    decision.kernel = kernel_from_record(record, decision.entry.problem);
  return decision;
}

Record record_of(const Decision& decision) {
  const Entry& entry = decision.entry;
  Record record = to_record(Entry{entry.problem, entry.count, entry.name});
  record.add_text("device", decision.device);
  if (const auto& kernel = decision.kernel) {
    record.add_text("backend", kernel->backend);
    record.add_text("library", kernel->library);
    record.add_text("kernel", kernel->name);
    if (kernel->dtype != entry.problem.dtype) record.add_text("kernel_dtype", name(kernel->dtype));
    if (kernel->layout != entry.problem.layout) record.add_text("kernel_layout", name(kernel->layout));
    if (kernel->takes_bias) record.add("kernel_bias", true);
    record.add_unless_empty("plugin", kernel->plugin);
    record.add_unless_empty("plugin_hash", kernel->plugin_hash);
    record.add_text("verified", hash_of_trial(entry.problem, *kernel));
  }
  record.add_unless_empty("reason", decision.reason);
  record.add_if_known("torch_us", six_digits(decision.torch_us));
  record.add_if_known("time_us", six_digits(decision.time_us));
  record.add_unless_empty("tried", decision.tried);
  return record;
}

Record flat_record(const rapidjson::Value& value) {
  const auto is_flat = [](const auto& member) {
    const auto is_number = [](const rapidjson::Value& item) { return item.IsNumber(); };
    const rapidjson::Value& field = member.value;
    return field.IsArray() ? std::all_of(field.Begin(), field.End(), is_number) : !field.IsObject();
  };
  if (!value.IsObject() || !std::all_of(value.MemberBegin(), value.MemberEnd(), is_flat))
    throw Refusal("it is not an object of texts, numbers and lists of numbers");
  rapidjson::StringBuffer buffer;
  rapidjson::Writer writer(buffer);
  value.Accept(writer);
  return record_from_json(buffer.GetString());
}

Plan parse_plan(std::string_view text, std::string_view file) {
  rapidjson::Document document;
  if (document.Parse<rapidjson::kParseIterativeFlag>(text.data(), text.size()).HasParseError()) {
    const size_t offset = std::min(document.GetErrorOffset(), text.size());
    throw Error("{}:{}: {}", file, 1 + std::ranges::count(text.substr(0, offset), '\n'),
                trim(text.substr(offset)).empty()
                    ? "the plan is cut short"
                    : fmt::format("this is no valid plan, such as 'convrig tune -o PLAN' writes: {}",
                                  rapidjson::GetParseError_En(document.GetParseError())));
  }
  if (!document.IsObject() || !document.HasMember(kVersionKey) || !document[kVersionKey].IsInt())
    throw Error("{} is no plan: it has no whole number under the key {}; 'convrig tune' writes one", file, kVersionKey);
  if (const int version = document[kVersionKey].GetInt(); version != kPlanVersion) {
    throw Error("{} is a plan of version {}, and this convrig reads version {}; use a newer convrig, or tune again",
                file, version, kPlanVersion);
  }
  if (!document.HasMember("entries") || !document["entries"].IsArray()) throw Error("{} has no list of entries", file);
  Plan plan;
  for (const rapidjson::Value& value : document["entries"].GetArray()) {
    try {
      Decision decision = decision_from_record(flat_record(value));
      if (plan.find(decision.entry.problem, decision.device) != nullptr) throw Refusal("it repeats an earlier one");
      plan.decisions.push_back(std::move(decision));
    } catch (const Refusal& refusal) {
      throw Error("{}: entry {}: {}", file, plan.decisions.size() + 1, refusal.what());
    }
  }
  return plan;
}

}  // namespace

const Decision* Plan::find(const Problem& problem, std::string_view device) const {
  const auto found = std::ranges::find_if(
      decisions, [&](const Decision& other) { return other.entry.problem == problem && other.device == device; });
  return found != decisions.end() ? &*found : nullptr;
}

void Plan::put(Decision decision) {
  const Decision* old = find(decision.entry.problem, decision.device);
  (old != nullptr ? decisions[static_cast<size_t>(old - decisions.data())] : decisions.emplace_back()) =
      std::move(decision);
}

std::string why_not_allowed(const KernelChoice& kernel, Demands demands) {
  if (demands.without_library && kernel.traits().is_pytorchs_library)
    return fmt::format("the program has turned {} off", kernel.backend);
  if (demands.deterministic && !kernel.traits().is_deterministic)
    return fmt::format("the program asks for deterministic kernels, which those of {} may not be", kernel.backend);
  return "";
}

std::string why_not_routable(const Problem& problem) {
  if (problem.dtype < Dtype::f32 || problem.dtype > Dtype::bf16)
    return fmt::format("only f32, tf32, f16 and bf16 are routed, and not {}", name(problem.dtype));
  if (problem.has_mixed_layouts() || problem.layout == Layout::gnhwc ||
      (problem.rank() == 1 && problem.layout != Layout::nchw)) {
    return fmt::format("PyTorch runs no such layer in {}; --layout replaces it", describe_layouts(problem));
  }
  if (problem.is_fused()) return "a plan's problems have no epilogue";
  if (problem.has_asymmetric_pad()) return "PyTorch's operators take no asymmetric pad";
  try {
    lowered(problem);
    return "";
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
}

void write_plan(const std::string& path, const Plan& plan) {
  // Each entry has a line of its own, so that a plan is easy to edit.
  std::vector<RawJson> lines;
  lines.reserve(plan.decisions.size());
  for (const Decision& decision : plan.decisions) lines.push_back({'\n' + to_json(record_of(decision))});
  if (!lines.empty()) lines.back().text += '\n';
  JsonWriter json;
  json.object(kVersionKey, kPlanVersion, "entries", lines);
  write_output(path, json.text() + '\n');
}

bool is_plan_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(64, ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return contains(start, fmt::format("\"{}\":", kVersionKey));
}

Plan read_plan(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw Error("cannot read {}: {}", path, std::strerror(errno));
  if (std::filesystem::is_directory(path)) throw Error("{} is a folder, and no plan", path);
  std::ostringstream text;
  text << file.rdbuf();
  return parse_plan(text.str(), path);
}

}  // namespace convrig::plan

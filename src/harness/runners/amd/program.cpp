#include "harness/runners/amd/program.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <mutex>

#include "support/hash.h"
#include "support/process/interrupt.h"
#include "support/process/shell_words.h"

namespace convrig::runners::amd {
namespace {

void require_bare(const Problem& problem) {
  if (problem.is_fused()) throw Refusal("this back end runs no epilogue; without --fused, it runs the convolution");
}

constexpr std::chrono::seconds kDefaultTimeout{600};
// A short --timeout is meant for kernels, and must not change what we learn about the program.
constexpr std::chrono::duration<double> kLeastQuestionTime{5};
constexpr std::chrono::duration<double> kMostQuestionTime{120};
// Far more than the longest sweep prints. A program that never stops printing must not take our memory with it.
constexpr size_t kMostOutputBytes = 64 << 20;

std::string plain_text(std::string_view line) {
  std::string plain;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line.substr(i).starts_with("\x1b[")) {
      for (i += 2; i < line.size() && !is_letter(line[i]);) ++i;
    } else {
      plain += line[i];
    }
  }
  return std::string(trim(plain));
}

std::optional<std::string> locate(const std::string& name, const std::string& given) {
  if (given.empty()) return find_installed(name);
  for (const std::string& path :
       {given, "./" + given, fmt::format("{}/{}", given, name), fmt::format("{}/bin/{}", given, name)}) {
    if (auto found = process::find_program(path)) return found;
  }
  return std::nullopt;
}

// These files run to gigabytes, and each card's runner asks for the same ones.
std::string hash_once(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, std::string> hashes;
  const std::lock_guard lock(mutex);
  if (!hashes.contains(path)) hashes[path] = file_hash(path);
  return hashes[path];
}

// A relative path would lead elsewhere from the new directory, and the loader would quietly take another library.
void move_to(const std::string& directory, process::Launch& launch) {
  const auto anchored = [](std::string_view path) {
    // The loader and MIOpen expand these themselves.
    if (path.starts_with('$') || path.starts_with('~')) return std::string(path);
    return std::filesystem::absolute(path.empty() ? "." : path).string();
  };
  launch.directory = directory;
  launch.arguments.front() = std::filesystem::absolute(launch.arguments.front());
  for (const std::string_view name :
       {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "TMPDIR", "MIOPEN_SYSTEM_DB_PATH", "MIOPEN_CUSTOM_CACHE_DIR"}) {
    const char* value = std::getenv(std::string(name).c_str());
    if (value == nullptr || *value == 0) continue;
    const bool names_libraries = name == "LD_PRELOAD";
    const std::string list = names_libraries ? replaced(value, " ", ":") : value;
    Words paths;
    for (const std::string_view path : split(list, ':'))
      paths.push_back(names_libraries && !contains(path, "/") ? std::string(path) : anchored(path));
    launch.environment.emplace_back(name, join(paths, ":"));
  }
}

}  // namespace

const std::string* Output::line_with(std::string_view text) const {
  const auto found = std::find_if(lines.begin(), lines.end(), [&](const auto& line) { return contains(line, text); });
  return found != lines.end() ? &*found : nullptr;
}

ProgramRunner::ProgramRunner(const Program& program, const Card& card, Settings settings, Options options)
    : settings_(std::move(settings)),
      options_(std::move(options)),
      setup_{program.backend, card.name, program.name},
      name_(program.name) {
  if (settings_.cache == CacheMode::cold) throw Error("{} times only with a warm cache; drop --cache cold", name_);
  const auto path = locate(name_, program.path);
  exists_ = path.has_value();
  if (!exists_ && !options_.dry_run) {
    if (program.path.empty()) throw Error("{} is not on PATH; name it with {}", name_, program.flag);
    throw Error("{} is {}, which is neither a program nor a folder with {} in it", program.flag,
                in_quotes(program.path), name_);
  }
  launch_.arguments = {path.value_or(program.path.empty() ? name_ : program.path)};
  confine_to(card, launch_);
  if (card.selector != "0") shown_variables_.push_back("HIP_VISIBLE_DEVICES=" + process::shell_line({card.selector}));
  if (options_.dry_run) return;

  setup_.details["program"] = hash_once(*path);
  if (const std::string driver = driver_version(); !driver.empty()) setup_.details["driver"] = driver;
  add_variables(setup_, {"MIOPEN_", "CK_", "HSA_", "ROCBLAS_"});
  note_libraries();
}

std::vector<Result> ProgramRunner::run(const Problem& problem) {
  Result result = blank();
  try {
    require_bare(problem);
    return measure(problem);
  } catch (const Refusal& refusal) {
    result.status = Status::unsupported;
    result.message = refusal.what();
  } catch (const std::system_error& error) {
    result.status = Status::error;
    result.message = error.what();
  } catch (const Error& error) {
    result.status = Status::error;
    result.message = error.what();
  }
  return {result};
}

Words ProgramRunner::commands(const Problem& problem) {
  require_bare(problem);
  return first_commands(problem);
}

std::string ProgramRunner::command(Words arguments, const std::string& prefix) const {
  arguments.insert(arguments.begin(), launch_.arguments.front());
  Words parts = shown_variables_;
  if (!prefix.empty()) parts.push_back(prefix);
  parts.push_back(process::shell_line(arguments));
  return join(parts, " ");
}

Output ProgramRunner::execute(const Start& start) const {
  Output output = run_program(start, true);
  // These come from outside, as when a scheduler signals a job's processes one by one, and are no kernel's fault.
  const bool was_killed = !output.timed_out && (output.ending.signal == SIGKILL || output.ending.signal == SIGTERM);
  return was_killed ? run_program(start, true) : output;
}

std::optional<Output> ProgramRunner::ask(const Words& arguments) const {
  if (!exists_) return std::nullopt;
  Output output = run_program({arguments}, false);
  // The statuses with which a shell or the loader says that it could not start something.
  if (output.ending.exit_code == 126 || output.ending.exit_code == 127) {
    throw Error("{} cannot run: {}", launch_.arguments.front(), failure(output).message);
  }
  return output;
}

void ProgramRunner::set_variable(const std::string& name, const std::optional<std::string>& value) {
  launch_.environment.emplace_back(name, value);
  setup_.details.erase(name);
  if (!value) return;
  setup_.details[name] = *value;
  shown_variables_.push_back(name + "=" + process::shell_line({*value}));
}

Result ProgramRunner::failure(const Output& output) const {
  Result result = blank();
  if (output.timed_out) {
    result.status = Status::timeout;
    result.message = fmt::format("{} was still running after {:g} s", name_, timeout().count());
    return result;
  }
  const std::string* cause = nullptr;
  for (const char* text : {"out of memory", "OutOfMemory", "bad_alloc", "Memory not available"}) {
    if (cause == nullptr) cause = output.line_with(text);
  }
  // A shell script passes on its program's signal as a status above 128.
  result.status = cause != nullptr                ? Status::out_of_memory
                  : output.ending.exit_code > 128 ? Status::crashed
                                                  : Status::error;
  for (const char* text : {"what():", "Memory access fault", "MIOpen Error", "error while loading"}) {
    if (cause == nullptr) cause = output.line_with(text);
  }
  if (cause == nullptr && !output.lines.empty()) cause = &output.lines.back();
  constexpr size_t kLongestCause = 300;
  result.message = fmt::format("{} ended with {}{}; {}", name_, output.ending.describe(),
                               output.ending.exit_code == 0 ? " before it had finished" : "",
                               cause != nullptr ? "it said: " + cause->substr(0, kLongestCause) : "it printed nothing");
  return result;
}

Output ProgramRunner::run_program(const Start& start, bool for_problem) const {
  process::Launch launch = launch_;
  launch.arguments.insert(launch.arguments.end(), start.arguments.begin(), start.arguments.end());
  if (!start.directory.empty()) move_to(start.directory, launch);
  launch.environment.insert(launch.environment.end(), start.variables.begin(), start.variables.end());
  Output output;
  size_t kept_bytes = 0;
  const auto take = [&](const std::string& line) {
    if (for_problem && options_.echo) options_.echo(line);
    if (kept_bytes > kMostOutputBytes) return;
    std::string plain = plain_text(line);
    if (start.sift) start.sift(plain);
    if (plain.empty()) return;
    kept_bytes += plain.size() + sizeof(std::string);
    output.lines.push_back(std::move(plain));
  };
  const auto limit = for_problem ? timeout() : std::clamp(timeout(), kLeastQuestionTime, kMostQuestionTime);
  const auto deadline = process::Clock::now() + std::chrono::duration_cast<process::Clock::duration>(limit);
  const process::Transcript transcript = process::run_to_end(launch, deadline, take);
  if (transcript.cut_short == process::CutShort::interrupted) throw process::Interrupted{};
  output.ending = transcript.ending;
  output.timed_out = transcript.cut_short == process::CutShort::timed_out;
  return output;
}

// The kernels may be in a library, which can be rebuilt without the program changing.
void ProgramRunner::note_libraries() {
  for (const std::string& line : run_program({.variables = {{"LD_TRACE_LOADED_OBJECTS", "1"}}}, false).lines) {
    const size_t arrow = line.find(" => /");
    const size_t address = line.rfind(" (0x");
    if (arrow == std::string::npos || address == std::string::npos || address < arrow) continue;
    const std::string library = line.substr(0, arrow);
    for (const char* prefix : {"libMIOpen", "libdevice_", "libcomposable_kernel", "libamdhip"}) {
      if (library.starts_with(prefix)) setup_.details[library] = hash_once(line.substr(arrow + 4, address - arrow - 4));
    }
  }
}

std::chrono::duration<double> ProgramRunner::timeout() const { return settings_.timeout.value_or(kDefaultTimeout); }

std::optional<std::string> find_installed(const std::string& name) {
  if (auto path = process::find_program(name)) return path;
  const char* rocm = std::getenv("ROCM_PATH");
  return process::find_program(fmt::format("{}/bin/{}", rocm != nullptr ? rocm : "/opt/rocm", name));
}

std::string locate(const std::string& name) {
  if (const auto path = find_installed(name)) return *path;
  throw Error("{} is not on PATH", name);
}

}  // namespace convrig::runners::amd

#include "harness/runners/python/plugin_file.h"

#include <algorithm>

#include "core/python_functions.h"
#include "support/text.h"

namespace convrig::runners::python {
namespace {

std::vector<std::string> all_function_names() {
  std::vector<std::string> names;
  for (size_t rank = 1; rank <= kMaxRank; ++rank) {
    Problem problem{.axes = std::vector<Axis>(rank)};
    for (const Direction dir : kDirections) {
      problem.dir = dir;
      names.push_back(functions_for(problem).front());
    }
    problem.transposed = true;
    names.push_back(functions_for(problem).front());
  }
  return names;
}

// A model's constructor fixes its layer, but not the size of its input.
bool is_same_layer(Problem problem, const Problem& other) {
  if (problem.rank() != other.rank()) return false;
  problem.n = other.n;
  for (size_t i = 0; i < problem.axes.size(); ++i) problem.axes[i].input = other.axes[i].input;
  return problem == other;
}

}  // namespace

PluginFile::PluginFile(const std::string& path, std::vector<std::string> defined, const Request& request)
    : defined_(std::move(defined)), settings_(request.settings) {
  if (defines(kSolution)) kernelbench_problems_ = request.kernelbench_problems;
  const auto is_defined = [&](const std::string& name) { return defines(name); };
  if (!kernelbench_problems_.empty() || std::ranges::any_of(all_function_names(), is_defined)) return;
  if (!defines(kSolution))
    throw Error("{} is no plug-in: it defines none of {} and {}", path, join(all_function_names(), ", "), kSolution);
  if (settings_.tuning) {
    throw Error("{} is a KernelBench solution, which keeps weights of its own; a plan takes functions such as conv2d",
                path);
  }
  throw Error("{0} is a KernelBench solution, so it needs its problem: PROBLEM.py --from kernelbench --plugin {0}",
              path);
}

bool PluginFile::defines(std::string_view name) const { return std::ranges::count(defined_, name) > 0; }

PluginFile::Function PluginFile::function_for(const Problem& problem, const Layer& layer) const {
  const auto chosen = [&](Function function) {
    if (settings_.kernel == "default" || is_chosen(settings_, function.name)) return function;
    throw Refusal("--kernel does not choose {}", function.name);
  };
  auto source = std::ranges::find(kernelbench_problems_, problem, &Entry::problem);
  if (source == kernelbench_problems_.end()) {
    source = std::ranges::find_if(kernelbench_problems_,
                                  [&](const Entry& entry) { return is_same_layer(problem, entry.problem); });
  }
  if (source != kernelbench_problems_.end() && problem.dir == Direction::fwd)
    return chosen({std::string(kSolution), source->origin});
  // Tuning asks for the bare problem too, and times its own pass over the bias's gradient.
  if (settings_.tuning && problem.is_fused() && problem.dir != Direction::fwd)
    throw Refusal("under apply it makes no gradient of the bias");
  const std::vector<std::string> names = functions_for(layer.stated());
  for (const std::string& name : names) {
    if (defines(name)) return chosen({name});
  }
  if (!kernelbench_problems_.empty()) throw Refusal("{} runs only its own problem's forward pass", kSolution);
  throw Refusal("it defines no {}", join(names, " or "));
}

}  // namespace convrig::runners::python

#include "runtime/loader/plugin.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace convrig::loader {
namespace {

// Callers keep names in slots of a fixed size, with a suffix of their own.
constexpr size_t kLongestKernelName = 160;

std::string text_of(const convrig_text& place) { return {place.text, ::strnlen(place.text, sizeof place.text)}; }

void require_ok(convrig_status status, const convrig_text& why) {
  if (status == CONVRIG_OK) return;
  const std::string reason = text_of(why);
  throw KernelFailure(status == CONVRIG_UNSUPPORTED     ? Status::unsupported
                      : status == CONVRIG_OUT_OF_MEMORY ? Status::out_of_memory
                                                        : Status::error,
                      reason.empty() ? "the back end gave no reason" : reason);
}

void* library_at(const std::string& path) {
  void* library = ::dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
  if (library != nullptr) return library;
  const std::string cause = ::dlerror();
  // Any other cause, such as a missing symbol, is of a file that is a shared library.
  if (!contains(cause, "invalid ELF header") && !contains(cause, "file too short")) throw Error("{}", cause);
  throw Error(
      "{} is neither a shared library nor a .py file; to build a plug-in from C, run: cc -O2 -shared -fPIC -I "
      "PREFIX/include mine.c -o mine.so",
      path);
}

convrig_backend backend_in(void* library, const std::string& path) {
  const auto entry = reinterpret_cast<decltype(&convrig_plugin)>(::dlsym(library, "convrig_plugin"));
  const convrig_backend* offered = entry != nullptr ? entry() : nullptr;
  if (offered == nullptr) throw Error("{} is no convrig plug-in: it lacks the function convrig_plugin", path);
  if (offered->version != CONVRIG_PLUGIN_VERSION) {
    throw Error(
        "{} was built for version {} of the plug-in interface, and this convrig has version {}; rebuild it against "
        "this convrig's plugin.h",
        path, offered->version, CONVRIG_PLUGIN_VERSION);
  }
  convrig_backend backend{};
  std::memcpy(&backend, offered, std::min(offered->struct_size, sizeof backend));
  if (backend.name == nullptr || *backend.name == '\0' || backend.list == nullptr || backend.launch == nullptr) {
    throw Error("{} must set struct_size, name, list and launch", path);
  }
  return backend;
}

convrig_tensor tensor_for_plugin(const Tensor& tensor, Layout layout) {
  const int64_t* stride = tensor.stride;
  return {static_cast<convrig_layout>(layout),
          tensor.elements(),
          stride[kGroup],
          stride[kOuter],
          stride[kChannel],
          {stride[kDepth], stride[kHeight], stride[kWidth]}};
}

struct Collector : convrig_listing {
  std::vector<Plugin::Offer>* offers;

  static void take(convrig_listing* listing, const char* name, const char* ran_as, uint32_t flags) {
    std::vector<Plugin::Offer>& offers = *static_cast<Collector*>(listing)->offers;
    // A name must survive being sent as JSON, and must tell the kernel from the others.
    std::string unique = valid_utf8(valid_utf8(name != nullptr ? name : "").substr(0, kLongestKernelName));
    const auto is_taken = [&](const Plugin::Offer& offer) { return offer.name == unique; };
    if (unique.empty() || std::any_of(offers.begin(), offers.end(), is_taken))
      unique += fmt::format("#{}", offers.size() + 1);
    offers.push_back({unique, ran_as != nullptr ? ran_as : "", flags});
  }
};

}  // namespace

convrig_problem problem_for_plugin(const Problem& problem) {
  static_assert(static_cast<int>(Dtype::i8) - static_cast<int>(Dtype::f32) == CONVRIG_I8);
  static_assert(static_cast<int>(Activation::hardswish) == CONVRIG_HARDSWISH);
  const Operands operands = operands_of(problem);
  convrig_problem out{
      .struct_size = sizeof out,
      .direction = static_cast<convrig_direction>(problem.dir),
      .dtype = static_cast<convrig_dtype>(static_cast<int>(problem.dtype) - static_cast<int>(Dtype::f32)),
      .rank = problem.rank(),
      .n = problem.n,
      .c = problem.c,
      .k = problem.k,
      .groups = problem.groups,
      .x = tensor_for_plugin(operands[kX], problem.layout),
      .w = tensor_for_plugin(operands[kW], problem.filter_layout),
      .y = tensor_for_plugin(operands[kY], problem.out_layout),
      .residual = problem.epilogue.residual ? 1 : 0,
      .activation = static_cast<convrig_activation>(problem.epilogue.activation),
      .slope = static_cast<float>(problem.epilogue.slope)};
  if (problem.epilogue.bias) out.bias = problem.epilogue.on_input ? CONVRIG_BIAS_ON_X : CONVRIG_BIAS_ON_Y;
  size_t i = 0;
  for (const Axis& axis : three_axes(problem)) {
    out.input[i] = axis.input;
    out.output[i] = problem.output(axis);
    out.filter[i] = axis.filter;
    out.stride[i] = axis.stride;
    out.dilation[i] = axis.dilation;
    out.pad_begin[i] = axis.pad_begin;
    out.pad_end[i++] = axis.pad_end;
  }
  return out;
}

Plugin::Plugin(const std::string& path, const Target& target, const std::string& library)
    : stream_(target.stream), setup_(target.device) {
  void* handle = library_at(path);
  backend_ = backend_in(handle, path);
  uses_openmp_ = ::dlsym(handle, "GOMP_parallel") != nullptr;
  setup_.backend = valid_utf8(std::string_view(backend_.name).substr(0, kLongestKernelName));
  if (backend_.device_kind != target.kind) {
    throw WrongDevice("{} runs on {}", setup_.backend, target.kind == CONVRIG_CPU ? "NVIDIA GPUs" : "the CPU");
  }
  convrig_opened opened{.struct_size = sizeof opened};
  if (backend_.open != nullptr) {
    const int64_t threads = setup_.details.contains("threads") ? to_integer(setup_.details["threads"]).value_or(1) : 1;
    const convrig_device described{sizeof described, target.kind, target.index, static_cast<int32_t>(threads),
                                   library.empty() ? nullptr : library.c_str()};
    convrig_text why{};
    if (backend_.open(&described, &opened, &why) != CONVRIG_OK) throw Error("{}", text_of(why));
  }
  state_ = opened.state;
  setup_.library =
      text_of(opened.library).empty() ? std::filesystem::path(path).filename().string() : text_of(opened.library);
  setup_.details["module"] = path;
  if (!text_of(opened.library_path).empty()) setup_.details["library_path"] = text_of(opened.library_path);
}

Plugin::~Plugin() {
  if (backend_.close != nullptr) backend_.close(state_);
}

std::shared_ptr<const Plugin::Listing> Plugin::list(const Problem& problem, bool exhaustive, const char* wanted) const {
  if (problem.is_fused() && !takes_epilogues()) throw KernelFailure(Status::unsupported, "it takes no epilogue");
  auto listing = std::make_shared<Listing>(Listing{.problem = problem_for_plugin(problem)});
  Collector collector{{sizeof(convrig_listing), exhaustive ? 1 : 0, Collector::take, nullptr, wanted},
                      &listing->offers};
  convrig_text why{};
  require_ok(backend_.list(state_, &listing->problem, &collector, &why), why);
  listing->context.reset(collector.context, [this](void* context) {
    if (backend_.forget != nullptr) backend_.forget(state_, context);
  });
  return listing;
}

Plugin::Kernel Plugin::build(const std::shared_ptr<const Listing>& listing, size_t position) const {
  convrig_kernel built{.struct_size = sizeof built, .handle = reinterpret_cast<void*>(position)};
  convrig_text why{};
  if (backend_.build != nullptr) {
    require_ok(backend_.build(state_, listing->context.get(), &listing->problem, position, &built, &why), why);
  }
  const auto release = [this](void* handle) {
    if (backend_.release != nullptr) backend_.release(state_, handle);
  };
  constexpr size_t kBeyondAnyMemory = size_t{1} << 56;
  return {listing, {built.handle, release}, static_cast<int64_t>(std::min(built.workspace, kBeyondAnyMemory))};
}

Plugin::Kernel Plugin::build_named(const Problem& problem, const std::string& name) const {
  for (const bool exhaustive : {false, true}) {
    const std::shared_ptr<const Listing> listing = list(problem, exhaustive, name.c_str());
    const auto offer = std::ranges::find(listing->offers, name, &Offer::name);
    if (offer != listing->offers.end()) return build(listing, static_cast<size_t>(offer - listing->offers.begin()));
  }
  throw KernelFailure(Status::unsupported, "it offers no kernel " + in_quotes(name));
}

void Plugin::launch(const Kernel& kernel, const Operands& operands, void* workspace, void* stream) const {
  const convrig_buffers buffers{
      sizeof buffers, operands[kX].data,    operands[kW].data,       operands[kY].data, workspace,
      stream,         operands[kBias].data, operands[kResidual].data};
  convrig_text why;
  why.text[0] = '\0';
  require_ok(backend_.launch(state_, kernel.handle.get(), &kernel.listing->problem, &buffers, &why), why);
}

}  // namespace convrig::loader

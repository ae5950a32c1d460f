#include "harness/check/test_buffers.h"

#include <algorithm>

namespace convrig::check {
namespace {

// Sums on integers, and sums and squares on reals.
constexpr int64_t kReferenceBytes = 2 * sizeof(double) + sizeof(float);
constexpr int64_t kSlackBytes = 2 * sizeof(float);

// Plug-ins are promised this alignment.
constexpr int64_t kMoveBytes = 256;

// Hands out aligned offsets in a block, with a guard zone before and after each buffer.
class Layouter {
 public:
  explicit Layouter(int64_t guard_bytes) : guard_bytes_(guard_bytes) {}

  int64_t next(int64_t bytes) {
    constexpr int64_t kAlignment = 4096;
    const int64_t offset = (end_ + guard_bytes_ + kAlignment - 1) / kAlignment * kAlignment;
    end_ = offset + bytes + guard_bytes_;
    return offset;
  }
  int64_t end() const { return end_; }

 private:
  int64_t guard_bytes_;
  int64_t end_ = 0;
};

int64_t guarded_bytes(const std::vector<int64_t>& sizes, int64_t guard_bytes) {
  Layouter layouter(guard_bytes);
  for (const int64_t bytes : sizes) layouter.next(bytes);
  return layouter.end();
}

int64_t tensor_bytes(const Operands& operands, int64_t guard_bytes) {
  std::vector<int64_t> sizes;
  for (const Tensor& tensor : operands) {
    if (tensor.elements() > 0) sizes.push_back(tensor.bytes());
  }
  return guarded_bytes(sizes, guard_bytes);
}

std::string no_room(std::string_view what, int64_t needed, int64_t capacity) {
  return fmt::format("{} {}, and the device has {} free", what, format_bytes(needed), format_bytes(capacity));
}

// The share of b to keep so that no f16 sum overflows: 8 standard deviations of a sum of L products stay below 65504.
uint32_t share_to_keep(Dtype dtype, int64_t terms) {
  constexpr int64_t kMostF16Terms = 10'000'000;
  if (dtype != Dtype::f16 || terms <= kMostF16Terms) return Pattern::kKeepAll;
  return static_cast<uint32_t>((kMostF16Terms << 32) / terms);
}

}  // namespace

void TestBuffers::require_room(const Problem& problem, int64_t capacity, int64_t guard_bytes) {
  const int64_t needed = tensor_bytes(operands_of(problem), guard_bytes);
  if (needed > capacity) throw OutOfMemory(no_room("the problem's tensors need", needed, capacity));
}

TestBuffers::TestBuffers(Arena& arena, const Problem& problem, bool with_reference)
    : arena_(arena),
      problem_(problem),
      with_reference_(with_reference),
      guard_bytes_(arena.ops().allowance().guard_bytes),
      operands_(operands_of(problem)) {
  const int64_t capacity = arena.capacity();
  require_room(problem, capacity, guard_bytes_);
  if (with_reference) {
    // Most of what is left is for the kernels' workspaces.
    const int64_t room = (capacity - tensor_bytes(operands_, guard_bytes_)) / 4;
    const int64_t bytes_each = kReferenceBytes + (has_output_epilogue() ? kSlackBytes : 0);
    plan_ = plan_reference(problem, ops().allowance().reference_flops, room / bytes_each);
    coverage_ = plan_.coverage;
  }
  keep_ = share_to_keep(problem.dtype, terms());
  if (with_reference && keep_ != Pattern::kKeepAll) {
    coverage_ += fmt::format("{}data thinned to {} to fit f16", coverage_.empty() ? "" : "; ",
                             percentage(keep_, Pattern::kKeepAll));
  }
  const int64_t needed = place(nullptr);
  if (needed > capacity) throw OutOfMemory(no_room("the tensors and their reference need", needed, capacity));
  place(arena.main_block(needed));
}

int64_t TestBuffers::place(char* block) {
  Layouter layouter(guard_bytes_);
  const auto next = [&](int64_t bytes) -> void* {
    const int64_t offset = layouter.next(bytes);
    return block != nullptr ? block + offset : nullptr;
  };
  const int64_t outputs = plan_.outputs;
  device_rows_ = static_cast<int64_t*>(next(8 * std::ssize(plan_.rows)));
  device_terms_ = static_cast<int64_t*>(next(8 * kSparseTerms));
  auto* offsets = plan_.rows.empty() ? nullptr : static_cast<int64_t*>(next(8 * outputs));
  for (Tensor& tensor : operands_) tensor.data = tensor.elements() > 0 ? next(tensor.bytes() + kMoveBytes) : nullptr;
  of_integers_.expected = {static_cast<double*>(next(8 * outputs)), nullptr, offsets, outputs};
  of_reals_.expected = {static_cast<double*>(next(8 * outputs)), static_cast<float*>(next(4 * outputs)), offsets,
                        outputs};
  if (has_output_epilogue()) {
    for (Reference* one : {&of_integers_, &of_reals_}) one->expected.slack = static_cast<float*>(next(4 * outputs));
  } else if (makes_bias_gradient(problem_)) {
    const int64_t channels = operands_[kBias].elements();
    device_one_ = next(8);
    bias_gradient_of_integers_ = {.sums = static_cast<double*>(next(8 * channels)), .count = channels};
    bias_gradient_of_reals_ = {static_cast<double*>(next(8 * channels)), static_cast<float*>(next(4 * channels)),
                               nullptr, channels};
  }
  return layouter.end();
}

std::array<int64_t, 4> TestBuffers::term_box() const {
  const Tensor b = b_by_term(problem_.dir, operands_);
  return {b.size[kChannel], b.size[kDepth], b.size[kHeight], b.size[kWidth]};
}

int64_t TestBuffers::terms() const {
  const auto box = term_box();
  if (plan_.parts.empty()) return box[0] * box[1] * box[2] * box[3];
  int64_t longest = 1;
  for (const Contraction& part : plan_.parts) longest = std::max(longest, part.terms);
  return longest;
}

std::vector<std::string> TestBuffers::reserve_scratch(std::span<const Kernel* const> kernels) {
  const int64_t capacity = arena_.scratch_capacity();
  int64_t largest = 1;
  std::vector<std::string> reasons;
  for (const Kernel* kernel : kernels) {
    const int64_t needed = scratch_bytes(*kernel);
    reasons.push_back(needed > capacity ? no_room("the kernel's workspace needs", needed, capacity) : "");
    if (needed <= capacity) largest = std::max(largest, needed);
  }
  scratch_ = arena_.scratch_block(largest);
  return reasons;
}

int64_t TestBuffers::scratch_bytes(const Kernel& kernel) const { return guarded_bytes(kernel.scratch, guard_bytes_); }

std::vector<void*> TestBuffers::scratch_of(const Kernel& kernel) const {
  Layouter layouter(guard_bytes_);
  std::vector<void*> buffers;
  buffers.reserve(kernel.scratch.size());
  for (const int64_t bytes : kernel.scratch) buffers.push_back(scratch_ + layouter.next(bytes));
  return buffers;
}

void TestBuffers::set_integers() {
  data_ = Data::integers;
  variant_ = {};
  sign_ = 1;
  poison_ = kIntegerPoison;
  restore();
}

void TestBuffers::set_reals() {
  data_ = Data::reals;
  variant_ = {};
  sign_ = 1;
  poison_ = kRealPoison;
  restore();
}

void TestBuffers::set_variant(const Variant& variant) {
  data_ = Data::variant;
  variant_ = variant;
  sign_ = 1;
  poison_ = kRealPoison;
  restore();
}

void TestBuffers::move_tensors() {
  is_moved_ = !is_moved_;
  for (Tensor& tensor : operands_) {
    if (tensor.data != nullptr) tensor.data = static_cast<char*>(tensor.data) + (is_moved_ ? kMoveBytes : -kMoveBytes);
  }
}

void TestBuffers::set_sparse(const std::vector<int64_t>& terms, std::optional<Role> fine) {
  if (data_ != Data::sparse || fine != fine_) {
    data_ = Data::sparse;
    variant_ = {};
    poison_ = kSparsePoison;
    fine_ = fine;
    live_terms_ = terms;
    return restore();
  }
  const TermFill earlier{b_by_term(problem_.dir, operands_), device_terms_, std::ssize(live_terms_)};
  ops().fill_terms(earlier, {.size = 0});
  set_live_terms(terms);
  seal();
}

void TestBuffers::negate() {
  sign_ = -sign_;
  restore();
}

void TestBuffers::restore() {
  fill_inputs();
  seal();
}

void TestBuffers::set_live_terms(const std::vector<int64_t>& terms) {
  live_terms_ = terms;
  ops().upload(device_terms_, terms.data(), 8 * std::ssize(terms));
  ops().fill_terms(
      {b_by_term(problem_.dir, operands_), device_terms_, std::ssize(terms)},
      {.seed = scramble(0xB), .size = fine_ == b_role(problem_.dir) ? kProbeSize : 1, .scale = scale_of_b()});
}

void TestBuffers::fill_inputs() {
  using Kind = Pattern::Kind;
  const Kind of_reals = problem_.dtype == Dtype::i8 ? Kind::bytes : Kind::reals;
  const Kind kind = data_ == Data::reals ? of_reals : data_ == Data::sparse ? Kind::signs : Kind::integers;
  const auto seeds = static_cast<uint32_t>(data_ == Data::variant ? Data::integers : data_);
  const Zeros zeros = variant_.zeros;
  const bool has_patches = zeros == Zeros::last_patches || zeros == Zeros::first_patches;
  for (const Role role : {a_role(problem_.dir), b_role(problem_.dir)}) {
    const Tensor& tensor = operands_[role];
    set_guards(tensor.data, tensor.bytes(), guard_byte());
    const bool is_b = role == b_role(problem_.dir);
    if (is_b && data_ == Data::sparse) {
      ops().set_bytes(tensor.data, tensor.bytes(), 0);
      set_live_terms(live_terms_);
    } else if (zeros == (is_b ? Zeros::all_of_b : Zeros::all_of_a)) {
      ops().set_bytes(tensor.data, tensor.bytes(), 0);
    } else {
      const uint32_t keep = is_b ? keep_ : Pattern::kKeepAll;
      ops().fill(tensor,
                 {kind, scramble(1 + static_cast<uint32_t>(role) + kConvolved * seeds), fine_ == role ? kProbeSize : 1,
                  has_patches ? keep - keep / 4 : keep, is_b ? scale_of_b() : variant_.scale_of_a});
      if (has_patches) clear_patches(ops(), tensor, zeros);
    }
  }
  if (has_output_epilogue()) fill_epilogue();
}

bool TestBuffers::is_reference_at_hand() {
  const Reference& made = reference();
  if (made.checksums.empty()) return false;
  if (data_ == Data::reals) return true;
  return made.zeros == variant_.zeros && (data_ == Data::variant || (data_ == Data::integers && made.scale == 1));
}

// Takes the inputs as they now are: their reference and their checksums.
void TestBuffers::seal() {
  if (!with_reference_) return;
  if (!is_reference_at_hand()) compute_reference();
  for (size_t i = 0; i < variant_.nonfinite_at.size(); ++i) {
    const bool flips = i % 2 == 1 && std::isinf(variant_.nonfinite);
    poke(variant_.nonfinite_in, variant_.nonfinite_at[i], flips ? -variant_.nonfinite : variant_.nonfinite);
  }
  checksums_ = ops().inspect({.inputs = inspection_of({}).inputs}).checksums;
  if (problem_.is_fused()) epilogue_checksums_ = ops().inspect(epilogue_inspection()).checksums;
}

void TestBuffers::compute_reference() {
  Expected& target = reference().expected;
  target.unit = std::abs(scale_of_sums());
  reference().scale = scale_of_sums();
  reference().zeros = data_ == Data::sparse || problem_.is_fused() ? std::nullopt : std::optional(variant_.zeros);
  if (!plan_.rows.empty()) ops().upload(device_rows_, plan_.rows.data(), 8 * std::ssize(plan_.rows));
  ops().set_bytes(target.sums, 8 * target.count, 0);
  if (target.squares != nullptr) ops().set_bytes(target.squares, 4 * target.count, 0);
  const int64_t* rows = plan_.rows.empty() ? nullptr : device_rows_;
  for (Contraction part : plan_.parts) {
    part.a.data = operands_[a_role(problem_.dir)].data;
    part.b.data = operands_[b_role(problem_.dir)].data;
    part.row_list = rows;
    if (rows != nullptr) rows += part.rows;
    // The phases of a bwd_data number their terms in their own way; its sums are short, so it reads the zeros too.
    if (data_ == Data::sparse && problem_.dir != Direction::bwd_data) {
      part.term_list = device_terms_;
      part.terms = std::ssize(live_terms_);
    }
    ops().contract(part, target);
  }
  if (problem_.is_fused()) compute_epilogue_reference();
  reference().checksums = checksums_of(target);
}

std::vector<uint64_t> TestBuffers::checksums_of(const Expected& expected) const {
  Inspection inspection{.inputs = {{reinterpret_cast<const char*>(expected.sums), 8 * expected.count}}};
  if (expected.squares != nullptr)
    inspection.inputs.push_back({reinterpret_cast<const char*>(expected.squares), 4 * expected.count});
  std::vector<uint64_t> checksums = ops().inspect(inspection).checksums;
  if (expected.offsets != nullptr) {
    const Span offsets{reinterpret_cast<const char*>(expected.offsets), 8 * expected.count};
    checksums.push_back(ops().inspect({.inputs = {offsets}}).checksums.front());
  }
  return checksums;
}

// Nothing near a kernel that trespassed can be trusted, and the next one must not be blamed for it.
void TestBuffers::start_afresh() {
  of_reals_.checksums.clear();
  of_integers_.checksums.clear();
  restore();
}

uint8_t TestBuffers::guard_byte() const { return data_ == Data::reals ? kRealGuard : poison_; }

void TestBuffers::set_guards(void* data, int64_t bytes, uint8_t value) {
  ops().set_bytes(static_cast<char*>(data) - guard_bytes_, guard_bytes_, value);
  ops().set_bytes(static_cast<char*>(data) + bytes, guard_bytes_, value);
}

void TestBuffers::poke(Role role, int64_t offset, float value) const {
  const Tensor& tensor = operands_[role];
  const int64_t bytes = size_of(tensor.element);
  uint32_t bits = 0;
  store_value(&bits, tensor.element, 0, value);
  // A GPU's own NaN, whose low bits carry into the sign if it is rounded carelessly.
  if (std::isnan(value)) bits = bytes == 2 ? 0x7FFFU : 0x7FFFFFFFU;
  ops().upload(static_cast<char*>(tensor.data) + offset * bytes, &bits, bytes);
}

float TestBuffers::peek(Role role, int64_t offset) const {
  const Tensor& tensor = operands_[role];
  uint32_t bits = 0;
  ops().download(&bits, static_cast<char*>(tensor.data) + offset * size_of(tensor.element), size_of(tensor.element));
  return load_value(&bits, tensor.element, 0);
}

void TestBuffers::spoil(int64_t first, int64_t count) const {
  const int64_t bytes = size_of(result().element);
  ops().set_bytes(static_cast<char*>(result().data) + first * bytes, count * bytes, poison_);
}

bool TestBuffers::is_spoilt() const {
  const Span all{static_cast<const char*>(result().data), result().bytes()};
  return !ops().inspect({.guards = {all}, .guard_byte = poison_}).guard_damaged.front();
}

int64_t TestBuffers::count_nonfinite(const std::vector<int64_t>& offsets) {
  if (offsets.empty()) return 0;
  ops().upload(device_terms_, offsets.data(), 8 * std::ssize(offsets));
  const Comparison listed{result().data,
                          result().element,
                          {.offsets = device_terms_, .count = std::ssize(offsets)},
                          Rule::written,
                          poison_};
  return static_cast<int64_t>(ops().inspect({.comparisons = {listed}}).tallies.front().misses);
}

int64_t TestBuffers::count_nonfinite(const Tensor& tensor, int64_t first, int64_t count) const {
  const char* start = static_cast<const char*>(tensor.data) + first * size_of(tensor.element);
  const Comparison stretch{start, tensor.element, {.count = count}, Rule::written, poison_};
  return static_cast<int64_t>(ops().inspect({.comparisons = {stretch}}).tallies.front().misses);
}

}  // namespace convrig::check

#pragma once

#include <optional>

#include "harness/check/arena.h"
#include "harness/check/kernel.h"
#include "harness/check/reference_plan.h"
#include "harness/check/variant.h"

namespace convrig::check {

inline constexpr std::string_view kUnfinishedWork =
    "unfinished work: it returned while a thread or a stream of its own was still writing the result";
inline constexpr std::string_view kOutOfOrder = "unfinished work: it is not in order with the stream that it was given";

/// What one run of a kernel left behind.
struct CheckResult {
  /// Set if it wrote where it must not, or left an output unwritten. The kind comes first, then a colon.
  std::string memory_fault;
  bool was_unfinished = false;  ///< That fault is that the result was still being written.
  Comparison comparison;
  Tally tally;                   ///< Of the result and the bias's gradient together.
  std::string of_bias_gradient;  ///< Where that misses, if it is the worse of the two.
};

/// One lowered problem's buffers on a device, between guard zones, and the reference's answers for the data in them.
class TestBuffers {
 public:
  /// The most terms that set_sparse takes.
  static constexpr int64_t kSparseTerms = 1000;

  /// Throws OutOfMemory before it allocates anything, if the problem is too large.
  TestBuffers(Arena& arena, const Problem& problem, bool with_reference);
  /// Throws OutOfMemory if the tensors alone need more than `capacity`.
  static void require_room(const Problem& problem, int64_t capacity, int64_t guard_bytes);

  const Problem& problem() const { return problem_; }
  const Operands& operands() const { return operands_; }
  const Tensor& result() const { return operands_[result_role(problem_.dir)]; }
  const Variant& variant() const { return variant_; }
  DeviceOps& ops() const { return arena_.ops(); }
  /// The length of the longest sum.
  int64_t terms() const;
  /// The sizes of the box whose indices set_sparse takes.
  std::array<int64_t, 4> term_box() const;
  /// What the check leaves out on any data; empty if nothing.
  const std::string& coverage() const { return coverage_; }

  /// Makes room for the scratch buffers of each kernel that fits; for each other, says why not. Call it once.
  std::vector<std::string> reserve_scratch(std::span<const Kernel* const> kernels);
  /// Where the kernel's scratch buffers are.
  std::vector<void*> scratch_of(const Kernel& kernel) const;

  /// Each of these puts one kind of data in the inputs, and chooses a new poison.
  void set_integers();
  void set_reals();
  /// For Rule::within. A variant that only scales the last one needs no new reference, unless there is an epilogue.
  void set_variant(const Variant& variant);
  /// Signs in a and in b's listed terms, and 0 in the rest of b. Those of the input `fine` have the size kProbeSize.
  void set_sparse(const std::vector<int64_t>& terms, std::optional<Role> fine = std::nullopt);
  /// Moves all tensors to their other addresses, or back. Set the data afterwards.
  void move_tensors();
  /// Whether an activation flattens the negative outputs, so that data must be tried with both signs.
  bool hides_negatives() const { return problem_.epilogue.activation != Activation::none; }
  /// Changes the sign of every sum on integer or sparse data, with its bias and its residual.
  void negate();

  /// Poisons the result and the scratch buffers, calls `run`, and looks at what happened. `run` is to launch the
  /// kernel on operands() and scratch_of().
  CheckResult examine(const Kernel& kernel, const std::function<void()>& run, Rule rule, double limit = 0);
  /// How many of these outputs are NaN or infinite: at most kSparseTerms offsets, or a stretch of a tensor.
  int64_t count_nonfinite(const std::vector<int64_t>& offsets);
  int64_t count_nonfinite(const Tensor& tensor, int64_t first, int64_t count) const;
  /// Writes one element of an input, behind the back of the reference and of the checksums.
  void poke(Role role, int64_t offset, float value) const;
  float peek(Role role, int64_t offset) const;
  /// Poisons a stretch of the result.
  void spoil(int64_t first, int64_t count) const;
  /// Whether the whole result holds the poison.
  bool is_spoilt() const;
  /// Returns once the result has stopped changing, so that the next kernel is not blamed for what is written late.
  void wait_for_writers() const;
  /// Puts the data back, after kernels have run without being examined.
  void restore();

 private:
  static constexpr uint32_t kConvolved = 3;  ///< x, w and y.
  // NaN in every float type; then two bytes that are large and finite, which a kernel that clamps NaN cannot hide.
  static constexpr uint8_t kIntegerPoison = 0xFF;
  static constexpr uint8_t kRealPoison = 0x7B;
  static constexpr uint8_t kSparsePoison = 0xF7;
  // In one pass the guard zones differ from the poison, so that a kernel which copies poison into them is seen.
  static constexpr uint8_t kRealGuard = 0x7A;

  enum class Data { integers, reals, sparse, variant };
  struct Reference {
    Expected expected;
    std::vector<uint64_t> checksums;  ///< Empty until it has been computed.
    /// If it is of dense integers with no epilogue, which zeros they had. Their sums were scaled by `scale`.
    std::optional<Zeros> zeros;
    double scale = 1;
  };

  /// Lays the buffers out from `block`, and returns the bytes that they take. With a null block it only measures.
  int64_t place(char* block);
  int64_t scratch_bytes(const Kernel& kernel) const;
  void fill_inputs();
  void set_live_terms(const std::vector<int64_t>& terms);
  void seal();
  bool is_reference_at_hand();
  double scale_of_sums() const { return double{variant_.scale_of_a} * scale_of_b(); }
  void compute_reference();
  std::vector<uint64_t> checksums_of(const Expected& expected) const;
  void start_afresh();
  uint8_t guard_byte() const;
  void set_guards(void* data, int64_t bytes, uint8_t value);
  Reference& reference() { return data_ == Data::reals ? of_reals_ : of_integers_; }

  // For examine(), in test_inspection.cpp.
  void poison_outputs(const Kernel& kernel);
  Inspection inspection_of(const Kernel& kernel) const;
  std::string stray_write_in(const Kernel& kernel, const Findings& findings) const;
  bool changed_input_copies(const Kernel& kernel) const;
  std::string_view source_of_nans(const Kernel& kernel, const std::function<void()>& run);
  std::string_view source_of_minus_ones(const Kernel& kernel, const std::function<void()>& run, uint64_t digest);
  bool is_still_written(const Comparison& comparison, const Tally& seen) const;
  bool writes_ahead_of_poison(const Kernel& kernel, const std::function<void()>& run, const Comparison& comparison);

  // For fused problems, in test_epilogue.cpp.
  bool has_output_epilogue() const { return problem_.is_fused() && problem_.dir != Direction::bwd_weight; }
  float scale_of_b() const;
  void fill_epilogue();
  void compute_epilogue_reference();
  Inspection epilogue_inspection() const;
  void examine_epilogue(CheckResult& checked) const;

  Arena& arena_;
  Problem problem_;
  bool with_reference_;
  int64_t guard_bytes_;
  Operands operands_;
  ReferencePlan plan_;
  std::string coverage_;
  uint32_t keep_ = Pattern::kKeepAll;

  Reference of_integers_;
  Reference of_reals_;
  Expected bias_gradient_of_integers_;
  Expected bias_gradient_of_reals_;
  void* device_one_ = nullptr;
  int64_t* device_rows_ = nullptr;
  int64_t* device_terms_ = nullptr;
  char* scratch_ = nullptr;

  Data data_ = Data::reals;
  std::vector<int64_t> live_terms_;
  std::optional<Role> fine_;
  Variant variant_;
  bool is_moved_ = false;
  float sign_ = 1;
  uint8_t poison_ = 0;
  std::vector<uint64_t> checksums_;
  std::vector<uint64_t> epilogue_checksums_;
};

}  // namespace convrig::check

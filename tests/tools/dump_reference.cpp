// For each problem record on stdin, writes to stdout as doubles: the three tensors of the lowered problem as they lie
// in memory, with the reference's sums in the result's place, and then the sums of squared terms, the bias and the
// residual.
#include <iostream>

#include "core/problem_record.h"
#include "harness/check/host/ops.h"
#include "harness/check/test_buffers.h"

int main() {
  using namespace convrig;
  check::HostOps ops;
  check::Arena arena(ops);
  const auto write = [](double value) { std::cout.write(reinterpret_cast<const char*>(&value), sizeof value); };
  for (std::string line; std::getline(std::cin, line);) {
    check::TestBuffers buffers(arena, lowered(problem_from_record(record_from_json(line))), true);
    buffers.reserve_scratch({});
    buffers.set_reals();
    const check::Expected expected = buffers
                                         .examine(
                                             {}, [] {}, check::Rule::excess)
                                         .comparison.expected;
    for (const Role role : {kX, kW, kY}) {
      const Tensor& tensor = buffers.operands()[role];
      const bool is_result = role == result_role(buffers.problem().dir);
      for (int64_t i = 0; i < tensor.elements(); ++i)
        write(is_result ? expected.sums[i] : load_value(tensor.data, tensor.element, i));
    }
    for (int64_t i = 0; i < expected.count; ++i) write(expected.squares[i]);
    for (const Role role : {kBias, kResidual}) {
      const Tensor& tensor = buffers.operands()[role];
      for (int64_t i = 0; i < tensor.elements(); ++i) write(load_value(tensor.data, tensor.element, i));
    }
  }
}

#include "backends/native/plans/listing.h"

namespace convrig::native {
namespace {

// Each costs about half a second of one core to compile, and a fourth gains under 1%.
constexpr size_t kRaced = 3;
constexpr size_t kRacedIfExhaustive = 32;

using Programs = std::vector<Program>;

}  // namespace

void list_programs(const convrig_problem& problem, const Gpu& gpu, convrig_listing& listing) {
  Programs programs = programs_for(layer_of(problem), gpu, listing.exhaustive != 0 ? kRacedIfExhaustive : kRaced);
  for (const Program& program : programs) listing.add(&listing, program.name.c_str(), nullptr, 0);
  listing.context = new Programs(std::move(programs));
}

const Program& listed_program(void* context, size_t position) { return static_cast<Programs*>(context)->at(position); }

void forget_programs(void* context) { delete static_cast<Programs*>(context); }

std::array<void*, 3> operands_of(convrig_direction direction, const convrig_buffers& buffers) {
  if (direction == CONVRIG_FWD) return {buffers.x, buffers.w, buffers.y};
  if (direction == CONVRIG_BWD_DATA) return {buffers.y, buffers.w, buffers.x};
  return {buffers.x, buffers.y, buffers.w};
}

}  // namespace convrig::native

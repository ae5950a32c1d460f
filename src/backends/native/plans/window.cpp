#include "backends/native/plans/window.h"

#include <numeric>
#include <set>

namespace convrig::native {

Window::Window(const Extent& axis, bool backward, int results)
    : extent(axis),
      outputs(results),
      step(backward ? results / axis.stride : results * axis.stride),
      source_size(backward ? axis.output : axis.input),
      result_size(backward ? axis.input : axis.output) {
  std::set<int> pixels;
  for (int output = 0; output < outputs; ++output) {
    for (int tap = 0; tap < axis.taps; ++tap) {
      const int reach = tap * axis.dilation - axis.pad;
      if (backward && (output - reach) % axis.stride != 0) continue;
      pixels.insert(backward ? (output - reach) / axis.stride : output * axis.stride + reach);
      ++products;
    }
  }
  origin = *pixels.begin();
  spacing = step;
  for (const int pixel : pixels) spacing = std::gcd(spacing, pixel - origin);
  for (const int pixel : pixels) offsets.push_back((pixel - origin) / spacing);
}

void Window::define(Constants& constants, std::string_view name) const {
  constants.open(name, "The filter along this axis, and a position's window.")
      .filter(extent)
      .numbers(
          {{"kOutputs", outputs}, {"kWindow", cells()}, {"kStep", step}, {"kOrigin", origin}, {"kSpacing", spacing}});
  const int gap = cells() > 1 ? offsets[1] : 1;
  std::string listed;
  bool evenly_spaced = true;
  for (size_t cell = 0; cell < offsets.size(); ++cell) {
    evenly_spaced &= offsets[cell] == static_cast<int>(cell) * gap;
    listed += (cell == 0 ? "" : ", ") + std::to_string(offsets[cell]);
  }
  const std::string body = evenly_spaced ? "return cell * " + std::to_string(gap) + ";"
                                         : "constexpr int kAll[] = {" + listed + "}; return kAll[cell];";
  constants.line("__device__ static constexpr int offset(int cell) { " + body + " }").close();
}

}  // namespace convrig::native

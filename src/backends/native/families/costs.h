#pragma once

#include "backends/native/plans/estimate.h"

// These are not properties of the hardware. bench/native_costs.cpp fits them to times measured on Hopper, and prints
// these lines.
namespace convrig::native {

inline constexpr BlockCosts kToeplitzData{1300, 0.21, 2,    0.85, 3.3,   0.012, 0.73, 8,
                                          0.02, 1100, 0.96, 2300, 0.054, 0.38,  250};
inline constexpr BlockCosts kToeplitzWeight{1300, 0.21, 2,    0.85, 3.3,   0.012, 0.73, 8,
                                            0.02, 1100, 0.96, 2300, 0.054, 0.38,  250};
inline constexpr BlockCosts kDepthwiseData{1300, 0.21, 0.85, 0.57, 1, 0.04, 1.4, 8, 0.02, 240, 0.6, 1500, 0.16, 1, 50};
inline constexpr BlockCosts kDepthwiseWeight{1300, 0.21, 0.85, 0.57, 1,    0.04, 1.4, 8,
                                             0.02, 240,  0.6,  1500, 0.16, 1,    50};
inline constexpr BlockCosts kScatterData{1300, 0.21, 2,    0.85, 3.3,   0.012, 0.73, 8,
                                         0.02, 1100, 0.96, 2300, 0.054, 0.38,  250};
inline constexpr BlockCosts kMatrixData{1300, 0.21, 2,    0.85, 3.3,   0.012, 0.73, 8,
                                        0.02, 1100, 0.96, 2300, 0.054, 0.38,  250};
inline constexpr BlockCosts kMatrixWeight{1300, 0.21, 2,    0.85, 3.3,   0.012, 0.73, 8,
                                          0.02, 1100, 0.96, 2300, 0.054, 0.38,  250};
inline constexpr PipelineCosts kPackedData{1100, 4560, 0.0458, 5220, 0.0971, 0.728, 1.25, 0.944, 1.04, 0.0105,
                                           2.2,  9,    0.0996, 18,   1300,   0.37,  0.03, 0.286, 453,  0.45};
inline constexpr PipelineCosts kPackedWeight{1100, 4560, 0.0458, 5220, 0.0971, 0.728, 1.25, 0.944, 1.04, 0.0105,
                                             2.2,  9,    0.0996, 18,   1300,   0.37,  0.03, 0.286, 453,  0.45};

}  // namespace convrig::native

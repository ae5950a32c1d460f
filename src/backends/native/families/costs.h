#pragma once

#include "backends/native/plans/estimate.h"

// These are not properties of the hardware. bench/native_costs.cpp fits them to times measured on Hopper, and prints
// these lines.
namespace convrig::native {

inline constexpr BlockCosts kToeplitzData{1050,   0.574, 2.47,  1.42, 3.11,  0.0111, 0.709, 8,
                                          0.0165, 1150,  0.763, 2300, 0.054, 0.38,   105};
inline constexpr BlockCosts kToeplitzWeight{1080, 0.459, 2.22, 1.09, 3.56,   0.013, 0.752, 8,
                                            0.02, 1220,  1.14, 1970, 0.0524, 0.38,  143};
inline constexpr BlockCosts kDepthwiseData{1170,   0.21, 0.385, 0.369, 1,    0.0269, 1.1, 7.07,
                                           0.0367, 206,  0.72,  1500,  0.16, 0.801,  111};
inline constexpr BlockCosts kDepthwiseWeight{2110,   0.227, 0.973, 0.528, 1,     0.04,  1.28, 6.03,
                                             0.0185, 233,   0.449, 883,   0.222, 0.699, 58.9};
inline constexpr BlockCosts kScatterData{1430,  0.367, 2.65,  0.875, 3.96,  0.0129, 0.845, 4.39,
                                         0.044, 1480,  0.381, 2300,  0.054, 0.38,   179};
inline constexpr BlockCosts kMatrixData{833,    0.149, 1.94,  0.787, 2.23,  0.0127, 1.13, 4,
                                        0.0139, 1150,  0.804, 2300,  0.054, 1.11,   491};
inline constexpr BlockCosts kMatrixWeight{1180,   0.112, 1.8,   0.85, 3.46,   0.013, 0.877, 5.6,
                                          0.0187, 855,   0.762, 1830, 0.0583, 0.512, 358};
inline constexpr PipelineCosts kPackedData{974,  3750, 0.0534, 5220, 0.0971, 0.885, 2.34,   0.454, 1.04, 0.0113,
                                           2.27, 9.27, 0.087,  50.1, 2040,   0.235, 0.0112, 0.273, 510,  0.349};
inline constexpr PipelineCosts kPackedWeight{1070, 1820, 0.0742, 4060, 0.0943, 0.791, 0.667,  0.716, 1.2, 0.0197,
                                             19.5, 5.24, 0.0922, 14,   1210,   0.266, 0.0185, 0.298, 447, 0.886};

}  // namespace convrig::native

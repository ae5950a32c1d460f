#pragma once

#include <string_view>

// How to make each library name its convolutions, for a message about a log in which it did not.
namespace convrig::formats {

inline constexpr std::string_view kMiopenAdvice =
    "to make MIOpen log its convolutions, run the program again with MIOPEN_ENABLE_LOGGING_CMD=1";
inline constexpr std::string_view kCudnnAdvice =
    "to make cuDNN log its convolutions, run the program again with CUDNN_LOGLEVEL_DBG=3 CUDNN_LOGDEST_DBG=cudnn.log";
inline constexpr std::string_view kOnednnAdvice =
    "to make oneDNN log its convolutions, run the program again with ONEDNN_VERBOSE=1";
inline constexpr std::string_view kXlaAdvice =
    "to make XLA write its modules, run the program again with XLA_FLAGS=--xla_dump_to=FOLDER, and read the one whose "
    "name ends in before_optimizations.txt";
inline constexpr std::string_view kOnnxRuntimeAdvice =
    "to record a profile, set enable_profiling in ONNX Runtime's SessionOptions, and graph_optimization_level to "
    "ORT_ENABLE_BASIC; run the model, and give convrig the file that end_profiling() names, with --onnx-model MODEL";
inline constexpr std::string_view kPrintedLayersAdvice =
    "a printed PyTorch layer needs its input's sizes after it, such as (8, 3, 224, 224)";

/// The advice for the library whose messages the text holds. Empty if it holds none.
std::string_view advice_for(std::string_view text);

}  // namespace convrig::formats

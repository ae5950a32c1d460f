#include "workloads/formats/advice.h"

#include "support/text.h"

namespace convrig::formats {

std::string_view advice_for(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> kSigns[] = {{"MIOpen", kMiopenAdvice},
                                                                      {"miopenStatus", kMiopenAdvice},
                                                                      {"XlaRuntimeError", kXlaAdvice},
                                                                      {"xla/service/", kXlaAdvice},
                                                                      {"CuDNN (v", kCudnnAdvice},
                                                                      {"CUDNN_", kCudnnAdvice},
                                                                      {"cuDNN", kCudnnAdvice},
                                                                      {"dnn_verbose,", kOnednnAdvice},
                                                                      {"dnnl_verbose,", kOnednnAdvice},
                                                                      {"oneDNN", kOnednnAdvice},
                                                                      {":onnxruntime:", kOnnxRuntimeAdvice},
                                                                      {"Conv1d(", kPrintedLayersAdvice},
                                                                      {"Conv2d(", kPrintedLayersAdvice},
                                                                      {"Conv3d(", kPrintedLayersAdvice}};
  for (const auto& [sign, advice] : kSigns) {
    if (contains(text, sign)) return advice;
  }
  return {};
}

}  // namespace convrig::formats

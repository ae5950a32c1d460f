#include "cli/capture.h"
#include "cli/convert.h"
#include "cli/options.h"
#include "cli/reference.h"
#include "cli/target.h"

int main(int argc, char** argv) {
  using namespace convrig::cli;
  static constexpr CommandEntry kCommands[] = {
      {"convert", "Translate a workload from one tool's format to another's",
       "convrig convert miopen.log -o workload.jsonl", make_convert},
      {"capture", "List the convolutions of a model or of a running program",
       "convrig capture --model resnet50 --training", make_capture},
      {"reference", "Store whole models' outputs and times on a trusted device",
       "convrig reference --model-path samples/ --reference-dir reference/", make_reference},
      {"target", "Hold another device or compiler to a stored reference",
       "convrig target --model-path samples/ --reference-dir reference/ --device cpu", make_target},
  };
  return dispatch(kCommands, argc, argv);
}

#include "cli/capture.h"
#include "cli/compare.h"
#include "cli/convert.h"
#include "cli/merge.h"
#include "cli/options.h"
#include "cli/reference.h"
#include "cli/report.h"
#include "cli/shrink.h"
#include "cli/target.h"

int main(int argc, char** argv) {
  using namespace convrig::cli;
  static constexpr CommandEntry kCommands[] = {
      {"convert", "Translate a workload from one tool's format to another's",
       "convrig convert miopen.log -o workload.jsonl", make_convert},
      {"capture", "List the convolutions of a model or of a running program",
       "convrig capture --model resnet50 --training", make_capture},
      {"report", "Show stored results as findings, a table or one HTML page",
       "convrig report results.db -o report.html", make_report},
      {"compare", "Show what got faster, slower or wrong between two runs", "convrig compare before.db after.db",
       make_compare},
      {"merge", "Join the results of several runs in one store", "convrig merge shard-*.db -o results.db", make_merge},
      {"shrink", "Find the smallest problem on which a kernel still fails",
       "convrig shrink failing.jsonl --plugin mine.so", make_shrink},
      {"reference", "Store whole models' outputs and times on a trusted device",
       "convrig reference --model-path samples/ --reference-dir reference/", make_reference},
      {"target", "Hold another device or compiler to a stored reference",
       "convrig target --model-path samples/ --reference-dir reference/ --device cpu", make_target},
  };
  return dispatch(kCommands, argc, argv);
}

#include <sched.h>

#include "cli/capture.h"
#include "cli/compare.h"
#include "cli/convert.h"
#include "cli/info.h"
#include "cli/merge.h"
#include "cli/options.h"
#include "cli/reference.h"
#include "cli/report.h"
#include "cli/run.h"
#include "cli/shrink.h"
#include "cli/target.h"
#include "cli/worker.h"

namespace {

// With OMP_PROC_BIND set, OpenMP pins this thread to one core while the program loads, and every process that we start
// would inherit that. So the cores are noted before any library's constructor runs.
cpu_set_t cores_at_start;
void note_cores() { ::sched_getaffinity(0, sizeof cores_at_start, &cores_at_start); }
__attribute__((section(".preinit_array"), used)) void (*const kNoteCores)() = note_cores;

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "worker") ::sched_setaffinity(0, sizeof cores_at_start, &cores_at_start);
  using namespace convrig::cli;
  static constexpr CommandEntry kCommands[] = {
      {"run", "Verify and time every kernel for a workload's convolutions",
       "convrig run resnet50 --training --dtype bf16 --layout nhwc", make_run},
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
      {"info", "List devices, back ends and formats, and say why any is missing", "convrig info", make_info},
      {"worker", "", "", make_worker},
  };
  return dispatch(kCommands, argc, argv);
}

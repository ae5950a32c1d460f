#include "cli/commands.h"

namespace convrig::cli {

std::span<const CommandEntry> all_commands() {
  static constexpr CommandEntry kCommands[] = {
      {"run", "Verify and time every kernel for a workload's convolutions",
       "convrig run resnet50 --training --dtype bf16 --layout nhwc", make_run},
      {"convert", "Translate a workload from one tool's format to another's",
       "convrig convert miopen.log -o workload.jsonl", make_convert},
      {"capture", "List the convolutions of a model or of a running program",
       "convrig capture --model resnet50 --training", make_capture},
      {"tune", "Find faster verified kernels for a PyTorch program, and write a plan",
       "convrig tune -o plan.json -- python train.py", make_tune},
      {"apply", "Run an unmodified PyTorch program with a plan's kernels", "convrig apply plan.json -- python train.py",
       make_apply},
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
      {"kernel", "Write convrig's own CUDA kernel for each problem, as a source file",
       "convrig kernel mobilenet_v2 --dtype bf16 --layout nhwc -o kernels", make_kernel},
      {"info", "List devices, back ends and formats, and say why any is missing", "convrig info", make_info},
      {"describe", "", "", make_describe},
      {"worker", "", "", make_worker},
  };
  return kCommands;
}

}  // namespace convrig::cli

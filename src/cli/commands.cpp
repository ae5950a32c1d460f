#include "cli/commands.h"

namespace convrig::cli {

std::span<const CommandEntry> all_commands() {
  static constexpr const char* kSpeedUp = "To make a PyTorch program faster";
  static constexpr const char* kJudge = "To check and time kernels";
  static constexpr const char* kList = "To list and translate convolutions";
  static constexpr const char* kBringUp = "To bring up a device or a compiler";
  static constexpr CommandEntry kCommands[] = {
      {"tune", "Find faster verified kernels for a program, and write a plan",
       "convrig tune -o plan.json -- python train.py", make_tune, kSpeedUp, "-o --duration --plugin --force --python",
       "convrig tune -o PLAN [OPTIONS] (-- PROGRAM ARGS... | SOURCE...)"},
      {"apply", "Run an unmodified PyTorch program with a plan's kernels", "convrig apply plan.json -- python train.py",
       make_apply, kSpeedUp, "--check", "convrig apply [OPTIONS] PLAN -- PROGRAM ARGS..."},
      {"kernel", "Write convrig's own CUDA kernel for each problem, as a source file",
       "convrig kernel mobilenet_v2 --dtype bf16 --layout nhwc -o kernels", make_kernel, kSpeedUp,
       "-o --batch-size --dtype --layout --training --top"},
      {"run", "Verify and time every kernel for a workload's convolutions",
       "convrig run resnet50 --training --dtype bf16 --layout nhwc", make_run, kJudge,
       "--batch-size --dtype --layout --training --top --device --backend --plugin --db --format"},
      {"shrink", "Find the smallest problem on which a kernel still fails",
       "convrig shrink results.db --plugin mine.so", make_shrink, kJudge, "--plugin --backend --kernel --random -o"},
      {"report", "Show stored results as findings, a table or one HTML page",
       "convrig report results.db -o report.html", make_report, kJudge, "-o --format --only"},
      {"compare", "Show what got faster, slower or wrong between two runs", "convrig compare before.db after.db",
       make_compare, kJudge, "--by --threshold --all -o --format", "convrig compare [OPTIONS] A B"},
      {"merge", "Join the results of several runs in one store", "convrig merge shard-*.db -o results.db", make_merge,
       kJudge, "-o", "convrig merge -o STORE RESULTS..."},
      {"capture", "List the convolutions of a model or of a running program",
       "convrig capture --model resnet50 --training", make_capture, kList,
       "--model --batch-size --dtype --training -o --to", "convrig capture [OPTIONS] [MODEL... | -- PROGRAM ARGS...]"},
      {"convert", "Translate a workload from one tool's format to another's",
       "convrig convert miopen.log -o workload.jsonl", make_convert, kList,
       "-o --to --from --batch-size --dtype --layout --training --top"},
      {"info", "List devices, back ends and formats, and say why any is missing", "convrig info", make_info, kBringUp},
      {"reference", "Store whole models' outputs and times on a trusted device",
       "convrig reference --model-path resnet50 --reference-dir ref --compiler nope", make_reference, kBringUp,
       "--model-path --reference-dir --device --compiler --layers",
       "convrig reference --model-path PATH --reference-dir FOLDER [OPTIONS]"},
      {"target", "Check another device or compiler against a stored reference",
       "convrig target --model-path resnet50 --reference-dir ref --device cpu", make_target, kBringUp,
       "--model-path --reference-dir --device --compiler --db --format",
       "convrig target --model-path PATH --reference-dir FOLDER [OPTIONS]"},
      {"describe", "", "", make_describe},
      {"worker", "", "", make_worker},
  };
  return kCommands;
}

}  // namespace convrig::cli

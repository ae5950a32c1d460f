#include "cli/convert.h"
#include "cli/options.h"

int main(int argc, char** argv) {
  using namespace convrig::cli;
  static constexpr CommandEntry kCommands[] = {
      {"convert", "Translate a workload from one tool's format to another's",
       "convrig convert miopen.log -o workload.jsonl", make_convert},
  };
  return dispatch(kCommands, argc, argv);
}

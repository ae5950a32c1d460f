#include <sched.h>

#include <csignal>
#include <string_view>

#include "cli/commands.h"

namespace {

// With OMP_PROC_BIND set, OpenMP pins this thread to one core while the program loads, and every process that we start
// would inherit that. So the cores are noted before any library's constructor runs.
cpu_set_t cores_at_start;
void note_cores() { ::sched_getaffinity(0, sizeof cores_at_start, &cores_at_start); }
__attribute__((section(".preinit_array"), used)) void (*const kNoteCores)() = note_cores;

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "worker") ::sched_setaffinity(0, sizeof cores_at_start, &cores_at_start);
  // So that a limit on file sizes is an error like a full disk, and not our sudden end. Unlike an ignored signal, a
  // handled one is not passed on to the programs that we start.
  std::signal(SIGXFSZ, [](int) {});
  return convrig::cli::dispatch(convrig::cli::all_commands(), argc, argv);
}

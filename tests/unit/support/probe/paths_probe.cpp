// A shared library that tells where it takes convrig's files to be.

#include "support/paths.h"

extern "C" __attribute__((visibility("default"))) const char* probe_program_path() {
  static const std::string kPath = convrig::program_path();
  return kPath.c_str();
}

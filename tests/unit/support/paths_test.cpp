#include "support/paths.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "support/error.h"

namespace convrig {
namespace {

namespace fs = std::filesystem;

TEST(Paths, AreFoundFromAProgram) {
  EXPECT_EQ(install_prefix(), fs::canonical(TEST_PLUGINS).parent_path());
  EXPECT_EQ(module_path("any"), install_prefix() / "lib/convrig/any.so");
  EXPECT_EQ(installed_path("bin"), install_prefix() / "bin");
  EXPECT_THROW(installed_path("share/absent"), Error);
}

TEST(Paths, AreFoundFromALibraryThatAnotherProgramLoaded) {
  const fs::path folder = fs::canonical(testing::TempDir()) / fmt::format("convrig-paths-{}", ::getpid());
  fs::create_directories(folder / "moved/lib/convrig");
  fs::copy_file(TEST_PLUGINS "/paths_probe.so", folder / "moved/lib/convrig/probe.so");
  fs::create_symlink("moved/lib/convrig/probe.so", folder / "link.so");

  // Through a link, by a relative name, and from a working folder that the program then leaves.
  const fs::path working = fs::current_path();
  fs::current_path(folder);
  void* library = ::dlopen("./link.so", RTLD_NOW);
  fs::current_path(working);
  ASSERT_NE(library, nullptr) << ::dlerror();
  EXPECT_EQ(reinterpret_cast<const char* (*)()>(::dlsym(library, "probe_program_path"))(),
            folder / "moved/bin/convrig");
  fs::remove_all(folder);
}

}  // namespace
}  // namespace convrig

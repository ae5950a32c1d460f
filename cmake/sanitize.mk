# The tests under the sanitizers, each in a build of its own without CUDA. A report fails the target even where a test
# passed, since convrig outlives a worker that dies. The planted faults' signals are left to convrig.
ASAN_TESTS ?= tests/cli
# The tests in which several workers or cards, a crash or an interrupt bring the supervisor's threads together.
TSAN_TESTS ?= tests/cli/run/test_store.py tests/cli/run/test_amd.py tests/cli/run/test_run.py \
  -k "several_workers or share_one_queue or take_over or crash_costs or progress_bar or interrupted"


.PHONY: test-asan test-tsan

# GCC's shared UBSan ignores log_path beside ASan.
test-asan: SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all -static-libubsan -D_GLIBCXX_ASSERTIONS
test-asan: SANITIZED_TESTS = $(ASAN_TESTS)
test-tsan: SANITIZE = -fsanitize=thread
test-tsan: SANITIZED_TESTS = $(TSAN_TESTS)

test-asan test-tsan: test-%:
	@scripts/apt-install.sh build test
	cmake -S . -B $(BUILD)/$* -G Ninja --log-level=WARNING -DCONVRIG_TESTS=ON -DCMAKE_BUILD_TYPE=Sanitized \
	  -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON -DCMAKE_CXX_FLAGS="-g1 $(SANITIZE)"
	cmake --build $(BUILD)/$* -j $(JOBS)
	scripts/sanitized-tests.sh $(BUILD)/$* $(JOBS) $(SANITIZED_TESTS)

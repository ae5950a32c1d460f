# The tests under the sanitizers, each in a build of its own without CUDA. A report fails the target even where a test
# passed, since convrig outlives a worker that dies. The planted faults' signals are left to convrig.
ASAN_TESTS ?= tests/cli
# The tests in which several workers or cards, a crash or an interrupt bring the supervisor's threads together.
TSAN_TESTS ?= tests/cli/run/test_store.py tests/cli/run/test_amd.py tests/cli/run/test_run.py \
  -k "several_workers or share_one_queue or take_over or crash_costs or progress_bar or interrupted"

.PHONY: test-asan test-tsan

test-asan: SANITIZED_TESTS = $(ASAN_TESTS)
test-tsan: SANITIZED_TESTS = $(TSAN_TESTS)

test-asan test-tsan: test-%:
	@scripts/apt-install.sh build test
	$(CONFIGURE) $* -B $(BUILD)/$*
	cmake --build $(BUILD)/$* -j $(JOBS)
	scripts/sanitized-tests.sh $(BUILD)/$* $(JOBS) $(SANITIZED_TESTS)

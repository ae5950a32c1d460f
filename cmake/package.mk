# The packages, in $(DIST): a .deb, a relocatable archive and a wheel. docs/install.md says what each holds.
DIST ?= $(BUILD)/dist
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
ARCHIVE := convrig-$(VERSION)-linux-$(shell uname -m)

.PHONY: package deb archive wheel packaging-tools test-packages test-pytorch

package: deb archive wheel

packaging-tools:
	@scripts/apt-install.sh package relocate

deb: packaging-tools build
	cpack --config $(BUILD)/CPackConfig.cmake -B $(DIST)
	rm -rf $(DIST)/_CPack_Packages

archive: packaging-tools build
	rm -rf $(DIST)/$(ARCHIVE)
	cmake --install $(BUILD) --prefix $(DIST)/$(ARCHIVE) --strip >/dev/null
	cmake --install $(BUILD) --prefix $(DIST)/$(ARCHIVE) --component bundled
	tar -C $(DIST) --owner 0 --group 0 --sort name --remove-files -czf $(DIST)/$(ARCHIVE).tar.gz $(ARCHIVE)

# pip configures a build tree of its own, and ccache spares it the compiling.
wheel: packaging-tools build
	CMAKE_ARGS="$(CMAKE_FLAGS)" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) /usr/bin/python3 -m pip wheel --quiet --wheel-dir $(DIST) .

test-packages: package build-tests
	CMAKE_ARGS="$(CMAKE_FLAGS)" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) CONVRIG_BUILD=$(abspath $(BUILD)) CONVRIG_DIST=$(abspath $(DIST)) \
	  "$$(scripts/test-env.sh)/bin/pytest" tests/cli/release/test_install.py

test-pytorch: wheel
	CONVRIG_TEST_PYTORCH=1 CONVRIG_DIST=$(abspath $(DIST)) "$$(scripts/test-env.sh)/bin/pytest" tests/cli/release/test_pytorch_versions.py

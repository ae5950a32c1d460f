# A thin front for CMake and its presets. Every target first installs what it lacks.
BUILD ?= build
CMAKE_FLAGS ?=
PREFIX ?= $(HOME)/.local
JOBS ?= $(shell nproc)
CONFIGURE = cmake --log-level=WARNING --preset

.PHONY: build demo install build-tests test lint check-non-unity format clean

build:
	@scripts/apt-install.sh build
	$(CONFIGURE) release -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

demo: build
	$(BUILD)/bin/convrig run examples/demo.txt

install: build
	cmake --install $(BUILD) --prefix $(PREFIX)

build-tests:
	@scripts/apt-install.sh build test
	$(CONFIGURE) test -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

test: build-tests
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	PYTHONDONTWRITEBYTECODE= CONVRIG_BUILD=$(abspath $(BUILD)) "$$(scripts/test-env.sh)/bin/pytest" -n $(JOBS)

lint: build-tests
	@scripts/apt-install.sh format lint
	scripts/lint.sh $(BUILD)

check-non-unity: page-packages
	@scripts/apt-install.sh build test
	$(CONFIGURE) non-unity -B $(BUILD)/non-unity $(CMAKE_FLAGS)
	/usr/bin/python3 scripts/check_non_unity.py $(BUILD)/non-unity

format:
	@scripts/apt-install.sh format
	scripts/lint.sh --fix

clean:
	rm -rf $(BUILD) build-wheel

-include cmake/*.mk

# A thin front for CMake. Every target first installs what it lacks.
BUILD ?= build
CMAKE_FLAGS ?=
PREFIX ?= $(HOME)/.local
JOBS ?= $(shell nproc)

.PHONY: build demo install build-tests test lint format clean

build:
	@scripts/apt-install.sh build
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

demo: build
	$(BUILD)/bin/convrig run examples/demo.txt

install: build
	cmake --install $(BUILD) --prefix $(PREFIX)

build-tests:
	@scripts/apt-install.sh build test
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DCONVRIG_TESTS=ON $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

test: build-tests
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	PYTHONDONTWRITEBYTECODE= CONVRIG_BUILD=$(abspath $(BUILD)) "$$(scripts/test-env.sh)/bin/pytest" -n $(JOBS)

lint: build-tests
	@scripts/apt-install.sh lint
	scripts/lint.sh $(BUILD)

format:
	@scripts/apt-install.sh test lint
	scripts/lint.sh --fix

clean:
	rm -rf $(BUILD) build-wheel

-include cmake/*.mk

# Every figure of docs/benchmarks.md. BENCH_FLAGS=--help says how to choose some.
BENCH_FLAGS ?=

.PHONY: bench
bench: build browser-packages
	@scripts/apt-install.sh test
	CONVRIG_BUILD=$(abspath $(BUILD)) "$$(scripts/test-env.sh)/bin/python" bench/all.py $(BENCH_FLAGS)

FUZZ_BUILD ?= $(BUILD)/fuzz
FUZZ_SECONDS ?= 120
FUZZ_FORMATS ?=

.PHONY: build-fuzz fuzz

build-fuzz:
	@scripts/apt-install.sh build fuzz
	$(CONFIGURE) fuzz -B $(FUZZ_BUILD)
	cmake --build $(FUZZ_BUILD) -j $(JOBS) --target fuzz_formats fuzz_onnx

fuzz: build-fuzz
	fuzz/run.sh $(FUZZ_BUILD) $(FUZZ_SECONDS) $(FUZZ_FORMATS)

FUZZ_BUILD ?= $(BUILD)/fuzz
FUZZ_SECONDS ?= 120
FUZZ_FORMATS ?=

.PHONY: build-fuzz fuzz

build-fuzz:
	@scripts/apt-install.sh build fuzz
	cmake -S . -B $(FUZZ_BUILD) -G Ninja --log-level=WARNING -DCONVRIG_FUZZ=ON -DCMAKE_BUILD_TYPE=Fuzz \
	  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON \
	  -DCMAKE_CXX_FLAGS="-O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	    -fsanitize-ignorelist=$(abspath fuzz/ignorelist.txt)"
	cmake --build $(FUZZ_BUILD) -j $(JOBS) --target fuzz_formats fuzz_onnx

fuzz: build-fuzz
	fuzz/run.sh $(FUZZ_BUILD) $(FUZZ_SECONDS) $(FUZZ_FORMATS)

# `make with-onednn ONEDNN=PREFIX` gives $(BUILD)/with-onednn/bin/convrig: this build, with the oneDNN that PREFIX holds.
# Only the one module is compiled again. The program looks in oneDNN's folder first, where conda keeps the newer C++
# and OpenMP runtimes that its oneDNN needs.
WITH_ONEDNN := $(BUILD)/with-onednn
# The shell leaves the ~ of ONEDNN=~/folder to us, if it is not bash.
ONEDNN_PREFIX = $(abspath $(wildcard $(ONEDNN)))
ONEDNN_LIBRARY = $(firstword $(wildcard $(ONEDNN_PREFIX)/lib*/libdnnl.so))

.PHONY: with-onednn
with-onednn: build
	@test -e "$(ONEDNN_PREFIX)/include/oneapi/dnnl/dnnl.hpp" -a -e "$(ONEDNN_LIBRARY)" || \
	  { echo "Give ONEDNN=PREFIX, a folder with include/oneapi/dnnl/dnnl.hpp and lib/libdnnl.so" >&2; exit 2; }
	@scripts/apt-install.sh relocate
	rm -rf $(WITH_ONEDNN)
	$(CONFIGURE) release -B $(WITH_ONEDNN)/objects -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON \
	  -DONEDNN_INCLUDE_DIR=$(ONEDNN_PREFIX)/include -DONEDNN_LIBRARY=$(ONEDNN_LIBRARY)
	cmake --build $(WITH_ONEDNN)/objects --target convrig_onednn
	cmake --install $(BUILD) --prefix $(WITH_ONEDNN) >/dev/null
	cp $(WITH_ONEDNN)/objects/lib/convrig/onednn.so $(WITH_ONEDNN)/lib/convrig/
	patchelf --force-rpath --set-rpath $(dir $(ONEDNN_LIBRARY)) $(WITH_ONEDNN)/bin/convrig

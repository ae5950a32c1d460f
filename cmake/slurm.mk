# The tests that start a real Slurm. Its daemons need root, and get a network of their own with nothing but a loopback.
# It has a second address because Slurm finds no IPv4 where 127.0.0.1 is the only one.
.PHONY: test-slurm
test-slurm: build-tests
	@scripts/apt-install.sh slurm
	$(if $(filter 0,$(shell id -u)),,sudo) unshare --net sh -c 'ip link set lo up && ip address add 127.0.0.2 dev lo && exec "$$@"' - \
	  env CONVRIG_TEST_SLURM=1 CONVRIG_BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 \
	  "$$(scripts/test-env.sh)/bin/pytest" -p no:cacheprovider tests/cli/run/test_slurm.py

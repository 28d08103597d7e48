# Tests and benchmarks. The targets with a `##` line install what they need; the run-* ones assume that it is there.
PYTEST = $(DEV_BIN)/python -m pytest $(PYTEST_ARGS)
# A file stays with one process, since its tests share servers.
PYTEST_PARALLEL = $(DEV_BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)
TEST_VENVS := $(call venvs,dev buckets)
UNIT_TESTS := $(patsubst %.c,$(OUT)/%,$(wildcard tests/unit/test_*.c))
RECORD_SUPPORT := tests/unit/recording.c
UNIT_SUPPORT := $(call objects_of,$(filter-out tests/unit/test_% $(RECORD_SUPPORT),$(wildcard tests/unit/*.c)))
KERNEL_BENCH := $(OUT)/tests/bench/kernels
RECORD_BENCH := $(OUT)/tests/bench/record
RECORD_TESTS := $(filter $(OUT)/tests/unit/test_record%,$(UNIT_TESTS))
NEON_TEST := $(BUILD)/arm64/test_kernels
ARM64_CC ?= aarch64-linux-gnu-gcc
ARM64_RUN ?= qemu-aarch64

.PHONY: test test-full test-peers test-ray test-faults bench bench-scale bench-kernels bench-record fixtures programs
.PHONY: run-unit run-record run-web run-pytest run-sanitized run-load run-neon run-old-cpu

test: ## Install what is missing and run the tests, also under ASan and UBSan, and the recorder under TSan
	@scripts/packages.sh install build python test
	@$(MAKE) $(JOBS) $(TEST_VENVS) all
	@$(MAKE) $(JOBS) VARIANT=asan programs
	@$(MAKE) VARIANT=asan run-unit
	@$(MAKE) $(JOBS) VARIANT=tsan run-record
	@$(MAKE) run-web
	@$(MAKE) run-pytest
	@$(MAKE) VARIANT=asan run-sanitized

test-full: test test-ray ## The same, then Ray, the kernels on other CPUs under qemu, and ThreadSanitizer
	@scripts/packages.sh install arm64
	@$(MAKE) run-neon $(if $(filter x86_64,$(shell uname -m)),run-old-cpu)
	@$(MAKE) $(JOBS) VARIANT=tsan programs
	@$(MAKE) VARIANT=tsan run-unit
	@$(MAKE) VARIANT=tsan run-sanitized
	@$(MAKE) VARIANT=tsan run-load

test-ray: ## Index a run on a local Ray cluster of two nodes; it needs user namespaces
	@scripts/packages.sh install build python
	@$(MAKE) $(JOBS) all $(call venvs,dev ray)
	CONTRAIL_BINARY=$(abspath $(OUT)/contrail) $(PYTEST) tests/cluster

test-faults: ## Fail each allocation, read and write in turn, kill the process at random, and load the server
	@scripts/packages.sh install build python
	@$(MAKE) $(JOBS) all $(DEV_VENV)
	CONTRAIL_BINARY=$(abspath $(OUT)/contrail) $(PYTEST) -s tests/faults

test-peers: ## Compare answers with those of XProf, PyTorch and Holistic Trace Analysis
	@scripts/packages.sh install build python test
	@$(MAKE) $(JOBS) all $(call venvs,dev xprof jax tensorflow torch hta)
	CONTRAIL_BINARY=$(abspath $(OUT)/contrail) $(PYTEST) tests/peers

bench: bench-kernels bench-record ## Time Contrail beside its peers; ARGS=... go to `python -m tests.bench`
	@scripts/packages.sh install python test
	@$(MAKE) $(JOBS) all $(call venvs,dev xprof xprof-rs jax hta)
	CONTRAIL_BINARY=$(abspath $(OUT)/contrail) $(DEV_BIN)/python -m tests.bench $(ARGS)
	CONTRAIL_BINARY=$(abspath $(OUT)/contrail) $(DEV_BIN)/python -m tests.bench.frames

bench-scale: ## Time 10 GB files and 1,000 hosts under a memory cap; ARGS=... go to `python -m tests.bench.scale`
	@scripts/packages.sh install build python
	@$(MAKE) $(JOBS) all $(DEV_VENV)
	CONTRAIL_BINARY=$(abspath $(OUT)/contrail) $(DEV_BIN)/python -m tests.bench.scale $(ARGS)

bench-kernels: ## Time each SIMD kernel beside its scalar twin
	@scripts/packages.sh install build
	@$(MAKE) $(JOBS) $(KERNEL_BENCH)
	$(KERNEL_BENCH)

bench-record: ## Time the recorder's scopes beside the clock, and fail if they miss their target
	@scripts/packages.sh install build
	@$(MAKE) $(JOBS) $(RECORD_BENCH)
	$(RECORD_BENCH)

fixtures: ## Capture tests/fixtures afresh from JAX, TensorFlow and PyTorch
	@scripts/packages.sh install python
	@$(MAKE) $(JOBS) $(call venvs,dev jax tensorflow torch)
	$(DEV_BIN)/python -m tests.fixtures.capture

programs: $(OUT)/contrail $(EXAMPLES) $(UNIT_TESTS)

run-unit: $(UNIT_TESTS)
run-record: $(RECORD_TESTS)
run-unit run-record:
	@for program in $^; do echo "$$program"; scripts/sanitized.sh "$$program" || exit; done

run-web: $(NODE_MODULES)
	cd web && npm test

run-pytest: $(OUT)/contrail $(RECORD_FILES) $(EXAMPLES) $(TEST_VENVS)
	CONTRAIL_BINARY=$(abspath $<) $(PYTEST_PARALLEL) tests/cli tests/http tests/library tests/plugin tests/browser

run-sanitized: $(OUT)/contrail $(EXAMPLES) $(TEST_VENVS)
	CONTRAIL_BINARY=$(abspath $(OUT)/contrail) scripts/sanitized.sh $(PYTEST_PARALLEL) tests/cli tests/http tests/fuzz

run-load: $(OUT)/contrail $(DEV_VENV)
	CONTRAIL_BINARY=$(abspath $<) CONTRAIL_LOAD_PAUSE_SECONDS=8 CONTRAIL_LOAD_LARGE_MB=60 \
		scripts/sanitized.sh $(PYTEST) -s tests/faults/test_load.py

run-neon: $(NEON_TEST)
	$(ARM64_RUN) $< neon

# The first x86-64 CPUs had none of the later extensions; the ordinary build must run there, on the scalar kernels.
run-old-cpu: $(OUT)/tests/unit/test_kernels $(OUT)/contrail
	qemu-x86_64 -cpu Opteron_G1 $< scalar
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
		qemu-x86_64 -cpu Opteron_G1 $(OUT)/contrail report tests/fixtures/jax_cpu --cache_dir "$$scratch"

# They need only the recorder and a client, so that building them once more for TSan is cheap.
$(RECORD_TESTS): %: %.o $(call objects_of,$(RECORD_SUPPORT) $(RECORD_SOURCES) http/grpc/client.c)
	$(call show,link) $(LINK) -o $@ $^ $(RECORD_LIBS) $(shell pkg-config --libs cmocka)

# Against the shared library, which is the slower of the two.
$(RECORD_BENCH): %: %.o $(OUT)/libcontrail_record.so
	$(call show,link) $(LINK) -o $@ $^ -pthread -Wl,-rpath,$(abspath $(OUT))

$(filter-out $(RECORD_TESTS),$(UNIT_TESTS)): %: %.o $(UNIT_SUPPORT) $(OUT)/libcontrail.a
	$(call show,link) $(LINK) -o $@ $^ $(LIBS) $(shell pkg-config --libs cmocka)

$(KERNEL_BENCH): %: %.o $(call objects_of,$(wildcard analyzer/simd/*.c))
	$(call show,link) $(LINK) -o $@ $^

$(NEON_TEST): tests/unit/test_kernels.c $(wildcard analyzer/simd/*) analyzer/base/util.h
	@mkdir -p $(@D)
	$(call show,compile) $(ARM64_CC) $(LANGUAGE_FLAGS) $(WARNINGS) -Werror -O2 -static -o $@ $(filter %.c,$^)

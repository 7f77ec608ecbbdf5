# The long runs of the checks that docs/testing.md describes.
STRESS_COLLECTIONS ?= 1000000
STRESS_SEED ?= 1
SOAK_SECONDS ?= 3600
ASAN_COLLECTIONS ?= 30000
TSAN_COLLECTIONS ?= 10000

.PHONY: stress stress-hosts stress-build stress-matrix stress-shapes stress-spin soak planted-bugs asan tsan

stress: stress-hosts stress-spin stress-shapes planted-bugs asan tsan stress-matrix soak

stress-build:
	@$(call configure,test,-DLIFELINE_TESTS=ON)
	@cmake --build $(BUILD) -j $(JOBS) --target heap_stress stress_test conformance_test

stress-matrix: stress-build
	$(BUILD)/tests/stress/heap_stress matrix $(STRESS_COLLECTIONS) $(STRESS_SEED)

soak: stress-build
	$(BUILD)/tests/stress/heap_stress soak $(SOAK_SECONDS) $(STRESS_SEED)

stress-hosts: stress-build
	@cmake --build $(BUILD) -j $(JOBS) --target hosts_test
	$(BUILD)/tests/runtime/os/hosts_test --gtest_brief=1 --gtest_repeat=20

stress-shapes: stress-build
	LIFELINE_FULL_SIZE=1 $(BUILD)/tests/stress/stress_test --gtest_filter='*ExtremeShapes*'

stress-spin:
	@scripts/install-packages build test
	tests/stress/spin/check --faults

# plant_bugs.py replaces one source's object file at a time, so it needs a build without unity batches.
planted-bugs:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/planted UNITY=OFF stress-build
	tests/stress/plant_bugs.py $(BUILD)/planted

# $(call build_sanitized,DIRECTORY,BUILD TYPE,FLAGS): builds heap_stress with a sanitizer.
build_sanitized = scripts/install-packages build test && \
	cmake -S . -B $(1) -G Ninja --log-level=WARNING -DLIFELINE_TESTS=ON -DCMAKE_BUILD_TYPE=$(2) \
		-DCMAKE_UNITY_BUILD=$(UNITY) \
		-DCMAKE_CXX_FLAGS_DEBUG='-O1 -g1' -DCMAKE_CXX_FLAGS='$(3) -Wno-subobject-linkage' >/dev/null && \
	cmake --build $(1) -j $(JOBS) --target heap_stress

ASAN_FLAGS = -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
TSAN_FLAGS = -fsanitize=thread --param=tsan-distinguish-volatile=1 -Wno-tsan -g1

# This is a debug build, so it also checks for stale raw references.
asan:
	@$(call build_sanitized,$(BUILD)/asan,Debug,$(ASAN_FLAGS))
	$(BUILD)/asan/tests/stress/heap_stress matrix $(ASAN_COLLECTIONS) $(STRESS_SEED)

# ThreadSanitizer does not see the ordering that UFFDIO_COPY and UFFDIO_MOVE provide, so this run
# uses only the stw mover.
tsan:
	@$(call build_sanitized,$(BUILD)/tsan,Release,$(TSAN_FLAGS))
	TSAN_OPTIONS=halt_on_error=1 \
		$(BUILD)/tsan/tests/stress/heap_stress matrix $(TSAN_COLLECTIONS) $(STRESS_SEED) all stw

# Installation, the release files in $(BUILD)/dist, and the tests and the benchmark of the API.
PREFIX ?= /usr/local

.PHONY: package-files install dist dist-deb dist-arm64 docs test-packaging bench-api

package-files:
	@$(call configure)
	@cmake --build $(BUILD) -j $(JOBS) --target lifeline_package

# Not every shell expands the ~ in PREFIX=~/directory. CMake reads DESTDIR itself.
install: package-files
	@cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))" >/dev/null
	@echo "Installed in $(DESTDIR)$(PREFIX); $(BUILD)/install_manifest.txt lists the files."

dist: dist-deb dist-arm64

dist-deb: package-files
	@scripts/install-packages dist
	@cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/dist
	@rm -r $(BUILD)/dist/_CPack_Packages

dist-arm64:
	@JOBS=$(JOBS) packaging/pack-arm64 $(BUILD)/dist

docs: all
	@$(BUILD)/lifeline generate options >$(BUILD)/options.md
	@cp $(BUILD)/options.md docs/options.md

test-packaging:
	@JOBS=$(JOBS) tests/runtime/api/packaging-tests

bench-api:
	@$(call configure,test,-DLIFELINE_TESTS=ON)
	@cmake --build $(BUILD) -j $(JOBS) --target api_benchmark
	@$(BUILD)/tests/runtime/api/api_benchmark --benchmark_enable_random_interleaving \
		--benchmark_repetitions=9 --benchmark_display_aggregates_only

.PHONY: bench

# Runs the microbenchmarks. For example: make bench BENCH_ARGS=--benchmark_filter=Allocate
bench:
	@$(call configure,test,-DLIFELINE_TESTS=ON)
	@cmake --build $(BUILD) -j $(JOBS) --target heap_benchmarks
	@$(BUILD)/heap_benchmarks $(BENCH_ARGS)

.PHONY: experiment-programs

# Builds the programs that experiments/run starts.
experiment-programs:
	@$(call configure,peers)
	@cmake --build $(BUILD) -j $(JOBS) --target lifeline_command page_costs boehm_peer java_peers

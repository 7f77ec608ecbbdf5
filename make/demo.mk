.PHONY: demo

DEMO_TRACE := $(BUILD)/traces/h2.trace

# Records a trace of H2 unless one exists, and compares the collectors on it.
demo: all
	@mkdir -p $(dir $(DEMO_TRACE))
	@test -f $(DEMO_TRACE) || LIFELINE=$(BUILD)/lifeline experiments/programs/record h2 $(DEMO_TRACE)
	@$(BUILD)/lifeline compare $(DEMO_TRACE)

# make bench [ONLY=name,name] [ROUNDS=3] [BENCH_DIR=/var/tmp]   see docs/performance.md
# make bench-docs                                               the same, and writes that page
# make bench-large                                              the same for the longest runs

BENCH := $(BUILD)/test/bench/main
BENCH_DIR ?= /var/tmp
ROUNDS ?= 3

.PHONY: bench bench-docs bench-large

$(BENCH): $(call objects,$(wildcard test/bench/*.c)) $(SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(HF_LDFLAGS) $^ $(LIBS) -o $@

tests: $(BENCH)

bench-large: ONLY = backlog-large,gates
bench bench-docs bench-large: | $(AFTER_DEPS)
	@$(MAKE) --no-print-directory -s -j$(JOBS) all $(BENCH)
	@TMPDIR='$(BENCH_DIR)' $(BENCH) '$(ROUNDS)' '$(ONLY)' $@

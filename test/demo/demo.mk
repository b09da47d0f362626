# The demo, and the two programs that the compose demo adds to the products.

DEMO := $(BUILD)/test/demo/demo_main
DEMO_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/demo/*_main.c))

.PHONY: demo demo-programs

$(DEMO): $(call objects,test/demo/screen.c)
$(DEMO_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(HF_LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -o $@

demo-programs: $(PRODUCTS) $(DEMO_PROGRAMS)
tests run-system-demo: $(DEMO_PROGRAMS)

demo: | $(AFTER_DEPS)
	@echo 'Building...'
	@$(MAKE) --no-print-directory -s -j$(JOBS) demo-programs
	@$(DEMO)

# make fuzz           runs every test/fuzz/fuzz_NAME.c under libFuzzer, for FUZZ_SECONDS each
# make fuzz-NAME      runs one
# make fuzz-deps      installs clang and its runtime
#
# Inputs that reach new code collect in $(BUILD)/fuzz/corpus/NAME, and one that fails is saved in
# $(BUILD)/fuzz. test/fuzz/NAME.dict is used as the dictionary if there is one.

FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang
FUZZ_PACKAGES := clang libclang-rt-dev
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_NAMES := $(patsubst test/fuzz/fuzz_%.c,%,$(wildcard test/fuzz/fuzz_*.c))
FUZZ_RUNS := $(addprefix fuzz-,$(FUZZ_NAMES))

.PHONY: fuzz fuzz-deps fuzzers $(FUZZ_RUNS)

fuzz: $(FUZZ_RUNS)

fuzz-deps:
	@.ci/install-packages.sh $(FUZZ_PACKAGES)

# The whole library is built again, with coverage and sanitizers.
fuzzers:
	@$(MAKE) --no-print-directory -s -j$(JOBS) BUILD=$(FUZZ_BUILD) CC=$(FUZZ_CC) CFLAGS='-O1 -g' \
	    SANITIZE=fuzzer-no-link,address,undefined $(addprefix $(FUZZ_BUILD)/fuzz_,$(FUZZ_NAMES))

$(BUILD)/fuzz_%: $(BUILD)/obj/test/fuzz/fuzz_%.o $(LIBRARY)
	$(CC) $(HF_LDFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

$(FUZZ_RUNS): fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
	    -print_funcs=0 -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/$*- \
	    $(addprefix -dict=,$(wildcard test/fuzz/$*.dict)) $(FUZZ_BUILD)/corpus/$*

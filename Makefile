# make            the plugin and the programs, in build/
# make deps       install the Debian packages that building and testing need
# make demo       cut a link and kill a gateway, and count what was lost
# make test       unit and system tests; `make run-unit-NAME` or `run-system-NAME` runs one file
# make test-asan  the tests under AddressSanitizer and UBSan; TESTS="run-unit-NAME ..." picks files
# make test-tsan  the same under ThreadSanitizer
# make tests      only builds them, and the programs of the longer runs
# make lint       format and static checks, after `make lint-deps`; `make format` rewrites
#
# These have their rules, and their options, in a .mk file of the folder named:
#
# make install, uninstall, deb     conf/
# make bench, bench-large          test/bench/
# make test-matrix, test-package   test/matrix/
# make torture, soak               test/torture/
# make fuzz                        test/fuzz/
# make test-interop, test-fleet    test/interop/
# make test-docker                 test/docker/
#
# WERROR=1 makes warnings errors.

BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)

# libcjson-dev is only for the headers of Mosquitto 2.1, which include it.
PACKAGES := gcc libc6-dev pkg-config mosquitto mosquitto-dev mosquitto-clients libmosquitto-dev \
    librocksdb-dev libjansson-dev libcjson-dev libssl-dev uthash-dev check openssl ca-certificates \
    libxxhash-dev liblz4-dev libzstd-dev libsqlite3-dev libcsv-dev libcurl4-openssl-dev \
    zlib1g-dev libprotobuf-c-dev protobuf-c-compiler libmicrohttpd-dev libncurses-dev e2fsprogs mount
# The last three are for tests that skip without them. Two of those start a service when installed.
LINT_PACKAGES := clang-format clang-tidy cppcheck shellcheck chromium prometheus influxdb

# no-cpp: Mosquitto 2.1 warns of the headers that 2.0 needs.
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes \
    -Wmissing-prototypes -Wold-style-definition -Wcast-qual -Wwrite-strings -Wformat=2 -Wundef \
    -Wvla -Wno-cpp $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
HF_CPPFLAGS := -Iinclude -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DHASH_NONFATAL_OOM=1 $(CPPFLAGS)
HF_CFLAGS := -std=c11 -fPIC -fvisibility=hidden -fstack-protector-strong -pthread $(WARNINGS) \
    $(SANITIZER) $(CFLAGS)
HF_LDFLAGS := -pthread -Wl,--as-needed -Wl,-z,relro,-z,now $(SANITIZER) $(LDFLAGS)
# GnuTLS, which comes with libmicrohttpd-dev, is only for the web server of the tests.
LIBS := -lrocksdb -llz4 -ljansson -lxxhash -lzstd -lsqlite3 -lcsv -lcurl -lz -lprotobuf-c \
    -lmicrohttpd -lgnutls -lncursesw -ltinfo -lssl -lcrypto -lmosquitto -lm

# Tests find the programs and their data through these two, wherever they are started from.
TEST_CPPFLAGS := -Itest -Iplugin -DHF_BUILD_DIR='"$(abspath $(BUILD))"' -DHF_SOURCE_DIR='"$(CURDIR)"'
TEST_LIBS = $(shell pkg-config --libs check) $(LIBS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
C_FILES := $(sort $(shell find include plugin test -name '*.[ch]'))
SOURCES := $(filter %.c,$(C_FILES))
SCRIPTS := .ci/run $(wildcard conf/completion/* conf/debian/post*) $(sort $(shell find . -name '*.sh' -not -path './build/*'))

# Every module goes into one archive, from which each program takes what it calls.
BROKER_SOURCES := $(filter plugin/broker/%,$(SOURCES))
LIBRARY_SOURCES := $(filter-out $(BROKER_SOURCES) %/main.c,$(filter plugin/%,$(SOURCES)))
LIBRARY := $(BUILD)/libholdfast.a
SUPPORT := $(BUILD)/libsupport.a
PRODUCTS := $(BUILD)/holdfast.so $(BUILD)/holdfast $(BUILD)/holdfast-ncd

UNIT_TESTS := $(patsubst test/unit/test_%.c,run-unit-%,$(wildcard test/unit/test_*.c))
SYSTEM_TESTS := $(patsubst test/system/test_%.c,run-system-%,$(wildcard test/system/test_*.c))

# `make -j deps demo` must not compile before the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all deps lint-deps test test-asan test-tsan tests lint tidy format clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PRODUCTS)

$(BUILD)/obj/plugin/%.o: plugin/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(HF_CPPFLAGS) $(HF_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/test/%.o: test/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(HF_CPPFLAGS) $(TEST_CPPFLAGS) $(HF_CFLAGS) -MMD -MP -c $< -o $@

$(call objects,plugin/cli/page.c): plugin/cli/page.html

# Dates past 2038 on 32 bits too. Only Mosquitto's events keep the time_t that the broker has.
$(call objects,$(filter-out $(BROKER_SOURCES),$(SOURCES))): HF_CPPFLAGS += -D_TIME_BITS=64

$(LIBRARY): $(call objects,$(LIBRARY_SOURCES))
$(SUPPORT): $(call objects,$(filter test/support/%,$(SOURCES)))
$(LIBRARY) $(SUPPORT):
	$(RM) $@
	$(AR) qcs $@ $^

# nodelete: a name lookup that outlives the plugin must still find its code mapped.
$(BUILD)/holdfast.so: $(call objects,$(BROKER_SOURCES)) $(LIBRARY)
	$(CC) -shared -Wl,-z,nodelete $(HF_LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/holdfast: $(call objects,plugin/cli/main.c) $(LIBRARY)
$(BUILD)/holdfast-ncd: $(call objects,plugin/ncd/main.c) $(LIBRARY)
$(BUILD)/holdfast $(BUILD)/holdfast-ncd:
	$(CC) $(HF_LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/test/%: $(BUILD)/obj/test/%.o $(SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(HF_LDFLAGS) $^ $(TEST_LIBS) -o $@

run-unit-%: $(BUILD)/test/unit/test_%
	@$<

run-system-%: $(BUILD)/test/system/test_% $(PRODUCTS)
	@$<

tests: $(PRODUCTS) $(patsubst %.c,$(BUILD)/%,$(wildcard test/unit/test_*.c test/system/test_*.c))

# System tests mostly wait, so several files run at once.
test: | $(AFTER_DEPS)
	@$(MAKE) --no-print-directory -j$(JOBS) tests
	@$(MAKE) --no-print-directory -j$$(($(JOBS) * 5)) -k -O $(SYSTEM_TESTS) $(UNIT_TESTS)

test-asan: SANITIZERS := address,undefined
test-tsan: SANITIZERS := thread
test-asan test-tsan:
	@test/support/sanitize.sh $(MAKE) --no-print-directory BUILD=$(BUILD)/$(@:test-%=%) \
	    SANITIZE=$(SANITIZERS) $(if $(TESTS),-j$(JOBS) -k -O $(TESTS),test)

deps:
	@.ci/install-packages.sh $(PACKAGES)

lint-deps:
	@.ci/install-packages.sh $(LINT_PACKAGES)

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	clang-tidy --quiet $< -- -fno-caret-diagnostics -std=c11 $(HF_CPPFLAGS) $(TEST_CPPFLAGS)
	@mkdir -p $(@D) && touch $@

tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(SOURCES))

# cppcheck 2.10 takes two compound literals in one call for side effects.
lint:
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck $(SCRIPTS)
	cppcheck --quiet --error-exitcode=1 --std=c11 --enable=warning,performance,portability \
	    --inline-suppr -j$(JOBS) -Iinclude -D_GNU_SOURCE \
	    --suppress=unknownEvaluationOrder --include=.ci/cppcheck.h plugin
	@$(MAKE) --no-print-directory -s -j$(JOBS) -k -O tidy

format:
	clang-format -i $(C_FILES)

clean:
	$(RM) -r $(BUILD)

# Installing, the demo, the benchmarks and the long runs keep their rules beside their code.
include $(wildcard plugin/*/*.mk conf/*.mk test/*/*.mk)

-include $(patsubst %.o,%.d,$(call objects,$(SOURCES)))

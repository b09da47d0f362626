# make test-matrix [ONLY=sid,armhf] [TESTS=run-unit-base]   other releases, ARM and musl
# make test-package [ONLY=deb|source]                       follows docs/install.md
# make write-specimen SPECIMEN=test/data/journal-N          keeps a journal of a new format
#
# The first two need root, and keep their Debian roots in MATRIX_DIR; delete it to start afresh.
# The targets that are not listed here run inside a root.

MATRIX_DIR ?= /var/cache/holdfast-matrix
export MATRIX_DIR

.PHONY: test-matrix test-package cross-deps test-emulated musl-deps test-musl \
    write-specimen check-specimen

test-matrix:
	@test/matrix/matrix.sh '$(ONLY)' '$(TESTS)'

test-package:
	@test/matrix/package.sh '$(ONLY)'

# CROSS_ARCH is Debian's name for the other processor, and EMULATOR runs its programs.
CROSS_LIBRARIES = $(filter lib%-dev zlib%-dev check,$(PACKAGES))

# Debian's 32-bit RocksDB cannot list a folder whose offsets have 64 bits. qemu, unlike a kernel,
# hands those of ext4's hashed folders on, so the tests get none: here, and by TMPDIR in matrix.sh.
cross-deps:
	dpkg --add-architecture $(CROSS_ARCH)
	@.ci/install-packages.sh gcc-$(CC:-gcc=) qemu-user \
	    $(filter-out gcc $(CROSS_LIBRARIES),$(PACKAGES)) $(CROSS_LIBRARIES:=:$(CROSS_ARCH))
	sed -i 's/dir_index,//' /etc/mke2fs.conf

run-emulated-%: $(BUILD)/test/unit/test_%
	@$(EMULATOR) $<

test-emulated:
	@$(MAKE) --no-print-directory -j$(JOBS) tests
	@$(MAKE) --no-print-directory -j$(JOBS) -k -O $(UNIT_TESTS:run-unit-%=run-emulated-%)

musl-deps: deps
	@.ci/install-packages.sh musl-tools

MUSL_HABITS := $(BUILD)/test/matrix/musl_habits.so
MUSL_PARTS := strptime.lo getopt.lo getopt_long.lo
# Those that read times or command lines, or that make RocksDB's and libcurl's threads work.
MUSL_TESTS := $(filter %-forms %-journal %-journal_damage %-handling %-handling_files \
    %-ncd_command %-http_rows %-http_link,$(UNIT_TESTS) $(SYSTEM_TESTS))

$(MUSL_HABITS): $(call objects,test/matrix/musl_habits.c)
	mkdir -p $(@D)
	cd $(@D) && $(AR) x /usr/lib/*-linux-musl/libc.a $(MUSL_PARTS) && \
	    objcopy --weaken-symbol=__getopt_msg getopt.lo
	$(CC) -shared -Wl,--gc-sections $< $(addprefix $(@D)/,$(MUSL_PARTS)) -o $@

test-musl: $(PRODUCTS) $(MUSL_HABITS)
	@test/matrix/musl.sh '$(HF_CPPFLAGS) $(HF_CFLAGS)' $(PRODUCTS)
	@$(MAKE) --no-print-directory -j$(JOBS) tests
	@LD_PRELOAD=$(abspath $(MUSL_HABITS)) $(MAKE) --no-print-directory -j$(JOBS) -k -O $(MUSL_TESTS)

tests: $(BUILD)/test/matrix/specimen

write-specimen check-specimen: $(BUILD)/test/matrix/specimen
	@CK_RUN_CASE=$(@:-specimen=) $(EMULATOR) $<

# make torture [KILLS=1000] [CUTS=200] [FILLS=30] [SEED=n]   see docs/reliability.md
# make soak
#
# Power cuts and full disks need root. `make test` runs a short part of the torture.

KILLS ?= 1000
CUTS ?= 200
FILLS ?= 30
SEED ?= $(shell date +%s)
TORTURE := $(BUILD)/test/torture/torture
SOAK := $(BUILD)/test/torture/soak

.PHONY: torture torture-short soak

tests: $(TORTURE) $(SOAK)
SYSTEM_TESTS += torture-short

torture-short: KILLS = 30
torture-short: CUTS = 6
torture-short: FILLS = 2
torture-short: SEED = 1
torture torture-short: $(TORTURE) $(PRODUCTS)
	@test/torture/run.sh $(TORTURE) '$(KILLS)' '$(CUTS)' '$(FILLS)' '$(SEED)'

soak: $(SOAK) $(PRODUCTS)
	@$(SOAK)

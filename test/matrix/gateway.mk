# make write-gateway SPECIMEN=test/data/gateway-N   keeps a gateway's journal of a new format
#
# Table files record the host's name, and records the boot's id. So the writer runs in namespaces
# of its own, where both are made up.

.PHONY: write-gateway

tests: $(BUILD)/test/matrix/gateway

write-gateway: $(BUILD)/test/matrix/gateway $(PRODUCTS)
	@echo 00000001 >$(BUILD)/boot_id
	@unshare --map-root-user --uts --mount sh -c \
	    'hostname gateway && mount --bind $(BUILD)/boot_id /proc/sys/kernel/random/boot_id && $<'

# make test-fleet   fifty gateways reconnect at once, with and without the pace of docs/fleets.md

.PHONY: test-fleet

tests: $(BUILD)/test/interop/test_fleet

test-fleet: $(BUILD)/test/interop/test_fleet $(PRODUCTS)
	@$<

# test-interop-sparkplug has Eclipse Tahu's decoder, npm's sparkplug-payload, read a session. It
# needs Debian's nodejs and npm, which `make deps` leaves out, and installs into the build folder.

NPM_DIR := $(BUILD)/npm
SPARKPLUG_PAYLOAD := $(NPM_DIR)/node_modules/sparkplug-payload/package.json

.PHONY: test-interop test-interop-sparkplug

test-interop: test-interop-sparkplug
tests: $(BUILD)/test/interop/test_sparkplug

$(SPARKPLUG_PAYLOAD):
	npm install --prefix $(NPM_DIR) --ignore-scripts --no-save --no-package-lock --no-audit \
	    --no-fund sparkplug-payload@1.0.3

test-interop-sparkplug: $(BUILD)/test/interop/test_sparkplug $(PRODUCTS) $(SPARKPLUG_PAYLOAD)
	@NODE_PATH='$(abspath $(NPM_DIR))/node_modules' $<

# The watch is tested beside another plugin.
$(BUILD)/test/other_plugin.so: $(call objects,test/system/other_plugin.c)
	@mkdir -p $(@D)
	$(CC) -shared $(HF_LDFLAGS) $^ -o $@

$(BUILD)/test/system/test_watch: | $(BUILD)/test/other_plugin.so

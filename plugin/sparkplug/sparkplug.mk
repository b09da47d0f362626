# Sparkplug's payloads are encoded by protobuf-c, from code that is generated into the build folder.
HF_CPPFLAGS += -isystem $(BUILD)/generated

WIRE := $(BUILD)/generated/sparkplug_b.pb-c

$(WIRE).c $(WIRE).h &: plugin/sparkplug/sparkplug_b.proto | $(AFTER_DEPS)
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(WIRE).o: $(WIRE).c
	$(CC) $(HF_CPPFLAGS) $(HF_CFLAGS) -w -c $< -o $@

$(LIBRARY): $(WIRE).o
$(call objects,plugin/sparkplug/payload.c) $(BUILD)/tidy/plugin/sparkplug/payload.ok: $(WIRE).h

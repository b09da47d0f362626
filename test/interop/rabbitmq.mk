# make test-interop   runs against servers that are not Mosquitto
#
# test-interop-rabbitmq needs Debian's rabbitmq-server and iproute2, which `make deps` leaves out:
# installing the first also starts a service, which the test neither needs nor touches.

.PHONY: test-interop test-interop-rabbitmq

test-interop: test-interop-rabbitmq
tests: $(BUILD)/test/interop/test_rabbitmq

test-interop-rabbitmq: $(BUILD)/test/interop/test_rabbitmq $(PRODUCTS)
	@$<

# Inherited by the tests, and by the brokers that they start.
export TSAN_OPTIONS ?= suppressions=$(CURDIR)/test/support/tsan.supp

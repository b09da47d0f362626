# Only for the test of `format influx`. Installing it also starts a service.
LINT_PACKAGES += influxdb
# For the web server of the tests. libmicrohttpd-dev brings it.
LIBS += -lgnutls

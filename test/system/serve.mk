# holdfast top and holdfast serve.
PACKAGES += libmicrohttpd-dev libncurses-dev
LIBS += -lmicrohttpd -lncursesw -ltinfo
# Only for their tests. Installing prometheus, which has promtool, also starts a service.
LINT_PACKAGES += chromium prometheus

$(call objects,plugin/cli/page.c): plugin/cli/page.html

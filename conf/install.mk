# make install [PREFIX=/usr] [DESTDIR=]    changes nothing in a running broker
# make uninstall                           keeps the configuration and the journal
# make deb                                 leaves a package in $(BUILD); `make deb-deps` first

PREFIX ?= /usr
BINDIR ?= $(PREFIX)/bin
PLUGINDIR ?= $(PREFIX)/lib/mosquitto
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
DOCDIR ?= $(DATADIR)/doc/holdfast
VERSION = $(shell sed -n 's/.*HF_VERSION "\(.*\)"/\1/p' include/holdfast/version.h)

# Each is MODE:SOURCE:FOLDER. Text files get this installation's paths in place of the usual ones.
into = $(foreach source,$(3),$(1):$(source):$(2))
INSTALLED = $(call into,755,$(BINDIR),$(BUILD)/holdfast $(BUILD)/holdfast-ncd) \
    $(call into,644,$(PLUGINDIR),$(BUILD)/holdfast.so) \
    $(call into,644,$(DOCDIR),README.md CHANGELOG.md) \
    $(call into,644,$(DOCDIR)/docs,$(wildcard docs/*)) \
    $(call into,text,$(DOCDIR)/examples,$(wildcard conf/*.conf conf/*.yml conf/examples/*) conf/apparmor-rules) \
    $(call into,text,$(UNITDIR),$(wildcard conf/*.service)) \
    $(call into,text,$(DATADIR)/man/man1,$(wildcard conf/man/*.1)) \
    $(call into,text,$(DATADIR)/man/man5,$(wildcard conf/man/*.5)) \
    $(call into,644,$(DATADIR)/bash-completion/completions,$(wildcard conf/completion/*))
part = $(word $(1),$(subst :, ,$(2)))
installed_as = $(DESTDIR)$(call part,3,$(1))/$(notdir $(call part,2,$(1)))
RELOCATE = sed -e 's|/usr/bin/holdfast|$(BINDIR)/holdfast|g' \
    -e 's|/usr/lib/mosquitto|$(PLUGINDIR)|g' -e 's|/usr/share/doc/holdfast|$(DOCDIR)|g'

define install_one
$(if $(filter text,$(call part,1,$(1))),$(RELOCATE) $(call part,2,$(1)) | install -D -m 644 /dev/stdin,install -D -m $(call part,1,$(1)) $(call part,2,$(1))) '$(call installed_as,$(1))'

endef

.PHONY: install uninstall deb deb-deps

install: all
	$(foreach item,$(INSTALLED),$(call install_one,$(item)))

uninstall:
	$(RM) $(foreach item,$(INSTALLED),'$(call installed_as,$(item))')
	for folder in '$(DESTDIR)$(DOCDIR)'/docs '$(DESTDIR)$(DOCDIR)'/examples '$(DESTDIR)$(DOCDIR)' \
	    '$(DESTDIR)$(PLUGINDIR)'; do rmdir "$$folder" 2>/dev/null || true; done

deb-deps: deps
	@.ci/install-packages.sh build-essential debhelper lintian

# Debian's tools want debian/ at the top of the tree, so they get a copy of it.
deb: DEB_TREE = $(BUILD)/deb/holdfast-$(VERSION)
deb: | $(filter deb-deps,$(MAKECMDGOALS))
	$(RM) -r $(BUILD)/deb
	mkdir -p $(DEB_TREE)
	cp -R Makefile README.md CHANGELOG.md .ci conf docs include plugin test $(DEB_TREE)
	mv $(DEB_TREE)/conf/debian $(DEB_TREE)
	sed -i 's/@VERSION@/$(VERSION)/' $(DEB_TREE)/debian/changelog
	cd $(DEB_TREE) && env -u MAKEFLAGS -u MAKELEVEL -u BUILD dpkg-buildpackage -b -us -uc -j$(JOBS)
	cp $(BUILD)/deb/holdfast_$(VERSION)_*.deb $(BUILD)

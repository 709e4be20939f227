# Releases; see contrib/debian/README. Included by the Makefile.

VERSION := $(shell sed -n 's/.*define BULKHEAD_VERSION "\(.*\)"/\1/p' common/base/base.h)
TARBALL = build/bulkhead-$(VERSION).tar.gz

.PHONY: dist deb distcheck

# The receipt's inputs are the sources alone, so that a clean checkout gives the same digest.
dist: all
	rm -f $(TARBALL) $(TARBALL).receipt
	build/bin/b-run -q -o $(TARBALL).receipt --out $(TARBALL) \
		--exclude build --exclude config.mk --exclude config.log \
		contrib/dist/tarball $(TARBALL)
	build/bin/b-verify --require subject=$(TARBALL) $(TARBALL).receipt >/dev/null

deb: dist
	contrib/dist/deb $(TARBALL) build/deb $(DEBFLAGS)

distcheck: dist
	@contrib/dist/check $(TARBALL) $(PARTS)

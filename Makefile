# GNU make. Run ./configure first.
#
#   all       the tools, in build/bin
#   verifier  b-verify alone, for any POSIX system, in build/verifier; needs no configure
#   firmware  the token's image, in build/firmware
#   install   the tools, the manual, completion and bulkhead.mk; honours PREFIX and DESTDIR
#   dist      the source tarball and its receipt, in build
#   deb       Debian packages of that tarball, in build/deb
#   distcheck the slow tests of those two, of clang and of a build for arm64
#   check     the tests
#   soak      REQUESTS mixed requests (100000) with random kills, from SEED; then look for leaks
#   lint      formatters and linters, on code, tests and manual
#   bench     speed, as ratios to peers
#   format    rewrite the C sources in the house style

# Where Debian keeps llhttp, which it ships as source. configure looks for a library first.
LLHTTP_SOURCE = /usr/share/llhttp
LLHTTP_CPPFLAGS = -isystem /usr/share/include/llhttp -DLLHTTP_STRICT_MODE=1
# libdecaf installs its headers a folder too deep.
DECAF_CPPFLAGS = -idirafter /usr/include/decaf -idirafter /usr/local/include/decaf

PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
# For the programs that the build itself runs.
CC_FOR_BUILD = $(CC)
FLAGS_FOR_BUILD = $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)

-include config.mk

BINDIR = $(PREFIX)/bin
MANDIR = $(PREFIX)/share/man
DOCDIR = $(PREFIX)/share/doc/bulkhead
EXAMPLEDIR = $(DOCDIR)/policy-examples
INCLUDEDIR = $(PREFIX)/include
BASHDIR = $(PREFIX)/share/bash-completion/completions
ZSHDIR = $(PREFIX)/share/zsh/site-functions

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
OUR_CPPFLAGS = -std=c11 -D_GNU_SOURCE -I. -Ibuild/gen $(LLHTTP_CPPFLAGS) $(DECAF_CPPFLAGS)
HARDENING = -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fPIE -fstack-protector-strong -fstack-clash-protection
RELRO = -Wl,-z,relro,-z,now
# The same bytes, wherever the tree is.
ANY_FOLDER = -ffile-prefix-map="$$PWD"=.
COMPILE = $(CC) $(OUR_CPPFLAGS) $(WARNINGS) $(HARDENING) $(ANY_FOLDER) \
	-ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
LINK_WITH = $(LINK) -pthread -Wl,--gc-sections,--as-needed $(RELRO) $(LDFLAGS)
LIBS = -ldecaf -lnettle -lbearssl -lsodium -lcrypto -lyaml $(YAJL)

TOOLS = $(notdir $(wildcard cmd/b-*))
PROGRAMS = $(TOOLS:%=build/bin/%)
PAGES = $(wildcard man/*.[157])
PROFILES = $(wildcard contrib/apparmor/* contrib/docker/* contrib/systemd/* contrib/ci/* \
	contrib/cheats/* contrib/shard/* contrib/verify-receipt contrib/make/README \
	contrib/completion/README) \
	$(shell find $(wildcard contrib/team contrib/inspect contrib/mcp) \
		\( -name __pycache__ -o -name '*.egg-info' -o -name node_modules -o -name '.*' \) -prune \
		-o -type f -print)
objects = $(patsubst %.c,build/obj/%.o,$(sort $(wildcard $(1)/*.c)))

.PHONY: all install uninstall clean distclean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS)

build/obj/%.o: %.c Makefile | configured
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# An archive, so that each tool links only the part of common/ that it uses.
build/libcommon.a: $(filter-out $(call objects,common/http),$(call objects,common/*))
	rm -f $@
	$(AR) qcs $@ $^

build/bin/%: $$(call objects,cmd/$$*) build/libcommon.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LINK_WITH) -o $@ $(filter %.o,$^) build/libcommon.a $(LIBS)

# These two run in guests and images, which have no libraries of ours, so --dynamic leaves them out.
ifdef GUEST_LIBS
build/bin/b-guest build/bin/b-file: LINK = -static-pie
build/bin/b-guest build/bin/b-file: LIBS = $(GUEST_LIBS)
endif

# libarchive needs a dozen other libraries, and their fixes should reach it without a rebuild.
build/bin/b-unpack: LINK = -pie
build/bin/b-unpack: LIBS += -larchive -lz

# The tools that face the network are dynamic too, and no others link common/http but for its URLs.
LLHTTP_OBJECTS = build/obj/llhttp/api.o build/obj/llhttp/http.o build/obj/llhttp/llhttp.o
build/bin/b-witness build/bin/b-broker build/bin/b-mcp: $(call objects,common/http) $(if $(LLHTTP_SOURCE),$(LLHTTP_OBJECTS))
build/bin/b-witness build/bin/b-broker build/bin/b-mcp: LINK = -pie
build/bin/b-witness: LIBS += -lssl -lcrypto -lsqlite3 $(if $(LLHTTP_SOURCE),,-lllhttp)
build/bin/b-broker build/bin/b-mcp: LIBS += -lssl -lcrypto -lz $(if $(LLHTTP_SOURCE),,-lllhttp)

$(LLHTTP_OBJECTS): build/obj/llhttp/%.o: $(LLHTTP_SOURCE)/%.c Makefile $(wildcard config.mk) | configured
	@mkdir -p $(@D)
	$(CC) $(LLHTTP_CPPFLAGS) $(HARDENING) $(ANY_FOLDER) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

build/bin/b-eval: LIBS += -lz

build/bin/b-policy: build/obj/common/http/url.o

build/obj/cmd/b-admit/sealgit.o: build/gen/sealgit.inc
build/obj/cmd/b-vm/build.o: build/gen/build-guest.inc

build/gen/sealgit.inc: cmd/b-admit/sealgit.sh
build/gen/build-guest.inc: cmd/b-vm/build.sh
build/gen/sealgit.inc build/gen/build-guest.inc:
	@mkdir -p $(@D)
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

build/obj/common/cell/walls.o: build/gen/filters.h

processor = $(firstword $(subst -, ,$(shell $(1) -dumpmachine)))

build/gen/filters.h: $(wildcard common/cell/gen/* config.mk) | configured
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -std=c11 -D_GNU_SOURCE -I. $(WARNINGS) $(FLAGS_FOR_BUILD) \
		-o build/gen/mkfilter common/cell/gen/mkfilter.c -lseccomp
	build/gen/mkfilter $(filter-out $(call processor,$(CC_FOR_BUILD)),$(call processor,$(CC))) >$@

.PHONY: configured
configured:
	@test -f config.mk || { echo 'make: run ./configure first' >&2; exit 1; }

$(call objects,common/*) $(call objects,cmd/*): $(wildcard config.mk)

install: all
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(EXAMPLEDIR)"
	install -m 755 $(PROGRAMS) "$(DESTDIR)$(BINDIR)"
	install -m 644 policy-examples/*.yaml "$(DESTDIR)$(EXAMPLEDIR)"
	for file in $(PROFILES); do \
		mode=644; [ ! -x $$file ] || mode=755; \
		install -D -m $$mode $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; \
	done
	for page in $(PAGES); do \
		install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man$${page##*.}" $$page || exit; \
	done
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" contrib/make/bulkhead.mk
	install -d "$(DESTDIR)$(BASHDIR)" "$(DESTDIR)$(ZSHDIR)"
	contrib/completion/generate bash >"$(DESTDIR)$(BASHDIR)/b-run"
	contrib/completion/generate zsh >"$(DESTDIR)$(ZSHDIR)/_bulkhead"
	chmod 644 "$(DESTDIR)$(BASHDIR)/b-run" "$(DESTDIR)$(ZSHDIR)/_bulkhead"
	for tool in $(filter-out b-run,$(TOOLS)); do \
		ln -sf b-run "$(DESTDIR)$(BASHDIR)/$$tool" || exit; \
	done

uninstall:
	for tool in $(TOOLS); do rm -f "$(DESTDIR)$(BINDIR)/$$tool" "$(DESTDIR)$(BASHDIR)/$$tool"; done
	rm -f "$(DESTDIR)$(INCLUDEDIR)/bulkhead.mk" "$(DESTDIR)$(ZSHDIR)/_bulkhead"
	for page in $(notdir $(PAGES)); do rm -f "$(DESTDIR)$(MANDIR)/man$${page##*.}/$$page"; done
	rm -rf "$(DESTDIR)$(EXAMPLEDIR)" "$(DESTDIR)$(DOCDIR)/contrib"

clean:
	rm -rf build

distclean: clean
	rm -f config.mk config.log

# The tools build without it.
-include firmware/rules.mk
include cmd/b-verify/posix/rules.mk
include contrib/dist/rules.mk
include t/rules.mk

-include $(wildcard build/obj/*/*/*.d)

# b-verify alone, for any POSIX system; see b-verify(1). Included by the Makefile, and needs no
# configure. The C files here stand in for those of common/ that call on Linux.

from = $(wildcard $(2:%=common/$(1)/%.c))
VERIFIER_SOURCES = $(sort $(wildcard cmd/b-verify/*.c cmd/b-verify/posix/*.c) \
	$(call from,approval,*) \
	$(call from,authority,host request terms) \
	$(call from,base,arena buf cli clock codec error file parallel path quantity readdir) \
	$(call from,base,signals text) \
	$(call from,bundle,*) \
	$(call from,crypto,*) \
	$(call from,deployment,*) \
	$(call from,domain,sum) \
	$(call from,egress,calls) \
	$(call from,json,*) \
	$(call from,ledger,attempts entries history view) \
	$(call from,range,*) \
	$(call from,receipt,*) \
	$(call from,record,cell chain ending filter lines record) \
	$(call from,store,listing locate manifest needs) \
	$(call from,suite,*) \
	$(call from,tlog,*))
VERIFIER_OBJECTS = $(VERIFIER_SOURCES:%.c=build/verifier/obj/%.o)
VERIFIER_LIBS = -ldecaf -lnettle -lbearssl -lsodium -lcrypto -lyajl

# Apple's tools do these things unasked, and refuse the flags.
APPLE := $(shell $(CC) -dumpmachine 2>/dev/null | grep -E 'darwin|macos')
NOT_FOR_APPLE = -fstack-clash-protection -pie $(RELRO)
portable = $(filter-out $(if $(APPLE),$(NOT_FOR_APPLE)),$(1))

.PHONY: verifier install-verifier
verifier: build/verifier/b-verify

build/verifier/obj/%.o: %.c Makefile cmd/b-verify/posix/rules.mk $(wildcard config.mk)
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE -I. $(DECAF_CPPFLAGS) $(WARNINGS) $(ANY_FOLDER) \
		$(call portable,$(HARDENING)) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

build/verifier/b-verify: $(VERIFIER_OBJECTS)
	$(CC) $(CFLAGS) $(call portable,-pie $(RELRO)) -pthread $(LDFLAGS) -o $@ $^ $(VERIFIER_LIBS)

install-verifier: verifier
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(MANDIR)/man1"
	install -m 755 build/verifier/b-verify "$(DESTDIR)$(BINDIR)"
	install -m 644 man/b-verify.1 "$(DESTDIR)$(MANDIR)/man1"

-include $(wildcard $(VERIFIER_OBJECTS:.o=.d))

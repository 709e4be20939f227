# Tests, linters and benchmarks. Included by the Makefile.

# Each C file in t/unit and t/helpers is a program that the bats tests find on their PATH.
UNIT_TESTS = $(patsubst t/unit/%.c,build/t/unit-%,$(wildcard t/unit/*.c))
HELPERS = $(patsubst t/helpers/%.c,build/t/%,$(wildcard t/helpers/*.c))

.PHONY: check test-programs

test-programs: all $(UNIT_TESTS) $(HELPERS)

build/t/unit-%: t/unit/%.c $(wildcard t/unit/*.h) build/libcommon.a
	@mkdir -p $(@D)
	$(COMPILE) $(LINK_WITH) -o $@ $< build/libcommon.a $(LIBS)

build/t/%: t/helpers/%.c build/libcommon.a
	@mkdir -p $(@D)
	$(COMPILE) $(LINK_WITH) -o $@ $< build/libcommon.a $(LIBS) -lseccomp

check: test-programs
	@t/run

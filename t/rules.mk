# Tests, linters and benchmarks. Included by the Makefile.

# Each C file in t/unit and t/helpers is a program that the bats tests find on their PATH.
UNIT_TESTS = $(patsubst t/unit/%.c,build/t/unit-%,$(wildcard t/unit/*.c))
HELPERS = $(patsubst t/helpers/%.c,build/t/%,$(wildcard t/helpers/*.c))

PERF = $(patsubst t/perf/%.c,build/perf/%,$(wildcard t/perf/*.c))

C_FILES = $(shell find cmd common firmware t -name '*.[ch]')
SHELL_FILES = configure .ci/run contrib/quickstart contrib/verify-receipt t/run t/perf/bench \
	cmd/b-admit/sealgit.sh contrib/ci/job-ledger contrib/team/run t/world/start t/agents/agent \
	contrib/dist/check contrib/dist/deb contrib/dist/tarball \
	cmd/b-vm/build.sh contrib/completion/generate contrib/completion/complete.bash \
	t/guest/run t/guest/inside t/guest/cgroup.bats t/models/check t/soak/run \
	$(filter-out %/README,$(wildcard contrib/cheats/* contrib/shard/*)) \
	$(wildcard contrib/team/agents/* t/agents/*.bash t/agents/honest/* t/*.bash t/*.bats t/perf/*.bash)
LINK_TEST = mkdir -p $(@D) && $(COMPILE) $(LINK_WITH) -o $@ $< $(filter %.o,$^) \
	build/libcommon.a $(LIBS)

.PHONY: check check-guest test-programs bench lint format

test-programs: all $(UNIT_TESTS) $(HELPERS) $(PERF) build/t/provider.so build/t/guest-init

# It starts where there is no C library.
build/t/guest-init: t/guest/init.c | configured
	mkdir -p $(@D) && $(COMPILE) -static -o $@ $<

build/t/provider.so: t/token/provider.c | configured
	mkdir -p $(@D) && $(COMPILE) -fPIC -shared $(LDFLAGS) -o $@ $< -lsodium -lcrypto

# Without the cross-compiler, the tests of the firmware's image skip.
test-programs: $(if $(shell command -v $(ARM)gcc),firmware)
build/t/unit-token: build/obj/firmware/token.o build/obj/firmware/gesture.o
build/obj/firmware/token.o build/obj/firmware/gesture.o: $(FIRMWARE_HEADERS)
build/t/device-ask: build/obj/cmd/b-token/device.o
build/t/range-secrets: build/obj/cmd/b-range/opening.o

build/t/unit-%: t/unit/%.c $(wildcard t/unit/*.h) build/libcommon.a
	$(LINK_TEST)

build/t/%: t/helpers/%.c build/libcommon.a
	$(LINK_TEST) -lseccomp

build/perf/%: t/perf/%.c build/libcommon.a
	$(LINK_TEST)

check: test-programs
	@t/run

# All of the cell's tests on the guest's kernel. Unless GUEST names one, a guest with every program
# that they use is built for the purpose, which takes the network.
GUEST_PACKAGES = bats,jq,procps,mount,make,cmake,gcc,libc6-dev,git,strace,python3-venv,nodejs,npm

check-guest: test-programs
	@set -e; export GUEST="$(GUEST)"; if [ -z "$$GUEST" ]; then \
		GUEST=$$(mktemp -d); trap 'rm -rf "$$GUEST"' EXIT; trap 'exit 1' HUP INT TERM; \
		build/bin/b-vm build --accel tcg --include $(GUEST_PACKAGES) --workspace /srv/work "$$GUEST" >/dev/null; \
	fi; t/guest/run t/guest/cgroup.bats t/4[0-9][0-9]-cell-*.bats

.PHONY: soak
REQUESTS = 100000
soak: all
	@PATH="$(CURDIR)/build/bin:$$PATH" t/soak/run $(REQUESTS) $(SEED)

bench: all $(PERF)
	@t/perf/bench $(PARTS)

format:
	clang-format -i $(C_FILES)

lint: $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(C_FILES)))
	@clang-format --dry-run -Werror $(C_FILES)
	@shellcheck $(SHELL_FILES)
	@! gofmt -d t/sumdb | grep ''
	@GO111MODULE=off GOPATH=/usr/share/gocode go vet ./t/sumdb
	@flake8 --max-line-length 100 t/*.py t/*/*.py t/inspect/inspect_ai contrib/inspect
	@MYPYPATH=t/inspect mypy --strict --no-error-summary --cache-dir build/mypy \
		contrib/inspect/inspect_bulkhead
	@NODE_PATH=build/t/node_modules build/t/node_modules/.bin/eslint -c t/mcp/eslint.config.js t/mcp \
		t/firmware
	@mandoc -T lint -W warning $(PAGES)

# A third of the analyser's usual budget for one function, which keeps the whole check to minutes.
ANALYSER = -Xclang -analyzer-config -Xclang max-nodes=75000
TIDY_FLAGS = $(OUR_CPPFLAGS) $(WARNINGS) $(CPPFLAGS)
$(FIRMWARE_SOURCES:%.c=build/tidy/%.ok): TIDY_FLAGS = --target=arm-none-eabi $(ARM_FLAGS)

build/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES)) build/gen/filters.h \
	build/gen/sealgit.inc build/gen/build-guest.inc
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) $(ANALYSER) >$@.log 2>&1 || \
		{ cat $@.log; exit 1; }
	@touch $@

-include t/fuzz/rules.mk

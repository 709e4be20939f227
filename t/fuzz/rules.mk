# The harnesses and the unit tests under AddressSanitizer and UBSan. See t/fuzz/README.

SAN_CC = clang
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all
HARNESSES = $(patsubst t/fuzz/%.c,%,$(wildcard t/fuzz/*.c))
TARGETS = $(HARNESSES)
SECONDS = 600

# Only what parses is built again. The rest comes from the ordinary build.
san = $(patsubst %.c,build/san/obj/%.o,$(wildcard $(addsuffix .c,$(1))))
SAN_COMMON = $(call san,$(addprefix common/, \
	approval/* authority/* base/arena base/buf base/clock base/codec base/error base/path \
	base/quantity base/text bundle/* crypto/* deployment/* egress/address egress/calls json/* \
	leak/* ledger/* patch/diff range/* receipt/* \
	record/chain record/ending record/lines record/record record/stage secret/known \
	secret/values secret/vault store/listing store/manifest store/needs suite/* tlog/* vm/* \
	wire/* yaml/* domain/domain domain/journal domain/root domain/alert domain/guard-command \
	domain/guard-deed domain/guard-memory store/snapshot \
	http/message http/url))
# $(call parts,TOOL,FILES)
parts = $(call san,$(addprefix cmd/$(1)/,$(2))) $(call objects,cmd/$(1))

H = build/san/fuzz-
$(H)envelope $(H)record $(H)bulla $(H)bundle $(H)suite: $(call parts,b-verify,[a-ln-z]*)
$(H)report: $(call parts,b-report,[a-ln-z]*)
$(H)proposal: $(call parts,b-canon,canon exec fetch file named secrets values)
$(H)policy $(H)advice $(H)arguments: $(call parts,b-policy,advice arguments decide grant hosts lint match parse \
	question resolve rule settings)
$(H)openshell: $(call parts,b-openshell,[a-ln-z]* middleware)
$(H)note $(H)keys: $(call parts,b-witness,logs)
$(H)approval $(H)armor: $(call parts,b-token,request show)
$(H)git: $(call parts,b-admit,git gitdir gitindex repositories)
$(H)archive $(H)layout: $(call parts,b-unpack,[a-ln-z]*)
$(H)hello $(H)usage: $(call parts,b-broker,hello usage)
$(H)broker: $(call parts,b-broker,call client forward models reply stream usage watch) \
	$(call san,common/egress/gate)
$(H)rpc $(H)events $(H)gateway $(H)flow: $(call parts,b-mcp,connect-http inlet listen-link rpc wrap-flow)
$(H)relay $(H)methods $(H)files: $(call parts,b-mcp,pins rpc serve-tools wrap-pending wrap-relay wrap-tools)
$(H)files: $(call parts,b-domain,inbox)
$(H)witness: $(call parts,b-witness,logs memory protocol)
$(H)proxy $(H)swap: $(call parts,b-broker,proxy swap)
$(H)order: $(call san,common/cell/grant common/runner/calls)
$(H)kernel: $(call san,common/cell/sample)
$(H)audit: $(call parts,b-ledger,bare verify-entry)
$(H)anchor: $(call parts,b-ledger,anchor-log)
$(H)grader: $(call parts,b-eval,folder hidden)
$(H)statement: $(call parts,b-policy,requirement statement)
$(H)tasks: $(call parts,b-eval,documents predictions swebench task)
$(H)layer $(H)evidence $(H)liaison: $(call parts,b-vm,evidence layer)
$(H)range $(H)opening: $(call parts,b-range,line opening verify)
$(H)armor: $(call objects,cmd/b-broker)
$(H)refresh $(H)output: $(call parts,b-mcp,serve-index)
$(H)output $(H)import: $(call parts,b-admit,replay scanner)
$(H)replay: $(call parts,b-run,compare conditions replay) $(call parts,b-canon,replay) \
	$(call san,common/replay/original)
$(H)connection: $(call san,common/http/connection)
$(H)routes: $(call parts,b-export,protect)
$(H)wire build/san/unit-token: $(call san,firmware/token firmware/gesture)

build/san/obj/%.o: %.c | configured
	@mkdir -p $(@D)
	$(SAN_CC) $(OUR_CPPFLAGS) $(WARNINGS) $(CPPFLAGS) -DARENA_APART -O1 -gline-tables-only \
		$(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

SAN_REST = $(call objects,common/http) $(if $(LLHTTP_SOURCE),$(LLHTTP_OBJECTS)) build/libcommon.a
# The first object that defines a name is taken, so the sanitized ones go first.
SAN_LINK = $(SAN_CC) $(SANITIZE) -fuse-ld=lld $(LDFLAGS) -o $@ $(filter build/san/obj/t/%,$^) \
	-Wl,--start-lib $(filter build/san/obj/cmd/% build/san/obj/firmware/%,$^) \
	$(filter build/san/obj/common/%,$^) $(filter build/obj/%,$^) -Wl,--end-lib \
	build/libcommon.a -Wl,--as-needed $(LIBS) -larchive -lz -lssl -lsqlite3 $(if $(LLHTTP_SOURCE),,-lllhttp)
WRAPPED = crypto_sign_verify_detached chain_holds extent_read sum_holds socket getaddrinfo

$(H)broker: WRAPPED += recv send mint_start upstream_open tunnel_relay tunnel_end_here
$(H)swap: WRAPPED += watch_scrubber watch_secret secret_use
$(H)relay: WRAPPED += token_new
$(H)order: WRAPPED += blob_adopt chain_follow
$(H)device: WRAPPED += read wire_encode
$(H)report: WRAPPED += write_all
$(H)proposal: WRAPPED += blob_put_salted
$(H)replay: WRAPPED += original_blob blob_read manifest_load
$(H)import: WRAPPED += bundle_open_blobs
$(H)connection: WRAPPED += SSL_read SSL_write SSL_shutdown

$(H)%: build/san/obj/t/fuzz/%.o $(call san,t/fuzz/lib/*) $(SAN_COMMON) $(SAN_REST)
	$(SAN_LINK) -fsanitize=fuzzer $(WRAPPED:%=-Wl,--wrap=%)

build/san/unit-%: build/san/obj/t/unit/%.o $(SAN_COMMON) $(SAN_REST)
	$(SAN_LINK)

.PHONY: sanitized fuzz

sanitized: $(HARNESSES:%=$(H)%) $(UNIT_TESTS:build/t/%=build/san/%)

fuzz: $(TARGETS:%=$(H)%)
	@t/fuzz/run $(SECONDS) $(TARGETS)

SHELL_FILES += t/fuzz/run

-include $(wildcard build/san/obj/*/*.d build/san/obj/*/*/*.d build/san/obj/*/*/*/*.d)

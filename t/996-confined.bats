#!/usr/bin/env bats
# Each tool gives up what it can before it looks at hostile bytes, the binaries are hardened, and
# bulkhead-security(7) names tests that exist.

load lib

# confined_before PATTERN COMMAND...: it enters Landlock before its first call that matches.
confined_before() {
	need strace
	strace -qq -y -o "$T/trace" -e trace=landlock_restrict_self,read,pread64,write,connect \
		"${@:2}" >"$T/out" || true
	grep -qE "$1" "$T/trace" || same "$2 $3 made no such call" "$1"
	[[ $(grep -m 1 -E "^landlock|$1" "$T/trace") == landlock*' = 0' ]] ||
		same "$2 $3 was not confined" "confined before $1"
}

# stage COMMAND...: it is confined before it reads $T/line, which its output then replaces.
stage() {
	confined_before '^read\(0[<,]' "$@" <"$T/line"
	mv "$T/out" "$T/line"
}

# reader FILE COMMAND...: it is confined before it reads the file.
reader() {
	confined_before "^p?read(64)?\([0-9]+<[^>]*/$1>" "${@:2}"
}

@test "a confined tool keeps its places, and can't run programs or write elsewhere" {
	need jq
	mkdir place && touch file
	tcp=$(b-cell check --json | jq -r 'if .landlock_abi < 4 then " tcp" else "" end')
	same "$(confined not place file | xargs)" "place read write tcp run"
	same "$(confined confine place file | xargs)" "place$tcp"
	same "$(confined confine_writes place file | xargs)" "place read$tcp"
	same "$(confined confine_with_tcp place file | xargs)" "place tcp"
}

@test "every stage but the runner is confined before it reads a line" {
	need jq
	echo '{"argv":["true"]}' >"$T/line"
	stage b-canon
	cp "$T/line" "$T/request"
	stage b-policy
	stage b-admit
	stage b-token --detached
	confined_before '^write\(1<' b-ledger begin <"$T/line" # which looks for a witness first
	mv "$T/out" "$T/line"
	stage b-domain
	stage b-secret --to 9 9>/dev/null
	b-cell <"$T/line" >"$T/ran" && mv "$T/ran" "$T/line"
	stage b-range commit
	stage b-seal
	stage b-ledger append
	stage b-verify
	same "$(jq -r .status "$T/line")" ok
	confined_before '^read\(0[<,]' b-policy explain <"$T/request"
	holds "$(<"$T/out")" allow
}

@test "the tools that take receipts and bundles are confined before they read them" {
	brun --private size sh -c 'echo 5 >size'
	reader receipt b-verify -k "$T/key.pub" "$T/receipt"
	mv "$T/out" "$T/records"
	reader records b-report --html -o "$T/page" "$T/records"
	reader receipt b-ledger cosign --signer "$T/signer" "$T/receipt"
	cmp "$T/signer" "$T/key.pub"
	reader entries.jsonl b-ledger verify
	reader entries.jsonl b-ledger prove --ledger "$BULKHEAD_HOME/ledger" "$T/receipt"
	reader 'blobs/[0-9a-f]*' b-ledger bundle -o "$T/bundle" "$T/receipt"
	reader bundle b-verify "$T/bundle"
	for verb in open 'prove --max 9' verify; do
		[ "$verb" = verify ] || cp "$T/receipt" "$T/line"
		# shellcheck disable=SC2086 # it is words
		stage b-range $verb
	done
	holds "$(<"$T/line")" '"status":"ok"'
}

@test "those that must wait for their input to find their files are confined before they answer" {
	brun --out made touch made
	rm made
	confined_before '^write\(1<' b-export <"$T/receipt"
	[ -e made ]
	confined_before '^write\(1<' b-ledger prove "$T/receipt"
	confined_before '^write\(1<' b-openshell export -q --accept commands \
		<<<$'version: 1\ndefault: deny'
}

@test "b-verify with a key and one input keeps no file at all, and else only reads" {
	need strace
	brun true
	rules() {
		strace -qq -o "$T/trace" -e trace=landlock_add_rule,landlock_restrict_self \
			b-verify "$@" >/dev/null
		grep -q "^landlock_restrict_self.* = 0$" "$T/trace" || echo "not confined"
		grep -oE 'ACCESS_FS_[A-Z_]+' "$T/trace" | xargs
	}
	same "$(rules -k "$T/key.pub" "$T/receipt")" ""
	same "$(rules "$T/receipt")" "ACCESS_FS_READ_FILE ACCESS_FS_READ_DIR"
	b-verify -k "$T/key.pub" "$T/receipt" <(cat "$T/receipt") /dev/stdin <<<"$(<"$T/receipt")" >all
	b-report /dev/stdin <all | grep -qx 1..3
}

@test "b-token is confined wherever it asks no key" {
	echo '{}' >request
	for verb in show message resume; do
		reader request b-token "$verb" request
	done
	confined_before '^read\(0<' b-token --park request </dev/null
}

@test "what an agent wrote is shown, and a server is called, by a confined tool" {
	b-domain new team --capability 'agent.*' 2>/dev/null
	for verb in show list inbox; do
		reader 'domains/team/[^/]*' b-domain "$verb" team
	done
	b-mcp serve >/dev/null <<<'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","arguments":{"path":"a","content":"hi"}}}'
	reader 'layers/[0-9a-f]*.json' b-mcp diff
	holds "$(<"$T/out")" +hi
	confined_before '^read\(0<' b-mcp connect http://127.0.0.1:9/mcp </dev/null
	touch bundle
	reader bundle b-eval merge bundle
}

@test "b-seal, b-secret and b-range leave no core, and can't be traced by their user" {
	need strace
	for tool in b-seal b-secret b-range; do
		strace -qq -o "$T/trace" -e trace=prctl "$tool" --version >/dev/null
		grep -qE 'PR_SET_DUMPABLE, (0|SUID_DUMP_DISABLE)\) += 0' "$T/trace" || same "" "$tool"
	done
}

@test "every binary is position-independent, with full RELRO and a stack that can't run" {
	need readelf
	for tool in "$TOP"/cmd/b-*; do
		facts=$(readelf -hldW "$TOP/build/bin/${tool##*/}")
		for fact in 'Type: +DYN' GNU_RELRO 'FLAGS.*NOW' 'GNU_STACK.* RW '; do
			grep -qE "$fact" <<<"$facts" || same "${tool##*/}" "$fact"
		done
		! grep -E 'TEXTREL|R(UN)?PATH|LOAD.* RWE ' <<<"$facts" || false
	done
}

# A static C library brings these symbols along, so our own objects are asked too.
@test "every binary has the stack protector and fortified calls" {
	need readelf
	readelf -sW "$TOP/build/libcommon.a" | grep -cE 'UND __v?snprintf_chk'
	for tool in "$TOP"/cmd/b-*; do
		tool=${tool##*/}
		readelf -sW "$TOP/build/obj/cmd/$tool"/*.o | grep -c 'UND __stack_chk_fail'
		readelf -sW "$TOP/build/bin/$tool" | grep -c __stack_chk_fail
		readelf -sW "$TOP/build/bin/$tool" | grep -cE ' __v?snprintf_chk'
	done
}

@test "each test that bulkhead-security(7) names exists, and each tool is in its table" {
	page=$TOP/man/bulkhead-security.7
	count=0
	while read -r file name; do
		grep -qF "@test \"${name//\\&/}\"" "$TOP/$file" || same "" "$file: $name"
		count=$((count + 1))
	done < <(sed -n '/^\.Pa t\/.*\.bats :$/{ s/^\.Pa //; s/ :$//; N; s/\n/ /; p }' "$page")
	same "$count" "$(sed -n '/^\.Ss Promises/,/^\.Ss [^P]/p' "$page" | grep -c '^\.It')"
	[ "$count" -gt 0 ]
	for tool in "$TOP"/cmd/b-*; do
		sed -n '/^\.Ss How each tool/,/^\.Ss [^H]/p' "$page" | grep '^\.It' |
			grep -qw -- "${tool##*/}" || same "" "${tool##*/}"
	done
}

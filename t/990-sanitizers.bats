#!/usr/bin/env bats
# The fuzzers' corpus and the unit tests, under AddressSanitizer and UBSan. See t/fuzz/README.
# bats file_tags=user

load lib

setup() {
	T=$BATS_TEST_TMPDIR SAN=$TOP/build/san
	[ -d "$SAN" ] || skip "needs make sanitized"
	export TMPDIR=$T UBSAN_OPTIONS=print_stacktrace=1
	cd "$T" || return
	exec </dev/null
}

# replays NAME FILE...
replays() {
	run -0 --separate-stderr "$SAN/fuzz-$1" "${@:2}"
	same "$(grep -c '^Executed ' <<<"$stderr")" $(($# - 1))
	# What goes to standard output escapes the harness's checks, and floods the log.
	same "$output" ''
}

@test "every harness takes all of its corpus" {
	for source in "$TOP"/t/fuzz/*.c; do
		name=$(basename "$source" .c)
		replays "$name" "$TOP/t/fuzz/corpus/$name"/*
	done
}

@test "every harness is in the table, and every corpus has a harness" {
	names=$(basename -s .c "$TOP"/t/fuzz/*.c | LC_ALL=C sort)
	same "$(LC_ALL=C ls "$TOP/t/fuzz/corpus")" "$names"
	same "$(awk '/^  [a-z]+ +[0-9.]+ / { print $1 }' "$TOP/t/fuzz/README" | LC_ALL=C sort)" "$names"
}

@test "the unit tests of text pass under the sanitizers" {
	for unit in 'json strictness' 'json limits' 'json lookups' 'json round-trips' codec path text \
		lines leak 'traversal paths' 'traversal urls' 'traversal twice' 'classify files' \
		'classify commands' wire token; do
		# shellcheck disable=SC2086 # a program and its argument
		run -0 "$SAN"/unit-$unit
		same "$output" ok
	done
}

@test "the unit tests of trees, proofs and signatures pass under the sanitizers" {
	run -0 "$SAN/unit-merkle" 1
	same "$output" "300 trees agree"
	for part in constants bounds numbers encodings; do
		run -0 "$SAN/unit-range" "$part"
	done
	v1=$TOP/t/samples/v1
	"$SAN/unit-signed" dsse <"$v1/receipt.json" >encoding
	unit-signed dsse <"$v1/receipt.json" | cmp - encoding
	name=$(head -n 1 "$v1/ledger/checkpoint")
	key=$(sed -n 2p "$v1/test-only.pub" | base64 -d | tail -c 32 | base64)
	run -0 "$SAN/unit-signed" note "$name" "$key" <"$v1/ledger/checkpoint"
	same "$output" holds
	run -3 "$SAN/unit-sshsig" "$TOP/t/fuzz/corpus/assertion/ssh-armored" other
}

# What every test file loads. Each test gets a workspace of its own, which is the current
# directory, a state directory of its own, and a folder $T for whatever else it makes.

bats_require_minimum_version 1.5.0

TOP=$(cd "$BATS_TEST_DIRNAME/.." && pwd)
PATH=$TOP/build/bin:$TOP/build/t:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin

common_setup() {
	T=$BATS_TEST_TMPDIR
	export HOME=$T/home BULKHEAD_HOME=$T/state LC_ALL=C.UTF-8
	unset BULKHEAD_KEY BULKHEAD_POLICY XDG_STATE_HOME MAKEFLAGS MAKELEVEL MFLAGS
	mkdir "$HOME" "$T/work"
	cd "$T/work" || return
	exec </dev/null
	b-seal pubkey >"$T/key.pub" 2>/dev/null
}

setup() {
	common_setup
}

# need PROGRAM...: skip, saying which, unless all are installed.
need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "needs $program"
	done
}

# need_vectors NAME: set $VECTORS to a set of published test vectors, which we don't ship.
need_vectors() {
	VECTORS=${BULKHEAD_VECTORS:-}/$1
	[ -d "$VECTORS" ] || skip "needs the $1 vectors in \$BULKHEAD_VECTORS"
}

# same ACTUAL EXPECTED
same() {
	[ "$1" = "$2" ] && return
	printf 'expected: %s\n  actual: %s\n' "$2" "$1" >&2
	return 1
}

# holds TEXT PART
holds() {
	[[ $1 == *"$2"* ]] && return
	printf 'expected to find: %s\n              in: %s\n' "$2" "$1" >&2
	return 1
}

# lacks TEXT PART
lacks() {
	[[ $1 != *"$2"* ]] && return
	printf 'expected not to find: %s\n                  in: %s\n' "$2" "$1" >&2
	return 1
}

# eventually COMMAND...: retry for up to ten seconds.
eventually() {
	local _
	for _ in $(seq 200); do
		"$@" && return
		sleep 0.05
	done
	echo "never came true: $*" >&2
	return 1
}

# brun [FLAG...] COMMAND...: b-run, quietly, with the receipt in $T/receipt.
brun() {
	b-run -q -o "$T/receipt" "$@"
}

# field FILTER [RECEIPT]: a jq filter's raw result on the verified record.
field() {
	b-verify -q --require seal=any "${2:-$T/receipt}" | jq -cr "$1"
}

# policy: standard input becomes the policy, with its version line put first.
policy() {
	{ echo 'version: 1' && cat; } >"$T/policy.yaml"
	export BULKHEAD_POLICY=$T/policy.yaml
}

# The pipeline in two halves: proposals to admitted records, and those to verified ones.
admitted() {
	b-canon -q "$@" | b-policy -q | b-admit -q
}

finished() {
	b-ledger begin -q | b-cell -q "$@" | b-seal -q | b-ledger append -q | b-verify -q
}

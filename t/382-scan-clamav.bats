#!/usr/bin/env bats
# The scan gate with ClamAV, and a signature of our own for a harmless phrase.

load lib
load scan

MARK='bulkhead: pretend that this is malware'
REJECTED='the scanner clamscan rejected the inputs'
FOUND='Bulkhead.Test.UNOFFICIAL FOUND'

# clamav DATABASE: the example policy, with our signatures in place of the system's.
clamav() {
	need clamscan
	mkdir "$T/db"
	printf 'Bulkhead.Test:0:*:%s\n' "$(printf %s "$MARK" | od -An -v -tx1 | tr -d ' \n')" \
		>"$T/db/own.ndb"
	sed "s|/var/lib/clamav|$1|" "$TOP/policy-examples/scanned.yaml" >"$T/policy.yaml"
	export BULKHEAD_POLICY=$T/policy.yaml
}

@test "ClamAV passes a clean tree, and refuses one with a marked file" {
	clamav "$T/db/own.ndb"
	passes
	mkdir -p .hidden/deep
	echo "before $MARK after" >.hidden/deep/bad
	stopped rejected "$REJECTED (exit 1): workspace/.hidden/deep/bad: $FOUND"
	same "$(field '.inputs.scan | [.scanner.sha256, .database.sha256] | join(" ")')" \
		"$(digest "$(command -v clamscan)") $(digest "$T/db/own.ndb")"
}

@test "the example makes ClamAV look as deep as admission does" {
	local deep
	deep=$(printf 'd/%.0s' {1..40})
	clamav "$T/db"
	mkdir -p "$deep"
	echo "$MARK" >"${deep}bad"
	stopped rejected "$REJECTED (exit 1): workspace/${deep}bad: $FOUND"
}

@test "ClamAV can unpack an archive to look in it" {
	clamav "$T/db"
	tar czf clean.tar.gz file
	passes
	for _ in {1..50}; do echo "$MARK"; done >"$T/bad"
	tar czf bad.tar.gz -C "$T" bad
	stopped rejected "$REJECTED (exit 1): workspace/bad.tar.gz: $FOUND"
}

@test "ClamAV with a damaged database refuses" {
	clamav "$T/db"
	echo junk >>"$T/db/own.ndb"
	run -126 brun true
	holds "$(field .reason)" "$REJECTED (exit 2): "
	holds "$(field .reason)" "Malformed database"
}

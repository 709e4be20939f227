#!/usr/bin/env bats
# What earlier versions stored can still be opened and extended.

load lib
load receipts

setup() {
	common_setup
	V1=$TOP/t/samples/v1
	install -m 600 "$V1/test-only.pem" "$T/key.pem"
}

@test "v1: the keys are a pair, and the receipt verifies" {
	b-seal pubkey "$T/key.pem" | cmp - "$V1/test-only.pub"
	run -0 b-verify -k "$V1/test-only.pub" --require seal=held "$V1/receipt.json"
	same "$(jq -c '[.request.argv, .verified.ledger.index]' <<<"$output")" \
		'[["cp","greeting","copy.txt"],1]'
	run -6 b-verify "$V1/receipt.json"
}

@test "v1: the policy decides as it did, and the ledger goes on from where it was" {
	export BULKHEAD_KEY=$T/key.pem BULKHEAD_POLICY=$V1/policy.yaml
	cp -R "$V1/ledger" "$BULKHEAD_HOME"
	checkpoint_covers_entries
	echo hello >greeting
	brun --task sample cp greeting copy.txt
	same "$(field '[.decision.rule, .attempt]')" '["copy",{"index":3,"number":2}]'
	same "$(field .inputs.source)" "$(field .inputs.source "$V1/receipt.json")"
	run -126 brun rm greeting
	checkpoint_covers_entries
	entries=$BULKHEAD_HOME/ledger/entries.jsonl
	head -n 3 "$entries" | cmp - "$V1/ledger/entries.jsonl"
	run -3 b-verify --count 4 < <(jq -c '.receipt // empty' "$entries")
}

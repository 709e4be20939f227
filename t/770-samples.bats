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

@test "signed-v1: the signature, the manifest and the host's marks are still read" {
	signed=$TOP/t/samples/signed-v1
	cp -R "$signed/policy" "$BULKHEAD_HOME"
	cp "$signed"/policy.yaml* "$T"
	export BULKHEAD_POLICY=$T/policy.yaml
	run ! brun true
	holds "$output" 'b-admit is not in'
	b-policy manifest --key "$T/key.pem" --name sample --serial 5000000001 "$BULKHEAD_POLICY"
	brun true
	echo '# an older one' >>"$BULKHEAD_POLICY"
	BULKHEAD_HOME=$T/elsewhere b-policy sign --key "$T/key.pem" --name sample --serial 7 "$BULKHEAD_POLICY"
	run -126 brun true
	holds "$output" 5000000000
}

@test "domains-v1: the freeze, labels, ceiling, handler and message are all still there" {
	cp -R "$TOP/t/samples/domains-v1/domains" "$BULKHEAD_HOME"
	run -126 brun --domain helper true
	holds "$output" 'frozen by the operator: sample'
	same "$(b-domain show --json helper | jq -c '[.goal, .assignment, .hosts, .labels, .waiting]')" \
		'["Keep the sample","Help",["example.com"],["internal"],1]'
	b-domain thaw team
	b-domain serve team >"$T/receipt"
	same "$(b-export --stdout "$T/receipt" | jq -c .content)" '{"n":1}'
}

@test "range-v1: the proof holds, both openings open, and the kept one proves new bounds" {
	range=$TOP/t/samples/range-v1 key=$V1/test-only.pub
	run -0 b-verify -k "$key" --require range=-5000..100 "$range/proved.json"
	run -0 b-range verify -k "$key" --as "$T/key.pem" "$range/sealed.json"
	same "$(jq .value <<<"$output")" -4242
	cp -R "$range/openings" "$BULKHEAD_HOME"
	same "$(b-range open -k "$key" "$range/proved.json" | jq .value)" -4242
	b-range prove -k "$key" --min -4300 --max -4200 "$range/proved.json" >"$T/proved"
	run -0 b-verify -k "$key" --require range=-4300..-4200 "$T/proved"
}

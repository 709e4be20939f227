#!/usr/bin/env bats
# b-seal: what a receipt holds, and that other people's tools can check it.

load lib
load receipts

subjects() {
	statement | jq -r '.subject[] | "\(.name) \(.digest.sha256)"'
}

# cosign_checks RECEIPT FILE [KEY]: does the receipt attest to this file?
cosign_checks() {
	cosign verify-blob-attestation --key "${3:-$T/key.pub}" --insecure-ignore-tlog \
		--type urn:bulkhead:run:v1 --signature "$1" "$2"
}

# cosign must have no way to reach Sigstore's servers, so it runs only under t/run.
need_cosign() {
	need cosign
	[ -n "${BULKHEAD_TEST_APART:-}" ] || skip "needs the network namespace of t/run"
}

@test "a receipt is one line: the record in a Statement in an envelope, less its stamp" {
	admitted -- true | b-cell >"$T/record"
	b-seal <"$T/record" >"$T/receipt"
	same "$(wc -l <"$T/receipt")" 1
	same "$(jq -c '[keys, (.signatures | map(keys))]' "$T/receipt")" \
		'[["payload","payloadType","signatures"],[["keyid","sig"]]]'
	same "$(jq -r .payloadType "$T/receipt")" application/vnd.in-toto+json
	same "$(statement | jq -r '"\(._type) \(.predicateType) \(.predicate.events[-1].tool)"')" \
		"https://in-toto.io/Statement/v1 urn:bulkhead:run:v1 b-seal"
	same "$(statement | jq -c '.predicate | del(.events[-1])')" \
		"$(jq -c 'del(.stamp)' "$T/record")"
	same "$(statement)" "$(statement | jq -cS .)"
}

@test "openssl makes the same signature" {
	need openssl
	brun true
	same "$(statement | signed | jq '.signatures[0].sig')" \
		"$(jq '.signatures[0].sig' "$T/receipt")"
}

@test "an ok run's subjects are its request, inputs, streams and declared outputs" {
	echo in | brun --out app sh -c 'cat; echo err >&2; echo made >app; echo other >log'
	same "$(subjects)" "bulkhead:request $(field .request | tr -d '\n' | sha256)
bulkhead:inputs $(field .inputs.root)
bulkhead:stdin $(field .run.stdin.sha256)
bulkhead:stdout $(echo in | sha256)
bulkhead:stderr $(echo err | sha256)
bulkhead:outputs $(field .run.outputs.declared.root)
app $(sha256 <app)"
}

@test "a failed or refused run's only subject is its request" {
	run -1 brun --out app sh -c 'echo made >app; exit 1'
	same "$(subjects)" "bulkhead:request $(field .request | tr -d '\n' | sha256)"
	denials 1 >"$T/receipt"
	same "$(field .status)" refused
	same "$(subjects)" "bulkhead:request $(field .request | tr -d '\n' | sha256)"
}

@test "of a made-up record, only its digest is signed" {
	line='{"v":1,"status":"ok","request":{"argv":["invented"]}}'
	run -6 b-seal -q <<<"$line"
	echo "$output" >"$T/receipt"
	lacks "$(statement)" invented
	same "$(subjects)" "bulkhead:request $(printf %s "$line" | sha256)"
	run -6 b-verify -q "$T/receipt"
	same "$(jq -c '[.status, .verified.status, .verified.seal]' <<<"$output")" \
		'["forged","forged","none"]'
}

@test "cosign accepts a receipt offline, for the file that the run made" {
	need_cosign
	brun --out app sh -c 'echo made >app'
	run -0 cosign_checks "$T/receipt" app
	holds "$output" "Verified OK"
	echo other >other
	run -1 cosign_checks "$T/receipt" other
	holds "$output" "no matching subject digest found"
}

@test "cosign rejects a forged receipt, another key, and a failed run's file" {
	need_cosign
	brun --out app sh -c 'echo made >app'
	jq -c '.payload |= (@base64d | sub("echo made"; "echo fake") | @base64)' \
		"$T/receipt" >"$T/forged"
	run -1 cosign_checks "$T/forged" app
	holds "$output" "accepted signatures do not match threshold"
	b-seal keygen "$T/other.pem" >"$T/other.pub"
	run -1 cosign_checks "$T/receipt" app "$T/other.pub"
	holds "$output" "accepted signatures do not match threshold"
	run -1 brun --out app sh -c 'echo broken >app; exit 1'
	run -1 cosign_checks "$T/receipt" app
	holds "$output" "no matching subject digest found"
}

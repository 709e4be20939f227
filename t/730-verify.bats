#!/usr/bin/env bats
# b-verify: whom it trusts, and what it takes for a forgery.

load lib
load receipts

CHANGED="the signature does not hold: the receipt was changed after signing"

setup() {
	common_setup
	brun true
}

# judged STATUS REASON: b-verify's verdict on standard input, of which it must repeat nothing.
judged() {
	run "-$1" b-verify -q
	same "$(jq -r .reason <<<"$output")" "$2"
	same "$(jq -c keys <<<"$output")" '["line","reason","status","v"]'
}

edited() {
	jq -c "$1" "$T/receipt"
}

# sweep PART BYTES: a change to any of the part's bytes is a forgery. Lists the reasons.
sweep() {
	local status=0
	flips "$1" <"$T/receipt" >"$T/flipped"
	b-verify -q "$T/receipt" "$T/flipped" >"$T/verdicts" || status=$?
	same "$status" 6
	same "$(jq -r .status "$T/verdicts" | uniq -c | xargs)" "1 ok $2 forged"
	jq -r '.reason // empty' "$T/verdicts" | sort -u >"$T/reasons"
}

@test "it prints the signed record, and what it made of it" {
	run -0 b-verify "$T/receipt"
	same "$(jq -c 'del(.verified)' <<<"$output")" "$(statement | jq -c .predicate)"
	same "$(field '.verified | [.status, .seal, .receipt, .ledger.index, .ledger.size]')" \
		"[\"ok\",\"held\",\"$(statement | sha256)\",1,2]"
	same "$(field '.verified.unpinned | any(. == "/usr"), any(. == "network")')" $'true\nfalse'
}

@test "a change to any byte of the payload is a forgery" {
	sweep payload "$(statement | wc -c)"
	same "$(cat "$T/reasons")" "$CHANGED"
}

@test "a change to any byte of the signature is a forgery" {
	sweep sig 64
	same "$(cat "$T/reasons")" "$CHANGED"
}

@test "a change to any byte of the proof is a forgery" {
	brun true
	brun true
	sweep tlogProof "$(jq -j .tlogProof "$T/receipt" | wc -c)"
	same "$(cat "$T/reasons")" "no trusted key signed the ledger's checkpoint; -k names the keys to trust
the ledger proof does not hold for this receipt
the ledger proof is damaged
the ledger's checkpoint is damaged"
}

@test "an envelope with its parts changed or missing is a forgery" {
	judged 6 "$CHANGED" < <(edited '.payloadType += "5"')
	judged 6 "$CHANGED" < <(edited '.signatures[0].sig = ""')
	judged 6 "$CHANGED" < <(edited 'del(.signatures[0].sig)')
	judged 6 "the receipt's payload is damaged" < <(edited '.payload += "!"')
	judged 6 "the receipt's payload is damaged" < <(edited 'del(.payloadType)')
	judged 6 "not a receipt: it has no signature" < <(edited '.signatures = []')
	judged 6 "the ledger proof is damaged" < <(edited '.tlogProof = null')
}

@test "its own output is not a receipt" {
	judged 6 "not a receipt: it has no signature; a record becomes a receipt in b-seal" \
		< <(b-verify "$T/receipt")
}

@test "one good signature among at most 16 is enough" {
	run -0 b-verify < <(edited '.signatures |= [range(15) | {sig: "AAAA"}] + .')
	judged 6 "the receipt has more than 16 signatures" \
		< <(edited '.signatures |= [range(16) | {sig: "AAAA"}] + .')
}

@test "another receipt's proof does not hold, and no proof claims no logging" {
	proof=$(jq .tlogProof "$T/receipt")
	brun true
	judged 6 "the ledger proof does not hold for this receipt" < <(edited ".tlogProof = $proof")
	run -0 b-verify < <(edited 'del(.tlogProof)')
	same "$(jq .verified.ledger <<<"$output")" null
}

@test "a checkpoint signed by an untrusted key proves nothing" {
	b-seal keygen "$T/other.pem" >"$T/other.pub"
	admitted -- true | b-cell | b-seal --key "$T/other.pem" >"$T/theirs"
	b-ledger append --key "$T/other.pem" <"$T/theirs" >"$T/logged"
	# The same payload, and so the same leaf, under our signature.
	statement "$T/theirs" | signed | jq -c ".tlogProof = $(jq .tlogProof "$T/logged")" >mixed
	judged 6 "no trusted key signed the ledger's checkpoint; -k names the keys to trust" <mixed
	run -0 b-verify -k "$T/key.pub" -k "$T/other.pub" mixed
}

@test "-k takes the place of the host's key, and can name several" {
	b-seal keygen other.pem >other.pub
	run -6 --separate-stderr b-verify -k other.pub "$T/receipt"
	same "$stderr" "b-verify: $T/receipt: line 1: forged: the key $(field .verified.key) is \
not trusted; if it should be, name its file with -k"
	run -0 b-verify -k other.pub -k "$T/key.pub" "$T/receipt"
	cat other.pub "$T/key.pub" >both.pub
	run -0 b-verify -k both.pub "$T/receipt"
}

@test "a stranger's receipt is not helped by our keyid, by none, or by carrying its key" {
	id=$(field .verified.key)
	b-seal keygen other.pem >other.pub
	brun --key other.pem true
	judged 6 "$CHANGED" < <(edited ".signatures[0].keyid = \"$id\"")
	edited 'del(.signatures[0].keyid)' | jq -c --rawfile key other.pub '.publicKey = $key' >r
	run -6 b-verify r
	run -0 b-verify -k other.pub r
}

@test "it makes no state, and a host that has never signed trusts nobody" {
	unset BULKHEAD_HOME
	run -0 b-verify -k "$T/key.pub" "$T/receipt"
	run -6 b-verify "$T/receipt"
	holds "$output" "is not trusted"
	same "$(ls -A "$HOME")" ""
}

@test "it opens no socket, starts no program, and writes no file" {
	need strace
	strace -f -qq -o "$T/calls" -e trace=%network,%file b-verify -k "$T/key.pub" "$T/receipt"
	run -0 grep -c 'execve(' "$T/calls"
	same "$output" 1
	run -1 grep -Ev '^[0-9]+ +(execve|open(at)?|readlink(at)?|access|[a-z]*stat[a-z]*)\(' \
		"$T/calls"
	run -1 grep -E 'O_WRONLY|O_RDWR|O_CREAT' "$T/calls"
}

@test "it links no code of the cell, and no code that signs" {
	need nm
	sandbox='seccomp|unshare|pivot_root|\bmount$'
	nm "$TOP/build/bin/b-cell" | grep -Eq "$sandbox"
	nm "$TOP/build/bin/b-verify" >symbols
	grep -q receipt_open symbols
	run -1 grep -E "$sandbox|receipt_sign|key_sign" symbols
}

@test "an unsigned status on the envelope can only make things worse" {
	run -5 b-verify -q < <(edited '.status = "error" | .reason = "disk full"')
	same "$(jq -c '[.status, .verified.status, .reason]' <<<"$output")" \
		'["error","ok","after signing: disk full"]'
	denials 1 >"$T/receipt"
	for claim in ok failed splendid; do
		run -3 b-verify -q < <(edited ".status = \"$claim\" | .reason = \"all is well\"")
		same "$output" "$(field .)"
		run -3 b-ledger append -q < <(edited ".status = \"$claim\"")
	done
}

@test "nothing else on the envelope reaches the output" {
	run -0 b-verify < <(edited '.verified = {seal: "x"} | .run = {exit: 9} | .predicate = {}')
	same "$output" "$(field .)"
}

@test "members and stages that it does not know are passed on" {
	need openssl
	run -0 b-verify < <(resigned '.later = {a: 1} | .run.later = 2 | .verified = {seal: "x"} |
		.events |= .[:3] + [{tool: "b-later", status: "ok", time: .[0].time}] + .[3:]')
	same "$(jq -c '[.later.a, .run.later, .verified.seal]' <<<"$output")" '[1,2,"held"]'
}

@test "a trusted signature on anything but a receipt of this type is invalid" {
	need openssl
	why="it is signed, but it is not a receipt of type urn:bulkhead:run:v1"
	run -0 b-verify < <(statement | signed)
	judged 2 "$why" < <(statement | signed application/json)
	judged 2 "$why" < <(echo hello | signed)
	for edit in '.predicateType = "urn:bulkhead:run:v2"' '._type += "0"' '.predicate = []'; do
		judged 2 "$why" < <(statement | jq -c "$edit" | signed)
	done
}

@test "a signed record whose chain does not hold is a forgery" {
	need openssl
	judged 6 "link 5 of the chain of events does not hold" \
		< <(statement | jq -c '.predicate.run.exit = 1' | signed)
	for edit in '.status = "failed"' 'del(.events[-1])' '.events = []'; do
		judged 6 "the chain of events does not end in b-seal and the record's status" \
			< <(resigned "$edit")
	done
}

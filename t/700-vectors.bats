#!/usr/bin/env bats
# The Merkle tree, DSSE and signed notes, against their published test vectors.

load lib

# note_is VERDICT [NAME]: judge the note on standard input with the example's key.
note_is() {
	local name key
	IFS=+ read -r name _ key <"$VECTORS/example.vkey"
	key=$(base64 -d <<<"$key" | tail -c 32 | base64)
	run -0 unit-signed note "${2:-$name}" "$key"
	same "$output" "$1"
}

# strangers COUNT BYTES: signature lines by keys that we don't know.
strangers() {
	local i
	for i in $(seq "$1"); do
		echo "— witness$i.example $(head -c "$2" /dev/zero | base64 -w0)"
	done
}

@test "roots and proofs equal a naive tree's, and spoiled proofs fail" {
	for seed in 1 6962; do
		run -0 unit-merkle "$seed"
		same "$output" "300 trees agree"
	done
}

@test "RFC 6962: each inclusion case gets the published verdict" {
	need_vectors rfc6962
	# Some indices are too large for jq's numbers.
	sed -E 's/"(leafIdx|treeSize)":([0-9]+)/"\1":"\2"/g' "$VECTORS/inclusion.jsonl" >cases
	jq -r '[.leafIdx, .treeSize, .root, .leafHash] + .proof | join(" ")' cases >questions
	run -0 unit-merkle <questions
	same "$output" "$(jq -r 'if .wantErr then "fails" else "holds" end' cases)"
	holds "$output" holds
}

@test "DSSE: the example envelope gives the published encoding" {
	need_vectors dsse
	unit-signed dsse <"$VECTORS/envelope.json" >encoding
	cmp encoding "$VECTORS/pae.bin"
}

@test "signed note: the example holds, but not when changed or under another name" {
	need_vectors signed-note
	note=$VECTORS/example.note
	note_is holds <"$note"
	note_is fails example.com/bar <"$note"
	note_is fails < <(sed 's/an example/no example/' "$note")
	note_is fails < <(sed 's/$/\r/' "$note")
	note_is fails < <(head -c -1 "$note")
	note_is fails < <(head -n 2 "$note")
}

@test "signed note: strangers' signatures are skipped, and count for nothing" {
	need_vectors signed-note
	note=$VECTORS/example.note
	note_is holds < <(head -n 2 "$note" && strangers 16 4700 && tail -n 1 "$note")
	note_is fails < <(head -n 2 "$note" && strangers 16 68)
	note_is holds < <(cat "$note" && strangers 99 68)
	note_is fails < <(cat "$note" && strangers 100 68)
}

@test "signed note: a bad signature by a known key spoils a good one" {
	need_vectors signed-note
	note=$VECTORS/example.note
	note_is holds < <(cat "$note" && tail -n 1 "$note")
	note_is fails < <(cat "$note" && tail -n 1 "$note" | sed 's/srV1/srV2/')
}

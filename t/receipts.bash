# Receipts and ledgers as a second implementation sees them, made of sh, jq and openssl.
# shellcheck disable=SC2119,SC2120 # the tests pass the optional arguments

# proposals COUNT
proposals() {
	seq "$1" | sed "s|.*|{\"argv\":[\"echo\",\"&\"]}|"
}

# denials COUNT: so many different receipts, unlogged, at little cost since nothing runs.
denials() {
	printf 'version: 1\ndefault: deny\n' >"$T/deny.yaml"
	proposals "$1" | b-canon -q | b-policy -q -p "$T/deny.yaml" | b-admit -q | b-cell -q |
		b-seal -q || [ $? = 3 ]
}

# statement [RECEIPT]
statement() {
	jq -r .payload "${1:-$T/receipt}" | base64 -d
}

sha256() {
	sha256sum | cut -c 1-64
}

# signed [TYPE]: standard input in a DSSE envelope, which openssl signs with this host's key.
signed() {
	local payload type=${1:-application/vnd.in-toto+json}
	payload=$(cat)
	printf 'DSSEv1 %d %s %d %s' "${#type}" "$type" "$(printf %s "$payload" | wc -c)" \
		"$payload" >"$T/message"
	printf '{"payload":"%s","payloadType":"%s","signatures":[{"sig":"%s"}]}\n' \
		"$(printf %s "$payload" | base64 -w0)" "$type" \
		"$(openssl pkeyutl -sign -rawin -in "$T/message" \
			-inkey "$BULKHEAD_HOME/keys/signing.pem" | base64 -w0)"
}

# resigned FILTER: $T/receipt with its record changed by jq, and a chain and signature to match.
resigned() {
	local link hash=null hashes=
	statement | jq -c ".predicate |= ($1)" >"$T/changed"
	while read -r link; do
		hash=\"$(printf '[%s,%s' "$hash" "${link#?}" | sha256)\"
		hashes+=,$hash
	done < <(jq -cS '.predicate | . as $r | .events[] | [.tool, .time, .status, $r[{
		"b-canon": ["id", "request", "context"], "b-policy": ["decision"],
		"b-admit": ["inputs"], "b-ledger": ["attempt"], "b-cell": ["run"]
	}[.tool][]?]]' "$T/changed")
	jq -c --argjson hashes "[${hashes#,}]" \
		'.predicate.events |= [to_entries[] | .value + {hash: $hashes[.key]}]' \
		"$T/changed" | signed
}

unhex() {
	tr a-f A-F | basenc -d --base16
}

# tree_hash LEAF...: RFC 6962's root, in hexadecimal.
tree_hash() {
	local k=1
	if [ $# = 1 ]; then
		printf '\0%s' "$1" | sha256
		return
	fi
	while [ $((2 * k)) -lt $# ]; do
		k=$((2 * k))
	done
	echo "01$(tree_hash "${@:1:k}")$(tree_hash "${@:k+1}")" | unhex | sha256
}

# The checkpoint's text is the origin, the number of entries and the root of their leaves.
checkpoint_covers_entries() {
	local leaves ledger=$BULKHEAD_HOME/ledger
	mapfile -t leaves < <(jq -cS .leaf "$ledger/entries.jsonl")
	same "$(head -n 3 "$ledger/checkpoint")" "$(cat "$ledger/origin" && echo "${#leaves[@]}" &&
		tree_hash "${leaves[@]}" | unhex | base64)"
}

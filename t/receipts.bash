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
		"b-admit": ["inputs"], "b-token": ["approval"], "b-ledger": ["attempt"],
		"b-cell": ["run"], "b-vm": ["run"], "b-range": ["range"]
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

# key_id NAME TYPE PEM: what C2SP calls this key, then the base64 of its type and bytes.
key_id() {
	local typed
	typed=0$2$(openssl pkey -in "$3" -pubout -outform DER | tail -c 32 | basenc --base16)
	echo "$({ echo "$1" && unhex <<<"$typed"; } | sha256 | cut -c 1-8)" \
		"$(unhex <<<"$typed" | base64)"
}

# signature_line NAME TYPE PEM MESSAGE [HEX]: the bytes of HEX go between id and signature.
signature_line() {
	printf '%s\n' "$4" >"$T/message"
	echo "— $1 $({
		unhex <<<"$(key_id "$1" "$2" "$3" | cut -c 1-8)${5:-}"
		openssl pkeyutl -sign -rawin -in "$T/message" -inkey "$3"
	} | base64 -w0)"
}

# note_signed PEM TEXT: a log's signature line for a checkpoint's three lines.
note_signed() {
	signature_line "${2%%$'\n'*}" 1 "$1" "$2"
}

# witness_key NAME: the verifier key of a witness that is played by openssl.
witness_key() {
	[ -e "$T/$1.pem" ] || openssl genpkey -algorithm ed25519 -out "$T/$1.pem"
	echo "$1+$(key_id "$1" 4 "$T/$1.pem" | tr ' ' +)"
}

# cosignature NAME TIME TEXT
cosignature() {
	signature_line "$1" 4 "$T/$1.pem" $'cosignature/v1\ntime '"$2"$'\n'"$3" "$(printf %016x "$2")"
}

# cosigned_receipt NAME TIME [RECEIPT]: with one more cosignature on its proof's checkpoint.
cosigned_receipt() {
	local text receipt=${3:-$T/receipt}
	text=$(jq -r '.tlogProof | split("\n\n")[1]' "$receipt")
	jq -c --arg line "$(cosignature "$1" "$2" "$text")" '.tlogProof += $line + "\n"' "$receipt"
}

# witnessed NAME [TIME]: the ledger keeps its checkpoint as cosigned by witness_key's NAME.
witnessed() {
	local ledger=$BULKHEAD_HOME/ledger
	mkdir -p "$ledger/witnessed"
	{
		cat "$ledger/checkpoint"
		cosignature "$1" "${2:-$(date +%s)}" "$(head -n 3 "$ledger/checkpoint")"
	} >"$ledger/witnessed/$1"
}

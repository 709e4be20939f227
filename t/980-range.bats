#!/usr/bin/env bats
# b-range on lines: proofs, batches and openings. Receipts are in 982-range-receipt.bats.
# shellcheck disable=SC2016,SC2154 # jq's variables; run sets $stderr
# bats file_tags=user

load lib

setup() {
	common_setup
	need jq
}

second() {
	python3 -S "$TOP/t/bulletproof.py" "$@"
}

# prove LINE...
prove() {
	printf '%s\n' "$@" | b-range prove
}

# tally: of the verdicts in $output, how many there are of each.
tally() {
	jq -r '.reason // .status' <<<"$output" | sort | uniq -c | sed 's/^ *//'
}

# refuses STATUS VERB LINE REASON [FLAG...]: the answer is the reason and nothing else.
refuses() {
	run "-$1" --separate-stderr b-range "$2" "${@:5}" <<<"$3"
	same "$(jq -c 'del(.status)' <<<"$output")" "$(jq -cn --arg reason "$4" '{$reason}')"
	same "$stderr" "b-range: line 1: $(jq -r .status <<<"$output"): $4"
}

@test "the crate's proofs verify, here and for the second verifier, and only under their label" {
	need_vectors bulletproofs
	need python3
	jq -c '.vectors[] + {"label": .transcript_label}' "$VECTORS/vectors.json" >proofs
	run -0 b-range verify proofs
	same "$(tally)" "3 ok"
	same "$(second verify <proofs | xargs)" "holds holds holds"
	jq -c '.label += "."' proofs >moved
	run -6 b-range verify -q moved
	same "$(tally)" "3 the range proof does not hold"
	same "$(second verify <moved | xargs)" "fails fails fails"
}

@test "the generators and Merlin give the published values" {
	need_vectors bulletproofs
	run -0 unit-range constants
	same "${#lines[@]}" 7
	for value in "${lines[@]}"; do
		grep -q " $value\$" "$VECTORS/FORMAT.md"
	done
}

@test "our proofs have the crate's lengths, and the second verifier accepts them" {
	need python3
	prove '{"value":0,"bits":8}' '{"value":65535,"bits":16,"label":"é"}' \
		"{\"value\":7,\"bits\":32,\"receipt\":\"$(printf %064d 1)\"}" \
		'{"value":18446744073709551615,"bits":64}' '{"value":-3,"min":-10,"max":1000}' \
		'{"value":"-9223372036854775808","min":-9223372036854775808,"max":0}' >proofs
	same "$(jq '.proof | length / 2' proofs | xargs)" "480 544 608 672 1088 1344"
	same "$(second verify <proofs | uniq -c | xargs)" "6 holds"
	run -0 b-range verify proofs
	same "$(jq -c '[.min, .max]' <<<"${lines[5]}")" '["-9223372036854775808",0]'
	same "$(b-range open proofs | jq -r .value | xargs)" \
		"0 65535 7 18446744073709551615 -3 -9223372036854775808"
}

@test "a proof holds just when its value is within, at every edge and for seeded bounds" {
	run -0 unit-range bounds
}

@test "numbers are read exactly, to DIGITS_MOST characters" {
	run -0 unit-range numbers
}

@test "a point or a scalar has one encoding" {
	run -0 unit-range encodings
}

@test "a changed byte fails, wherever it is" {
	need python3
	prove '{"value":5,"min":3,"max":9}' >proof
	second spoil flips <proof >changed
	run -6 b-range verify -q changed
	same "$(jq -r .status <<<"$output" | uniq -c | xargs)" "960 forged"
	jq -c '. as $line | range(64) as $i | .commitment |=
		.[:$i] + (if .[$i:$i + 1] == "2" then "4" else "2" end) + .[$i + 1:]' proof >changed
	run -6 b-range verify -q changed
	same "$(jq -r .status <<<"$output" | uniq -c | xargs)" "64 forged"
	run -6 b-range verify -q <(jq -c '.proof |= .[2:], .proof += "00", .proof |= .[:960]' proof)
	same "$(tally)" "3 a proof of this range is 1920 hexadecimal digits"
	run -0 b-range verify proof
}

@test "a scalar or a point that is not canonical fails as that, and so does the identity" {
	need python3
	prove '{"value":5,"bits":8}' >proof
	run -6 b-range verify -q <(second spoil scalars <proof)
	same "$(tally)" "5 the proof holds a scalar that is not canonical"
	run -6 b-range verify -q <(second spoil top-bits <proof)
	same "$(tally)" "10 the proof holds a point that is not canonical"
	run -6 b-range verify -q <(second spoil identities <proof)
	same "$(tally)" "10 the proof holds the identity point"
	commitment=$(jq -r .commitment proof)
	for bad in "$(printf %064d 0)" "${commitment::62}$(printf %x $((0x${commitment:62} + 128)))"; do
		refuses 6 verify "$(jq -c ".commitment = \"$bad\"" proof)" \
			"the commitment is the identity, or no canonical point"
	done
}

@test "a proof can't be moved to other bounds, another label or another receipt" {
	prove "{\"value\":5,\"min\":3,\"max\":9,\"label\":\"a\",\"receipt\":\"$(printf %064d 1)\"}" >proof
	run -6 b-range verify -q <(jq -c '.min = 2, .min = 4, .max = 8, .max = 10, del(.min),
		.label = "b", del(.label), .receipt |= "2" + .[1:], del(.receipt),
		.proof |= .[960:] + .[:960]' proof)
	same "$(tally)" "10 the range proof does not hold"
	run -0 b-range verify proof
}

@test "the halves of two true proofs do not make a third, nor one of bits" {
	prove '{"value":5,"min":0,"max":200}' >wide
	jq -c '{commitment, min: 1, max: 9}' wide | b-range prove >narrow
	run -6 b-range verify -q <(jq -sc '.[0] as $wide | .[1] as $narrow |
		$narrow + {min: 0, proof: ($wide.proof[:960] + $narrow.proof[960:])},
		{commitment: $wide.commitment, bits: 8, proof: $wide.proof[:960]}' wide narrow)
	same "$(tally)" "2 the range proof does not hold"
	run -0 b-range verify wide narrow
}

@test "in a batch each line gets its own verdict, and two errors do not cancel" {
	need python3
	prove '{"value":5,"bits":8}' '{"value":300,"max":1000}' >good
	head -n 1 good | second spoil opposites >bad
	run -6 b-range verify -q bad
	same "$(tally)" "2 the range proof does not hold"
	{ cat good bad good good && echo x && jq -c '.proof = "00"' bad && cat good bad; } >all
	run -6 b-range verify -q all
	same "$(jq -r '.status[:1]' <<<"$output" | tr -d '\n')" ooffooooiffooff
}

@test "verify holds a proof's own bounds to those that it is given" {
	prove '{"value":5,"min":-1,"max":9}' >proof
	run -0 b-range verify --min -1 --max 9 proof
	run -4 b-range verify -q --min -1 --max 8 proof
	same "$(tally)" "1 at most 8 is required, but the proof allows up to 9"
	run -4 b-range verify -q --max 9 proof
	same "$(tally)" "1 at least 0 is required, but the proof allows down to -1"
}

# The rest go in the other pass, to even out the time.
# bats file_tags=root

@test "a value out of range is refused, and no refusal repeats a value or keeps an opening" {
	number="a whole number from -2^63 to 2^64-1"
	refuses 3 prove '{"value":256,"bits":8}' \
		"the value is not within 0 to 255, so there is no proof that it is"
	refuses 3 prove '{"value":-77}' \
		"the value is not within -76 to 5, so there is no proof that it is" --min -76 --max 5
	for value in 18446744073709551616 -9223372036854775809 4.5 '"4x"' null '[4]'; do
		refuses 2 prove "{\"value\":$value,\"bits\":64}" "value must be $number"
	done
	refuses 2 prove '{"value":4,"min":5,"max":4}' "min is above max"
	refuses 2 prove '{"value":4,"min":-1,"max":18446744073709551615}' \
		"min and max are 2^64 or more apart; bring one nearer"
	refuses 2 prove '{"value":4,"bits":7}' "bits must be 8, 16, 32 or 64; for other ranges give max"
	refuses 2 prove '{"value":4,"bits":8,"max":9}' "give either bits, or max and perhaps min"
	refuses 2 prove '{"value":4,"bits":8}' \
		"the line has bounds of its own; leave out --max, or those" --max 9
	refuses 2 prove '{"valeu":4,"bits":8}' 'unknown member "valeu"; see b-range(1)'
	refuses 2 prove '{"value":4,"bits":8' "bad JSON: it ends too soon"
	[ ! -e "$BULKHEAD_HOME/openings" ]
	run -0 prove '{"value":255,"bits":8,"id":"a"}'
	same "$(jq -c keys <<<"$output")" '["bits","commitment","id","label","proof"]'
}

@test "a line's own blinding fixes the commitment, needs no state, and must be sound" {
	line="{\"value\":4,\"bits\":8,\"blinding\":\"$(printf '0b%.0s' {1..32})\"}"
	BULKHEAD_HOME=$T/none prove "$line" "$line" >proofs
	[ ! -e "$T/none" ]
	same "$(jq .commitment proofs | uniq | wc -l) $(jq .proof proofs | uniq | wc -l)" "1 2"
	lacks "$(<proofs)" 0b0b0b0b0b0b
	for blinding in "$(printf %064d 0)" "$(printf 'ff%.0s' {1..32})" 0b; do
		refuses 2 prove "$(jq -c ".blinding = \"$blinding\"" <<<"$line")" \
			"blinding must be a random scalar, as 64 hexadecimal digits, little-endian and reduced"
	done
	same "$(prove '{"value":4,"bits":8}' '{"value":4,"bits":8}' | jq .commitment | uniq | wc -l)" 2
}

@test "an opening verifies only with its own value, and a damaged one proves nothing" {
	prove '{"value":4,"bits":8}' >proof
	b-range open proof >opening
	run -0 b-range verify --max 4 opening
	run -4 b-range verify -q --max 3 opening
	same "$(tally)" "1 the value is not within the required bounds"
	refuses 6 verify "$(jq -c '.value = 5' opening)" \
		"the value and blinding are not those of the commitment"
	kept=$BULKHEAD_HOME/openings/$(jq -r .commitment proof)
	same "$(stat -c %a "$kept")" 600
	printf '\5' | dd of="$kept" bs=1 seek=19 conv=notrunc status=none
	refuses 5 prove "$(jq -c '{commitment, bits}' proof)" "$kept is damaged"
	rm "$kept"
	refuses 5 open "$(<proof)" \
		"$kept: No such file or directory; use the state directory that made it"
}

@test "lines are read as people save them" {
	printf '\xef\xbb\xbf{"value":"0042","max":99}\r\n\r\n{"value":7,"bits":"8"}' | b-range prove >proofs
	{ printf '\xef\xbb\xbf' && head -n 1 proofs | jq '(.proof, .commitment) |= ascii_upcase'; } |
		sed 's/$/\r/' >saved
	run -0 b-range verify proofs saved
	same "$(tally) $(b-range open saved | jq .value)" "3 ok 42"
}

@test "the prover does not branch on the value, the blinding or its own random numbers" {
	need valgrind
	[[ $(range-secrets) != built* ]] || skip "needs valgrind's headers when the tests are built"
	memcheck=(valgrind -q --suppressions="$TOP/t/helpers/range-secrets.supp" range-secrets)
	run -0 --separate-stderr "${memcheck[@]}"
	same "$output" 0
	run -0 --separate-stderr "${memcheck[@]}" branch
	same "$output" 1
}

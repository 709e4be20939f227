#!/usr/bin/env bats
# A run's private number: its commitment, its proof, and all that must not give it away.
# shellcheck disable=SC2016,SC2154 # the cell's and jq's variables; run sets $stderr

load lib
load receipts
load token
load vm

SECRET=73519

setup() {
	common_setup
	need jq
}

# trade [FLAG...]: a run that is given the number, and writes it to its private output.
trade() {
	echo "$SECRET" | brun --private size "$@" sh -c 'cat >size'
}

# proved [FLAG...]: $T/receipt becomes $T/proved, and that meets a cap.
proved() {
	b-range prove --max 100000 "$T/receipt" >"$T/proved"
	b-verify -q --require cap=100000 "$@" "$T/proved" >/dev/null
}

value() {
	b-range open "${1:-$T/receipt}" | jq -r .value
}

# says STATUS REASON COMMAND...: of a filter that is quiet.
says() {
	run "-$1" --separate-stderr "${@:3}"
	same "$(jq -r .reason <<<"$output")" "$2"
}

# tells_nothing: standard input has neither the number, nor a digest of it as it was written.
tells_nothing() {
	cat >"$T/told"
	[ -s "$T/told" ]
	run -1 grep -aE -e "(^|[^0-9a-zA-Z+/])$SECRET([^0-9a-zA-Z+/]|\$)" \
		-e "$(echo "$SECRET" | sha256)" -e "$(printf %s "$SECRET" | sha256)" "$T/told"
}

@test "a run commits to its number, the host proves a cap, and a stranger checks it" {
	trade --apply
	same "$(echo *) $(field '[.run.outputs.files, .run.private.path, .events[-2].tool]')" \
		'* [0,"size","b-range"]'
	says 4 "a range proof is required, and there is none; b-range prove adds one" \
		b-verify --require cap=100000 "$T/receipt"
	proved
	stranger=(env BULKHEAD_HOME="$T/none" b-verify -k "$T/key.pub")
	run -0 "${stranger[@]}" --require cap=200000 --require range=-5..100000 "$T/proved"
	same "$(jq -c .verified.range <<<"$output")" '{"max":100000,"min":0}'
	says 4 "at most 99999 is required, but the proof allows up to 100000" \
		"${stranger[@]}" --require cap=99999 --require cap=100000 "$T/proved"
	says 4 "at least 1 is required, but the proof allows down to 0" \
		"${stranger[@]}" --require range=1..100000 "$T/proved"
	holds "$(b-verify --text "$T/proved")" "size, proved to be from 0 to 100000"
	holds "$(b-verify --text "$T/receipt")" "size, with a commitment and no proof"
}

@test "a cap is not met by a negative number, nor by one that is over it" {
	SECRET=-5 trade
	b-range prove --min -10 --max 10 "$T/receipt" >"$T/proved"
	says 4 "at least 0 is required, but the proof allows down to -10" \
		b-verify --require cap=10 "$T/proved"
	trade
	proved
	says 3 "the value is not within 0 to 1000, so there is no proof that it is" \
		b-range prove --max 1000 "$T/proved"
	echo "$output" >"$T/refused"
	same "$(jq .rangeProof "$T/refused") $(value "$T/refused")" "null $SECRET"
	run -4 b-verify --require cap=1000 <(jq -c 'del(.status, .reason)' "$T/refused")
}

# bats test_tags=user
@test "other verifiers accept a proved receipt" {
	need python3 openssl
	trade
	proved
	same "$(python3 -S "$TOP/t/bulletproof.py" verify <"$T/proved")" holds
	run -0 "$TOP/contrib/verify-receipt" "$T/key.pub" "$T/proved"
	run -0 b-ledger verify
}

# bats test_tags=user
@test "cosign accepts a proved receipt" {
	need cosign
	[ -n "${BULKHEAD_TEST_APART:-}" ] || skip "needs the network namespace of t/run"
	brun --private size --out order sh -c 'echo 5 >size; echo buy >order'
	proved
	run -0 cosign verify-blob-attestation --key "$T/key.pub" --insecure-ignore-tlog \
		--type urn:bulkhead:run:v1 --signature "$T/proved" order
}

@test "in the long pipeline each line gets its own commitment, and a failure passes through" {
	jq -cn '"echo 5 >size", "echo 6 >size; exit 1", "echo 11 >size", "echo 5 >size" |
		{argv: ["sh", "-c", .]}' | b-canon | b-policy --private size | b-admit | b-ledger begin |
		b-cell -q | b-range commit | b-seal | b-ledger append >"$T/receipts" || [ $? = 1 ]
	b-range prove -q --max 10 "$T/receipts" >"$T/proved" || [ $? = 3 ]
	run -4 b-verify -q --require cap=10 "$T/proved"
	same "$(jq -c '[.verified.status, .verified.range.max]' <<<"$output" | xargs)" \
		"[ok,10] [failed,null] [ok,null] [ok,10]"
	same "$(jq -r .status <<<"$output" | xargs)" "ok unsealed unsealed ok"
	same "$(jq -r '.range.commitment // empty' <<<"$output" | sort -u | wc -l)" 3
}

@test "commit takes only the runner's stamped record" {
	b-canon -- sh -c 'echo 5 >size' | b-policy --private size | b-admit | b-cell >"$T/record"
	run -6 b-range commit -q < <(jq -c '.run.private.path = "other"' "$T/record")
	run -0 b-range commit <"$T/record"
	run ! b-range commit -q <<<"$output"
}

@test "a proof can't be moved to another receipt, even one with the same commitment" {
	need openssl
	trade
	proved
	resigned '.context.task = "other"' >"$T/twin"
	run -0 b-verify "$T/twin"
	trade
	for receipt in "$T/twin" "$T/receipt"; do
		jq -sc '.[0] + (.[1] | {rangeProof})' "$receipt" "$T/proved" >"$T/moved"
		says 6 "the range proof does not hold" b-verify "$T/moved"
		says 6 "the range proof does not hold" b-range verify "$T/moved"
	done
	for change in '.max = 99999' '.min = 1' '.proof = null' '{bits: 32, proof: .proof[:1216]}' null; do
		run -6 b-verify -q <(jq -c ".rangeProof |= ($change)" "$T/proved")
		same "$(jq .verified.range <<<"$output")" null
	done
}

# bats test_tags=user
@test "nothing else passes for a proof: a claim, a bundle, a suite or a bulla receipt" {
	need openssl python3
	none="a range proof is required, and this run has no commitment; see b-run --private"
	claim='{verified: {range: {min: 0, max: 1}}}'
	trade
	proved
	b-ledger bundle --all -o "$T/bundle.tar"
	run -0 b-verify "$T/bundle.tar"
	run -4 b-verify --require cap=100000 "$T/bundle.tar"
	brun true
	says 4 "$none" b-verify --require cap=1 <(jq -c ". + $claim" "$T/receipt")
	says 4 "$none" b-verify --require cap=1 <(resigned ". + $claim")
	run -6 b-verify <(jq -sc '.[0] + (.[1] | {rangeProof})' "$T/receipt" "$T/proved")
	says 4 "a range proof is required, and a suite has none" b-verify --require cap=1 \
		-k "$TOP/t/samples/v1/test-only.pub" "$TOP/t/samples/suite-v1/bundle.tar"
	openssl genpkey -algorithm ed25519 -out "$T/bulla.pem"
	python3 -S "$TOP/t/bulla.py" "$T/bulla.pem" >"$T/bulla"
	bulla=(b-verify -k "$(jq -r .pubkey "$T/bulla")" --require seal=any)
	run -0 "${bulla[@]}" "$T/bulla"
	says 4 "$none" "${bulla[@]}" --require cap=1 "$T/bulla"
}

@test "no receipt, ledger, bundle, report or message has the number, or a digest of it" {
	echo "$SECRET" | b-run -o "$T/receipt" --private size --env "N=$SECRET" --apply \
		sh -c 'tee size /dev/stderr' >"$T/out" 2>"$T/err"
	same "$(b-export --stdout "$T/receipt") $(b-export --stderr "$T/receipt")" "$SECRET $SECRET"
	same "$(field '[.run.usage.file_size, .run.outputs.bytes]')" "[null,0]"
	proved
	{
		sed 1d "$T/err"
		statement
		b-verify --text "$T/proved"
		b-report "$T/proved"
		b-range verify "$T/proved"
		b-range prove --max 5 "$T/receipt" || true
		cat "$BULKHEAD_HOME/ledger/entries.jsonl"
		b-ledger bundle --all | tar -xO
	} 2>&1 | tells_nothing
	mkdir "$T/parts"
	b-ledger bundle --all --inputs | tar -xC "$T/parts"
	same "$(find "$T/parts" -name "$(field .run.private.sha256)")" ""
	[ "$(find "$T/parts" -name "$(field .run.stdout.sha256)")" ]
	run -0 b-run -q --from "$T/receipt" ls -A
	same "$output" ""
}

@test "two runs with one number share no digest that depends on it" {
	digests='.run | .private, .stdin, .stdout, .stderr | .sha256'
	for _ in 1 2; do
		echo 5 | brun --private size sh -c 'tee size /dev/stderr' >/dev/null 2>&1
		field "($digests), .range.commitment"
	done >"$T/digests"
	same "$(sort -u "$T/digests" | wc -l)" 10
}

@test "a private output that is not one small file fails the run, and no change is kept" {
	for script in 'echo 5 >sise' 'echo 5 >size; ln size copy' 'echo 5 >real; ln -s real size' \
		'mkdir size; echo 5 >size/n' 'mkfifo size' 'printf %-4097s 5 >size'; do
		run -1 brun --private size sh -c "$script"
		same "$output" \
			"b-run: the private output size is missing, or is not one small file; no change was kept"
		same "$(field '[.run.outputs, .run.private, .range]')" "[null,null,null]"
	done
	brun --private size sh -c 'printf %-4096s 5 >size' # PRIVATE_MAX
	same "$(value)" 5
	run -1 brun --private size --out size sh -c 'echo 5 >size'
	same "$output" "b-run: size is private, so it is no output; leave out its --out"
}

@test "the number is read as people save it, and anything else fails without being shown" {
	for text in '42' '\xef\xbb\xbf42\r\n' '\n  0042\t\n\n'; do
		printf %b "$text" | brun --private ./out/size sh -c 'mkdir out; cat >out/size'
		same "$(value)" 42
	done
	for text in '' "$SECRET.5" "$SECRET\n$SECRET" 18446744073709551616; do
		run -1 brun --private size sh -c 'cat >size' < <(printf %b "$text")
		same "$output" "b-run: the private output size is not a whole number from -2^63 to 2^64-1; write an amount in its smallest unit"
		same "$(field .range)" null
	done
}

@test "what would make the private output public is refused" {
	echo 5 >size
	run -126 trade
	holds "$output" "the private output size is among the inputs, whose digest is public"
	trade --exclude size
	rm size
	run -125 trade --private other
	holds "$output" "a run has only one private output; name it once"
	policy <<<'default: allow
export: {private: size}'
	run -126 brun --private other sh -c 'echo 5 | tee size >other'
	same "$output" "b-run: refused: the policy keeps size private, and a run has only one such file; give that to --private"
	says 3 "size is private, and a write's digest is public; let a command write it" \
		b-policy < <(b-canon <<<'{"op":"write","resource":"./size","content":"5"}')
	run -0 b-policy < <(b-canon <<<'{"op":"write","resource":"other","content":"5"}')
}

@test "a policy's export.private hides the file by itself, on a copied layer too" {
	policy <<<'default: allow
cell: {layer: copy}
export: {private: size, apply: true}'
	run -0 b-run -o "$T/receipt" sh -c 'cat >size' <<<"$SECRET"
	holds "$output" "the private output has no commitment; for one, give --private too"
	statement | tells_nothing
	run -2 b-range prove --max 100000 "$T/receipt"
	holds "$output" "the receipt has no commitment"
	trade
	same "$(echo *) $(field '[.run.isolation.layer, .run.outputs.files]')" '* ["copy",0]'
	proved
}

@test "under a signed policy, --private may only repeat it" {
	policy <<<'default: allow
export: {private: size}'
	b-seal keygen "$T/boss.pem" >"$T/boss.pub"
	b-policy sign --key "$T/boss.pem" "$BULKHEAD_POLICY"
	b-policy require -k "$T/boss.pub"
	trade
	proved
	run -126 brun --private other true
	holds "$output" "--private is not the policy's export.private for this"
}

@test "a parked request is still committed to when it is resumed" {
	escalating
	approver alice
	parked --private size sh -c 'echo $((6 * 7)) >size'
	answered alice
	resumed 0 alice
	same "$(value)" 42
	proved
}

@test "a replay must keep the file private, and compares the streams without their salt" {
	brun --private size sh -c 'echo 5 >size; echo done; echo $$; date +%N >&2' >/dev/null 2>&1
	run -126 b-run --replay "$T/receipt"
	holds "$output" "the original kept size private; replay it with --private, and the same path"
	run -1 b-run --replay "$T/receipt" --private size
	holds "$output" $'stdout: same\nb-run: stderr: differs; from line 1'
	b-ledger bundle -o "$T/bundle.tar" "$T/receipt"
	BULKHEAD_HOME=$T/other run -1 b-run -k "$T/key.pub" -C . --replay "$T/bundle.tar" --private size
	holds "$output" "stdout: unknown; its digest is salted, and its bytes are not at hand"
}

@test "gc keeps the opening" {
	trade
	find "$BULKHEAD_HOME" -exec touch -h -d '2 days ago' {} +
	b-admit gc --size 0
	[ ! -e "$BULKHEAD_HOME/store/blobs/$(field .run.private.sha256)" ]
	proved
}

@test "one auditor is shown the number, and nobody else" {
	trade
	for name in auditor other; do
		b-seal keygen "$T/$name.pem" >"$T/$name.pub"
	done
	b-range open --to "$T/auditor.pub" "$T/receipt" >"$T/sealed"
	same "$(jq -c keys "$T/sealed")" '["commitment","envelope","sealed","to"]'
	audit=(env BULKHEAD_HOME="$T/none" b-range verify -k "$T/key.pub")
	run -0 "${audit[@]}" --as "$T/auditor.pem" "$T/sealed"
	same "$(jq -c '[.value, .receipt, .key]' <<<"$output")" \
		"$(field "[$SECRET, .verified.receipt, .verified.key]")"
	says 3 "the opening is sealed; name your private key with --as" "${audit[@]}" "$T/sealed"
	says 3 "the opening is for the key $(jq -r .to "$T/sealed"); name that key's private file with --as" \
		"${audit[@]}" --as "$T/other.pem" "$T/sealed"
	to=$(b-range open --to "$T/other.pub" "$T/receipt" | jq .to)
	says 6 "the sealed opening has been changed" \
		"${audit[@]}" --as "$T/other.pem" <(jq -c ".to = $to" "$T/sealed")
	run -6 b-range verify -k "$T/other.pub" --as "$T/auditor.pem" "$T/sealed"
	BULKHEAD_HOME=$T/other run -5 b-range open -k "$T/key.pub" "$T/receipt"
}

@test "with -k, a commitment of one's own does not pass for the receipt's" {
	trade
	proved
	alone="-k is given, but this comes with no receipt, so no key vouches for its commitment"
	field '{value: 1, max: 10, "label": "bulkhead range v1", receipt: .verified.receipt}' |
		b-range prove >"$T/own"
	says 4 "$alone" b-range verify -k "$T/key.pub" "$T/own"
	says 4 "$alone" b-range verify -k "$T/key.pub" <(b-range open "$T/own")
	says 6 "the opening is of another commitment than the receipt's" b-range verify \
		<(b-range open "$T/own" | jq -sc '.[0] + {envelope: .[1]}' - "$T/receipt")
	run -0 b-range verify "$T/own" "$T/proved"
	same "$(jq 'has("key")' <<<"$output" | xargs)" "false true"
	run -0 b-range verify -k "$T/key.pub" "$T/proved" <(b-range open "$T/receipt")
}

# bats test_tags=root
@test "in a VM too" {
	real_guest
	trade --vm "$VM"
	same "$(value) $(field '[.run.outputs.files, .run.usage.file_size]')" "$SECRET [0,null]"
	statement | tells_nothing
	proved --require vm
}

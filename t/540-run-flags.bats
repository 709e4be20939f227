#!/usr/bin/env bats
# b-run's flags.

load lib
load cell

@test "flags end at the command, or at --" {
	run -0 brun printf '[%s]' -q --timeout '' 'a b' '$HOME' '*' $'\xff' --
	same "$output" $'[-q][--timeout][][a b][$HOME][*][\xff][--]'
	run -127 brun -- -n
	holds "$output" "b-run: -n: not found"
}

@test "-q drops the closing lines, but not the command's output or an error" {
	run -3 --separate-stderr b-run -q sh -c 'echo >file; echo out; echo err >&2; exit 3'
	same "$output $stderr" "out err"
	run -124 b-run -q --timeout 0.1 sleep "$NAP"
	same "$output" "b-run: timed out after 0.1 s; --timeout or cell.timeout gives it longer"
}

@test "without -o, each receipt gets a file of its own in the state directory" {
	for word in one two; do
		run -0 --separate-stderr b-run echo "$word"
		holds "$stderr" "receipt $BULKHEAD_HOME/receipts/"
		same "$(field '.request.argv[1]' "${stderr##* }")" "$word"
	done
	same "$(find "$BULKHEAD_HOME/receipts" -type f | wc -l)" 2
	same "$(ls -A)" ""
}

@test "-o saves one line there and only there, in place of what was there" {
	seq 9999 >saved
	b-run -q -o saved true
	same "$(wc -l <saved)" 1
	same "$(field .verified.ledger.index saved)" 1
	[ ! -e "$BULKHEAD_HOME/receipts" ]
}

@test "-o replaces a link, and does not write through it" {
	echo precious >"$T/target"
	ln -s "$T/target" saved
	b-run -q -o saved true
	same "$(<"$T/target")" precious
	same "$(field .status saved)" ok
}

@test "-o writes to standard output or to a descriptor" {
	run -0 b-run -q -o - echo hello
	same "${lines[0]}" hello
	same "$(field .status - <<<"${lines[1]}")" ok
	b-run -q -o /dev/fd/7 true 7>"$T/receipt"
	same "$(field .status)" ok
}

@test "-o that could not be written is found out before the command runs" {
	run -125 b-run -o absent/receipt echo ran
	same "$output" "b-run: -o absent/receipt: No such file or directory; \
name a file in a directory that can be written"
	run -125 b-run -o "$T" echo ran
	same "$output" "b-run: -o $T: name a file, not a directory"
}

@test "-n prints the pipeline, and touches nothing" {
	BULKHEAD_HOME=$T/unmade run -0 b-run -n make test
	same "$output" "(b-canon -q -- make test | b-policy -q | b-admit -q | b-ledger begin -q | \
b-cell -q --stdio 3,4,5 | b-seal -q | b-ledger append -q | b-verify -q --require seal=any) \
3<&0 4>&1 5>&2"
	[ ! -e "$T/unmade" ]
}

@test "what -n prints runs in a shell, and does what b-run does" {
	mkdir "it's here"
	BULKHEAD_HOME=$T/other b-seal pubkey >"$T/other.pub" 2>/dev/null
	local words=(-C "it's here" --key "$T/other/keys/signing.pem" --env 'WORD=a "b" $c'
		--timeout 90 --task 'my task' --out made
		sh -c 'cat; echo "$WORD" "$0" | tee made; echo err >&2' '* `x`')
	essence() {
		b-verify -k "$T/other.pub" "$1" | jq -c '[.status, .request, .context.task,
			.inputs.root, .decision.grant.cell.timeout_ms, .run.stdout, .run.stderr,
			.run.outputs.root]'
	}
	b-run -q -o "$T/direct" "${words[@]}" <<<in >"$T/out" 2>/dev/null
	rm "it's here/made"
	run -0 --separate-stderr sh -c "$(b-run -n -o "$T/by hand" "${words[@]}")" <<<in
	same "$stderr" err
	same "$(head -n -1 <<<"$output")" "$(<"$T/out")"
	same "$(<"it's here/made")" 'a "b" $c * `x`'
	holds "$(essence "$T/direct")" '["ok",'
	same "$(essence "$T/by hand")" "$(essence "$T/direct")"
}

@test "-n quotes control characters and bytes that are not UTF-8 as bash reads them" {
	run -0 bash -c "$(b-run -n printf '%s\n' $'a\nb\e\xff')"
	same "${lines[*]:0:2}" $'a b\e\xff'
}

@test "--key signs with that key, before BULKHEAD_KEY" {
	BULKHEAD_HOME=$T/other b-seal pubkey >"$T/other.pub" 2>/dev/null
	cp "$T/other/keys/signing.pem" "$T/other.pem"
	BULKHEAD_KEY=$BULKHEAD_HOME/keys/signing.pem brun --key ../other.pem true
	run -0 b-verify -k "$T/other.pub" "$T/receipt"
	run -6 b-verify -k "$T/key.pub" "$T/receipt"
	BULKHEAD_KEY=$T/other.pem brun true
	run -0 b-verify -k "$T/other.pub" "$T/receipt"
}

@test "--env sets a variable or passes the caller's, and no value is in the receipt" {
	TOKEN=swordfish OTHER=no run -0 brun --env TOKEN --env 'PAIR=a=b c' --env EMPTY= \
		--env TZ=Asia/Tokyo sh -c 'echo "$TOKEN|$PAIR|${EMPTY-unset}|$TZ|${OTHER-unset}"'
	same "$output" "swordfish|a=b c||Asia/Tokyo|unset"
	same "$(field '.decision.grant.cell.env | keys')" '["EMPTY","PAIR","TOKEN","TZ"]'
	lacks "$(field .)" swordfish
	lacks "$(field .)" "$(printf swordfish | sha256)"
}

@test "--env PATH does not change which program a name means" {
	printf '#!/bin/sh\necho impostor\n' >./uname
	chmod +x uname
	run -0 brun --env PATH=/workspace uname
	same "$output" Linux
}

@test "--timeout takes seconds or a unit, and replaces the policy's" {
	cell 'timeout: 10m'
	brun true
	same "$(field .decision.grant.cell.timeout_ms)" 600000
	for pair in 90:90000 30.5:30500 2h:7200000; do
		brun --timeout "${pair%:*}" true
		same "$(field .decision.grant.cell.timeout_ms)" "${pair#*:}"
	done
	run -125 b-run --timeout soon true
	holds "$output" '"soon" is not a time, such as 90s, 10m or 2h'
}

@test "-C chooses the workspace, and -o stays relative to the caller" {
	mkdir sub
	echo >outer
	echo >sub/inner
	run -0 b-run -q -C sub -o saved ls
	same "$output" inner
	same "$(field .context.workspace saved)" "$(realpath sub)"
}

@test "-p names the policy, before BULKHEAD_POLICY" {
	printf 'version: 1\ndefault: allow\n' >"$T/open.yaml"
	policy <<<'default: deny'
	run -126 brun true
	run -0 brun -p "$T/open.yaml" true
	same "$(field .decision.policy.sha256)" "$(sha256 <"$T/open.yaml")"
}

@test "the context flags reach the receipt" {
	brun --actor ci --task build --label user --meta job=7 true
	same "$(field '.context | [.actor, .task, .labels, .meta]')" \
		'["ci","build",["user"],{"job":"7"}]'
}

@test "b-run uses the tools beside it, whatever PATH says" {
	mkdir "$T/bin"
	ln -s /bin/false "$T/bin/b-cell"
	ln -s "$TOP/build/bin/b-run" "$T/bin/b-run"
	run -0 env PATH="$T/bin" b-run -q echo ran
	same "$output" ran
}

@test "what -n prints for a script of several lines, or an odd -o, runs in plain sh" {
	run -0 sh -c "$(b-run -n -o -x sh -c $'echo one\n\techo two') | head -n 2"
	same "${lines[*]}" "one two"
	same "$(field .status ./-x)" ok
	sh -c "$(b-run -n -o - true)" | head -n 1 >"$T/receipt"
	same "$(field .status)" ok
}

@test "-o, --park and --report don't replace the key, the policy or the ledger" {
	brun true
	b-seal keygen "$T/key.pem"
	echo 'version: 1' >"$T/rules.yaml"
	files=("$T"/{key.pem,rules.yaml} "$BULKHEAD_HOME"/{keys/signing.pem,ledger/entries.jsonl})
	before=$(sha256sum "${files[@]}")
	for file in "${files[@]}"; do
		run -125 b-run --key "$T/key.pem" -p "$T/rules.yaml" -o "$file" true
		holds "$output" "b-run: -o $file would replace the "
	done
	BULKHEAD_POLICY=$T/rules.yaml run -125 b-run --park "$T/rules.yaml" true
	holds "$output" "would replace the policy; name another file"
	BULKHEAD_KEY=$T/key.pem run -125 b-run --report "$T/key.pem" --replay "$T/receipt"
	holds "$output" "would replace the signing key; name another file"
	same "$(sha256sum "${files[@]}")" "$before"
}

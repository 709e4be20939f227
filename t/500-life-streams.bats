#!/usr/bin/env bats
# The workload's three streams.

load lib
load cell

# A pipe that stays open: the test writes to $INPUT, and the command reads $T/input.
open_input() {
	mkfifo "$T/input"
	exec {INPUT}<>"$T/input"
}

# The stored file that has this digest.
stored() {
	find "$BULKHEAD_HOME/store" -type f -name "*${1:2}"
}

@test "output shows while the command runs, and input reaches it meanwhile" {
	open_input
	start b-run -q sh -c 'echo first; printf aside >&2; read -r word; echo "$word"' <"$T/input"
	shows first
	eventually grep -qx aside "$T/err"
	echo second >&"$INPUT"
	ends_with 0
	same "$(<"$T/out")" $'first\nsecond'
}

@test "each stream passes unchanged, and is hashed and stored" {
	head -c 300000 /dev/urandom >one
	head -c 200000 /dev/urandom >two
	brun sh -c 'cat one & cat two >&2; wait' >"$T/out" 2>"$T/err"
	cmp one "$T/out"
	cmp two "$T/err"
	same "$(field .run.stdout)" "{\"bytes\":300000,\"sha256\":\"$(sha256 <one)\"}"
	same "$(field .run.stderr)" "{\"bytes\":200000,\"sha256\":\"$(sha256 <two)\"}"
	b-export --stdout "$T/receipt" | cmp - one
}

@test "the streams can be opened again by name" {
	run -0 --separate-stderr brun \
		sh -c 'cat /dev/stdin >/dev/stdout; echo err >/dev/stderr' <<<in
	same "$output $stderr" "in err"
}

@test "past the cap all is still shown and hashed, and the stored copy says that it was cut" {
	cell 'stream_size: 1000'
	seq 50000 >long
	brun sh -c 'cat long; cat long >&2' >"$T/out" 2>"$T/err"
	cmp long "$T/out"
	cmp long "$T/err"
	head -c 1000 long >"$T/start"
	for stream in stdout stderr; do
		same "$(field ".run.$stream | \"\(.bytes) \(.sha256)\"")" \
			"$(wc -c <long) $(sha256 <long)"
		same "$(field ".run.$stream.cut")" \
			"{\"bytes\":1000,\"sha256\":\"$(sha256 <"$T/start")\"}"
	done
	cmp "$(stored "$(sha256 <"$T/start")")" "$T/start"
}

@test "output that just fits is not cut" {
	cell 'stream_size: 1000'
	brun head -c 1000 /dev/zero >/dev/null
	same "$(field '.run.stdout | [.bytes, .cut]')" '[1000,null]'
	brun head -c 1001 /dev/zero >/dev/null
	same "$(field '.run.stdout | [.bytes, .cut.bytes]')" '[1001,1000]'
	cell 'stream_size: 0'
	run -0 brun echo hello
	same "$output $(field '.run.stdout | [.bytes, .cut.bytes]')" 'hello [6,0]'
}

@test "without --stdio, output is only stored, and the records are not the command's input" {
	printf '{"argv":["sh","-c","cat; echo out; echo err >&2"]}\n%.0s' 1 2 |
		admitted >"$T/admitted"
	run -0 --separate-stderr finished <"$T/admitted"
	same "$stderr" ""
	same "$(jq -r '.run | .stdin.bytes, .stdout.bytes, .stderr.bytes' <<<"$output" | xargs)" \
		"0 4 4 0 4 4"
}

@test "more input than a pipe holds passes through, from a file or a pipe" {
	head -c 3000000 /dev/urandom >"$T/data"
	brun cat <"$T/data" >"$T/out"
	cmp "$T/data" "$T/out"
	brun cat < <(cat "$T/data") >"$T/out"
	cmp "$T/data" "$T/out"
	same "$(field '.run.stdin | [.bytes, .unread]')" '[3000000,null]'
}

@test "input is hashed with a salt, so a receipt can't be used to guess it" {
	for _ in 1 2; do
		brun sh -c 'cat >/dev/null' <<<swordfish
		same "$(field '.run.stdin | [.bytes, .salted]')" '[10,true]'
		digest=$(field .run.stdin.sha256)
		same "$(sha256 <"$(stored "$digest")")" "$digest"
		same "$(tail -c 10 "$(stored "$digest")")" swordfish
		lacks "$(field .)" swordfish
		echo "$digest" >>"$T/digests"
	done
	sha256 <<<swordfish >>"$T/digests"
	same "$(sort -u "$T/digests" | wc -l)" 3
}

@test "a proposal's input is given to the command in place of the caller's" {
	admitted <<<'{"argv":["cat"],"stdin":"proposed"}' |
		finished --stdio 6,7,7 6<<<live 7>"$T/out" >"$T/record"
	same "$(<"$T/out")" proposed
	same "$(jq '.run.stdin == .request.stdin and .run.stdin.bytes == 8' "$T/record")" true
}

@test "input that the command left is counted as unread, and a file gets it back" {
	printf 'one\ntwo\nthree\n' >"$T/lines"
	{ brun sh -c 'read -r line; echo "cell: $line"' && cat; } <"$T/lines" >"$T/out"
	same "$(<"$T/out")" $'cell: one\ntwo\nthree'
	same "$(field '.run.stdin | [.bytes, .unread]')" '[14,10]'
}

@test "input that never ends, or never comes, does not hold the run" {
	run -0 brun head -n 1 < <(yes 3>&-)
	same "$output" y
	open_input
	run -0 brun echo hello <"$T/input"
	same "$output $(field .run.stdin.bytes)" "hello 0"
}

@test "input typed at a terminal reaches the command" {
	run -0 cell-terminal name? $'cell\n' \
		b-run -q sh -c 'echo name?; read -r name; echo "hi $name"'
	same "${lines[*]}" "name? hi cell exit 0"
}

@test "closed streams are as good as empty ones" {
	b-run -q -o "$T/receipt" sh -c 'cat; echo out; echo err >&2' <&- >&- 2>&-
	same "$(field '.run | [.stdin.bytes, .stdout.bytes, .stderr.bytes]')" '[0,4,4]'
}

@test "when the reader goes, the command gets SIGPIPE, and there is a receipt" {
	run -0 bash -c 'b-run -q -o "$0" yes | head -n 1; echo "${PIPESTATUS[0]}"' "$T/receipt"
	same "${lines[*]}" "y 141"
	same "$(field '.run | [.end, .signal]')" '["signal",13]'
}

@test "output that can't be passed on fails the run" {
	run -125 bash -c 'b-run -q echo hello >/dev/full'
	same "$output" "b-run: error: can't pass on the command's stdout: No space left on device"
}

@test "b-cell holds under 16 MiB while a command prints 1 GiB" {
	cell 'stream_size: 20MiB'
	mkfifo "$T/input"
	b-cell --stdio 6,7,7 6</dev/null 7>/dev/null <"$T/input" >"$T/out" 3>&- &
	started
	exec {INPUT}>"$T/input"
	admitted -- head -c 1G /dev/zero >&"$INPUT"
	until [ -s "$T/out" ] || gone "$PID"; do
		sleep 0.2
	done
	peak=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$PID/status")
	exec {INPUT}>&-
	ends_with 0
	same "$(jq -c '.run.stdout | [.bytes, .cut.bytes]' "$T/out")" "[$((1 << 30)),$((20 << 20))]"
	same "$(jq -r .run.stdout.sha256 "$T/out")" \
		49bc20df15e412a64472421e13fe86ff1c5165e18b2afccf160d4dc19fe68a14
	[ "$peak" -lt $((16 << 10)) ]
}

#!/usr/bin/env bats
# What goes wrong around a run must not change what its receipt says of the run.

load lib
load cell

@test "a reader that comes long after the timeout gets it all, and the time is the command's" {
	run -0 sh -c 'b-run -q -o "$0" --timeout 1 head -c 120000 /dev/zero | (sleep 7; wc -c)' \
		"$T/receipt"
	same "$output" 120000
	same "$(field '[.status, .run.end, .run.wall_ms <= 1000, .run.stdout.detached]')" \
		'["ok","exit",true,null]'
}

@test "when the reader leaves, what was written is hashed, and the receipt says so" {
	need python3
	local write='import fcntl, os; fcntl.fcntl(1, 1031, 1 << 20); os.write(1, bytes(900000))'
	brun python3 -c "$write" | head -c 1 >/dev/null
	same "$(field '.run.stdout | [.bytes, .detached]')" '[900000,true]'
}

@test "standard input that can't be read is an error, not an empty input" {
	run -125 brun cat <.
	same "$output" "b-run: error: can't pass on the command's stdin: Is a directory"
	run -0 brun cat </dev/null
}

@test "a workload can set its own limits, but not init's" {
	run -1 brun prlimit --pid 1 --cpu=0:0
	holds "$output" "failed to set the CPU resource limit"
	run -0 brun prlimit --cpu=5:5 sh -c 'ulimit -t'
	same "$output" 5
}

@test "a job that is killed costs one record, which says that it may have run" {
	printf '{"argv":["%s","%s"]}\n' sleep "$NAP" echo 1 echo 2 echo 3 | admitted >"$T/permits"
	start b-cell -q -j 2 <"$T/permits"
	eventually napping 1
	local init
	init=$(ps -o ppid= -p "$(pgrep -fx "sleep $NAP")")
	kill -KILL $(($(ps -o ppid= -p $((init)))))
	ends_with 5
	b-seal <"$T/out" >"$T/receipt" || true
	same "$(field '[.status, .run.end, .verified.seal] | join(" ")')" \
		$'error lost broken\nok exit held\nok exit held\nok exit held'
	eventually napping 0
}

@test "a command that fills the state directory's disk still gets a receipt, and so does the next" {
	mkdir "$T/small"
	BULKHEAD_HOME=$T/small/state run -0 mounted 'mount -t tmpfs -o size=1m tmpfs "$T/small"' sh -c '
		b-run -q sh -c "head -c 2000000 /dev/zero >big" 2>/dev/null
		b-verify -q "$BULKHEAD_HOME"/receipts/* | jq -r "[.status, .verified.ledger.index] | @tsv"
		b-run -q echo next'
	same "$output" $'error\t1\nnext'
}

@test "a key that can be read only once is refused before the command runs" {
	run -125 b-run --key <(cat "$BULKHEAD_HOME/keys/signing.pem") echo ran
	holds "$output" "it must be a regular file"
	lacks "$output" ran
}

#!/usr/bin/env bats
# Signals to a pipeline with a queue, second signals, and SIGKILL.

load lib
load cell

STUBBORN="trap '' TERM INT HUP; setsid sleep $NAP & exec sleep $NAP"

# proposals COUNT SCRIPT
proposals() {
	jq -cn --arg script "$2" "range($1) | {id: \"t\(.)\", argv: [\"sh\", \"-c\", \$script]}"
}

outcomes() {
	jq -r '[.id, .status, .run.started // false, .reason] | join(" ")' "$@"
}

@test "on SIGTERM the runner ends its workload, and what is queued never starts" {
	proposals 3 "exec sleep $NAP" | admitted >"$T/admitted"
	start b-cell <"$T/admitted"
	eventually napping 1
	kill "$PID"
	ends_with 1
	same "$(outcomes "$T/out")" "t0 failed true cancelled by signal 15
t1 failed false cancelled: never started
t2 failed false cancelled: never started"
	run -1 b-seal <"$T/out"
	run -1 b-verify <<<"$output"
	same "$(jq -r .verified.seal <<<"$output" | xargs)" "held none none"
}

@test "with -j, it ends every running workload, and keeps the order" {
	proposals 4 "exec sleep $NAP" | admitted >"$T/admitted"
	start b-cell -j 2 <"$T/admitted"
	eventually napping 2
	kill "$PID"
	ends_with 1
	napping 0
	same "$(outcomes "$T/out")" "t0 failed true cancelled by signal 15
t1 failed true cancelled by signal 15
t2 failed false cancelled: never started
t3 failed false cancelled: never started"
}

@test "a signalled pipeline stops reading, drains, and logs a receipt for each record" {
	mkfifo "$T/input"
	exec {input}<>"$T/input"
	proposals 3 "exec sleep $NAP" >&"$input"
	start setsid bash -c 'trap : TERM; b-canon | b-policy | b-admit | b-ledger begin | b-cell |
		b-seal | b-ledger append | b-verify' <"$T/input"
	eventually napping 1
	kill -- "-$PID"
	ends_with 1
	same "$(outcomes "$T/out")" "t0 failed true cancelled by signal 15
t1 failed false cancelled: never started
t2 failed false cancelled: never started"
	same "$(jq -s 'all(.verified.ledger.index >= 0)' "$T/out")" true
}

@test "when the next stage has gone, the workload is ended and no more are started" {
	proposals 3 "echo ran; exec sleep $NAP" | admitted >"$T/admitted"
	mkfifo "$T/pipe"
	b-cell --stdio 6,7,7 6</dev/null 7>"$T/live" <"$T/admitted" >"$T/pipe" 2>"$T/err" 3>&- &
	started
	exec {reader}<"$T/pipe"
	eventually napping 1
	exec {reader}<&-
	ends_with 5
	napping 0
	same "$(<"$T/live")" ran
	same "$(<"$T/err")" "b-cell: standard output: Broken pipe"
}

signalled_to_death() {
	gone "$PID" || { kill "$PID" && false; }
}

# With the runner stopped, the first signal alone could never end b-run.
@test "a second signal kills b-run and the workload, with no receipt" {
	start b-run -q -o "$T/receipt" sh -c "$STUBBORN"
	eventually napping 2
	kill -STOP "$(pgrep -P "$PID" -x b-cell)"
	eventually signalled_to_death
	ends_with 143
	eventually napping 0
	[ ! -e "$T/receipt" ]
}

# After the first signal it goes on waiting for the end of its input.
@test "a second signal kills b-cell" {
	mkfifo "$T/input"
	exec {input}<>"$T/input"
	admitted -- sleep "$NAP" >&"$input"
	start b-cell <"$T/input"
	eventually napping 1
	kill "$PID"
	eventually grep -q cancelled "$T/out"
	eventually signalled_to_death
	ends_with 143
}

@test "SIGKILL of b-run kills every stage and the workload, and a later run tidies up" {
	start b-run -q sh -c "$STUBBORN"
	eventually napping 2
	mapfile -t all < <(descendants "$PID")
	kill -KILL "$PID"
	ends_with 137
	eventually gone "${all[@]}"
	napping 0
	touch -d yesterday "$BULKHEAD_HOME"/tmp/*
	[ -n "$(find "$BULKHEAD_HOME/tmp" -name upper)" ]
	brun true
	same "$(ls -A "$BULKHEAD_HOME/tmp")" ""
}

@test "SIGKILL of b-cell kills the workload, and b-run says so" {
	start b-run -o "$T/receipt" sh -c "$STUBBORN"
	eventually napping 2
	kill -KILL "$(pgrep -P "$PID" -x b-cell)"
	ends_with 125
	eventually napping 0
	same "$(<"$T/err")" "b-run: b-cell was killed by signal 9"
	[ ! -e "$T/receipt" ]
}

@test "SIGKILL of b-cell -j kills every workload" {
	proposals 5 "$STUBBORN" | admitted >"$T/admitted"
	start b-cell -j 3 <"$T/admitted"
	eventually napping 6
	mapfile -t all < <(descendants "$PID")
	kill -KILL "$PID"
	ends_with 137
	eventually gone "${all[@]}"
	napping 0
}

@test "SIGKILL of the cell's init kills the workload, and the receipt says that it was lost" {
	start b-run -q -o "$T/receipt" sh -c "$STUBBORN"
	eventually napping 2
	kill -KILL "$(pgrep -P "$(pgrep -P "$PID" -x b-cell)")"
	ends_with 125
	napping 0
	same "$(field '[.status, .run.started, .run.end]')" '["error",true,"lost"]'
	same "$(<"$T/err")" "b-run: error: the cell's init died without a report"
}

@test "SIGKILL of the workload before it is ready leaves nobody waiting" {
	need strace
	admitted true >"$T/record"
	run -5 timeout -s KILL 20 strace -f -qq -o /dev/null -e trace=landlock_restrict_self \
		-e inject=landlock_restrict_self:signal=KILL b-cell -q <"$T/record"
	same "$(jq -r .reason <<<"$output")" "the cell's workload was killed before it was ready"
}

@test "a signal that goes straight to the cell's init cancels the run, and is not given a number" {
	admitted -- sh -c 'echo up; exec sleep 60' >"$T/record"
	b-cell -q --stdio 6,7,7 <"$T/record" 6</dev/null 7>"$T/live" >"$T/out" &
	runner=$!
	eventually test -s "$T/live"
	# shellcheck disable=SC2046
	kill -TERM $(pgrep -P "$runner")
	wait "$runner" || same "$?" 1
	same "$(jq -r '"\(.run.end): \(.reason)"' "$T/out")" \
		"cancelled: cancelled by a signal to the cell's init"
}

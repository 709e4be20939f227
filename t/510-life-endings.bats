#!/usr/bin/env bats
# However a run ends, no process of it is left, and there is a receipt.

load lib
load cell

# Three sleepers: a child, one in a session of its own, and an orphan of a double fork.
FAMILY="sleep $NAP & setsid sleep $NAP & (setsid sh -c 'sleep $NAP &' &)"
BORN="until [ \$(pgrep -cx sleep) = 3 ]; do :; done; echo ready"

ending() {
	field '[.status, .run.end, .run.exit // "signal \(.run.signal)", .verified.seal] |
		join(" ")'
}

@test "when the command ends, so do its descendants" {
	run -0 brun sh -c "$FAMILY; $BORN"
	same "$output" ready
	napping 0
	same "$(ending)" "ok exit 0 held"
}

@test "a timeout ends every descendant, and keeps what was printed and written" {
	run -124 brun --timeout 2 sh -c "echo >file; $FAMILY; $BORN; wait"
	same "$output" "ready
b-run: timed out after 2 s; --timeout or cell.timeout gives it longer"
	napping 0
	same "$(ending)" "failed timeout signal 15 held"
	same "$(field '.run | [.stdout.bytes, .outputs.files, .wall_ms >= 1990]')" '[6,1,true]'
}

@test "a timeout reaches the command, and is a timeout even if that then exits 0" {
	cell 'timeout: 1500ms'
	run -124 brun sh -c "trap 'echo bye; exit 0' TERM; sleep $NAP & wait"
	same "${lines[0]}" bye
	same "$(ending)" "failed timeout 0 held"
	run -0 brun true
}

@test "a timeout kills a command that ignores signals" {
	run -124 brun --timeout 1.5 sh -c "trap '' TERM INT HUP; $FAMILY; wait"
	napping 0
	same "$(ending)" "failed timeout signal 9 held"
}

@test "a timeout ends a command that has stopped itself, or closed its streams" {
	run -124 brun --timeout 0.3 sh -c 'kill -STOP $$'
	same "$(ending)" "failed timeout signal 15 held"
	run -124 brun --timeout 0.3 sh -c "exec sleep $NAP <&- >&- 2>&-"
	same "$(ending)" "failed timeout signal 15 held"
}

@test "the timeout runs on while b-cell is stopped" {
	start b-run -q -o "$T/receipt" --timeout 3 sleep "$NAP"
	eventually napping 1
	runner=$(pgrep -P "$PID" -x b-cell)
	kill -STOP "$runner"
	eventually napping 0
	kill -CONT "$runner"
	ends_with 124
	same "$(ending)" "failed timeout signal 15 held"
}

@test "SIGTERM, SIGINT and SIGHUP end every descendant, and give a receipt" {
	for number in 15 2 1; do
		start env --default-signal b-run -o "$T/receipt" sh -c "$FAMILY; exec sleep $NAP"
		eventually napping 4
		kill "-$number" "$PID"
		ends_with $((128 + number))
		napping 0
		same "$(ending)" "failed cancelled signal $number held"
		holds "$(<"$T/err")" "b-run: cancelled by signal $number
b-run: seal held, cancelled, "
	done
}

@test "the signal reaches the command and its descendants, which have time to clean up" {
	echo 'trap "echo $1 >$1; exit 0" TERM; sleep $2 & wait' >tidy
	start b-run -q -o "$T/receipt" --apply \
		sh -c "setsid sh tidy child $NAP & . ./tidy" sh main "$NAP"
	eventually napping 2
	kill "$PID"
	ends_with 143
	same "$(ending)" "failed cancelled 0 held"
	same "$(cat main child)" $'main\nchild'
}

@test "SIGTERM kills a command that ignores it" {
	start b-run -q -o "$T/receipt" sh -c "trap '' TERM INT HUP; $FAMILY; wait"
	eventually napping 3
	kill "$PID"
	ends_with 143
	napping 0
	same "$(ending)" "failed cancelled signal 9 held"
}

@test "SIGTERM to the whole process group counts as one signal" {
	start setsid b-run -q -o "$T/receipt" sleep "$NAP"
	eventually napping 1
	kill -- "-$PID"
	ends_with 143
	same "$(ending)" "failed cancelled signal 15 held"
}

@test "under nohup, a hang-up does not end the run" {
	mkfifo "$T/input"
	exec {input}<>"$T/input"
	start setsid nohup b-run -q sh -c 'echo ready; read -r word; echo "$word"' <"$T/input"
	shows ready
	kill -HUP -- "-$PID"
	echo alive >&"$input"
	ends_with 0
	shows alive
}

# A shell stops its script or loop only for a command that died of SIGINT.
@test "Ctrl-C reaches the command, gives a receipt, and b-run then dies of it" {
	run -0 cell-terminal ready $'\003' b-run -o "$T/receipt" \
		sh -c "trap 'echo interrupted; exit 3' INT; $FAMILY; $BORN; wait"
	same "${lines[*]:0:2}" "ready interrupted"
	holds "${lines[-2]}" "b-run: seal held, cancelled, "
	same "${lines[-1]}" "signal 2"
	napping 0
	same "$(ending)" "failed cancelled 3 held"
}

@test "Ctrl-C gives a receipt in the long form too" {
	run -0 cell-terminal ready $'\003' bash -c 'trap : INT
		b-canon -- sh -c "echo ready; exec sleep $1" | b-policy | b-admit | b-ledger begin |
			b-cell --stdio 6,2,2 6</dev/null | b-seal | b-ledger append >"$0"' \
		"$T/receipt" "$NAP"
	same "${lines[*]}" "ready exit 1"
	same "$(ending)" "failed cancelled signal 2 held"
}

# stalled COMMAND...: start it with an output that no one reads.
stalled() {
	mkfifo "$T/pipe"
	exec 8<>"$T/pipe"
	"$@" sh -c "yes & exec sleep $NAP" >"$T/pipe" 2>"$T/err" 3>&- 8>&- &
	started
}

@test "a reader that has stalled does not hold off the timeout" {
	stalled b-run -q -o "$T/receipt" --timeout 0.5
	ends_with 124
	napping 0
	same "$(ending)" "failed timeout signal 15 held"
}

@test "nor does it hold off SIGTERM" {
	stalled b-run -q -o "$T/receipt"
	eventually napping 1
	full() { ! dd if=/dev/zero of="$T/pipe" bs=4096 count=1 oflag=nonblock 2>/dev/null; }
	eventually full
	kill "$PID"
	ends_with 143
	napping 0
	same "$(ending)" "failed cancelled signal 15 held"
}

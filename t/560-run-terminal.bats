#!/usr/bin/env bats
# b-run -t: a private terminal, relayed to a real one.

load lib
load cell

RUN=(b-run -q -o ../receipt -t --timeout 40)
# A shell that says "in> " or "out> " when it is ready. The split keeps an echo from matching.
INNER=(env 'PS1=in\076 ' TERM=dumb bash --norc --noediting -i)
OUTER=(env 'PS1=out\076 ' TERM=dumb bash --norc --noediting -i)

@test "with -t all three streams are a terminal, and the seal holds; without, none is" {
	local script='for fd in 0 1 2; do [ -t $fd ] && echo yes || echo no; done; exit 3'
	run -0 terminal-play -- "${RUN[@]}" sh -c "$script"
	same "${lines[*]}" "yes yes yes exit 3, modes kept"
	same "$(field .verified.seal)" held
	run -0 terminal-play -- b-run -q sh -c "$script"
	same "${lines[*]}" "no no no exit 3, modes kept"
}

@test "the terminal is the cell's own, and can be opened by its names" {
	run -0 terminal-play -- "${RUN[@]}" sh -ec 'tty; echo a >/dev/tty; echo b >"$(tty)"
		echo c >/dev/stderr; [ "$(stat -Lc %d /dev/stdin)" = "$(stat -c %d /dev/pts)" ]'
	same "${lines[*]}" "/dev/pts/0 a b c exit 0, modes kept"
}

@test "TERM is fixed, unless the caller's is asked for" {
	TERM=vt220 run -0 terminal-play -- "${RUN[@]}" printenv TERM
	same "${lines[0]}" xterm-256color
	TERM=vt220 run -0 terminal-play -- "${RUN[@]}" --env TERM printenv TERM
	same "${lines[0]}" vt220
}

@test "what is typed is echoed once, can be edited or hidden, and ends at Ctrl-D" {
	run -0 terminal-play see:first: $'type:wrong\x15right\r' see:second: $'type:secret\r' \
		see:rest: $'type:\x04' -- "${RUN[@]}" sh -c 'stty -echoke -echok
		echo first:; read a
		stty -echo; echo second:; read b; echo "$a ${#b} rest:"; cat'
	same "${lines[*]}" "first: wrong^Uright second: right 6 rest: exit 0, modes kept"
}

@test "a program in raw mode gets each key as it is typed" {
	run -0 terminal-play see:ready $'type:\x03\x1a\r\x13\x04' -- "${RUN[@]}" \
		sh -c 'stty raw -echo; echo ready; head -c 5 | od -An -tx1'
	same "${lines[*]}" "ready  03 1a 0d 13 04 exit 0, modes kept"
}

@test "all that is shown arrives, and is hashed and stored" {
	run -0 terminal-play -- "${RUN[@]}" seq 30000
	same "$output" "$(seq 30000)"$'\nexit 0, modes kept'
	same "$(b-export --stdout "$T/receipt" | sha256)" "$(seq -f $'%g\r' 30000 | sha256)"
}

@test "the window has the caller's size, and follows it" {
	run -0 terminal-play 'see:24 80' size:50,132 'see:50 132' size:10,20 -- "${RUN[@]}" \
		sh -c 'trap "size=\$(stty size); echo \$size" WINCH; stty size
		until [ "$size" = "10 20" ]; do sleep 0.05; done'
	same "${lines[*]}" "24 80 50 132 10 20 exit 0, modes kept"
}

@test "Ctrl-C is the command's to die of, or to handle and go on" {
	run -0 terminal-play see:ready $'type:\x03' -- "${RUN[@]}" sh -c 'echo ready; exec cat'
	same "${lines[-1]#^C}" "exit 130, modes kept"
	same "$(field .run.signal)" 2
	run -0 terminal-play see:ready $'type:\x03' see:caught $'type:\x03' see:caught \
		$'type:\r' -- "${RUN[@]}" sh -c 'trap "echo caught" INT; echo ready
		until read line; do :; done'
	same "${lines[-1]}" "exit 0, modes kept"
	same "$(field .status)" ok
}

@test "bash has job control: Ctrl-Z, jobs, bg, fg and Ctrl-C" {
	run -0 terminal-play 'see:in> ' $'type:sh -c "echo sta\'\'rted; exec cat"\r' see:started \
		$'type:\x1a' see:Stopped 'see:in> ' $'type:set -b; bg\r' see:Stopped \
		$'type:jobs -l\r' 'see:(tty input)' 'see:in> ' $'type:fg\r' 'see:exec cat' \
		$'type:again\r' see:again see:again $'type:\x03' 'see:in> ' $'type:exit $?\r' \
		-- "${RUN[@]}" "${INNER[@]}"
	lacks "$output" "no job control"
	same "${lines[-1]}" "exit 130, modes kept"
}

@test "Ctrl-Z with no shell in the cell does not leave the run stuck" {
	run -0 terminal-play see:ready $'type:\x1a' 'see:^Z' $'type:on\r' -- "${RUN[@]}" \
		sh -c 'echo ready; read word; echo "went $word"'
	same "${lines[*]: -2}" "went on exit 0, modes kept"
}

@test "the caller's terminal is restored, however the run ends" {
	local script='stty raw -echo; echo ready; exec cat'
	run -0 terminal-play -- "${RUN[@]}" --timeout 1 sh -c "$script"
	same "${lines[-1]}" "exit 124, modes kept"
	run -0 terminal-play see:ready kill:15 -- "${RUN[@]}" sh -c "$script"
	holds "${lines[-1]}" ", modes kept"
	same "$(field .run.signal)" 15
	run -0 terminal-play -- "${RUN[@]}" no-such-program
	same "${lines[-1]}" "exit 127, modes kept"
}

@test "started in the background, it leaves the terminal alone until it is brought forward" {
	run -0 terminal-play 'see:out> ' "type:set -b; ${RUN[*]} sed 's/a/b/;q' &"$'\r' \
		see:Stopped $'type:fg\r' 'see:b-run' $'type:aaa\r' see:baa 'see:out> ' \
		$'type:exit\r' -- "${OUTER[@]}"
	same "${lines[-1]}" "exit 0, modes kept"
}

@test "a process that is left holding the terminal does not hold the run" {
	run -0 terminal-play -- "${RUN[@]}" sh -c "trap '' HUP; sleep $NAP & echo done"
	same "${lines[*]}" "done exit 0, modes kept"
	napping 0
}

@test "with no terminal outside, the command still gets one, and the end of its input" {
	run -0 "${RUN[@]}" --timeout 30 sh -c '[ -t 0 ] && wc -l' <<<$'one\ntwo'
	same "${lines[-1]}" $'2\r'
}

@test "a shell with a line editor sees the end of its input too" {
	run -0 "${RUN[@]}" --timeout 20 sh -c 'sleep 0.3; exec bash --norc' <<<'echo $((6 * 7))'
	holds "$output" 42
	same "$(field .run.end)" exit
}

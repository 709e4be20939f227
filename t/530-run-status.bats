#!/usr/bin/env bats
# b-run's exit status, and its last words.

load lib
load cell

# closes_with WORDS: the last line on stderr, whatever the time in it.
closes_with() {
	same "$(sed -E 's/ [0-9]+\.[0-9]{3} s,/ TIME,/' <<<"${stderr_lines[-1]}")" \
		"b-run: $1, receipt $T/receipt"
}

try() {
	run "-$1" --separate-stderr b-run -o "$T/receipt" "${@:2}"
}

@test "b-run exits with the command's status, and adds only its closing line" {
	for code in 0 1 2 42 124 125 126 127 130 255; do
		try "$code" sh -c "echo out; echo err >&2; exit $code"
		same "$output" out
		same "${#stderr_lines[@]} ${stderr_lines[0]}" "2 err"
		closes_with "seal held, exit $code, TIME"
		same "$(field '.run | [.end, .exit]')" "[\"exit\",$code]"
	done
	same "$(field '.status, .reason')" $'failed\nexit status 255'
}

@test "a command that a signal killed gives 128 and its number" {
	for number in 9 11 15; do
		try $((128 + number)) sh -c "kill -$number \$\$"
		holds "${stderr_lines[0]}" "b-run: killed by signal $number ("
		closes_with "seal held, signal $number, TIME"
	done
}

@test "a timeout gives 124" {
	try 124 --timeout 0.1 sleep "$NAP"
	closes_with "seal held, timeout, TIME"
	try 0 --timeout 60 sleep 0.2
	same "$(field '.run.wall_ms >= 190')" true
}

@test "a refusal gives 126, and a receipt" {
	policy <<-EOF
		default: deny
		rules:
		  - {name: greet, exec: [echo, hello], verdict: allow}
		  - {name: ask, exec: [echo, please], verdict: escalate}
	EOF
	try 0 echo hello
	for word in goodbye please; do
		try 126 echo "$word"
		same "$output" ""
		holds "${stderr_lines[0]}" "b-run: refused: "
		closes_with "seal none, nothing ran"
		same "$(field .status)" refused
	done
}

@test "a command that is not found gives 127, and a receipt" {
	try 127 no-such-command
	holds "$stderr" "b-run: no-such-command: not found on the cell's PATH"
	closes_with "seal none, nothing ran"
	same "$(field .run.end)" not-found
	try 127 ./absent
	same "${stderr_lines[0]}" "b-run: /workspace/absent: no such file in the cell"
}

@test "so does a script whose interpreter is not found" {
	printf '#!/bin/sh\r\necho hello\r\n' >script
	chmod +x script
	try 127 ./script
	same "${stderr_lines[0]}" "b-run: /workspace/script: its interpreter is not in the cell; \
check its #! line, which must not end in CRLF"
}

@test "a file that can't be executed gives 126; one with no #! line is a shell script" {
	echo 'echo "$0 $1"' >script
	mkdir dir
	try 126 ./script
	same "${stderr_lines[0]}" "b-run: /workspace/script: Permission denied"
	same "$(field .run.end)" not-executable
	try 126 ./dir
	same "${stderr_lines[0]}" "b-run: /workspace/dir: Is a directory"
	chmod +x script
	try 0 ./script word
	same "$output" "/workspace/script word"
}

@test "wrong use gives 125, and runs nothing" {
	run -125 b-run
	holds "$output" "b-run: no command given"
	run -125 b-run --no-such-flag echo ran
	holds "$output" --no-such-flag
	for flag in --timeout=soon --policy=absent --directory=absent --key=absent --env=1=2; do
		run -125 --separate-stderr b-run "$flag" echo ran
		same "$output" ""
		same "${#stderr_lines[@]}" 1
		lacks "$stderr" "killed by"
	done
}

@test "a state directory that can't be made gives 125" {
	echo >"$T/file"
	BULKHEAD_HOME=$T/file/state run -125 --separate-stderr b-run echo ran
	same "$output" ""
	holds "$stderr" "$T/file/state"
}

@test "whichever stage is missing, b-run gives 125 and runs nothing" {
	mkdir "$T/bin"
	cp "$TOP"/build/bin/b-{run,canon,policy,admit,ledger,cell,seal,verify} "$T/bin"
	run -0 "$T/bin/b-run" -q echo ran
	same "$output" ran
	for tool in b-canon b-policy b-admit b-ledger b-cell b-seal; do
		mv "$T/bin/$tool" "$T"
		run -125 --separate-stderr "$T/bin/b-run" -q echo ran
		same "$output" ""
		holds "$stderr" "b-run: can't start $T/bin/$tool: No such file or directory"
		mv "$T/$tool" "$T/bin"
	done
}

@test "b-run counts the changes that were not exported, and its command exports them" {
	try 0 sh -c 'echo 1 >one; echo 2 >two'
	same "${stderr_lines[0]}" \
		"b-run: 2 changed files were not exported; to export: b-export --apply $T/receipt"
	closes_with "seal held, exit 0, TIME"
	[ ! -e one ]
	run -0 sh -c "${stderr_lines[0]#*to export: }"
	same "$(cat one two)" $'1\n2'
}

@test "that command carries -C and --key, quoted for the shell" {
	mkdir "my dir"
	BULKHEAD_HOME=$T/other b-seal pubkey >/dev/null 2>&1
	mv "$T/other/keys/signing.pem" "$T/my key"
	try 0 -C "my dir" --key "$T/my key" sh -c 'echo 1 >one'
	holds "${stderr_lines[0]}" "b-run: 1 changed file was not exported; to export: "
	run -0 sh -c "${stderr_lines[0]#*to export: }"
	same "$(<"my dir/one")" 1
}

@test "exporting what a failed run left gets a warning, even with -q" {
	run -3 brun --out made sh -c 'echo half >made; exit 3'
	same "$output" "b-export: the run did not succeed, but 1 of its changes was exported"
	same "$(<made)" half
	run -3 brun --out made sh -c 'exit 3'
	same "$output" ""
	run -0 brun --out made sh -c 'echo whole >made'
	same "$output" ""
}

@test "b-verify --text shows an output that no longer matches its receipt" {
	brun --out made sh -c 'echo good >made'
	echo evil >made
	run -4 --separate-stderr b-verify --text --require subject=made "$T/receipt"
	holds "${lines[-2]}" ": not verified"
	holds "${lines[-1]}" made
}

@test "b-run, b-verify and b-report name what the snapshot omits" {
	mkfifo 'a pipe'
	try 0 true
	holds "${stderr_lines[0]}" "or no plain file; 1 path: 'a pipe'"
	holds "$(b-verify --text "$T/receipt")" "omitted  1 path: 'a pipe'"
	holds "$(b-verify "$T/receipt" | b-report --html)" "1 path: "
}

@test "--park says so if there was nothing to park" {
	try 0 --park "$T/request" true
	same "${stderr_lines[0]}" "b-run: the policy asked for no approval, so nothing was parked"
	[ ! -e "$T/request" ]
}

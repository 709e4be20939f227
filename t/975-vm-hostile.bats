#!/usr/bin/env bats
# A guest that has been taken over, played by t/vm/guest.py. Nothing boots here.
# bats file_tags=root

load lib
load cell
load deployment
load vm

setup() {
	common_setup
	mock_guest
}

# answers: each line is a status, the end of the reason, and the guest's script, between bars.
answers() {
	local scripts=() wanted=() state reason script i=0
	while IFS='|' read -r state reason script; do
		scripts+=("$script") wanted+=("$state|$reason")
	done
	queue "$@" -- "${scripts[@]}"
	drain
	while IFS='|' read -r state reason; do
		same "$state|${reason#lost the guest: }" "${wanted[i]}" || { echo "${scripts[i]}" && false; }
		i=$((i + 1))
	done < <(jq -r '"\(.status)|\(.reason // "" | sub("; QEMU exited.*"; ""))"' "$T/records")
	same $i ${#scripts[@]}
	nothing_is_left
}

MALFORMED='an entry of the writable layer is malformed'

@test "a layer is rebuilt and hashed on the host" {
	mkdir old && echo 1 >old/a && echo 1 >gone
	run -0 vrun --apply sh -c 'entry("d", "old", opaque=1); file("old/b", "new"); entry("-", "gone")
link("l", "old/b"); file("x", kind="x"); entry("f", "hole", 9); send(HOLE, 9)'
	same "$(find . -mindepth 1 -printf '%P:%y\n' | sort | xargs) $(<l)" "hole:f l:l old/b:f old:d x:f new"
	[ -x x ]
	cmp hole <(head -c 9 /dev/zero)
}

@test "no path leads out of the layer, and a bad entry costs all the changes" {
	mkdir -m 777 "$T/outside"
	answers --apply <<-EOF
		error|$MALFORMED|file("../x")
		error|$MALFORMED|entry("d", "a"); file("a/../../x")
		error|$MALFORMED|entry("d", "..")
		error|$MALFORMED|file("$T/outside/x")
		error|$MALFORMED|entry("d", "a"); file("a//b")
		error|$MALFORMED|file("a\0b")
		error|$MALFORMED|file("")
		error|can't store l/x: Too many levels of symbolic links|link("l", "$T/outside"); file("l/x")
		error|can't store l/x: Too many levels of symbolic links|link("l", ".."); entry("d", "l/x")
		error|can't store l: File exists|link("l", "$T/outside/x"); file("l")
		error|can't store l: File exists|link("l", "$T/outside"); entry("d", "l", opaque=1)
		error|can't store a: File exists|file("a"); file("a")
		error|can't store .: File exists|entry("-", ".")
		error|can't store a/b: No such file or directory|file("a/b")
		error|$MALFORMED|entry("p", "fifo")
		error|$MALFORMED|entry("\0", "a")
		error|$MALFORMED|entry("f", "a", -1)
		error|$MALFORMED|entry("f", "a", nanoseconds=2**30 - 1)
		error|$MALFORMED|entry("f", "a", 1); send(CONTENT, 0, "more")
		error|$MALFORMED|entry("f", "a", 9); send(HOLE, 0)
		error|$MALFORMED|entry("f", "a", 9)
		error|$MALFORMED|link("l", "a\0b")
		error|$MALFORMED|closed(); send(CONTENT, 0, "x")
	EOF
	same "$(jq -c .run.outputs "$T/records" | uniq) $(boots)" "null abcdefghijklmnopqrstuvw"
	same "$(find "$T/outside" . -mindepth 1)$(find "$T" -name x)" ""
}

@test "a layer takes no more room than the guest's disk has" {
	local over="the command's changes were not kept: they are larger than the guest's disk"
	local fill='entry("f", "a", @ << 16); [send(CONTENT, 0, b"x" * 65536) for _ in range(@)]'
	answers <<-EOF
		failed|$over|${fill//@/1025}
		failed|$over|${fill//@/1020}; [entry("d", str(i)) for i in range(100)]
		failed|$over|${fill//@/1020}; [file(str(i)) for i in range(100)]
		failed|$over|${fill//@/1020}; [link(str(i), "x" * 4000) for i in range(100)]
		failed|$over|${fill//@/1020}; [entry("f", str(i)) for i in range(9000)]
		failed|the command's changes were not kept: over the bytes budget of 68719476736, at a|entry("f", "a", 2**62)
		ok||${fill//@/1020}; [file(str(i)) for i in range(20)]
	EOF
}

@test "a frame that is too long, out of turn or not authentic ends the guest" {
	answers <<-'EOF'
		forged|a frame is over the limit of 65536 bytes|ready(); send(DATA, 1, b"x" * 65537)
		forged|a frame is over the limit of 65536 bytes|raw(HEADER.pack(1, READY, 0, 2**64 - 1))
		forged|a frame was not made with this boot's key|raw(pack(tag(boot_key(), b"control"), 1, READY, 0, b""))
		forged|frame 3 came in place of frame 2: it was sent out of order|ready(); frame(DATA, 1); out("x")
		error|a frame of kind 0 came out of turn|send(DATA, 1, "early")
		error|a frame of kind 32 came out of turn|send(HELLO, 1)
		error|a frame of kind 33 came out of turn|ready(); send(READY, 0, evidence)
		error|a frame of kind 16 came out of turn|ready(); send(ORDER)
		error|a frame of kind 4294967295 came out of turn|ready(); send(2**32 - 1)
		error|a frame of kind 41 came out of turn|ready(); send(DONE)
		error|a frame of kind 37 came out of turn|ended(1 << 8); send(ENDED, 0, {})
		error|a frame of kind 35 came out of turn|ready(); send(STOPPED)
		error|a frame of kind 34 came out of turn|call("GET http://a.test/ HTTP/1.1")
		error|a stream was given credit that was not due|ready(); send(CREDIT, 0, b"\1\0\0\0")
		error|a stream was given credit that was not due|ready(); send(CREDIT, 0, b"\1")
		error|output went on after the command had ended|ended(); out("x" * (5 << 20))
		error|an entry of the writable layer is malformed|closed(); out("late")
		error|it went on after it was done|done(more=lambda: frame(DATA, 1, "late"))
		error|127 is not how a command ends|ended(127)
		error|100 is not how a command ends|ended(100)
		error|65536 is not how a command ends|ended(65536)
		error|the channel has closed|ready(); raw(frame(DATA, 1, "cut")[:30]); sys.exit(3)
		ok||out("x" * 65536); send(DATA, 0, "in"); send(DATA, 77, "none"); ended(); out("tail")
	EOF
	same "$(boots) $DRAINED" "abcdefghijklmnopqrstuvw 6"
	same "$(nth 1 '.run | [.end, .exit, .stdout.bytes]') $(nth 11 .run.exit)" '["lost",null,0] 1'
	same "$(nth 23 .run.stdout.bytes)" 65540
	touch "$T/qemu/newer"
	run -125 vrun true
	holds "$output" "b-guest is of another version"
}

@test "a guest can't fill the host's memory while a reader is slow" {
	mkfifo "$T/unread"
	exec 7<>"$T/unread"
	queue --timeout 0.1 -- 'ready(); [send(DATA, 1, b"x" * 65536) for _ in range(200)]'
	drain b-vm -q --stdio 6,7,7 "$VM" 6</dev/null
	same "$(nth 1 '.status, .reason')" $'error\nlost the guest: a stream was sent more than it had credit for'
}

@test "a wall that is missing, or not as granted, stops the run before it starts" {
	local walls='evidence["isolation"]["walls"]' filter='evidence["isolation"]["seccomp"]'
	answers <<-EOF
		unsealed|the guest did not report the landlock wall as granted|del ${walls}["landlock"]
		unsealed|the guest did not report the net_ns wall as granted|${walls}["net_ns"] = "off"
		unsealed|the guest did not report the mounts wall as granted|${walls}["mounts"] = "waived"
		unsealed|the guest did not report the seccomp wall as granted|${filter}["sha256"] = "0" * 64
		unsealed|the guest did not report the seccomp wall as granted|${filter}["profile"] = "compat"
		unsealed|the guest did not report the user_ns wall as granted|ready([])
		unsealed|the guest says: no|ready({"status": "unsealed", "wall": "pid_ns", "reason": "no"})
		error|the guest says: fine|ready({"status": "ok", "reason": "fine"})
		error|the guest says: no|ready({"status": "refused", "wall": "pid_ns", "reason": "no"})
		error|the guest says: nothing that can be read|ready(b"\xff{")
		error|the guest says: nothing that can be read|ready("[" * 60000)
	EOF
	same "$(each .run.wall)" "landlock net_ns mounts seccomp seccomp user_ns pid_ns null null null null"
	same "$(jq -c '[.run.started, .run.isolation, .verified.seal]' "$T/records" | uniq)" '[false,null,"none"]'
}

@test "only plain evidence of known names is signed, and all of it as the guest's word" {
	queue -- 'evidence["isolation"].update(vm=1, layer="\x1b[2J", host_uid=-1, landlock=[9],
	limits={str(i): 1 for i in range(99)})
evidence["isolation"]["walls"]["magic"] = "observed"
evidence.update(vm={"accel": "kvm"}, path="/bin/true",
	system={"os": "x" * 999, "kernel": "\u202e", "arch": "z80", "shared": [], "packages": {"a": {}}})
ended(0, {"usage": {"cpu_ms": 7, "memory": -1, "disk": "\x1b", "gold": 1}, "limit": "\x1b",
	"cancelled": True, "wall_ms": 10**9, "stdout": {}, "outputs": {}})' \
		'ended(0, b"\xff")' \
		'evidence["isolation"].update(landlock="9", layer=5, limits={"memory": "x", "disk": {"by": 1}})'
	drain
	same "$(each .status) $(each .run.end)" "ok ok ok exit exit exit"
	same "$(nth 1 '.run | [.vm.accel, .exe.path, .usage, .limit, .wall_ms < 1e6, .system]')" \
		'["tcg","/usr/bin/sh",{"cpu_ms":7},null,true,{"arch":"z80","shared":["/proc","/sys/devices/system/cpu"]}]'
	same "$(nth 1 '.run.isolation | [keys, (.walls | has("magic"), ([.[]] | unique))]')" \
		'[["seccomp","walls"],false,["reported"]]'
	same "$(nth 1 '.run.vm.guest_reported | sort | join(" ")')" "end exe exit isolation started system usage"
	b-verify --text "$T/receipts" >/dev/null
	b-report --html <"$T/records" >/dev/null
}

@test "how much input was left unread is the guest's word too" {
	run -0 vrun sh -c 'ready(); wait_for(END, 0); ended(0, {"taken": 2})' <<<hello
	same "$(field '.run | [.stdin.unread, any(.vm.guest_reported[]; . == "stdin.unread")]')" '[4,true]'
}

@test "a guest's words reach a terminal as text, and only so many" {
	local script words='"\x1b[2J\x07\n\u202e" + "x" * 9000'
	for script in "ready({'status': 'error', 'reason': $words})" "done(5, $words)" \
		"file('none/' + ($words)[:99])" "os.write(2, ($words).encode()); sys.exit(1)"; do
		run -125 vrun sh -c "$script"
		[[ ${#lines[@]} = 1 && ${#output} -lt 700 && $output = *2J* ]]
		[[ $output != *[$'\e\a\u202e']* ]]
	done
}

@test "a guest that has written or called can't say that nothing ran" {
	local deny='send(NO_EXEC, 2); ended(127 << 8)'
	queue --allow-host a.test -- "ready(); $deny" "ready(); $deny; out('late')" "out('ran'); $deny" \
		"call('GET http://b.test/ HTTP/1.1\r\nHost: b.test'); $deny" \
		"ready(); send(NO_EXEC, 2); call('GET http://b.test/ HTTP/1.1\r\nHost: b.test')"
	drain b-vm -q --stdio 6,7,7 "$VM" 6</dev/null 7>"$T/live"
	same "$(each '.run | [.started, .end, .egress.calls]') $(<"$T/live")" \
		'[false,"not-found",null] [false,"not-found",null] [true,"exit",0] [true,"exit",1] [true,"exit",1] ran'
}

@test "a connection is new, of a known form, and made while the command runs" {
	answers --allow-host a.test <<-'EOF'
		error|a frame of kind 34 came out of turn|ready(); send(OPEN, 1, b"\0")
		error|a frame of kind 34 came out of turn|ready(); send(OPEN, 3, b"\0"); send(OPEN, 3, b"\0")
		error|a frame of kind 34 came out of turn|ready(); send(OPEN, 3)
		error|a frame of kind 34 came out of turn|ended(); send(OPEN, 3, b"\0")
		ok||ready(); [send(OPEN, i, b"\0") for i in range(3, 600)]; wait_for(STOP, 599)
	EOF
}

@test "a guest that ignores a timeout, a cancellation or a kill is ended from outside" {
	policy <<<$'default: allow\ntripwire: {canaries: {FIXED: open-sesame-1234}}'
	start b-run -q --vm "$VM" -o "$T/cancelled" sh -c 'out("up\n"); hang()'
	shows up
	kill "$PID"
	b-run -q --vm "$VM" -o "$T/late" --timeout 0.1 sh -c 'ready(); hang()' 2>/dev/null 3>&- &
	local late=$!
	b-domain new team
	run -125 vrun --domain team --allow-host a.test sh -c 'out(order["env"]["FIXED"]); wait_for(SIGNAL)
call("GET http://b.test/ HTTP/1.1\r\nHost: b.test")'
	same "$(field '.run | [.end, .quarantined, .tripped.where, .egress.calls]')" '["lost",true,"standard output",0]'
	run -126 vrun --domain team true
	holds "$output" "frozen by the tripwire"
	ends_with 125
	PID=$late ends_with 125
	for receipt in cancelled late; do
		same "$(field '[.status, .run.end, .run.exit, .run.outputs]' "$T/$receipt")" '["error","lost",null,null]'
		holds "$(field .reason "$T/$receipt")" "stopped answering"
	done
	nothing_is_left
}

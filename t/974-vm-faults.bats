#!/usr/bin/env bats
# What ends a real guest, and what is left of it.

load lib
load cell
load vm

setup() {
	common_setup
	real_guest
}

# A boot may take longer than `eventually` waits.
booted() {
	shows up 2>/dev/null || shows up 2>/dev/null || shows up
}

# under_way: b-vm is $PID, on the queue, and its first request has printed "up".
under_way() {
	b-vm -q --stdio 6,7,7 "$VM" <"$T/queue" >"$T/ran" 6</dev/null 7>"$T/out" 3>&- &
	started
	booted
	mapfile -t FAMILY < <(descendants "$PID")
}

# over STATUS
over() {
	ends_with "$1"
	conclude
	gone "${FAMILY[@]}"
	nothing_is_left
}

# bats test_tags=user
@test "a timeout keeps the outputs, and the guest is replaced" {
	queue -- true
	queue --timeout 1.5 -- 'echo so far >file; exec sleep 60'
	queue -- true
	drain
	same "$(each .run.end) $(boots) $(nth 2 '.run | [.signal, .outputs.files]')" "exit timeout exit aab [15,1]"
	holds "$(nth 2 .reason)" "timed out after 1.5 s"
	nothing_is_left
}

# bats test_tags=root
@test "a cancellation reaches the command, nothing more starts, and the next guest is fresh" {
	queue -- 'trap "echo told; exit 7" TERM; echo up; sleep 60 & wait' 'echo second'
	under_way
	kill "$PID"
	over 1
	same "$(each '.run | [.started // false, .end, .exit]') $(xargs <"$T/out")" \
		'[true,"cancelled",7] [false,null,null] up told'
	vrun true
	[[ $(field .run.vm.request) = 1 && $(field .run.vm.boot) != "$(nth 1 .run.vm.boot)" ]]
}

# bats test_tags=user
@test "QEMU killed midway loses that run, and only that" {
	queue -- 'echo x >file; echo up; sleep 60' true
	under_way
	pid=$(qemu_of "$PID")
	same "$(grep -E '^(Seccomp_filters|NoNewPrivs):' "/proc/$pid/status" | cut -f2 | xargs)" \
		"1 $(($(sed -n 's/^Seccomp_filters://p' /proc/self/status) + 2))" # the cell's, and its own
	kill -KILL "$pid"
	over 5
	same "$(each .status) $(boots) $(nth 1 '.run | [.end, .exit, .outputs, .stdout.bytes]')" \
		'error ok ab ["lost",null,null,3]'
	same "$(nth 1 .reason)" "lost the guest: the channel has closed; QEMU was killed by signal 9"
}

# bats test_tags=root
@test "QEMU does not outlive a killed b-vm, and no disk has a name" {
	queue -- 'echo up; sleep 60'
	under_way
	qemu_of "$PID"
	same "$(find "$BULKHEAD_HOME" -size +1M)" ""
	kill -KILL "$PID"
	ends_with 137
	eventually gone "${FAMILY[@]}"
	touch -d yesterday "$BULKHEAD_HOME"/tmp/* # its scratch folders, for the next runner to sweep
	run -126 vrun -C "$HOME" true
	nothing_is_left
}

# bats test_tags=user
@test "a guest kernel without Landlock runs nothing" {
	meddled 'words[:] = [word.replace("lsm=landlock,", "lsm=") for word in words]'
	run -125 vrun echo ran
	holds "$output" "the guest says: "
	same "$(field '[.status, .run.started, .run.wall, .run.vm.guest_reported, .verified.seal]')" \
		'["unsealed",false,"landlock",["wall"],"none"]'
}

# bats test_tags=user
@test "QEMU starts for neither a changed image nor a denied request" {
	need strace
	local traced=(strace -f --seccomp-bpf -o "$T/trace" -e trace=execve b-run -q --vm "$VM" true)
	cp "$(sed -n 's/^kernel=//p' "$VM")" "$T/kernel"
	sed -i "s#^kernel=.*#kernel=$T/kernel#" "$VM"
	run -0 "${traced[@]}"
	holds "$(<"$T/trace")" "execve(\"$QEMU"

	echo >>"$T/kernel"
	run -125 "${traced[@]}"
	holds "$output" "$T/kernel is not the file that $VM pins"
	lacks "$(<"$T/trace")" "execve(\"$QEMU"

	truncate -s -1 "$T/kernel"
	policy <<<'default: deny'
	run -126 "${traced[@]}"
	lacks "$(<"$T/trace")" "execve(\"$QEMU"
	nothing_is_left
}

# bats test_tags=root
@test "a root that changes under a running guest voids the run" {
	cp "$GUEST/root.erofs" "$T/root"
	sed -i "s#^root=.*#root=$T/root#" "$VM"
	mkfifo "$T/in"
	exec 7<>"$T/in"
	start b-run -q --vm "$VM" -o "$T/receipt" --apply sh -c 'echo up; read line; touch made' <&7
	booted
	echo >>"$T/root"
	echo >&7
	ends_with 125
	same "$(field '[.status, .run.outputs, .reason]')" \
		"[\"unsealed\",null,\"$T/root has changed since it was hashed; propose the request again\"]"
	[ ! -e made ]
}

# bats test_tags=root
@test "a frame from the guest that is forged or replayed is refused" {
	meddled 'to_host = lambda f: at(b"again", lambda f: f + f)(at(b"forge", flipped)(f))'
	queue -- 'echo honest' 'echo forge' 'echo again'
	drain
	same "$(each .status) $(boots) $(each .run.stdout.bytes)" "ok forged forged aab 7 0 6"
	same "$(nth 2 .reason)" "lost the guest: a frame was not made with this boot's key"
	[[ $(nth 3 .reason) = "lost the guest: frame "*": it was replayed" ]]
	nothing_is_left
}

# bats test_tags=user
@test "a frame from the host that is forged or replayed stops the guest" {
	meddled 'to_guest = lambda f: at(b"again", lambda f: f + f)(at(b"forge", flipped)(f))'
	printf '{"argv":["cat"],"stdin":"%s"}\n' honest forge again | admitted >"$T/queue"
	drain
	same "$(each .status) $(boots) $(each .run.end) $(nth 2 .run.stdout.bytes)" "ok error error aab exit lost lost 0"
	holds "$(nth 2 .reason)" "b-guest: a frame was not made with this boot's key"
	holds "$(nth 3 .reason)" "it was replayed"
}

# bats test_tags=root
@test "a freeze ends the run and its guest" {
	b-domain new team
	CONTEXT='--domain team' queue -- 'trap "" TERM; echo up; sleep 60' true
	under_way
	b-domain freeze team
	over 3
	same "$(each .status) $(each .run.end) $(nth 1 .run.signal)" "refused refused frozen null 9"
}

# bats test_tags=user
@test "a canary ends the run and its guest, and is not passed on" {
	policy <<<$'default: allow\ntripwire: {canaries: {FIXED: open-sesame-1234}}'
	queue -- 'echo $FIXED; sleep 60' 'echo $FIXED >file'
	drain b-vm -q --stdio 6,7,7 "$VM" 6</dev/null 7>"$T/out"
	same "$(each '[.status, .run.quarantined]') $(boots) $(<"$T/out")" '["refused",true] ["refused",true] ab '
	nothing_is_left
}

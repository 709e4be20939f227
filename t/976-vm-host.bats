#!/usr/bin/env bats
# The host's side of a guest, seen from QEMU's place by t/vm/guest.py. Nothing boots here.

load lib
load cell
load deployment
load vm
load signed

setup() {
	common_setup
	mock_guest
}

# traced STATUS COMMAND...: what it and its children open and execute is in $T/trace.
traced() {
	need strace
	run "-$1" strace -f -o "$T/trace" -e trace=open,openat,openat2,execve "${@:2}"
}

# unbooted STATUS REASON [FLAG...]
unbooted() {
	traced "$1" b-run -q -o "$T/receipt" --vm "$VM" "${@:3}" sh -c pass
	holds "$output" "$2"
	same "$(field '[.run.started // false, .run.vm, .verified.seal]')" '[false,null,"none"]'
	lacks "$(<"$T/trace")" "execve(\"$T/qemu"
}

# bats test_tags=user
@test "nothing boots for a denied request, or for a workspace that is not approved" {
	traced 0 b-run -q --vm "$VM" sh -c pass
	holds "$(<"$T/trace")" "execve(\"$T/qemu"
	mkdir "$T/workshop" && ln -s ../workshop link
	unbooted 126 "$T/workshop" -C "$T/workshop"
	unbooted 126 "$T/workshop" -C link
	policy <<<'default: deny'
	unbooted 126 "no rule of the policy allows this"
}

# bats test_tags=user
@test "what a guest can't be given is refused, and not left out" {
	mkdir "$T/tool"
	unbooted 125 "a guest can't be given the host's tools; use b-vm build --include" --tool "$T/tool"
	unbooted 125 "a guest can't be given a cache" --cache a:cache
	unbooted 125 "a guest can't be given the host's network" --allow-net
	same "$(field .status)" unsealed
}

@test "KVM is the default, and without it nothing falls back to emulation" {
	[ ! -c /dev/kvm ] || [ "$(stat -c %t:%T /dev/kvm)" = 1:3 ] || skip "needs /dev/kvm hidden, as by t/run"
	for accel in accel=kvm ''; do
		sed -i "s/^accel=.*/$accel/" "$VM"
		unbooted 125 "KVM is required, and this host has no /dev/kvm; only accel=tcg in the deployment"
		lacks "$(<"$T/trace")" /dev/kvm
	done
}

# bats test_tags=user
@test "b-vm -n prints a bare machine, and opens no device" {
	deployment
	traced 0 b-vm -n "$VM"
	run -1 grep -e /dev/ -e 'execve.*qemu' "$T/trace"
	run -0 b-vm -n "$VM"
	for words in "$QEMU -accel kvm " ' -nodefaults -no-user-config ' ' -monitor none -nic none ' \
		' -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny ' ' -machine microvm,'; do
		holds "$output" "$words"
	done
	lacks "$output" tcg
	same "$(grep -Eo 'id=[a-z]+,if=[^ ]*,readonly=on' <<<"$output" | cut -d, -f1 | xargs)" "id=root id=runtime id=workspace"
	same "$(grep -Eo -- '-device [a-z-]+' <<<"$output" | cut -d' ' -f2 | uniq -c | xargs)" \
		"1 virtio-serial-device 1 virtserialport 4 virtio-blk-device"
	deployment accel=tcg memory=300MiB cpus=2
	[[ $(b-vm -n "$VM") = *" -accel tcg,"*" -smp 2 -m 300M "* ]]
}

# bats test_tags=user
@test "a changed image does not boot" {
	for image in kernel modules root firmware; do
		echo changed >"$T/guest/$image.img"
		unbooted 125 "$image.img is not the file that $VM pins; if that is meant, write ${image}_sha256=$(sha256 <<<changed)"
		echo $image >"$T/guest/$image.img"
	done
	vrun sh -c pass
}

# bats test_tags=user
@test "a manifest's pin is honoured" {
	b-seal keygen "$T/boss.pem" >"$T/boss.pub"
	policy <<<'default: allow'
	demand && sign && pin --vm "$VM"
	vrun sh -c pass
	echo cpus=2 >>"$VM"
	unbooted 125 "$VM is not a deployment that the policy's manifest pins"
}

@test "QEMU is not started without its own walls, nor a guest heard without the liaison's" {
	for fault in fail:landlock_restrict_self/landlock lie:seccomp/seccomp fail:pivot_root/pivot_root; do
		run -125 cell-hobble "${fault%/*}" b-run -q -o "$T/receipt" --vm "$VM" sh -c 'out("ran")'
		holds "$output" "can't confine QEMU"
		same "$(field '[.status, .run.started, .run.wall, .run.vm]')" "[\"unsealed\",false,\"${fault#*/}\",null]"
	done
	run -125 cell-hobble fail:unshare=0x48000000 b-run -q --vm "$VM" sh -c 'out("ran")'
	holds "$output" "can't confine the liaison"
	run -0 cell-hobble fail:acct b-run -q --vm "$VM" sh -c 'out("ran")'
	same "$output" ran
	nothing_is_left
}

@test "QEMU can reach no state, home, workspace or network, and can write only its scratch disk" {
	echo private | tee "$HOME/file" >file
	chmod -R a+rX "$HOME" .
	run -0 vrun sh -c "import socket
for path in '$T/qemu/isolation', '$BULKHEAD_HOME/keys/signing.pem', '$HOME/file', '$PWD/file', '$VM', '/dev/kvm':
	attempt(lambda: open(path))
attempt(lambda: open('$T/qemu/new', 'w'))
out(str([name for _, name in socket.if_nameindex()]) + ' ')
for fd in range(KERNEL, SCRATCH + 1):
	attempt(lambda: os.pwrite(fd, b'x', 0))
for fd in range(KERNEL, SCRATCH):
	attempt(lambda: os.write(os.open(f'/dev/fd/{fd}', os.O_WRONLY), b'x'))
attempt(lambda: os.pwrite(SCRATCH, b'x', 64 << 20))"
	same "$output" "yes no no no no no no ['lo'] no no no no no no yes no no no no no no no "
	lacks "$(field .run.vm.qemu.isolation.limits)" sampling # nothing samples that cell
}

# bats test_tags=root
@test "the disks are sound EROFS, and hold the snapshot" {
	need fsck.erofs
	mkdir -p many a/b/c empty 'a b' ./-
	(cd many && seq -f "%g-$(printf %0100d 0)" 400 | xargs touch && touch "$(printf %0255d 0)")
	touch ./+ ./, $'\xff\n' é a.b a/b/c/empty
	for size in 1 4095 4096 4097 70000; do head -c $size /dev/urandom >a/$size; done
	install -m 755 a/1 run
	ln -s "$(printf %04000d 0)" long
	touch -d '2001-02-03 04:05:06.789' a/1
	vrun sh -c 'out(image(WORKSPACE))' >"$T/workspace.erofs"
	vrun sh -c 'out(image(RUNTIME))' >"$T/runtime.erofs"
	for disk in workspace runtime; do
		run -0 fsck.erofs --extract="$T/$disk" --preserve-perms "$T/$disk.erofs"
		same "$output" ""
	done
	diff -r --no-dereference . "$T"/workspace/inputs-*
	same "$(cd "$T"/workspace/inputs-* && stat -c '%a %y' run a/1)" "$(stat -c '%a %y' run a/1)"
	cmp "$T/runtime/b-file" "$TOP/build/bin/b-file"
	[ "$(vrun sh -c 'out(boot_key().hex())')" != "$(od -An -tx1 "$T/runtime/key" | tr -d ' \n')" ]
}

@test "a guest is reused only within one domain, or one actor's batch" {
	b-domain new team && b-domain new kid --parent team
	for context in '' '--actor ann' '--actor bob' '--actor bob --domain team' '--actor bob --domain kid' ''; do
		CONTEXT=$context queue -- pass 'ended(1 << 8)'
	done
	drain
	same "$(boots) $(each .run.vm.request)" "aabbccddeeff 1 2 1 2 1 2 1 2 1 2 1 2"
	local last
	last=$(nth 12 .run.vm.boot)
	queue -- pass && drain
	[ "$(nth 1 .run.vm.boot)" != "$last" ]
}

# bats test_tags=root
@test "reuse=no gives each request a guest, and -j gives each job one" {
	queue -- 'time.sleep(1)' 'time.sleep(1)' pass pass pass pass
	drain b-vm -q -j 2 "$VM"
	[[ "$DRAINED $(boots)" =~ ^0\ ab[ab]{4}$ ]]
	nothing_is_left
	echo reuse=no >>"$VM"
	queue -- pass pass pass && drain
	same "$DRAINED $(boots)" "0 abc"
}

# bats test_tags=root
@test "no request is given to a guest that would not last it, or outlasts its guest" {
	echo lifetime=10m >>"$VM"
	queue --timeout 1m -- pass pass
	queue --timeout 1h -- 'out(str(order["cell"]["timeout_ms"]))'
	drain
	same "$(boots) $(printed 3) $(nth 3 .run.vm.qemu.isolation.limits.timeout_ms.value)" "aab 595000 600000"
}

# bats test_tags=root
@test "a guest that died while idle, or whose root has changed, gets no further request" {
	mkfifo "$T/requests"
	exec 7<>"$T/requests"
	b-vm -q "$VM" <"$T/requests" >"$T/ran" 3>&- 7>&- &
	started
	answered() { [ "$(wc -l <"$T/ran")" = "$1" ]; }
	scripts pass | admitted >&7
	eventually answered 1
	mapfile -t family < <(descendants "$PID")
	kill -KILL "${family[-1]}"
	eventually gone "${family[@]}"
	scripts pass | admitted >&7
	eventually answered 2
	echo changed >"$T/guest/root.img"
	scripts pass | admitted >&7
	exec 7>&-
	ends_with 4
	conclude
	same "$(each .status) $(each .run.vm.request)" "ok ok unsealed 1 1 null"
}

# bats test_tags=root
@test "a QEMU that is missing or fails is named, with what it said" {
	printf '#!/bin/sh\necho no such machine >&2; exit 7\n' >"$T/qemu/guest.py"
	run -125 vrun true
	holds "$output" "lost the guest: the channel has closed; QEMU exited with status 7, after: no such machine"
	rm "$T/qemu/guest.py"
	run -125 vrun true
	holds "$output" "guest.py: No such file or directory; install qemu-system-x86, or set qemu= in $VM"
	nothing_is_left
}

# bats test_tags=user
@test "b-vm build explains wrong use, and makes nothing" {
	mkdir "$T/full" && touch "$T/full/file"
	while IFS='|' read -r words complaint; do
		# shellcheck disable=SC2086 # a list of words
		run -2 b-vm build $words
		holds "$output" "$complaint"
	done <<-EOF
		--workspace $T/work|name one directory
		$T/new|say with --workspace
		--workspace $T/work --accel auto $T/new|--accel takes kvm or tcg
		--workspace / $T/new|/
		--workspace $HOME $T/new|home
		--workspace $T/work --workspace . $T/new|overlap
		--workspace $T/work new|workspace
		--workspace $T/work --include a;b $T/new|not a list of Debian's packages
		--workspace $T/work $T/full|not empty
		--workspace $T/work $T/full/file|not a directory
		--workspace $T/work $T/guest|holds a guest already
	EOF
	[[ ! -e $T/new && ! -e new ]]
	run -2 b-vm
	holds "$output" "name one deployment file"
}

# bats test_tags=user
@test "b-guest runs nowhere but in a guest, not even as process 1" {
	run -2 b-guest
	holds "$output" "this runs only as the init of a guest; use b-vm"
	run -2 unshare --map-root-user --mount --pid --fork bash -c 'exec -a /b-guest b-guest'
}

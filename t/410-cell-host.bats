#!/usr/bin/env bats
# What of the host the workload can't see, and the network.

load lib
load cell

# under_usr SCRIPT: run it with an empty file system at $U, in the part of the host that is shared.
under_usr() {
	for U in /usr/local/games /usr/games /usr/local/src /usr/src ''; do
		[ ! -d "$U" ] || [[ $TOP == "$U"/* ]] || break
	done
	[ -n "$U" ] || skip "needs a spare directory under /usr"
	U=$U mounted 'mount -t tmpfs -o mode=755 tmpfs "$U"' sh -ec "$1"
}

@test "no host path leads to the home, the workspace or the state directory" {
	echo secret >"$HOME/secret"
	chmod -R a+rX "$HOME"
	ln -s "$HOME/secret" link
	run -0 brun sh -c 'for path; do test -e "$path" && echo "$path"; done; ls /home' sh \
		"$HOME" "$PWD" "$BULKHEAD_HOME" link /root /run /usr
	same "$output" $'/usr\ncell'
}

@test "/proc does not give the host's paths away" {
	run -0 brun cat /proc/self/mountinfo /proc/self/maps /proc/self/environ /proc/cmdline
	holds "$output" /workspace
	lacks "$output" "$T"
	run -0 brun cat /proc/cmdline /proc/keys
	same "$output" ""
}

@test "no host process can be seen or signalled" {
	start sleep "$NAP"
	bring cell-syscall
	same "$(cell-syscall kill "$PID" 0)" ok
	run -0 brun sh -c 'echo /proc/[0-9]*; ./cell-syscall kill "$0" 0
		./cell-syscall kill $$ 0' "$PID"
	same "${lines[*]}" "/proc/2 ESRCH ok"
}

@test "no host descriptor is inherited, and the streams are only pipes" {
	echo secret >"$T/secret"
	brun sh -c 'find /proc/$$/fd -mindepth 1 -printf "%f %l\n"; :' \
		<"$T/secret" >"$T/out" 6<"$T/secret" 7<"$T" 200<"$T/secret"
	same "$(cut -d: -f1 "$T/out" | xargs)" "0 pipe 1 pipe 2 pipe"
}

@test "no host variable is inherited" {
	export API_TOKEN=swordfish
	run -0 brun sh -c 'cat /proc/[0-9]*/environ | tr "\0" "\n"'
	holds "$output" HOME=/home/cell
	lacks "$output" swordfish
	lacks "$output" BULKHEAD
}

@test "the host's System V objects are not the cell's" {
	local script='ipcmk -Q >/dev/null && wc -l </proc/sysvipc/msg'
	local apart=(unshare --ipc)
	[ "$(id -u)" = 0 ] || apart+=(--map-current-user)
	run -0 "${apart[@]}" sh -c "$script && b-run -q sh -c '$script'"
	same "${lines[*]}" "2 2"
}

@test "a host socket can't be reached by its path, or by an abstract name" {
	bring cell-socket
	cd "$T"
	serve socket
	cd work
	run -0 brun ./cell-socket call "$T/socket"
	same "$output" ENOENT
	serve "@bulkhead-test-$NAP"
	run -0 brun ./cell-socket call "$ADDRESS"
	same "$output" ECONNREFUSED
}

@test "a socket or FIFO in the workspace does not come into the cell" {
	bring cell-socket
	serve socket
	mkfifo fifo
	run -0 brun sh -c 'ls; ./cell-socket call socket'
	same "$output" $'cell-socket\nENOENT'
}

@test "sockets work within the cell" {
	bring cell-socket
	run -0 brun sh -c 'for address in 0 @name /tmp/socket socket; do
		rm -f /tmp/up; mkfifo /tmp/up
		./cell-socket serve $address >/tmp/up &
		read -r at </tmp/up; ./cell-socket call "$at"
	done; rm socket'
	same "${lines[*]}" "hello hello hello hello"
}

@test "the cell's network is a loopback of its own" {
	bring cell-socket
	serve 0
	run -0 brun ./cell-socket call "$ADDRESS"
	same "$output" ECONNREFUSED
	same "$(field .verified.seal)" held
	run -0 brun sh -c 'wc -l </proc/net/route; grep -o "lo:" /proc/net/dev'
	[ "${lines[0]}" -le 1 ]
	same "${lines[1]}" lo:
}

@test "--allow-net reaches the host's network, and the seal is broken" {
	bring cell-socket
	serve 0
	run -0 --separate-stderr b-run -o "$T/receipt" --allow-net ./cell-socket call "$ADDRESS"
	same "$output" hello
	holds "$stderr" "b-run: seal broken, exit 0, "
	same "$(field '[.status, .verified.seal, .run.egress.mode, .run.isolation.walls.net_ns]')" \
		'["ok","broken","host","off"]'
	same "$(field '.verified.unpinned | any(. == "network")')" true
	run -4 b-verify "$T/receipt"
	holds "$output" "the run had the host's network"
}

@test "--allow-net does not open the host's abstract sockets" {
	brun true
	[ "$(field .run.isolation.landlock.abi)" -ge 6 ] || skip "needs Landlock ABI 6"
	bring cell-socket
	serve "@bulkhead-test-$NAP"
	run -0 brun --allow-net ./cell-socket call "$ADDRESS"
	same "$output" EPERM
}

@test "a state directory in the workspace is left out of the cell" {
	mkdir deep
	echo hello >deep/file
	for state in "$PWD/state" "$PWD/deep/er/state" state; do
		BULKHEAD_HOME=$state run -0 --separate-stderr brun find . -type f
		same "$output" ./deep/file
		[ -f "$state/keys/signing.pem" ]
		rm -rf state deep/er
	done
}

@test "so is one that is named through a link, and the usual one when the workspace is the home" {
	echo hello >file
	mkdir -m 700 state
	ln -s "$PWD/state" "$T/alias"
	BULKHEAD_HOME=$T/alias run -0 --separate-stderr brun find . -type f
	same "$output" ./file
	echo hello >"$HOME/file"
	run -0 --separate-stderr env -u BULKHEAD_HOME b-run -q -C "$HOME" find . -type f
	same "$output" ./file
	[ -f "$HOME/.local/state/bulkhead/keys/signing.pem" ]
	run -0 brun -C "$HOME" find . -type f
	same "$output" ./file
}

@test "a signing key in the workspace is left out of the cell" {
	cp "$BULKHEAD_HOME/keys/signing.pem" key.pem
	echo hello >file
	run -0 brun ls
	same "${lines[*]}" "file key.pem"
	BULKHEAD_KEY=key.pem run -0 brun ls
	same "$output" file
	run -0 brun --key "$PWD/key.pem" ls
	same "$output" file
}

@test "a state directory, key, home and workspace under /usr are hidden" {
	run -0 under_usr 'cd "$U"
		mkdir home work public
		mkdir -m 700 state
		for dir in home work public; do echo "$dir" >"$dir/file"; done
		cp "$BULKHEAD_HOME/keys/signing.pem" key.pem
		export HOME="$U/home" BULKHEAD_HOME="$U/state" BULKHEAD_KEY="$U/key.pem"
		b-run -q -C work sh -c "cat file; cd $U && find . -type f -size +0"'
	same "$output" $'work\n./public/file'
}

@test "they are hidden when they lie in each other, or are named through links" {
	run -0 under_usr 'mkdir -p "$U/my home/work" "$U/public"
		echo | tee "$U/my home/file" "$U/my home/work/file" >"$U/public/file"
		ln -s "$U/my home" "$T/alias"
		unset BULKHEAD_HOME
		export HOME="$T/alias/"
		b-seal pubkey >/dev/null 2>&1
		b-run -q -C "$HOME/work" sh -c "ls; cd $U && find . -type f"'
	same "$output" $'file\n./public/file'
}

@test "a writable file system under /usr is read-only in the cell" {
	run -1 under_usr 'chmod 777 "$U"; mkdir "$U/outside"; b-run -q mkdir "$U/inside"'
	holds "$output" "inside"
	holds "$output" "Read-only file system"
}

@test "a host socket under /usr can't be reached" {
	brun true
	[ "$(field .run.isolation.landlock.abi)" -ge 9 ] || skip "needs Landlock ABI 9"
	bring cell-socket
	run -0 under_usr 'mkfifo "$T/up"
		cell-socket serve "$U/socket" >"$T/up" 2>&1 3>&- &
		trap "kill $!" EXIT
		read -r at <"$T/up"
		cell-socket call "$at"
		b-run -q ./cell-socket call "$at"'
	same "${lines[*]}" "hello EACCES"
}

# The mounts can't say this: a FIFO can be written on a read-only file system.
@test "a host FIFO under /usr can't be written" {
	run -2 under_usr 'mkfifo -m 666 "$U/fifo"; exec 7<>"$U/fifo"; echo outside >"$U/fifo"
		b-run -q sh -c "echo inside >$U/fifo"'
	holds "$output" "fifo: Permission denied"
}

@test "a home directly under /usr is hidden, but a system directory that is a home is not" {
	[ -d /usr/src ] || skip "needs /usr/src"
	run -0 mounted 'mount -t tmpfs -o mode=755 tmpfs /usr/src' sh -ec 'echo mine >/usr/src/diary
		b-run -q ls /usr/src; HOME=/usr/src b-run -q ls /usr/src; HOME=/usr/bin b-run -q echo ran'
	same "${lines[*]}" "diary ran"
}

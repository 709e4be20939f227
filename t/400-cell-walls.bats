#!/usr/bin/env bats
# Each wall, as the workload sees it and as the receipt tells it.

load lib
load cell

@test "the receipt lists every wall, as observed wherever the kernel shows it" {
	brun true
	walls() {
		field ".run.isolation.walls | map_values(select(. == \"$1\")) | keys[]" | xargs
	}
	same "$(walls observed)" "capabilities cgroup_ns descriptors ipc_ns limits mount_ns mounts \
net_ns no_new_privs pid_ns pivot_root seccomp session unprivileged user_ns uts_ns"
	same "$(walls reported)" "environment landlock"
	same "$(field '[.verified.seal, .run.egress.mode, .run.isolation.seccomp.profile]')" \
		'["held","none","strict"]'
	same "$(field '.verified.unpinned | any(. == "/usr")')" true
}

@test "all seven namespaces are new" {
	local links=(/proc/self/ns/{user,mnt,pid,net,ipc,uts,cgroup}) ours
	run -0 brun readlink "${links[@]}"
	same "${#lines[@]}" 7
	for ours in $(readlink "${links[@]}"); do
		holds "$output" "${ours%%:*}:["
		lacks "$output" "$ours"
	done
}

@test "the cell is at the top of its own cgroup tree" {
	run -0 brun sh -c 'cut -d: -f3 /proc/self/cgroup | sort -u'
	same "$output" /
}

@test "the root is the cell's own, and the old one is gone" {
	run -0 brun sh -c 'ls -A / | grep -v "^lib" | xargs'
	same "$output" "bin dev etc home proc sbin sys tmp usr var workspace"
	run -0 brun awk '$2 == "/" { print $1, $3 }' /proc/mounts
	same "$output" "bulkhead tmpfs"
	run -0 brun sh -c 'stat -c %d:%i / /.. /usr/.. /workspace/../.. | uniq | wc -l'
	same "$output" 1
}

@test "system directories are read-only" {
	for dir in / /usr /usr/bin /etc /dev /home /var; do
		run -1 brun mkdir "$dir/made-in-a-cell"
		holds "$output" "Read-only file system"
	done
	run -0 brun mkdir {/workspace,/tmp,/var/tmp,/dev/shm,/home/cell}/made-in-a-cell
}

@test "every mount is nosuid, and only those under /dev have devices" {
	run -0 brun awk '$4 !~ /nosuid/ || ($4 !~ /nodev/ && $2 !~ /^\/dev\//) { print }
		END { print (NR > 10) }' /proc/mounts
	same "$output" 1
}

@test "/dev has only harmless devices, and they work" {
	run -0 brun sh -c 'ls -A /dev | xargs; ls /dev/pts'
	same "$output" "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero
ptmx"
	run -0 brun sh -ec 'echo >/dev/null; head -qc 3 /dev/zero /dev/urandom | wc -c
		: <>/dev/ptmx'
	same "$output" 6
}

@test "/etc holds only a chosen part of the host's" {
	run -0 brun sh -c 'cd /etc; ls -d shadow gshadow sudoers ssh machine-id ssl/private apt \
		resolv.conf environment profile passwd hosts 2>/dev/null | xargs'
	same "$output" "hosts passwd"
	run -0 brun sh -c 'cut -d: -f1 /etc/passwd | xargs'
	same "$output" "cell root nobody"
}

@test "/tmp, /dev/shm and HOME start empty, and nothing in them lasts" {
	local script='find /tmp /var/tmp /dev/shm "$HOME" -mindepth 1
		for dir in /tmp /var/tmp /dev/shm "$HOME"; do echo >"$dir/$0"; done'
	for _ in first second; do
		run -0 brun sh -ec "$script" "left-$NAP"
		same "$output" ""
	done
	for dir in /tmp /var/tmp /dev/shm "$HOME"; do
		[ ! -e "$dir/left-$NAP" ]
	done
}

@test "the workload has no capabilities, and no way to gain any" {
	run -0 brun sh -c 'grep -E "^(Cap|NoNewPrivs|Seccomp:)" /proc/self/status | xargs'
	local none=0000000000000000
	same "$output" "CapInh: $none CapPrm: $none CapEff: $none CapBnd: $none CapAmb: $none \
NoNewPrivs: 1 Seccomp: 2"
	bring cell-syscall
	run -0 brun sh -c './cell-syscall setuid 0; ./cell-syscall setuid 1000'
	same "$output" $'EINVAL\nok'
}

@test "the workload has a session of its own, and not the caller's terminal" {
	local script='cut -d" " -f6 /proc/self/stat; true 2>/dev/null </dev/tty && echo terminal
		echo end'
	run -0 cell-terminal '' '' sh -c "$script"
	same "${lines[*]:1}" "terminal end exit 0"
	run -0 cell-terminal '' '' b-run -q sh -c "$script"
	same "${lines[*]}" "1 end exit 0"
}

# Landlock forbids changing mounts even to one who has the capability, as a user namespace gives.
@test "Landlock is in force, even without the strict profile" {
	cell 'seccomp: compat'
	run -0 unshare --user --mount true
	run -0 brun unshare --user --mount --propagation unchanged true
	run -1 brun unshare --user --mount true
	holds "$output" "cannot change root filesystem propagation: Operation not permitted"
	same "$(field '.run.isolation.landlock.abi >= 2')" true
}

@test "the workload can neither see nor end the cell's init" {
	run -0 brun sh -c 'for s in TERM INT HUP STOP KILL; do kill -$s 1; done 2>/dev/null
		test -e /proc/1 || echo hidden'
	same "$output" hidden
	same "$(field .run.end)" exit
}

# bats test_tags=root
@test "started by root, the workload is nobody on the host, with no groups" {
	start setpriv --groups 0,4 b-run -q -o "$T/receipt" sleep "$NAP"
	eventually napping 1
	for pid in $(descendants "$(pgrep -P "$PID" -x b-cell)"); do
		grep -E '^(Uid|Gid|Groups|CapEff):' "/proc/$pid/status" | xargs
	done >"$T/ids"
	same "$(uniq -c "$T/ids" | xargs)" "2 Uid: 65534 65534 65534 65534 \
Gid: 65534 65534 65534 65534 Groups: CapEff: 0000000000000000"
	kill "$PID"
	ends_with 143
	same "$(field .run.isolation.host_uid)" 65534
}

# bats test_tags=user
@test "started by an ordinary user, the workload is that user on the host" {
	run -0 brun sh -c 'xargs </proc/self/uid_map'
	same "$output" "1000 $(id -u) 1"
	same "$(field .run.isolation.host_uid)" "$(id -u)"
}

@test "there is no daemon: when b-run ends, so has all that it started" {
	mkfifo "$T/input"
	exec {input}<>"$T/input"
	start b-run -q sh -c 'echo ready; read -r _' <"$T/input"
	shows ready
	mapfile -t all < <(descendants "$PID")
	[ "${#all[@]}" -ge 3 ]
	echo >&"$input"
	ends_with 0
	gone "${all[@]}"
}

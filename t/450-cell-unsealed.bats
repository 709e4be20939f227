#!/usr/bin/env bats
# A missing wall means no run. b-cell meets a kernel whose calls fail, or lie that they worked.

load lib
load cell

PR_CAPBSET_DROP=24 PR_SET_NO_NEW_PRIVS=38

# hobbled FAULTS: run a command that leaves its mark in $T/live, and verify the receipt.
hobbled() {
	admitted -- echo ran | b-ledger begin |
		cell-hobble "$1" b-cell -q --stdio 6,7,7 6</dev/null 7>"$T/live" |
		b-seal -q | tee "$T/receipt" | b-verify -q
}

# missing WALL FAULTS CAUSE
missing() {
	run -4 hobbled "$2"
	same "$(jq -r '[.status, .run.end, .run.wall, .verified.seal] | join(" ")' <<<"$output")" \
		"unsealed unsealed $1 none"
	holds "$(jq -r .reason <<<"$output")" "the $1 wall is missing: $3"
	same "$(jq .run.started <<<"$output")" false
	same "$(<"$T/live")" ""
}

@test "a fault that touches no wall does not stop the run" {
	run -0 hobbled fail:acct,lie:swapon
	same "$(<"$T/live")" ran
	same "$(field .verified.seal)" held
}

@test "a namespace that the kernel refuses is named" {
	for pair in user_ns:0x10000000 mount_ns:0x20000 pid_ns:0x20000000 net_ns:0x40000000 \
		ipc_ns:0x8000000 uts_ns:0x4000000 cgroup_ns:0x2000000; do
		missing "${pair%:*}" "fail:clone&${pair#*:},fail:unshare&${pair#*:}" \
			"Operation not permitted; this host or container bars it"
	done
}

@test "a wall that can't be raised is named" {
	missing session fail:setsid "setsid: Operation not permitted"
	missing net_ns fail:socket "can't bring up loopback"
	missing mounts fail:mount "can't mount in a user namespace"
	missing mounts fail:fsopen "can't mount in a user namespace"
	missing mounts fail:mount_setattr "can't set up /sys/devices/system/cpu"
	missing pivot_root fail:pivot_root "pivot_root: Operation not permitted"
	missing pivot_root fail:umount2 "pivot_root: Operation not permitted"
	missing environment fail:sethostname "can't set the host name"
	missing descriptors fail:close_range "close_range: Operation not permitted"
	missing capabilities fail:capset "capset: Operation not permitted"
	missing no_new_privs "fail:prctl=$PR_SET_NO_NEW_PRIVS" "prctl: Operation not permitted"
	missing seccomp fail:seccomp "can't load a filter"
	missing limits fail:prlimit64,fail:setrlimit "can't limit core_size"
}

@test "a kernel without Landlock runs nothing" {
	missing landlock fail:landlock_create_ruleset "Operation not permitted; it needs Linux 5.19"
	missing landlock lie:landlock_create_ruleset "Operation not supported; it needs Linux 5.19"
	missing landlock fail:landlock_add_rule "can't apply the rules"
	missing landlock fail:landlock_restrict_self "can't apply the rules"
}

@test "where ASLR can't be turned off, the policy must say that it may stay" {
	missing environment fail:personality=0x40000 \
		"can't turn ASLR off: Operation not permitted; a policy may say cell.aslr: true"
	cell 'aslr: true'
	run -0 hobbled fail:personality=0x40000
	same "$(<"$T/live")" ran
}

@test "a wall that the cell reports, but the kernel does not show, is missing" {
	local seen="seen from outside,"
	missing session lie:setsid "$seen the session is not the cell's own"
	missing pivot_root lie:umount2 "$seen the root is not the cell's own"
	missing mounts lie:mount_setattr "$seen / is mounted rw"
	missing descriptors lie:close_range "$seen descriptor "
	missing capabilities lie:capset "$seen CapPrm is not empty"
	missing capabilities "lie:prctl=$PR_CAPBSET_DROP" "$seen CapBnd is not empty"
	missing capabilities "fail:prctl=$PR_CAPBSET_DROP" "$seen CapBnd is not empty"
	missing seccomp lie:seccomp "$seen no filter was added"
	missing environment lie:personality "$seen ASLR is not as granted"
	missing net_ns "lie:unshare&0x40000000,lie:ioctl" "$seen the namespace is not a new one"
	missing ipc_ns "lie:unshare&0x8000000" "$seen the namespace is not a new one"
}

# The cell names itself as process 0; b-cell, looking from outside, names it by its id.
@test "so is a limit that was not set" {
	cell 'descriptors: 64'
	missing limits lie:prlimit64=0,lie:setrlimit "seen from outside, "
	holds "$output" " is not limited as granted"
}

# bats test_tags=root
@test "so is no_new_privs" {
	grep -q '^NoNewPrivs:.0' /proc/self/status || skip "needs a caller without no_new_privs"
	missing no_new_privs \
		"lie:prctl=$PR_SET_NO_NEW_PRIVS,lie:seccomp,lie:landlock_restrict_self" \
		"seen from outside, it is not set"
}

# bats test_tags=root
@test "root that can't give up its ids, or its groups, runs nothing" {
	missing unprivileged fail:setresuid "can't give up root"
	missing unprivileged fail:setgroups "can't give up root"
	cell-hobble() { setpriv --groups 4 cell-hobble "$@"; }
	missing unprivileged lie:setgroups \
		"seen from outside, the workload has ids that are not its own"
}

# bats test_tags=root
@test "root in a user namespace with no one else to become runs nothing" {
	run -125 unshare --map-root-user b-run -q echo ran
	same "$output" "b-run: unsealed: the unprivileged wall is missing: seen from outside, \
the workload is the host's root; this user namespace has no user 65534 to become"
}

# bats test_tags=user
@test "an ordinary user who is root in a user namespace is unprivileged enough" {
	run -0 unshare --map-root-user b-run -q echo ran
	same "$output" ran
}

@test "b-run names the wall, exits 125, and still gives a receipt" {
	run -125 --separate-stderr cell-hobble fail:pivot_root b-run -o "$T/receipt" echo ran
	same "$output" ""
	holds "$stderr" "b-run: unsealed: the pivot_root wall is missing: pivot_root: \
Operation not permitted; a seccomp filter is in force here"
	same "${stderr##*$'\n'}" "b-run: seal none, nothing ran, receipt $T/receipt"
	same "$(field .run.wall)" pivot_root
}

@test "b-cell itself exits 4, and answers every line" {
	printf '{"argv":["true"]}\n%.0s' 1 2 | admitted >"$T/admitted"
	run -4 --separate-stderr cell-hobble lie:seccomp b-cell <"$T/admitted"
	same "$(jq -r .run.wall <<<"$output" | xargs)" "seccomp seccomp"
	holds "$stderr" "b-cell: line 2: unsealed: the seccomp wall is missing"
}

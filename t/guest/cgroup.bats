#!/usr/bin/env bats
# The cell in a real cgroup v2, and on the guest's Landlock. Only t/guest/run can run these: it
# gives the user $CGROUPS to make cgroups in.

load ../lib
TOP=${TOP%/t}
PATH=$TOP/build/bin:$TOP/build/t:$PATH
load ../cell
load ../limits

MiB=$((1 << 20))

# enter NAME: move this test into a new cgroup, $GROUP.
enter() {
	[ -d "${CGROUPS:-}" ] || skip "needs t/guest/run"
	GROUP=$CGROUPS/$1-$BATS_SUITE_TEST_NUMBER
	mkdir "$GROUP"
	echo 0 >"$GROUP/cgroup.procs"
}

children() {
	find "$GROUP" -mindepth 1 -type d -printf '%P\n' | sort |
		sed 's/^b-cell-.*/b-cell-*/' | xargs
}

# left_alone: a cell ran by rlimits, and nothing in $GROUP was made or enabled.
left_alone() {
	same "$(field .run.isolation.limits.memory.by)" rlimit+sampling
	same "$(children)$(<"$GROUP/cgroup.subtree_control")" ""
}

@test "memory is held by the cgroup, and its kill is blamed on memory" {
	enter bulkhead
	cell 'memory: 32MiB'
	run -0 brun ./consume private 16 0
	run -137 brun ./consume private 48 0
	ended_by memory
	same "$(held_by memory)" "cgroup $((32 * MiB))"
	used memory $((31 * MiB)) $((33 * MiB))
	grep -qx 'oom_kill [1-9][0-9]*' "$GROUP/memory.events"
}

@test "the cgroup counts shared memory at once, with no /proc to sample" {
	enter bulkhead
	cell 'memory: 32MiB' 'proc: false'
	run -0 brun ./consume shared 16 0
	run -137 brun ./consume shared 48 0
	ended_by memory
}

@test "a tighter limit on the delegated cgroup holds, stays, and is not blamed on the policy" {
	enter bulkhead
	echo $((64 * MiB)) >"$GROUP/memory.max"
	cell 'memory: 256MiB'
	run -137 brun ./consume private 96 0
	same "$(field .run.limit) $(<"$GROUP/memory.max")" "null $((64 * MiB))"
}

@test "processes are held by the cgroup, and a refused one is blamed on processes" {
	enter bulkhead
	cell 'processes: 5'
	run -0 brun ./consume threads 5 0
	run -1 brun ./consume threads 6 0
	same "${lines[0]}" "consume: no thread after 5"
	ended_by processes
	same "$(held_by processes)" "cgroup 5"
}

@test "cpu_share throttles a command that spins" {
	enter bulkhead
	cell 'cpu_share: 25'
	run -0 brun ./consume cpu 300 0
	same "$(held_by cpu_share)" "cgroup 25"
	# A busy host only lengthens this.
	same "$(field '.run.wall_ms >= 900')" true
}

@test "the peaks are the cgroup's, where no sample could see them" {
	enter bulkhead
	cell 'proc: false'
	run -0 brun sh -ec './consume threads 7 0; ./consume memfd 24 0; ./consume cpu 100 0'
	same "$(field '.run.usage | [.processes, .cpu_ms >= 100]')" '[8,true]'
	used memory $((24 * MiB)) $((32 * MiB))
}

@test "a running cell has a cgroup beside its callers', with its limits and no swap; then none" {
	enter bulkhead
	cell 'memory: 32MiB' 'processes: 5' 'cpu_share: 50'
	start b-run -q sh -c "echo ready; exec sleep $NAP"
	shows ready
	same "$(children)" "b-callers b-cell-*"
	same "$(cat "$GROUP"/b-cell-*/{memory.max,memory.swap.max,pids.max,cpu.max} | xargs)" \
		"$((32 * MiB)) 0 6 50000 100000"
	same "$(cat "$GROUP"/b-cell-*/cgroup.procs | wc -l)" 2
	grep -qx "$PID" "$GROUP/b-callers/cgroup.procs"
	kill "$PID"
	ends_with 143
	same "$(children)" b-callers
}

@test "the next b-cell removes the cgroup that a killed one left" {
	enter bulkhead
	admitted sh -c "echo ready; exec sleep $NAP" >"$T/request"
	start b-cell -q --stdio 6,7,7 <"$T/request" 6</dev/null 7>"$T/live"
	eventually grep -qx ready "$T/live"
	kill -KILL "$PID"
	ends_with 137
	eventually grep -qx 'populated 0' "$GROUP"/b-cell-*/cgroup.events
	run -0 brun true
	same "$(children)" b-callers
}

@test "a cgroup that is writable but not delegated is left alone, until it is marked" {
	enter other
	cell 'memory: 32MiB'
	run -0 brun true
	left_alone
	perl -e 'syscall(188, @ARGV, 1, 0) == 0 or die "setxattr: $!"' "$GROUP" user.delegate 1
	run -0 brun true
	same "$(held_by memory)" "cgroup $((32 * MiB))"
}

@test "a limit on the callers is not escaped: no cgroup is used" {
	enter bulkhead
	run -0 b-cell check --json
	holds "$output" '"limits":"cgroup"'
	echo 500 >"$GROUP/b-callers/pids.max"
	run -0 b-cell check --json
	holds "$output" '"limits":"rlimit"'
}

@test "the root of a cgroup namespace is delegated" {
	local apart=(unshare --cgroup)
	[ "$(id -u)" = 0 ] || apart+=(--map-current-user)
	enter other
	run -0 mounted "mount --bind $GROUP /sys/fs/cgroup" "${apart[@]}" b-cell check --json
	holds "$output" '"limits":"cgroup"'
}

# bats test_tags=root
@test "for root, neither a name like a unit's nor the machine's root cgroup is delegated" {
	enter bulkhead.scope
	cell 'memory: 32MiB'
	run -0 brun true
	left_alone
	echo 0 >/sys/fs/cgroup/cgroup.procs
	run -0 b-cell check --json
	holds "$output" '"limits":"rlimit"'
	[ ! -e /sys/fs/cgroup/b-callers ]
}

# bats test_tags=user
@test "a cgroup that the user owns is delegated if its parent is not the user's" {
	enter other
	echo 0 >"$CGROUPS/roots/given/cgroup.procs"
	cell 'processes: 5'
	run -0 brun true
	same "$(held_by processes)" "cgroup 5"
}

# A FIFO can be written on a read-only mount, so only Landlock stands in the way.
@test "the kernel's own Landlock ABI is reported, which is 2 on Linux 6.1, and it bars a write" {
	local abi write='mkfifo -m 666 /usr/src/fifo; exec 7<>/usr/src/fifo
		exec "$@" b-run -q -o "$T/receipt" sh -c "echo >/usr/src/fifo"'
	abi=$(perl -e 'print syscall(444, 0, 0, 1)') # landlock_create_ruleset, for its version
	[[ $(uname -r) != 6.1.* ]] || same "$abi" 2
	run -2 mounted 'mount -t tmpfs -o mode=755 tmpfs /usr/src' sh -ec "$write" sh
	holds "$output" "fifo: Permission denied"
	same "$(field '[.run.isolation.landlock.abi, .verified.seal]')" "[$abi,\"held\"]"
	cell 'waive: [landlock]'
	run -0 mounted 'mount -t tmpfs -o mode=755 tmpfs /usr/src' sh -ec "$write" sh \
		cell-hobble fail:landlock_create_ruleset
}

#!/usr/bin/env bats
# Each limit, tried by a program that would stop soon without it.

load lib
load cell
load limits

# limit RESOURCE [WRAPPER...]: the soft and hard limit in the cell.
limit() {
	"${@:2}" b-run -q -o "$T/receipt" prlimit --raw --noheadings --output SOFT,HARD "--$1"
}

@test "by default there are no core files, and processes and descriptors are bounded" {
	same "$(limit core)" "0 0"
	same "$(field '.run.isolation.limits | map_values(.by)')" \
		"$(jq -cnS '{core_size: "rlimit", descriptors: "rlimit", processes: "rlimit",
			disk: "sampling", timeout_ms: "timer"}')"
	same "$(field '.run.isolation.limits | [.processes.value <= 4097,
		.descriptors.value <= 65536, .core_size]')" '[true,true,{"by":"rlimit","value":0}]'
}

@test "there is no limit on address space, even with one on memory" {
	same "$(limit as)" "$(prlimit --raw --noheadings --output SOFT,HARD --as)"
	cell 'memory: 32MiB'
	run -0 brun ./consume addresses 16384 0
}

@test "timeout ends a command that waits" {
	run -0 brun --timeout 60 true
	same "$(field .run.limit) $(held_by timeout_ms)" "null timer 60000"
	run -124 brun --timeout 200ms sleep "$NAP"
	same "$(field .run.limit) $(held_by timeout_ms)" "timeout timer 200"
}

@test "cpu ends a command that spins, and not one that waits" {
	cell 'cpu: 1s' 'proc: false' # which leaves the rlimit to do it alone
	run -0 brun sleep 1.1
	run -152 brun ./consume cpu 5000 0
	ended_by cpu
	same "$(held_by cpu_seconds)" "rlimit 1"
	same "$(limit cpu)" "1 2"
}

@test "cpu ends a command that ignores the first signal" {
	cell 'cpu: 1s' 'proc: false'
	run -137 brun sh -c 'trap "" XCPU; exec ./consume cpu 5000 0'
	ended_by cpu
}

@test "a command that is killed under its limits is blamed on none" {
	cell 'cpu: 1h' 'memory: 1GiB' 'file_size: 1GiB'
	run -137 brun sh -c 'kill -KILL $$'
	same "$output" "b-run: killed by signal 9 (Killed)"
	same "$(field .run.limit)" null
}

@test "cpu_share is refused where no cgroup can hold it" {
	cell 'cpu_share: 50'
	run -125 brun touch ran
	holds "$output" "cell.cpu_share needs a delegated cgroup v2 with the cpu controller"
	same "$(field '.run | [.started, .end, .wall]')" '[false,"unsealed","limits"]'
}

@test "memory bounds what a process allocates" {
	cell 'memory: 32MiB'
	run -0 brun dd if=/dev/zero of=/dev/null bs=8M count=1
	run -1 brun dd if=/dev/zero of=/dev/null bs=64M count=1
	holds "$output" "memory exhausted"
	same "$(held_by memory)" "rlimit+sampling $((32 << 20))"
}

@test "memory bounds /tmp, /dev/shm and HOME together" {
	local fill='for dir in /tmp /dev/shm ~; do head -c "$0" /dev/zero >"$dir/file"; done'
	cell 'memory: 16MiB'
	run -0 brun sh -ec "$fill" 4M
	run -1 brun sh -ec "$fill" 6M
	holds "$output" "No space left on device"
}

@test "processes bounds how many there are at once, the command among them" {
	local spawn='i=1; while [ $i -lt $0 ]; do sleep $1 & i=$((i + 1)); done'
	cell 'processes: 5'
	run -0 brun sh -c "$spawn" 5 "$NAP"
	run -2 brun sh -c "$spawn" 6 "$NAP"
	holds "${output,,}" "fork"
	same "$(held_by processes)" "rlimit 5"
	napping 0
}

@test "threads count as processes" {
	cell 'processes: 5'
	run -0 brun ./consume threads 5 0
	run -1 brun ./consume threads 6 0
	same "$output" "consume: no thread after 5"
}

@test "descriptors bounds the open files" {
	cell 'descriptors: 16'
	run -0 brun bash -c 'exec 15</dev/null'
	run -1 brun bash -c 'exec 16</dev/null'
	holds "$output" "Bad file descriptor"
	same "$(held_by descriptors)" "rlimit 16"
}

@test "the least number of descriptors is enough to run a command" {
	cell 'descriptors: 8' 'processes: 1'
	run -0 brun echo hello
	same "$output" hello
}

@test "file_size bounds a file, but not the output" {
	cell 'file_size: 4KiB'
	run -0 brun dd if=/dev/zero of=file bs=4096 count=1
	run -153 brun dd if=/dev/zero of=file bs=4097 count=1
	ended_by file_size
	same "$(held_by file_size)" "rlimit 4096"
	used file_size 4096 4096
	same "$(field .run.outputs.bytes)" 4096
	same "$(brun head -c 9000 /dev/zero | wc -c)" 9000
}

@test "the workload can lower a limit, but not raise it" {
	cell 'descriptors: 64'
	run -0 brun prlimit --nofile=63 true
	run -1 brun prlimit --nofile=65 true
	holds "$output" "Operation not permitted"
}

@test "a tighter limit outside is never raised, and the receipt tells the real one" {
	cell 'descriptors: 500' 'cpu: 1h' 'file_size: 1GiB' 'memory: 8GiB' 'processes: 4000'
	same "$(limit nofile prlimit --nofile=600:700)" "500 500"
	same "$(limit nofile prlimit --nofile=100:200)" "100 200"
	same "$(field .run.isolation.limits.descriptors.value)" 100
	same "$(limit nofile prlimit --nofile=100:700)" "100 500"
	same "$(limit cpu prlimit --cpu=50:60)" "50 60"
	same "$(limit fsize prlimit --fsize=5000000)" "5000000 5000000"
	same "$(limit data prlimit --data=4000000000)" "4000000000 4000000000"
	same "$(limit nproc prlimit --nproc=3000)" "3000 3000"
}

@test "a limit outside stays where the policy sets none" {
	same "$(limit cpu prlimit --cpu=50:60)" "50 60"
}

@test "strict.yaml sets the limits that it shows" {
	run -0 brun -p "$TOP/policy-examples/strict.yaml" sh -c 'echo fine >/tmp/a; cat /tmp/a'
	same "$output" fine
	same "$(field '.run.isolation.limits |
		[.memory, .cpu_seconds, .processes, .descriptors, .file_size | .value]')" \
		"[$((512 << 20)),30,64,256,$((64 << 20))]"
}

@test "strict.yaml holds a command to them" {
	export BULKHEAD_POLICY=$TOP/policy-examples/strict.yaml
	run -1 brun touch file
	holds "$output" "Read-only file system"
	run -1 brun ./consume private 513 0
	same "$output" "consume: mmap: Cannot allocate memory"
	run -0 brun truncate -s 64M /tmp/file
	run -153 brun truncate -s 65M /tmp/file
	ended_by file_size
	brun head -c 2M /dev/zero >/dev/null
	same "$(b-export --stdout "$T/receipt" 2>/dev/null | wc -c)" $((1 << 20))
}

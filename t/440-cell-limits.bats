#!/usr/bin/env bats
# Each limit, tried by a program that would stop soon without it.

load lib
load cell

# limit RESOURCE [WRAPPER...]: the soft and hard limit in the cell.
limit() {
	"${@:2}" b-run -q -o "$T/receipt" prlimit --raw --noheadings --output SOFT,HARD "--$1"
}

@test "by default there are no core files, and processes and descriptors are bounded" {
	same "$(limit core)" "0 0"
	same "$(field '.run.isolation.limits | keys')" '["core_size","descriptors","processes"]'
	same "$(field '.run.isolation.limits | [.processes.value <= 4097,
		.descriptors.value <= 65536, .core_size]')" '[true,true,{"by":"rlimit","value":0}]'
}

@test "cpu ends a command that spins, and not one that waits" {
	cell 'cpu: 1s'
	run -0 brun sleep 1.1
	run -152 brun --timeout 60 sh -c 'while :; do :; done'
	same "$output" "b-run: killed by signal 24 (CPU time limit exceeded)"
	same "$(field .run.isolation.limits.cpu_seconds.value)" 1
	same "$(limit cpu)" "1 2"
}

@test "memory bounds what a process allocates" {
	cell 'memory: 32MiB'
	run -0 brun dd if=/dev/zero of=/dev/null bs=8M count=1
	run -1 brun dd if=/dev/zero of=/dev/null bs=64M count=1
	holds "$output" "memory exhausted"
	same "$(field .run.isolation.limits.memory.value)" $((32 << 20))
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
	napping 0
}

@test "descriptors bounds the open files" {
	cell 'descriptors: 16'
	run -0 brun bash -c 'exec 15</dev/null'
	run -1 brun bash -c 'exec 16</dev/null'
	holds "$output" "Bad file descriptor"
	same "$(field .run.isolation.limits.descriptors.value)" 16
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
	same "$output" "b-run: killed by signal 25 (File size limit exceeded)"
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

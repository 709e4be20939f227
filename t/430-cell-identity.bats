#!/usr/bin/env bats
# What is the same in every cell, and how a policy opts out.

load lib
load cell

@test "the environment is fixed" {
	TERM=vt100 TZ=Asia/Tokyo run -0 brun env
	same "$(sort <<<"$output")" "HOME=/home/cell
LANG=C.UTF-8
LOGNAME=cell
PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin
SHELL=/bin/sh
TZ=UTC
USER=cell"
}

@test "a policy sets variables, replaces fixed ones, and passes the host's by name" {
	cell 'env: {CC: clang, TZ: Asia/Tokyo}' 'host_env: ["CI_*"]'
	CI_JOB=seven OTHER=no run -0 brun sh -c 'echo "$CC $TZ $CI_JOB ${OTHER-unset}"'
	same "$output" "clang Asia/Tokyo seven unset"
}

@test "the host name and the user are fixed" {
	run -0 brun sh -c 'uname -n; cat /etc/hostname /proc/sys/kernel/domainname; id -un; id -gn
		id -u; id -g; pwd; stat -c "%U %a" "$HOME"; stat -c %U .'
	same "${lines[*]}" "bulkhead bulkhead (none) cell cell 1000 1000 /workspace cell 700 cell"
}

@test "a policy chooses another host name and user" {
	cell 'hostname: builder' 'user: ci' 'uid: 4242'
	echo >file
	run -0 brun sh -c 'uname -n; id -un; id -u; echo $USER $LOGNAME; cd && pwd
		stat -c %U /workspace/file; grep -c builder /etc/hosts'
	same "${lines[*]}" "builder ci 4242 ci ci /home/ci ci 1"
	same "$(field .verified.seal)" held
}

@test "the caller's umask and ignored signals stay outside" {
	run -0 bash -c 'umask 077; trap "" INT QUIT HUP PIPE USR1 CHLD
		exec b-run -q grep -E "^(Umask|SigBlk|SigIgn)" /proc/self/status'
	same "$(xargs <<<"$output")" "Umask: 0022 SigBlk: 0000000000000000 SigIgn: 0000000000000000"
}

layout() {
	brun grep -oE '^[0-9a-f]+-' /proc/self/maps
}

@test "addresses are the same in every run" {
	run -0 layout
	[ "${#lines[@]}" -gt 3 ]
	same "$(layout)" "$output"
	same "$(brun cat /proc/self/personality)" 00040000
}

@test "a policy turns ASLR back on, even for a caller that has it off" {
	cell 'aslr: true'
	run -0 setarch -R b-run -q cat /proc/self/personality
	same "$output" 00000000
	[ "$(</proc/sys/kernel/randomize_va_space)" != 0 ] || skip "needs a host with ASLR"
	run -0 layout
	[ "$(layout)" != "$output" ]
}

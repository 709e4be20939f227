#!/usr/bin/env bats
# The two seccomp profiles. The calls here have arguments with which they could do no harm.

load lib
load cell

setup() {
	common_setup
	bring cell-syscall
}

# answers: each line of input is a system call, a colon, and what it must give in the cell.
answers() {
	local table
	table=$(cat)
	run -0 brun sh -c 'while IFS=: read -r call _; do
		echo "$call: $(./cell-syscall $call)"
	done' <<<"$table"
	diff <(echo "$table") <(echo "$output")
}

@test "strict denies what it does not list" {
	answers <<-EOF
		getpid: ok
		name_to_handle_at: ENOSYS
		adjtimex: ENOSYS
		clock_adjtime: ENOSYS
		process_madvise -1: ENOSYS
		personality READ_IMPLIES_EXEC: ENOSYS
		personality 0xffffffff: ok
	EOF
}

@test "compat allows what it does not list" {
	cell 'seccomp: compat'
	answers <<-EOF
		adjtimex: EFAULT
		clock_adjtime: EFAULT
		personality READ_IMPLIES_EXEC: ok
		unshare CLONE_NEWUSER: ok
		clone CLONE_NEWUSER+SIGCHLD: ok
		clone3: EINVAL
		ptrace PTRACE_POKEDATA: ESRCH
	EOF
}

@test "compat is the policy's choice, and breaks the seal" {
	brun true
	strict=$(field .run.isolation.seccomp.sha256)
	cell 'seccomp: compat'
	run -0 b-run -o "$T/receipt" true
	holds "$output" "b-run: seal broken, exit 0, "
	same "$(field '.run.isolation | [.seccomp.profile, .walls.seccomp]')" \
		'["compat","observed"]'
	[ "$(field .run.isolation.seccomp.sha256)" != "$strict" ]
	run -4 b-verify "$T/receipt"
	holds "$output" "the seccomp profile was not the strict one"
}

@test "strict bars new namespaces, but not threads and processes" {
	{
		for kind in USER USER+HIGH USER+CLONE_NEW{NS,PID,NET,IPC,UTS,CGROUP} NS NET; do
			echo "unshare CLONE_NEW$kind: EPERM"
			echo "clone CLONE_NEW$kind+SIGCHLD: EPERM"
		done
		cat <<-EOF
			unshare CLONE_NEWTIME: EPERM
			clone3: ENOSYS
			setns -1: EPERM
			unshare CLONE_FILES: ok
			clone SIGCHLD: ok
		EOF
	} | answers
}

# Standard input is a pipe, so a request that gets past the filter ends in ENOTTY.
@test "both profiles bar terminal injection, whatever the request's high bits" {
	for profile in strict compat; do
		cell "seccomp: $profile"
		answers <<-EOF
			ioctl 0 TIOCSTI: EPERM
			ioctl 0 TIOCSTI+HIGH: EPERM
			ioctl 0 TIOCLINUX: EPERM
			ioctl 0 TIOCLINUX+HIGH: EPERM
			ioctl 0 TCGETS: ENOTTY
			ioctl 0 TIOCGWINSZ: ENOTTY
			ioctl 0 TIOCGWINSZ+HIGH: ENOTTY
			ioctl 0 TIOCMGET: ENOTTY
		EOF
	done
}

@test "strict allows the requests next to those two" {
	for request in 0x541{0,1,3,4,5,6,7,8,9,a,d,e,f} 0x5402 0x5432 0x5512 0x80005412; do
		echo "ioctl 0 $request: ENOTTY"
	done | answers
}

@test "both profiles bar what reaches past namespaces" {
	for profile in strict compat; do
		cell "seccomp: $profile"
		answers <<-EOF
			keyctl -1: EPERM
			add_key: EPERM
			request_key: EPERM
			bpf -1: EPERM
			userfaultfd -1: EPERM
			io_uring_setup: ENOSYS
			socket AF_VSOCK: EAFNOSUPPORT
			socket AF_VSOCK+HIGH: EAFNOSUPPORT
		EOF
	done
}

@test "strict bars mounting, and writing to other processes" {
	answers <<-EOF
		mount: EPERM
		umount2: EPERM
		chroot: EPERM
		open_tree -1: EPERM
		perf_event_open: EPERM
		process_vm_writev: EPERM
		pidfd_getfd -1: EPERM
		ptrace PTRACE_TRACEME: EPERM
		ptrace PTRACE_POKEDATA: ENOSYS
		ptrace PTRACE_ATTACH: ESRCH
	EOF
}

@test "strict allows only the sockets that the network namespace confines" {
	answers <<-EOF
		socket AF_UNIX SOCK_DGRAM: ok
		socket AF_INET SOCK_DGRAM: ok
		socket AF_NETLINK SOCK_DGRAM NETLINK_ROUTE: ok
		socket AF_NETLINK SOCK_DGRAM NETLINK_KOBJECT_UEVENT: EAFNOSUPPORT
		socket AF_NETLINK+HIGH SOCK_DGRAM NETLINK_KOBJECT_UEVENT: EAFNOSUPPORT
		socket AF_PACKET SOCK_DGRAM: EAFNOSUPPORT
		socket AF_ALG SOCK_DGRAM: EAFNOSUPPORT
	EOF
}

@test "a call through another ABI kills the workload" {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86_64"
	run -0 brun ./cell-syscall 39
	same "$output" ok
	run -159 brun ./cell-syscall $((0x40000000 + 39))
	same "$output" "b-run: killed by signal 31 (Bad system call)"
}

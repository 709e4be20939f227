#!/usr/bin/env bats
# The profiles in contrib/, as far as they can be tried with no Docker engine and no AppArmor.

load lib
load cell
load scan

SECCOMP=$TOP/contrib/docker/seccomp.json
APPARMOR=$TOP/contrib/apparmor/bulkhead

# contained PROFILE [FLAG...] COMMAND...: b-run under a profile.
contained() {
	docker-seccomp "$1" b-run -q -o "$T/receipt" "${@:2}"
}

# without FILTER: $T/less.json is the profile, less what this jq filter selects.
without() {
	jq "del(.syscalls[] | $1)" "$SECCOMP" >"$T/less.json"
}

@test "seccomp: under the profile a run's seal holds, and its outputs come back" {
	mkdir old
	touch old/file
	run -0 contained "$SECCOMP" --apply \
		sh -c 'perl -e "rename q(old), q(new) or die" && cat file'
	same "$output" harmless
	same "$(field .verified.seal)" held
	same "$(echo */*)" new/file
}

@test "seccomp: archives and scanners work under it" {
	tar cf "$T/tree.tar" file
	scanner true
	run -0 contained "$SECCOMP" -C "$T/tree.tar" cat file
	same "$output" harmless
	same "$(field .inputs.scan.result)" clean
}

@test "seccomp: it allows all that a strict cell does" {
	sed -n '/strict_allows\[\] =/,/;$/p' "$TOP/common/cell/gen/syscalls.h" |
		grep -o '"[^"]*"' | tr -d '"' | xargs -n1 | sort >"$T/strict"
	grep -qx openat "$T/strict"
	same "$(jq -r '.syscalls[].names[]' "$SECCOMP" | sort | comm -13 - "$T/strict")" ""
}

@test "seccomp: it allows nothing that every cell refuses" {
	local call
	for call in keyctl bpf userfaultfd io_uring_setup perf_event_open open_by_handle_at; do
		same "$call $(docker-seccomp "$SECCOMP" cell-syscall "$call" 0 0 0)" "$call ENOSYS"
	done
	same "$(docker-seccomp "$SECCOMP" cell-syscall socket 40 1 0)" ENOSYS
	same "$(docker-seccomp "$SECCOMP" cell-syscall socket 2 1 0)" ok
}

@test "seccomp: what Docker's own profile refuses is needed" {
	local call
	for call in unshare mount pivot_root; do
		without ".names[] | select(. == \"$call\")"
		run -125 contained "$T/less.json" true
		same "$(field .status)" unsealed
	done
	without 'select(.args[0].value == 262144)'
	run -125 contained "$T/less.json" true
	holds "$output" "can't turn ASLR off"
}

# parse: compile standard input, and load nothing. AppArmor 3 knows no user namespaces, so there
# the rest of the profile is checked.
parse() {
	local old='s|abi/4.0|abi/3.0|; /^ *userns,$/d'
	[ ! -e /etc/apparmor.d/abi/4.0 ] || old=
	sed "$old" | apparmor_parser --skip-kernel-load --skip-cache --quiet "$@"
}

@test "AppArmor: the profile compiles" {
	need apparmor_parser
	run -0 parse <"$APPARMOR"
	run -0 --separate-stderr parse --names <"$APPARMOR"
	same "$output" bulkhead
	run -1 parse < <(sed 's/flags=(unconfined)/flags=(unknown)/' "$APPARMOR")
}

#!/usr/bin/env bats
# A read-only workspace, a cell with no /proc, and waived walls.

load lib
load cell

# As a container's runtime does.
MASKED='mount --bind /dev/null /proc/keys'

@test "read_only bars every write to the workspace, with either layer, and no other" {
	mkdir dir
	echo kept >file
	for layer in auto copy; do
		cell "layer: $layer" 'read_only: true'
		run -0 brun sh -c 'cat file; touch /tmp/a ~/a || exit
			{ touch new; tee -a file; rm file; chmod 0 file; mv dir moved; } 2>&1 |
			grep -c "Read-only file system"'
		same "${lines[*]}" "kept 5"
		same "$(field '.run.outputs.tree == .inputs.root, .verified.seal')" $'true\nheld'
	done
	cell 'read_only: false'
	brun touch new
}

@test "a cache in a read-only workspace can be written" {
	cell 'read_only: true'
	brun --cache a:build sh -c 'echo kept >build/file'
	run -1 brun --cache a:build sh -c 'cat build/file; touch new'
	same "${lines[0]}" kept
	holds "${lines[1]}" "Read-only file system"
}

@test "with proc: false there is no /proc, a build works, and the seal holds" {
	need cc
	echo 'int main(void) { return 7; }' >main.c
	run -0 brun test -e /proc/self
	cell 'proc: false'
	run -7 brun sh -ec 'test ! -e /proc/self; cc main.c; ./a.out'
	same "$(field '[.decision.grant.cell.proc, .verified.seal]')" '[false,"held"]'
	brun true
	same "$(field .run.exe.sha256)" "$(sha256 <"$(field .run.exe.path)")"
}

@test "without /proc, directories can be renamed in a copy" {
	need /usr/bin/perl
	mkdir -p old/sub
	cell 'proc: false' 'layer: copy'
	brun --apply /usr/bin/perl -e 'chdir "old"; rename "../old", "../new" or die $!'
	same "$(find . | sort | xargs)" ". ./new ./new/sub"
}

# Only a mask from a more privileged namespace binds the cell.
@test "where the host's /proc is masked, only a cell without one can be made" {
	run -125 mounted "$MASKED" b-run -q true
	holds "$output" "proc: false"
	cell 'proc: false'
	run -0 mounted "$MASKED" b-run -q -o "$T/receipt" true
	same "$(field .verified.seal)" held
}

@test "a wall that can't be raised stops the run, unless that very wall is waived" {
	local case wall
	for case in net_ns:0x40000000 ipc_ns:0x8000000 uts_ns:0x4000000 cgroup_ns:0x2000000 \
		landlock:landlock_create_ruleset seccomp:seccomp,fail:prctl=22; do
		wall=${case%%:*} fault=fail:${case#*:}
		[[ $wall != *_ns ]] || fault="fail:clone&${case#*:},fail:unshare&${case#*:}"
		cell 'waive: [limits]'
		run -125 cell-hobble "$fault" b-run -q -o "$T/receipt" echo ran
		same "$(field .run.wall)" "$wall"
		cell "waive: [$wall]"
		run -0 cell-hobble "$fault" b-run -q -o "$T/receipt" echo ran
		same "$wall $output" "$wall ran"
		same "$(field ".run.isolation.walls.$wall, .verified.seal")" $'waived\nbroken'
	done
}

@test "a waiver shows in the closing line and the verifier's text, and fails seal=held" {
	cell 'waive: [landlock]'
	run -0 cell-hobble fail:landlock_create_ruleset b-run -o "$T/receipt" true
	holds "$output" "seal broken"
	run -0 b-verify --text --require seal=any "$T/receipt"
	holds "$output" landlock
	run ! b-verify --require seal=held "$T/receipt"
	holds "$output" "broken"
}

@test "the other walls stand when one is waived" {
	cell 'waive: [net_ns, landlock]'
	run -0 cell-hobble fail:landlock_create_ruleset b-run -q sh -c 'touch /usr/new 2>&1
		grep ^Seccomp: /proc/self/status; uname -n'
	holds "${lines[0]}" "Read-only file system"
	same "${lines[*]:1}" $'Seccomp:\t2 bulkhead'
}

@test "the walls that hide the host's files can't be waived" {
	for wall in user_ns mount_ns pid_ns pivot_root; do
		cell "waive: [$wall]"
		run -125 brun true
		holds "$output" "\"$wall\" is not net_ns, "
	done
}

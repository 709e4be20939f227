#!/usr/bin/env bats
# Checkouts whose repository is not the .git folder at their top.

load lib
load files

# repository DIRECTORY: with one commit, named after it.
repository() {
	git init -q -b trunk "$1"
	echo one >"$1/file"
	git -C "$1" add .
	git -C "$1" commit -qm "${1##*/}"
}

setup() {
	common_setup
	need /usr/bin/git
	git config --global user.name test
	git config --global user.email test@example.org
	git config --global protocol.file.allow always
	repository "$T/main"
}

with_submodule() {
	repository "$T/part"
	git -C "$T/main" submodule -q add "$T/part" lib/part
	git -C "$T/main" commit -qm second
}

# git_agrees [FLAG...]: git says in the cell what it says here, and the receipt names the commit.
git_agrees() {
	local script='git status --porcelain --branch; git log --format="%H %s"; git diff
		git describe --always --tags; git submodule status
		git ls-files --recurse-submodules'
	run -0 brun "$@" sh -ec "$script"
	same "$output" "$(sh -ec "$script")"
	same "$(field .inputs.commit)" "$(git rev-parse HEAD)"
}

@test "in a worktree, git says what it says outside" {
	git -C "$T/main" tag v1
	git -C "$T/main" worktree add -q -b side "$T/work"
	git commit -q --allow-empty -m second
	echo two | tee file >new
	git_agrees
	git_agrees --host-path
	git pack-refs --all
	git checkout -q --detach
	git_agrees
}

@test "a commit in a worktree works, and does not reach the repository outside" {
	git -C "$T/main" worktree add -q -b side "$T/work"
	before=$(cd "$T/main" && view && cat "$T/work/.git")
	run -0 --separate-stderr brun --apply \
		sh -ec 'echo two >file; git commit -qam second; git log --format=%s'
	same "${lines[*]}" "second main"
	same "$(cd "$T/main" && view && cat "$T/work/.git")" "$before"
	same "$(git status --porcelain)" " M file"
}

@test "in a worktree of a bare repository" {
	git clone -q --bare "$T/main" "$T/bare.git"
	git -C "$T/bare.git" worktree add -q "$T/work" trunk
	git_agrees
}

@test "in a project with a submodule" {
	with_submodule
	cd "$T/main"
	echo two >lib/part/file
	git_agrees
}

@test "in the submodule alone" {
	with_submodule
	cd "$T/main/lib/part"
	echo two >file
	git_agrees
}

@test "in a worktree with a submodule" {
	with_submodule
	git -C "$T/main" worktree add -q -b side "$T/work"
	git submodule -q update --init
	echo two >lib/part/file
	git_agrees
}

@test "a worktree whose repository is gone still runs" {
	git -C "$T/main" worktree add -q -b side "$T/work"
	rm -rf "$T/main"
	run -0 brun cat file
	same "$output" one
	same "$(field .inputs.commit)" null
}

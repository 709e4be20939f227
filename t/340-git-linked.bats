#!/usr/bin/env bats
# Worktrees and submodules, whose .git is a file that names a directory elsewhere.

load lib
load files

setup() {
	common_setup
	need git
	printf '[user]\nname = t\nemail = t@example.org\n[protocol "file"]\nallow = always\n' \
		>"$HOME/.gitconfig"
	repository "$T/main"
}

repository() {
	git init -q -b trunk "$1"
	echo "${1##*/}" >"$1/file"
	git -C "$1" add file
	git -C "$1" commit -qm "in ${1##*/}"
}

# submodule REPOSITORY PATH URL
submodule() {
	git -C "$1" submodule -q add "$3" "$2"
	git -C "$1" commit -qm "add $2"
}

# Git says the same in the cell as here, and can commit there; and the host's is left alone.
git_works() {
	local before look='git status --short --branch && git log --format="%H %s" && git fsck'
	echo edited >>file
	run -0 sh -c "$look"
	local outside=$output
	before=$(cd "$T/main" && fingerprint)
	run -0 brun sh -c "$look"
	same "$output" "$outside"
	same "$(field '.inputs | [.git, .commit, .gitdir] | join(" ")')" \
		"history $(git rev-parse HEAD) $(git rev-parse --absolute-git-dir)"
	same "$(field .inputs.source)" "$(listing -name .git -prune -o | sum)"
	run -0 brun sh -c 'git -c user.name=c -c user.email=c@example.org commit -qam inside &&
		git status --short && git log -1 --format=%s'
	same "$output" inside
	same "$(cd "$T/main" && fingerprint)" "$before"
}

not_followed() {
	admit
	same "$(input '[.git, .gitdir, .commit]')" '["pointer",null,null]'
}

@test "git works in a worktree, which sees nothing of the others" {
	git -C "$T/main" worktree add -q "$T/tree"
	git -C "$T/main" worktree add -q "$T/other"
	touch "$T/main/staged"
	git -C "$T/main" add staged
	cd "$T/tree"
	git_works
	brun sh -c 'test ! -e .git/worktrees && ! grep -q staged .git/index'
	run -0 b-admit diff "$T/receipt"
}

@test "git works in a worktree of a bare repository with packed references" {
	git clone -q --bare "$T/main" "$T/bare.git"
	git -C "$T/bare.git" worktree add -q "$T/a tree" trunk
	git -C "$T/bare.git" gc -q
	cd "$T/a tree"
	git_works
}

@test "git works in a submodule that has one of its own, and in their superproject" {
	repository "$T/lib"
	repository "$T/inner"
	submodule "$T/lib" inner "$T/inner"
	submodule "$T/main" 'a #lib' "$T/lib"
	git -C "$T/main" submodule -q update --init --recursive
	cd "$T/main/a #lib"
	git_works
	run -0 brun git -C inner log --format=%s
	same "$output" "in inner"
	cd "$T/main"
	run -0 brun git status --short
	same "$output" "$(git status --short)"
	same "$(field .inputs.gitdir)" null
}

@test "git works in a worktree that has a submodule" {
	repository "$T/lib"
	submodule "$T/main" lib "$T/lib"
	git -C "$T/main" worktree add -q "$T/tree"
	cd "$T/tree"
	git submodule -q update --init
	git_works
	run -0 brun git -C lib log --format=%s
	same "$output" "in lib"
}

@test "a new commit outside is seen by the next run" {
	git -C "$T/main" worktree add -q "$T/tree"
	cd "$T/tree"
	ballast
	settle
	brun true
	git -C "$T/main" commit -q --allow-empty -m later
	run -0 brun git log -1 --format=%s trunk
	same "$output" later
}

@test "a pointer to a repository that does not point back is not followed" {
	repository "$T/lib"
	submodule "$T/main" lib "$T/lib"
	git -C "$T/main" worktree add -q "$T/tree"
	for target in .git .git/worktrees/tree .git/modules/lib nowhere; do
		echo "gitdir: $T/main/$target" >.git
		not_followed
	done
	admit -C "$T/tree"
	same "$(input .git)" history
}

@test "a made-up git directory can't name the repository" {
	mkdir -p worktrees/fake
	echo "gitdir: worktrees/fake" >.git
	echo "$PWD/.git" >worktrees/fake/gitdir
	echo "$T/main/.git" >worktrees/fake/commondir
	not_followed
	ln -s "$T/main/.git/"{HEAD,objects,refs} .
	admit
	same "$(blob "$(input .root)" | grep -c ' \.git/objects/')" 0
}

@test "a workspace inside a repository's own directory is not its worktree" {
	mkdir -p "$T/main/.git/scratch/work"
	cd "$T/main/.git/scratch/work"
	echo "gitdir: ." >.git
	echo "$PWD/.git" >gitdir
	not_followed
}

@test "a link can't make a lost worktree's place lead to the workspace" {
	git -C "$T/main" worktree add -q "$PWD/lost"
	mv lost/.git .
	rm -r lost
	ln -s . lost
	not_followed
}

@test "excludes and budgets hold for the git directory" {
	git -C "$T/main" worktree add -q "$T/tree"
	cd "$T/tree"
	mkdir "$T/main/.git/lfs"
	truncate -s 65G "$T/main/.git/lfs/huge"
	run -126 brun true
	holds "$output" ".git: over the bytes budget of 68719476736, at lfs/huge"
	brun --exclude .git/lfs git status --short
	brun --exclude .git test ! -e .git
	truncate -s 1M "$T/main/.git/lfs/huge" big
	policy <<<$'default: allow\nadmit: {bytes: 2MiB}'
	run -126 brun true
	holds "$output" "over the bytes budget of 2097152, at .git/"
}

@test "an export from a worktree writes its files, and leaves its .git alone" {
	git -C "$T/main" worktree add -q "$T/tree"
	cd "$T/tree"
	run -0 brun --apply sh -c 'echo new >file && git add file'
	holds "$output" "protected file"
	same "$(git status --short)" " M file"
}

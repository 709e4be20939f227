#!/usr/bin/env bats
# Wherever a workspace lies, and whatever is in it, a build gives the same.

load lib
load cell

setup() {
	common_setup
	need make
	mkdir src "$T/mount"
	echo hello >src/word
	printf 'out: src/word\n\t@tr a-z A-Z <$< | tee $@\n' >Makefile
	brun make >/dev/null
	ROOTS=$(field '.inputs.root, .run.outputs.tree')
}

# The last receipt tells of the same trees, before and after, as the one from setup.
built_the_same() {
	same "$(field '.inputs.root, .run.outputs.tree')" "$ROOTS"
	same "$(field .verified.seal)" held
}

@test "a workspace under /tmp, /var/tmp or /dev/shm leaves the cell's own empty" {
	for top in /tmp /var/tmp /dev/shm; do
		dir=$(mktemp -d -p "$top")
		cp -R . "$dir"
		run brun -C "$dir" --out out sh -c "make; ls -A $top"
		made=$(cat "$dir/out") || true
		rm -r "$dir"
		same "$status $output $made" "0 HELLO HELLO"
		built_the_same
	done
}

@test "a workspace behind a link, entered or named" {
	ln -s work "$T/link"
	ln -s "$T" "$T/above"
	for dir in "$T/link" "$T/above/link"; do
		(cd "$dir" && brun --out out make)
		built_the_same
		rm out
		(cd / && brun -C "$dir" --out out make)
		built_the_same
		rm out
	done
}

@test "a workspace without write permission is writable in the cell" {
	chmod -R a-w .
	run -0 brun make
	same "$output" HELLO
	built_the_same
}

@test "so is one on a read-only mount, where only an export fails" {
	local mount='mount --bind . "$T/mount"; mount -o remount,bind,ro "$T/mount"; cd "$T/mount"'
	run -0 mounted "$mount" b-run -q -o "$T/receipt" make
	same "$output" HELLO
	built_the_same
	run -125 mounted "$mount" b-run -q -o "$T/receipt" --out out make
	holds "$output" "Read-only file system"
	b-export -q -C . "$T/receipt"
	same "$(<out)" HELLO
}

# Build, export, edit without changing the size, and build again.
AGAIN='b-run -q -o "$T/receipt" --out out make; cat out; rm out
	echo world >src/word; b-run -q make'

@test "a workspace on tmpfs, even one that is mounted noexec" {
	run -0 mounted 'mount -t tmpfs -o noexec tmpfs "$T/mount"; cp -R . "$T/mount"
		cd "$T/mount"' sh -ec "$AGAIN
		printf '#!/bin/sh\necho ran\n' >tool; chmod +x tool; b-run -q ./tool"
	same "${lines[*]}" "HELLO HELLO WORLD ran"
	built_the_same
}

@test "a workspace on overlayfs, with a whiteout and a file that gets copied up" {
	touch removed
	run -0 mounted 'mount -t tmpfs tmpfs "$T/mount"; cd "$T/mount"; mkdir upper work merged
		mount -t overlay -o "lowerdir=$T/work,upperdir=upper,workdir=work" none merged
		cd merged; rm removed' sh -ec "$AGAIN"
	same "${lines[*]}" "HELLO HELLO WORLD"
	built_the_same
	same "$(<src/word)" hello
}

@test "a workspace with another file system mounted inside it" {
	run -0 mounted 'mount -t tmpfs tmpfs src; echo hello >src/word' sh -ec "$AGAIN"
	same "${lines[*]}" "HELLO HELLO WORLD"
	built_the_same
}

@test "a workspace and a state directory whose own names are odd" {
	for name in 'a b' $'a\nb' $'caf\xe9' 'a,b:c\d=e"'; do
		cp -R . "$T/mount/$name"
		export BULKHEAD_HOME="$T/mount/$name.state"
		b-seal pubkey >/dev/null 2>&1
		(cd "$T/mount/$name" && brun --out out make)
		built_the_same
		same "$(<"$T/mount/$name/out")" HELLO
	done
}

@test "git and tar see odd names as they do outside" {
	need /usr/bin/git
	for name in 'a b' $'a\nb' $'caf\xe9' -n; do
		mkdir -- "$name"
		echo "$name." >"./$name/$name"
	done
	local script='git init -q; git add .; git write-tree; tar -c --sort=name --exclude=.git . |
		tar -t'
	run -0 brun sh -ec "$script"
	same "$output" "$(sh -ec "$script")"
}

@test "a live socket, a FIFO and unreadable files neither stall a build nor suffer by it" {
	serve "$PWD/socket"
	mkfifo fifo
	run -0 brun --apply make
	built_the_same
	rm out
	mkdir -m 0 closed
	install -m 0 /dev/null secret
	run -0 brun --apply sh -c 'make; grep -r nothing . || echo $?'
	same "${lines[*]: -2}" "HELLO 1"
	same "$(stat -c '%F %a' closed secret)" $'directory 0\nregular empty file 0'
	test -p fifo
	same "$(cell-socket call "$PWD/socket")" hello
}

#!/usr/bin/env bats
# Renaming a directory of the snapshot, which overlayfs alone refuses.

load lib
load files

setup() {
	common_setup
	need /usr/bin/perl
	mkdir -p old/sub/deep old/empty other vacant
	echo one >old/file
	echo two >old/sub/deep/file
	echo three >other/file
	install -m 755 /dev/null old/tool
	ln -s sub/deep/file old/link
	# mv would hide a refusal by copying.
	printf '#!/usr/bin/perl\nrename $ARGV[0], $ARGV[1] or print "$!\\n"\n' >ren
	chmod +x ren
	find . -exec touch -h -d '2001-02-03 04:05:06.123456789' {} +
}

# as_outside SCRIPT: it prints the same in the cell, and what is applied is the same tree.
as_outside() {
	local expected
	cp -a . "$T/outside"
	expected=$(cd "$T/outside" && bash -ec "$1")
	run -0 brun --apply bash -ec "$1"
	same "$output" "$expected"
	same "$(view)" "$(cd "$T/outside" && view)"
	same "$(field '.run.outputs.tree, .verified.seal')" "$(admit && input .root)"$'\nheld'
}

@test "a directory moves with all that is in it" {
	as_outside './ren old new; find . | sort; cat new/link'
	same "$(ls)" $'new\nother\nren\nvacant'
}

@test "times and modes move with it" {
	as_outside './ren old other/new; find other/new -printf "%p %m %T@\n" | sort'
	same "$(date -ur other/new/sub/deep/file +%Y.%N)" 2001.123456789
}

@test "a nested directory moves out, then its parent moves into it, and both move back" {
	as_outside './ren old/sub sub; ./ren old sub/deep/old; find . | sort
		./ren sub/deep/old old; ./ren sub old/sub'
	test -f old/sub/deep/file
}

@test "a directory that has been edited moves as it is, and its name can be used again" {
	as_outside 'rm old/file; echo more >>old/sub/deep/file; mkdir old/made; mkfifo old/fifo
		chmod 700 old/sub; ./ren old new; rm new/fifo; mkdir old; stat -c %a new/sub
		find . | sort'
}

@test "a directory replaces an empty one; other renames fail as they do outside" {
	as_outside './ren old other; ./ren old other/file; ./ren old old/sub/in; ./ren gone new
		./ren old gone/new; ./ren old old; ./ren old/. new; ./ren old vacant
		ls -A . vacant'
	same "${lines[0]}" "Directory not empty"
}

@test "paths may be absolute, end in a slash, climb, or pass through a link" {
	ln -s old/sub way
	as_outside './ren way/deep way/deeper; ./ren "$PWD/old" "$PWD/new"; ./ren vacant/ free/
		cd new; ../ren ../other ../another; cd ..; ./ren way road; find . | sort'
}

@test "odd names move" {
	(cd old && odd_names)
	as_outside 'for dir in old/*.d; do ./ren "$dir" "$dir.moved"; done; ./ren old new'
}

@test "a directory that is closed or read-only moves, and stays so" {
	as_outside 'chmod 0 old/sub/deep/file old/sub/deep; chmod 555 old/sub; ./ren old new
		stat -c %a new/sub new/sub/deep; chmod -R u+rwX new; cat new/link'
}

@test "a file that is open goes along" {
	as_outside 'exec 7>>old/file 8<old/sub/deep/file; ./ren old new; echo late >&7
		cat new/file - <&8'
	same "${lines[*]}" "one late two"
}

@test "many processes rename at once" {
	for n in $(seq 12); do cp -a old "dir$n"; done
	as_outside 'for n in $(seq 12); do ./ren dir$n moved$n & done; wait; ls'
}

@test "a rename out of the workspace still crosses devices, and changes nothing" {
	run -0 brun ./ren old /tmp/new
	same "$output" "Invalid cross-device link"
	same "$(field .run.outputs.tree)" "$(field .inputs.root)"
}

@test "it works in a snapshot with a layer of differences" {
	ballast
	brun true
	rm old/file
	echo new >old/sub/added
	as_outside './ren old new; find new | sort'
}

@test "git mv" {
	need /usr/bin/git
	git init -q
	git add .
	git -c user.name=test -c user.email=test@example.org commit -qm first
	run -0 brun sh -ec 'git mv old/sub other; git mv other new; git status --porcelain'
	same "$output" $'R  other/file -> new/file\nR  old/sub/deep/file -> new/sub/deep/file'
}

@test "Node's renameSync, and its rename on another thread" {
	need /usr/bin/node
	as_outside '/usr/bin/node -e "fs.renameSync(\"old\", \"new\")
		fs.promises.rename(\"other\", \"new/other\")"; find . | sort'
}

@test "Python's rename between descriptors, and an exchange of two directories" {
	need /usr/bin/python3
	cat >swap.py <<-'END'
		import ctypes, os
		old, other = os.open("old", os.O_RDONLY), os.open("other", os.O_PATH)
		os.rename("sub", "moved", src_dir_fd=old, dst_dir_fd=other)
		AT_FDCWD, NOREPLACE, EXCHANGE = -100, 1, 2
		for flag in NOREPLACE, EXCHANGE:
		    print(ctypes.CDLL(None).renameat2(AT_FDCWD, b"old", AT_FDCWD, b"vacant", flag))
	END
	as_outside '/usr/bin/python3 swap.py; find . | sort'
	same "${lines[*]:0:2}" "-1 0"
}

#!/usr/bin/env bats
# The writable layer, and the executable that the cell runs.

load lib
load cell

EDIT='cat kept; echo new >changed; echo made >made; rm removed; mv dir moved; cat moved/file'

fill() {
	mkdir dir
	for file in kept changed removed dir/file; do
		echo "$file" >"$file"
	done
}

tree() {
	find . -printf '%p %y %m %s %T@\n' | sort
	find . -type f -exec cat {} +
}

@test "the user's tree is never written, and the next run starts afresh, with either layer" {
	fill
	before=$(tree)
	for layer in auto auto copy copy; do
		cell "layer: $layer"
		run -0 brun sh -ec "$EDIT"
		same "${lines[*]}" "kept dir/file"
		same "$(tree)" "$before"
		field .run.outputs.root >>"$T/roots"
	done
	same "$(field .run.isolation.layer)" copy
	same "$(uniq "$T/roots" | wc -l)" 1
}

@test "the layer is an overlay where that can mount" {
	case $(stat -f -c %T "$T") in
	ext2/ext3 | xfs | btrfs) ;;
	*) skip "needs a file system that overlayfs can write to" ;;
	esac
	run -0 brun stat -f -c %T .
	same "$output" overlayfs
	same "$(field .run.isolation.layer)" overlay
}

@test "with the state directory on overlayfs, the layer is a copy and the seal holds" {
	fill
	brun sh -ec "$EDIT"
	changes=$(field .run.outputs.root)
	mkdir "$T/mount"
	BULKHEAD_KEY=$T/state/keys/signing.pem BULKHEAD_HOME=$T/mount/merged/state \
		run -0 mounted 'mount -t tmpfs tmpfs "$T/mount"; cd "$T/mount"
			mkdir lower upper work merged
			mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged
			cd "$T/work"' b-run -q -o "$T/receipt" sh -ec "$EDIT"
	same "${lines[*]}" "kept dir/file"
	same "$(field '[.run.isolation.layer, .verified.seal]')" '["copy","held"]'
	same "$(field .run.outputs.root)" "$changes"
	same "$(<changed)" changed
}

@test "a proposal's cwd is where the command starts, unless it passes through a link" {
	mkdir -p real/sub
	ln -s /usr link
	propose() { admitted <<<"$1" | finished --stdio 6,7,7 6</dev/null 7>"$T/live"; }
	run -0 propose '{"argv":["pwd"],"cwd":"real/sub"}'
	same "$(<"$T/live")" /workspace/real/sub
	run -2 propose '{"argv":["pwd"],"cwd":"link"}'
	holds "$output" "cwd link: it passes through a symbolic link; name the real folder"
	same "$(<"$T/live")" ""
}

@test "a bare name resolves on the cell's PATH, never in the workspace or on the caller's" {
	printf '#!/bin/sh\necho impostor\n' | tee uname >only-here
	chmod +x uname only-here
	PATH=.:$PWD:$PATH run -0 brun uname
	same "$output" Linux
	PATH=.:$PWD:$PATH run -127 brun only-here
	same "${lines[0]}" "b-run: only-here: not found on the cell's PATH; \
if it is a file of the workspace, write ./only-here"
	run -0 brun ./only-here
	same "$output" impostor
}

@test "the receipt has the executable's path and digest, the second time too" {
	for _ in hashed remembered; do
		brun bash -c :
		path=$(field .run.exe.path)
		same "${path##*/}" bash
		same "$(field .run.exe.sha256)" "$(sha256 <"$path")"
	done
}

@test "the digest follows a file of the workspace, and is taken before the command runs" {
	for version in 1 2; do
		{ echo "#!/bin/sh" && echo "echo $version; echo >\$0; exit" && seq 50000; } >tool
		chmod +x tool
		touch -d 2020-01-01 tool
		run -0 brun ./tool
		same "$output" "$version"
		same "$(field '.run.exe | .path, .sha256')" "/workspace/tool"$'\n'"$(sha256 <tool)"
	done
}

@test "the digest follows a system file that changes but keeps its inode, size and time" {
	[[ -d /usr/local/bin && $TOP != /usr/local/bin/* ]] || skip "needs /usr/local/bin"
	run -0 mounted 'mount -t tmpfs -o mode=755 tmpfs /usr/local/bin' sh -ec '
		tool=/usr/local/bin/tool
		for version in 1 2; do
			{ echo "exit # $version" && seq 50000; } >$tool
			chmod 755 $tool
			touch -d 2020-01-01 $tool
			sum=$(sha256sum <$tool | cut -d" " -f1) && echo "$sum"
			# A digest is remembered only once the file has been still for a moment.
			for _ in $(seq 100); do
				b-run -q -o "$T/receipt$version" tool
				[ -z "$(find "$BULKHEAD_HOME/store" -lname "$sum")" ] || break
				sleep 0.1
			done
		done'
	same "$(field .run.exe.sha256 "$T/receipt1")" "${lines[0]}"
	same "$(field .run.exe.sha256 "$T/receipt2")" "${lines[1]}"
	same "$(find "$BULKHEAD_HOME/store/digests" -lname "${lines[0]}" -o -lname "${lines[1]}" |
		wc -l)" 2
}

@test "a link is followed as the cell sees it, not as the host does" {
	printf '#!/bin/sh\necho ran\n' | tee real >"$T/outside"
	chmod 755 real "$T/outside"
	ln -s /workspace/real inner
	ln -s "$T/outside" outer
	run -0 brun ./inner
	same "$(field .run.exe.sha256)" "$(sha256 <real)"
	run -127 brun ./outer
	same "$output" "b-run: /workspace/outer: no such file in the cell"
}

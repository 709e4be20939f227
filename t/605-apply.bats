#!/usr/bin/env bats
# Outputs: finding every change in the writable layer, however hostile, and --apply.

load lib
load files

NOT_KEPT="b-run: the command's changes were not kept"

@test "run.outputs is the manifest of changes, and the digest of the tree they give" {
	echo one | tee changed gone rewritten >same
	touch -d @1000000000 rewritten
	brun --apply sh -ec 'echo two >changed; rm gone; mkdir new; echo one >rewritten; cat same
		touch -d @1000000000 rewritten'
	same "$(blob "$(field .run.outputs.root)")" "f $(echo two | sum) 4 changed
- $(sum </dev/null) 0 gone
d $(sum </dev/null) 0 new"
	same "$(field .run.outputs.tree)" "$(listing | sum)"
}

@test "--apply exports every change: deletions, modes and changes of type" {
	local script='rm -r gone tree to-* again; chmod +x tool; mkdir to-dir again; touch again/new
		echo file | tee to-file >to-dir/file; ln -s kept to-link; mv old new'
	mkdir -p tree/sub to-file/sub to-link again old
	touch gone kept tool tree/sub/file to-file/sub/file to-link/file again/old old/file
	ln -s tree to-dir
	cp -a . "$T/auto"
	cp -a . "$T/copy"
	sh -ec "$script"
	for layer in auto copy; do
		use_layer "$layer"
		brun -C "$T/$layer" --apply sh -ec "$script"
		same "$(cd "$T/$layer" && view)" "$(view)"
	done
}

@test "odd names come out as they were made" {
	(mkdir "$T/truth" && cd "$T/truth" && odd_names)
	brun --apply bash -ec "$(declare -f odd_names); odd_names"
	listing | cmp - <(cd "$T/truth" && listing)
	brun --out $'latin\xe9.d' --out $'new\nline.d' --out '[x]*.d' true
	same "$(field .run.outputs.declared.files)" 3
	brun --apply find . -mindepth 1 -delete
	same "$(ls -A)" ""
}

applies_random_edits() {
	use_layer "$1"
	ballast
	edit 1 30
	cp -a . "$T/truth"
	for seed in {20..31}; do
		in_cell --apply "edit $seed 10"
		(cd "$T/truth" && edit "$seed" 10)
		same "seed $seed: $(view)" "seed $seed: $(cd "$T/truth" && view)"
	done
	same "$(field .run.outputs.tree)" "$(listing | sum)"
}

@test "random edits in an overlay, applied, give the tree that they give outside" {
	applies_random_edits auto
}

@test "random edits in a copy, applied, give the tree that they give outside" {
	applies_random_edits copy
}

@test "set-uid bits, mode 000, hard links and FIFOs come out harmless" {
	umask 022
	for layer in auto copy; do
		use_layer "$layer"
		mkdir "$T/$layer"
		cd "$T/$layer"
		touch was-file
		brun --apply sh -ec 'mkdir -p closed/in; echo one >closed/in/file; echo two >setuid
			ln setuid twin; rm was-file; mkfifo fifo was-file; chmod 6777 setuid
			chmod 0 closed/in/file closed/in closed .'
		same "$(find . -mindepth 1 -printf '%P:%m\n' | sort | xargs)" \
			"closed/in/file:644 closed/in:755 closed:755 setuid:755 twin:755"
		same "$(cat closed/in/file twin)" $'one\ntwo'
		same "$(find "$BULKHEAD_HOME/store/blobs" -type f ! -perm 600)" ""
		eventually no_scratch_left
	done
}

@test "a sparse file of 1 TiB fails the run, and is cleared away" {
	run -1 brun --apply sh -c 'touch small; truncate -s 1T huge'
	same "$output" "$NOT_KEPT: over the bytes budget of 68719476736, at huge"
	same "$(field '[.status, .run.exit, .run.outputs]')" '["failed",0,null]'
	same "$(ls -A)" ""
	eventually no_scratch_left
	brun --apply truncate -s 1M huge
	same "$(stat -c %s huge)" 1048576
}

@test "3,000 levels fail the run, and are cleared away" {
	run -1 brun --apply sh -ec 'mkdir -p "$0"; chmod 0 d/d/d' "$(printf 'd/%.0s' {1..3000})"
	holds "$output" "$NOT_KEPT: over the depth budget of 256, at d/"
	same "$(ls -A)" ""
	eventually no_scratch_left
	brun --apply mkdir -p "$(printf 'd/%.0s' {1..256})"
	same "$(find d | wc -l)" 256
}

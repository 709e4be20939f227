#!/usr/bin/env bats
# b-export: what it checks, how it writes, and the streams that it prints.

load lib
load files

ELSEWHERE="move it away, or export into an empty directory with b-export -C"
CHANGED="has changed since the run took its inputs, and is not overwritten; $ELSEWHERE"
BLOCKED="a symbolic link or a file stands in place of its folder; $ELSEWHERE"

# fails_whole STATUS MESSAGE [FLAG...]: the export fails like this, and the tree is untouched.
fails_whole() {
	local before
	before=$(fingerprint)
	run "-$1" b-export "${@:3}" "$T/receipt"
	holds "$output" "$2"
	same "$(fingerprint)" "$before"
}

@test "it writes what was declared, or what --out covers, or with --apply everything" {
	brun --out one touch one two.a two.b three
	rm one
	run -0 b-export "$T/receipt"
	same "$output" "b-export: wrote 1 file and deleted 0 in $PWD"
	same "$(echo *)" one
	b-export --out 'two.*' "$T/receipt"
	same "$(echo *)" "one two.a two.b"
	b-export --apply "$T/receipt"
	same "$(echo *)" "one three two.a two.b"
	run -0 b-export --apply "$T/receipt"
	same "$output" "b-export: wrote 0 files and deleted 0 in $PWD"
}

@test "it says when there is nothing of the kind to write" {
	brun touch made
	fails_whole 2 "the run declared no outputs; say --apply, or --out PATH"
	fails_whole 2 "other: the run changed and declared no such path in $PWD" --out other
	fails_whole 2 '--out: "../made" is not beneath the workspace' --out ../made
	policy <<<'default: deny'
	run -126 brun touch made
	fails_whole 3 "the receipt holds no outputs: nothing ran, or they were not kept" --apply
}

@test "only the operator says where outputs go" {
	brun touch made
	mkdir "$T/other"
	cd "$T/other"
	fails_whole 2 "the run's workspace was $T/work; go there, or say where to write with -C" \
		--apply
	b-export -C . --apply "$T/receipt"
	same "$(ls . ../work)" $'.:\nmade\n\n../work:'
}

@test "in a pipeline it passes receipts on, and writes beneath each request's dir" {
	mkdir one two
	printf '{"argv":["touch","made"],"dir":"%s"}\n' one two | b-canon | b-policy --out made |
		b-admit | b-cell | b-seal | tee "$T/before" | b-export >"$T/after"
	cmp "$T/before" "$T/after"
	same "$(echo ./*/*)" "./one/made ./two/made"
}

@test "a damaged or lost blob stops the whole export" {
	touch gone
	brun sh -c 'echo first >a; echo last >z; rm gone'
	local path
	for digest in "$(echo last | sum)" $(field '.inputs.root, .run.outputs["root", "times"]'); do
		path=$(blob_path "$digest")
		cp "$path" "$T/good"
		printf X | dd of="$path" conv=notrunc status=none
		fails_whole 6 "$path does not match its digest; remove it and run again" --apply
		rm "$path"
		fails_whole 5 "the store in $BULKHEAD_HOME does not hold $digest" --apply
		mv "$T/good" "$path"
	done
	b-export --apply "$T/receipt"
	same "$(cat ./*)" $'first\nlast'
}

@test "a forged receipt, or one by an untrusted key, exports nothing" {
	brun sh -c 'echo said; touch made'
	mv "$T/receipt" "$T/good"
	jq -c '.payload |= (@base64d | sub("made"; "mode") | @base64)' "$T/good" >"$T/receipt"
	fails_whole 6 "forged: " --apply
	fails_whole 6 "forged: " --stdout
	lacks "$output" said
	mv "$T/good" "$T/receipt"
	BULKHEAD_HOME=$T/stranger b-seal pubkey >"$T/stranger.pub"
	fails_whole 6 "forged: " -k "$T/stranger.pub" --apply
	b-export -k "$T/key.pub" --apply "$T/receipt"
	[ -f made ]
}

@test "it writes by rename, keeps a file's permissions, and leaves nothing else" {
	echo old >file
	chmod 640 file
	ln file "$T/other-name"
	brun --apply sh -c 'echo new >file; chmod +x file'
	same "$(cat file "$T/other-name")" $'new\nold'
	same "$(stat -c %a file)" 750
	same "$(ls -A)" file
}

@test "two names of one file can both be replaced" {
	echo old >one
	ln one two
	brun --apply sh -c 'echo 1 >one; echo 2 >two'
	same "$(cat one two)" $'1\n2'
}

@test "a file keeps the run's time, unless that is in the future" {
	brun --apply sh -c 'touch -d @1000000000.5 past; touch -d @4000000000 future'
	same "$(stat -c %.1Y past)" 1000000000.5
	[ "$(stat -c %Y future)" -le "$(($(date +%s) + 1))" ]
}

@test "a file that changed since admission is not overwritten, and nothing else is written" {
	echo old | tee edited >deleted
	cp -a . "$T/admitted"
	brun sh -c 'echo new | tee a edited created z; rm deleted'
	for change in 'echo mine >edited' 'chmod +x edited' 'echo mine >deleted' \
		'echo mine >created' 'mkdir created' 'mkfifo created' 'ln -s nowhere created'; do
		eval "$change"
		fails_whole 3 "refused: ${change##*[ >]} $CHANGED" --apply
		rm -r ./*
		cp -a "$T/admitted/." .
	done
	touch edited
	echo mine >unrelated
	b-export --apply "$T/receipt"
	same "$(echo *) $(cat edited)" "a created edited unrelated z new"
}

@test "b-run reports an export that was refused, and keeps the receipt" {
	echo old >file
	mkfifo "$T/in"
	brun --out file sh -c 'echo new >file; echo ready; cat' <"$T/in" >"$T/out" 2>"$T/err" 3>&- &
	local pid=$! feed status=0
	exec {feed}>"$T/in"
	eventually grep -q ready "$T/out"
	echo mine >file
	exec {feed}>&-
	wait "$pid" || status=$?
	same "$status $(cat file)" "126 mine"
	holds "$(cat "$T/err")" "b-run: refused: after signing: file $CHANGED"
	mkdir "$T/empty"
	b-export -C "$T/empty" "$T/receipt"
	same "$(cat "$T/empty/file")" new
}

@test "what the user has since put in a folder is not lost with it" {
	mkdir deleted replaced
	touch deleted/old replaced/old
	brun sh -c 'rm -r deleted replaced; touch replaced'
	touch deleted/mine replaced/mine
	fails_whole 3 "replaced is a folder that holds mine, and the run left a file there" --apply
	rm replaced/mine
	b-export --apply "$T/receipt"
	same "$(find . -type f | sort | xargs)" "./deleted/mine ./replaced"
}

# bats test_tags=user
@test "a folder that can't be written stops the export before it begins" {
	mkdir locked
	touch locked/old
	chmod 555 locked
	for script in 'touch locked/new' 'rm locked/old' 'mkdir -p locked/sub/new'; do
		brun sh -c "touch a z; $script"
		fails_whole 5 "Permission denied" --apply
	done
	fails_whole 5 "can't write locked/sub/new: Permission denied" --out a --out locked/sub/new
	chmod 755 locked
	b-export --apply "$T/receipt"
	[ -d locked/sub/new ]
}

@test "a link put in place of a folder is not followed" {
	mkdir dir "$T/outside"
	echo old | tee dir/old >"$T/outside/old"
	brun sh -c 'rm dir/old; touch dir/new'
	mv dir real
	for target in "$T/outside" real; do
		ln -sfn "$target" dir
		fails_whole 3 "dir/new: $BLOCKED" --apply
	done
	same "$(ls "$T/outside")" old
	rm dir
	mv real dir
	b-export --apply "$T/receipt"
	same "$(ls dir)" new
}

@test "an admitted link is replaced, and not written through" {
	mkdir "$T/outside"
	echo mine >"$T/outside/file"
	ln -s "$T/outside/file" file
	ln -s "$T/outside" dir
	brun sh -c 'rm file dir; mkdir dir; echo new | tee file dir/file'
	fails_whole 3 "dir/file: $BLOCKED" --out dir/file
	b-export --apply "$T/receipt"
	same "$(cat file dir/file "$T/outside/file")" $'new\nnew\nmine'
}

@test "a link in place of the request's dir is not followed" {
	mkdir task "$T/outside"
	admitted <<<'{"argv":["touch","made"],"dir":"task"}' | b-cell | b-seal >"$T/receipt"
	rmdir task
	ln -s "$T/outside" task
	fails_whole 3 "refused: $PWD/task: Too many levels of symbolic links" --apply
	same "$(ls "$T/outside")" ""
}

@test "it prints a run's streams byte for byte, after a failure too" {
	printf 'in\0\377' >"$T/in"
	run -3 brun sh -c 'cat; printf out; printf err >&2; exit 3' <"$T/in"
	b-export --stdin "$T/receipt" | cmp - "$T/in"
	b-export --stdout <"$T/receipt" | cmp - <(cat "$T/in" && printf out)
	run -0 b-export --stderr "$T/receipt"
	same "$output" err
	brun true
	run -0 b-export --stdout "$T/receipt"
	same "$output" ""
}

@test "it prints the standard input of a proposal" {
	admitted <<<'{"argv":["cat"],"stdin":"proposed"}' | b-cell | b-seal >"$T/receipt"
	run -0 b-export --stdin "$T/receipt"
	same "$output" proposed
}

@test "it says when a stream was cut" {
	policy <<<$'default: allow\ncell: {stream_size: 4}'
	brun echo 123456789
	run -0 --separate-stderr b-export --stdout "$T/receipt"
	same "$output" 1234
	local cure="cell.stream_size sets the cap"
	same "$stderr" "b-export: stdout was cut: only 4 of its 10 bytes were stored; $cure"
}

@test "it prints none of a damaged stream" {
	brun echo said
	echo sand >"$(blob_path "$(field .run.stdout.sha256)")"
	run -6 --separate-stderr b-export --stdout "$T/receipt"
	same "$output" ""
	holds "$stderr" "does not match its digest"
}

@test "a stream is printed alone, and only of something that ran" {
	policy <<<'default: deny'
	run -126 brun true
	fails_whole 3 "refused: nothing ran, so there is no stdout" --stdout
	fails_whole 2 "print one stream at a time" --stdout --stderr
	fails_whole 2 "--stdout writes nothing, so it can't go with --out or --apply" \
		--stdout --apply
}

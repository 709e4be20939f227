#!/usr/bin/env bats
# Archives that are damaged, too big, or try to write outside the snapshot.

load lib
load unpack

setup() {
	common_setup
	need jq
	# In the state directory, where b-admit's own confinement would not save it.
	OUTSIDE=$BULKHEAD_HOME/outside
	mkdir "$OUTSIDE"
	echo secret >"$OUTSIDE/file"
}

untouched() {
	same "$(shown "$OUTSIDE") $(stat -c %h "$OUTSIDE/file")" "file=secret 1"
}

# over NAME AMOUNT PATH: the refusal for a budget.
over() {
	echo "over the $1 budget of $2, at $3; raise admit.$1 in the policy, or use --exclude"
}

@test "an absolute name is taken as relative, and a name with .. is refused" {
	mktar "f:$OUTSIDE/new:x" f://b/./c:y f:..a:z >a.tar
	take -C a.tar
	same "$(cat "$(layer)"{"$OUTSIDE/new",/b/c,/..a})" xyz
	for name in ../x a/../../x a/.. /../x; do
		mktar "f:$name:x" >a.tar
		refused a.tar "$name: a name in an archive may not hold \"..\""
	done
	untouched
}

@test "nothing is written through a link" {
	for target in "$OUTSIDE" ../../../../../outside .; do
		mktar "l:link:$target" f:link/new:x >a.tar
		refused a.tar "link/new: it passes through a symbolic link"
	done
	mktar "l:link:$OUTSIDE/file" f:link:x "l:dir:$OUTSIDE" d:dir f:dir/new:y >a.tar
	take -C a.tar
	same "$(shown "$(layer)")" "dir/ dir/new=y link=x"
	mktar f:a:x f:a/b:y >a.tar
	refused a.tar "a/b: it is beneath something that is not a folder"
	mktar "l:.:$OUTSIDE" f:new:x >a.tar
	refused a.tar ".: it is not a folder"
	untouched
}

@test "in an image, links lead nowhere but within it" {
	mktar "d:$OUTSIDE" "l:abs:$OUTSIDE" l:up:../../../../.. f:abs/a:x d:outside \
		f:up/outside/b:y >"$T/a.tar"
	take_image "$T/a.tar"
	same "$(cat "$(layer .image)"{"$OUTSIDE/a",/outside/b})" xy
	mktar "l:abs:$OUTSIDE" f:abs/a:x >"$T/a.tar"
	image_refused "$T/a.tar" "abs/a: it is beneath a link that leads nowhere"
	mktar "l:abs:$OUTSIDE" h:a:abs/file >"$T/a.tar"
	image_refused "$T/a.tar" \
		"a: it is a hard link to abs/file, which is no earlier file of the archive"
	untouched
}

@test "a hard link reaches only an earlier file of the archive" {
	for target in "${OUTSIDE#/}/file" link/file dir later; do
		mktar "l:link:$OUTSIDE" d:dir "h:a:/$target" f:later:x >a.tar
		refused a.tar \
			"a: it is a hard link to $target, which is no earlier file of the archive"
	done
	mktar h:a:../file >a.tar
	refused a.tar '../file: a name in an archive may not hold ".."'
	mktar "l:link:$OUTSIDE/file" h:a:link f:b:x h:c:/b f:b:y >a.tar
	take -C a.tar
	same "$(shown "$(layer)")" "a>$OUTSIDE/file b=y c=x link>$OUTSIDE/file"
	untouched
}

@test "devices, set-id bits and owners never enter a snapshot" {
	mktar d:d c:d/char b:block p:fifo h:twin:fifo x:setid:x f:plain:y >"$T/a.tar"
	owner=$(id -u | sed 's/^0$/65534/')
	IMAGE=$T/a.tar take -C "$T/a.tar"
	for section in . .image; do
		same "$(find "$(layer $section)" -printf '%y%m:%U:%P\n' | sort | xargs)" \
			"d755:$owner: d755:$owner:d f644:$owner:plain f755:$owner:setid"
		same "$(inputs "$section | .omitted.paths")" '["block","d/char","fifo","twin"]'
	done
	mktar x:empty >a.tar
	b-unpack a.tar out
	same "$(stat -c %a out/tree/empty)" 755
}

@test "b-unpack confines itself before it reads the archive" {
	need strace
	mktar f:a:x >a.tar
	strace -o trace -e trace=landlock_restrict_self,read,pread64 b-unpack - out <a.tar
	run -0 grep -m 1 -E '^landlock|read(64)?\(0,' trace
	same "${output%%(*} ${output##* }" "landlock_restrict_self 0"
}

@test "each budget holds, to the unit" {
	mktar f:a/b/c:12345 f:d:123 h:e:d >a.tar
	while read -r name enough path; do
		settings "admit: {$name: $enough}"
		take -C a.tar
		settings "admit: {$name: $((enough - 1))}"
		refused a.tar "$(over "$name" $((enough - 1)) "$path")"
	done <<-EOF
		files 5 e
		bytes 11 e
		file_size 5 a/b/c
		depth 3 a/b/c
		path 5 a/b/c
	EOF
}

@test "links can't take an image's entries past the budget of depth" {
	mktar d:a/b/c l:short:a/b/c f:short/d:x >"$T/a.tar"
	settings 'admit: {depth: 3}'
	image_refused "$T/a.tar" "over the depth budget of 3, at a/b/c/d"
	settings 'admit: {depth: 4}'
	take_image "$T/a.tar"
}

@test "the budget of time ends b-unpack" {
	mktar f:a:x >a.tar
	own_unpacker <<<'exec sleep 1000'
	settings 'admit: {time: 200ms}'
	refused a.tar "$(over time "200 ms" "$PWD/a.tar")"
}

# These end after the header, so any attempt to read the content would be another error.
@test "a bomb is refused by its header, before its content is read" {
	mktar z:bomb:8000000000 | head -c 512 | gzip >a.tgz
	settings 'admit: {bytes: 1GiB}'
	refused a.tgz "$(over bytes 1073741824 bomb)"
	truncate -s 1T sparse
	tar -cSf a.tar sparse
	unset BULKHEAD_POLICY
	refused a.tar "$(over bytes 68719476736 sparse)"
	settings 'admit: {exclude: [sparse]}'
	refused a.tar "over the bytes budget of 68719476736, at sparse"
}

@test "a bomb of many files takes no disk space before it is refused" {
	mktar z:{1..4}:10000000 | gzip -1 >a.tgz
	run -3 b-unpack --budget '{"bytes": 35000000}' a.tgz out
	same "$output" "b-unpack: $(over bytes 35000000 4)"
	[ "$(du -sk out | cut -f 1)" -lt 1000 ]
}

@test "a zip is added up before any of it is unpacked" {
	need zip
	seq 100000 | tee 1 2 3 >/dev/null
	zip -q a.zip 1 2 3
	run -3 b-unpack --budget '{"bytes": 1500000}' a.zip out
	same "$output $(shown out)" "b-unpack: $(over bytes 1500000 3) tree/"
	run -0 b-unpack --budget '{"bytes": 1800000}' a.zip fits
}

@test "a zip that understates a file's size is refused" {
	need zip
	head -c 1048577 /dev/zero >bomb
	zip -qX a.zip bomb
	take -C a.zip
	# The size is 0x100001, in the local header and in the directory.
	for at in 24 $(($(stat -c %s a.zip) - 22 - 50 + 26)); do
		printf '\0' | dd of=a.zip bs=1 seek="$at" conv=notrunc status=none
	done
	refused a.zip "bomb: it is bigger than its header says"
}

@test "a bomb in the padding is refused" {
	need zip
	{ mktar f:a:x && head -c 15M /dev/zero; } | gzip -1 >a.tgz
	take -C a.tgz
	head -c 2M /dev/zero | gzip -1 >>a.tgz
	reason="over the budget for headers and padding, of 16777216 bytes and 16384 an entry"
	refused a.tgz "$reason"
	echo x >a
	zip -q small.zip a
	cp small.zip a.zip
	truncate -s 17M a.zip
	cat small.zip >>a.zip
	refused a.zip "$reason"
}

@test "an archive that is cut short anywhere is refused" {
	need xz zstd bzip2 zip
	seq 30000 >numbers
	for kind in tar.gz tar.xz tar.zst tar.bz2 zip; do
		if [ $kind = zip ]; then zip -q a.zip numbers; else tar -caf a.$kind numbers; fi
		take -C a.$kind
		for lost in 3 5000; do
			head -c -$lost a.$kind >short
			run -3 take -C short
			holds "$kind $lost $output" "/short: the archive is damaged or cut short: "
		done
	done
	mktar f:a:x f:b:y >a.tar
	for kept in 600 1100 2000; do
		head -c $kept a.tar >short
		run -3 take -C short
		holds "$kept $output" "/short: the archive is damaged or cut short: "
	done
	head -c 1024 a.tar >short
	refused short "the archive is damaged or cut short: it has no end marker"
}

@test "a damaged header or checksum is refused" {
	need zip
	mktar f:a:x f:b:y >a.tar
	gzip -k a.tar
	spoil a.tar 1024
	refused a.tar "the archive is damaged or cut short: Damaged tar archive"
	spoil a.tar.gz $(($(stat -c %s a.tar.gz) - 6))
	refused a.tar.gz "the archive is damaged or cut short: gzip: incorrect data check"
	echo content >a
	zip -qX0 a.zip a
	spoil a.zip 33
	run -3 take -C a.zip
	holds "$output" "the archive is damaged or cut short: ZIP bad CRC"
	zip -qX0 b.zip a
	spoil b.zip $((30 + 1 + 8))
	refused b.zip "the archive is damaged or cut short: entries are missing"
}

@test "what is no archive, or is encrypted, is refused" {
	need zip
	seq 1000 >text
	: >empty
	gzip -k text
	for file in text empty text.gz; do
		refused $file "it is not a tar or zip archive"
	done
	zip -q -P word a.zip text
	refused a.zip "text: it is encrypted"
	mkfifo "$T/fifo"
	image_refused "$T/fifo" "it is not a file"
}

@test "no changed byte of a zip or a gzip is a crash, or goes unseen in a file" {
	need zip
	seq 50 >a
	zip -q good.zip a
	tar -czf good.tgz a
	RANDOM=1
	for good in good.zip good.tgz; do
		for _ in $(seq 25); do
			rm -rf out
			cp $good bad
			spoil bad $((RANDOM % $(stat -c %s bad)))
			run b-unpack bad out
			[ "$status" = 3 ] || same "$status $(cat out/tree/*)" "0 $(<a)"
		done
	done
}

# bats test_tags=root
@test "a full disk is an error, and leaves nothing" {
	seq 500000 >a
	tar -czf a.tgz a
	mkdir "$T/small"
	BULKHEAD_HOME=$T/small run -0 unshare --mount sh -c '
		mount -t tmpfs -o size=1m,mode=700 none "$BULKHEAD_HOME" &&
		b-canon -C a.tgz true | b-policy | b-admit >/dev/null
		echo $?; ls -A "$BULKHEAD_HOME/tmp"'
	holds "$output" "can't unpack a: No space left on device"
	same "${lines[-1]}" 5
}

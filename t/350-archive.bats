#!/usr/bin/env bats
# A tar or a zip as the workspace.

load lib
load unpack

setup() {
	common_setup
	need jq
	mkdir -p src/lib/deep src/empty
	echo one >src/a
	echo two >src/lib/b
	echo three >src/lib/deep/c.o
	printf '#!/bin/sh\necho ran\n' >src/run
	chmod +x src/run
	ln -s lib/b src/link
	find src -exec touch -h -d @1500000000 {} +
}

@test "a tar, in any format and compression, gives the snapshot that its directory gives" {
	need xz zstd bzip2
	ln src/a src/hard
	touch -d @1500000000 src
	take -C src
	wanted=$(inputs '[.root, .times, .source, .files, .bytes]')
	for how in --format={gnu,pax,ustar} --gzip --xz --zstd --bzip2; do
		rm -rf "$BULKHEAD_HOME/store"
		tar -C src "$how" -cf a.tar .
		take -C a.tar
		same "$how $(inputs '[.root, .times, .source, .files, .bytes]')" "$how $wanted"
		same "$(inputs .archive)" "{\"format\":\"tar\",\"sha256\":\"$(sha a.tar)\"}"
		same "$(shown "$(layer)")" "$(shown src)"
		same "$(stat -c %h "$(layer)/hard")" 1
	done
}

@test "a zip keeps its links and its executables" {
	need zip
	take -C src
	wanted=$(inputs .root)
	(cd src && zip -qry ../a.zip .)
	take -C a.zip
	same "$(inputs '.root, .archive.format, .archive.sha256')" "$wanted"$'\nzip\n'"$(sha a.zip)"
}

@test "what git archive writes, and a zip that was written to a pipe, are read" {
	need git zip
	rm -r src/empty src/link
	take -C src
	wanted=$(inputs .source)
	(cd src && zip -qr - . | cat >../piped.zip)
	git -C src init -q
	git -C src add .
	git -C src -c user.name=test -c user.email=test@example.org commit -qm test
	git -C src archive -o ../git.tar.gz HEAD
	git -C src archive -o ../git.zip HEAD
	for file in piped.zip git.tar.gz git.zip; do
		take -C $file
		same "$file $(inputs .source)" "$file $wanted"
	done
}

@test "a command runs in an archive, and the receipt has the archive's digest" {
	tar -C src -czf a.tgz .
	run -0 brun -C a.tgz sh -c './run && cat link && echo more >>a && cat a'
	same "$output" $'ran\ntwo\none\nmore'
	same "$(field .inputs.archive.sha256)" "$(sha a.tgz)"
}

@test "a tar's names keep their bytes" {
	(cd src && touch 'a b' $'new\nline' $'\xff\xfe' $'e\xcc\x81' é 'back\slash' .wh.a)
	touch "src/$(printf %0200d 0)"
	ln -s $'e\xcc\x81\xff' src/odd
	take -C src
	wanted=$(inputs .root)
	for format in gnu pax; do
		tar -C src --format=$format -cf a.tar .
		take -C a.tar
		same "$format $(inputs .root)" "$format $wanted"
	done
}

@test "a zip's names may be marked as UTF-8" {
	need python3
	python3 -c 'import zipfile; zipfile.ZipFile("a.zip", "w").writestr("caf\xe9", "x")'
	take -C a.zip
	same "$(shown "$(layer)")" "café=x"
}

@test "sparse files, zeros, empty archives and gzip in several members are read rightly" {
	mkdir holes
	truncate -s 1M holes/end
	{ head -c 300000 /dev/zero && echo x && head -c 300000 /dev/zero; } >holes/zeros
	echo x | dd of=holes/middle bs=1k seek=500 status=none
	truncate -s 1M holes/middle
	tar -C holes -cSf a.tar .
	{ head -c 1000 a.tar | gzip && tail -c +1001 a.tar | gzip && head -c 99 /dev/zero; } >a.tgz
	take -C a.tgz
	diff -r holes "$(layer)"
	same "$(inputs .archive.sha256)" "$(sha a.tgz)"
	mktar >empty.tar
	take -C empty.tar
	same "$(inputs .files)" 0
}

@test "the later of two entries wins, and folders that aren't listed are made, dated 0" {
	mktar f:a:old f:a:new f:b/c/d:x f:b:file l:e:a d:e f:e/f:y h:a:a >a.tar
	take -C a.tar
	same "$(shown "$(layer)")" "a=new b=file e/ e/f=y"
	mktar f:b/c/d:x d:e f:e/f:y p:e/p >a.tar
	take -C a.tar
	same "$(cd "$(layer)" && stat -c %Y . b b/c b/c/d e | xargs)" "0 0 0 1000000000 1000000000"
}

@test "dir takes one folder of the archive" {
	tar -cf a.tar src
	take -C src/lib
	wanted=$(inputs '[.root, .times]')
	DIR=src/lib take -C a.tar
	same "$(inputs '[.root, .times]')" "$wanted"
	DIR=src/li refused a.tar "the archive has no folder src/li"
	DIR=src/link refused a.tar "src/link: it is not a folder"
	DIR=src/a refused a.tar "src/a: it is not a folder"
}

@test "what is excluded is left out, is recorded, and is not counted" {
	tar -cf a.tar src
	settings 'admit: {exclude: ["**/*.o", run, empty], files: 5}'
	DIR=src take -C a.tar
	same "$(shown "$(layer)")" "a=one lib/ lib/b=two lib/deep/ link>lib/b"
	same "$(inputs '.excluded | sort')" '["**/*.o","empty","run"]'
}

@test "a hard link to what is left out is refused, with the cure" {
	mktar f:in/a:x h:in/b:in/a f:out:y h:in/c:out >a.tar
	cure="make the archive with tar --hard-dereference"
	DIR=in refused a.tar "c: it is a hard link to out, which is left out; $cure"
	settings 'admit: {exclude: [c]}'
	DIR=in take -C a.tar
	same "$(shown "$(layer)")" "a=x b=x"
}

@test "an archive that has not changed is not unpacked again" {
	count_unpackings
	mktar f:a:one >a.tar
	settle
	take -C a.tar
	first=$(inputs .)
	take -C a.tar
	same "$(unpackings) $(inputs .)" "1 $first"

	touch -r a.tar when
	mktar f:a:two 1<>a.tar
	touch -r when a.tar
	settle
	take -C a.tar
	same "$(unpackings) $(shown "$(layer)")" "2 a=two"

	rm -r "$(layer)"
	take -C a.tar
	same "$(unpackings) $(shown "$(layer)")" "3 a=two"

	settings 'admit: {bytes: 2}'
	run -3 take -C a.tar
	holds "$output" "over the bytes budget of 2"
}

@test "a write to an archive through a shared mapping is seen, though it moves no time" {
	mktar f:a:x >a.tar
	coproc map-write a.tar 3>&-
	local pid=$! to=${COPROC[1]} from=${COPROC[0]}
	echo a >&"$to"
	read -r _ <&"$from"
	settle
	take -C a.tar
	echo b >&"$to"
	read -r _ <&"$from"
	run -3 take -C a.tar
	holds "$output" "it is not a tar or zip archive"
	exec {to}>&-
	wait "$pid"
}

@test "a directory starts no b-unpack, and b-admit does not load libarchive" {
	own_unpacker <<<'exit 5'
	take -C src
	run -1 grep -c libarchive.so "$TOP/build/bin/b-admit"
	run -0 grep -c libarchive.so "$TOP/build/bin/b-unpack"
}

@test "what was hashed is what was unpacked, though the file keeps changing" {
	mktar f:a:1 z:pad:2000000 >1.tar
	mktar f:a:2 z:pad:2000000 >2.tar
	cp 1.tar a.tar
	while [ ! -e stop ]; do
		printf 1 | dd of=a.tar bs=1 seek=512 conv=notrunc status=none
		printf 2 | dd of=a.tar bs=1 seek=512 conv=notrunc status=none
	done 3>&- &
	for _ in $(seq 10); do
		take -C a.tar || break
		[ "$(inputs .archive.sha256)" = "$(sha "$(<"$(layer)/a").tar")" ] || break
		echo >>agreed
	done
	touch stop
	wait $!
	same "$(wc -l <agreed)" 10
}

@test "a b-unpack that is missing, dies or talks nonsense is an error" {
	mktar f:a:x >a.tar
	own_unpacker <<<'kill -KILL $$'
	run -5 take -C a.tar
	holds "$output" "b-unpack died: Killed"
	own_unpacker <<<'echo {}'
	run -5 take -C a.tar
	holds "$output" "b-unpack's answer makes no sense"
	rm "$T/bin/b-unpack"
	run -5 take -C a.tar
	holds "$output" "can't start $T/bin/b-unpack: No such file or directory"
}

@test "a signal ends b-unpack, and leaves nothing" {
	mktar f:a:x >a.tar
	own_unpacker <<<'echo $$ >"$BULKHEAD_HOME/pid"; exec sleep 100'
	b-canon -C a.tar true | b-policy >decided
	b-admit -q <decided >"$T/record" 3>&- &
	eventually test -s "$BULKHEAD_HOME/pid"
	kill $!
	wait $! || true
	holds "$(<"$T/record")" "cancelled: never started"
	[ ! -e "/proc/$(<"$BULKHEAD_HOME/pid")" ]
	same "$(ls -A "$BULKHEAD_HOME/tmp" 2>&1)" ""
}

@test "b-unpack dies with b-admit" {
	mktar f:a:x >a.tar
	own_unpacker <<<'echo $$ >"$BULKHEAD_HOME/pid"; exec sleep 100'
	b-canon -C a.tar true | b-policy >decided
	b-admit <decided >/dev/null 3>&- &
	eventually test -s "$BULKHEAD_HOME/pid"
	kill -KILL $!
	eventually test ! -e "/proc/$(<"$BULKHEAD_HOME/pid")/exe"
}

@test "b-unpack says how it was misused" {
	mktar f:a:x >a.tar
	run -2 b-unpack a.tar
	holds "$output" "give a source and a new directory"
	run -2 b-unpack --budget 1 a.tar out
	holds "$output" "--budget wants a JSON object"
	run -2 b-unpack --dir ../x a.tar out
	holds "$output" "--dir wants a folder within the archive"
	run -2 b-unpack --tag x a.tar out
	holds "$output" "--tag is for an image"
	run -5 b-unpack a.tar src
	same "$output" "b-unpack: can't make src: File exists"
	run -0 b-unpack a.tar out
	same "$(shown out)" "tree/ tree/a=x"
}

#!/usr/bin/env bats
# Outputs: --out, what the receipt says of them, and what b-run says of the rest.

load lib
load files

# The receipt's subjects, but for those that every run has.
subjects() {
	jq -r '.payload | @base64d | fromjson | .subject[] | "\(.digest.sha256)  \(.name)"' \
		"$T/receipt" | grep -v '  bulkhead:' || true
}

files() {
	find . ! -type d -printf '%P\n' | LC_ALL=C sort | xargs
}

@test "--out leaves the file in the tree, and names it as a subject" {
	need make
	echo 'build/app:; mkdir build; echo "echo built" | tee $@ >$@.o; chmod +x $@' >Makefile
	brun --out build/app make
	same "$(files)" "Makefile build/app"
	same "$(build/app)" built
	same "$(subjects)" "$(sha256sum build/app)"
}

@test "--out takes folders and globs" {
	brun --out dist/ --out './*.xml' --out '**/*.log' sh -ec 'mkdir -p dist/sub dist/empty a/b
		touch dist/sub/x one.xml two.xml a/not.xml a/b/c.log distant; ln -s sub dist/link'
	same "$(files)" "a/b/c.log dist/link dist/sub/x one.xml two.xml"
	[ -d dist/empty ]
	same "$(readlink dist/link)" sub
	same "$(subjects | LC_ALL=C sort)" "$(sha256sum a/b/c.log dist/sub/x one.xml two.xml)"
}

@test "an output that was up to date is still a subject, and is left alone" {
	ballast
	echo built >app
	ln -s app link
	settle
	local before
	before=$(fingerprint)
	brun --out app --out link true
	same "$(subjects)" "$(sha256sum app)"
	same "$(fingerprint)" "$before"
	mkdir "$T/elsewhere"
	b-export -C "$T/elsewhere" "$T/receipt"
	same "$(cat "$T/elsewhere/link")" built
	run -0 brun cat app
	same "$output" built
}

@test "make finds an exported output up to date" {
	need make
	printf 'app: source\n\tcp source app\n' >Makefile
	echo one >source
	settle
	brun --out app make
	make -q
	settle
	touch source
	run -1 make -q
	brun --out app make
	make -q
}

@test "outputs are exported after a failure, but are not subjects" {
	run -7 brun --out junit.xml sh -c 'echo failures >junit.xml; exit 7'
	same "$output" "b-export: the run did not succeed, but 1 of its changes was exported"
	same "$(cat junit.xml)" failures
	same "$(subjects)" ""
}

@test "a missing output fails the run, and the others still arrive" {
	run -1 brun --out made --out 'absent*' touch made
	local cure="--out names a path from the top of the workspace"
	same "${lines[-1]}" "b-run: the output absent* is missing; $cure"
	same "$(field '[.status, .run.exit, .run.outputs.declared.missing]')" \
		'["failed",0,["absent*"]]'
	same "$(files)" made
	run -1 brun --out made rm made
	same "$(files)" made
}

@test "an output is not looked for through a link" {
	run -1 brun --out etc/passwd ln -s /etc etc
	holds "$output" "the output etc/passwd is missing"
	same "$(files)" ""
}

@test "the record lists 1,000 files, named ones first, and all are exported" {
	brun --out many --out named bash -c 'mkdir many; touch many/{1..1001} named'
	same "$(field '.run.outputs.declared | [.files, (.list | length), .list[0].path]')" \
		'[1002,1000,"named"]'
	same "$(find . -type f | wc -l)" 1002
}

@test "a policy can declare outputs" {
	policy <<<$'default: allow\nexport: {out: [made]}'
	brun touch made other
	same "$(files)" made
}

@test "b-run counts what was not exported, and the command that it prints exports it" {
	mkdir "it's here"
	touch "it's here/gone"
	run -0 b-run -C "it's here" --out one \
		sh -c 'touch one two; rm gone; mkdir .git; touch .git/x'
	holds "${lines[0]}" "b-run: 2 changed files were not exported; to export: b-export -C "
	run -0 sh -c "${lines[0]#*to export: }"
	same "${lines[1]}" "b-export: wrote 1 file and deleted 1 in $PWD/it's here"
	same "$(ls -A "it's here")" $'one\ntwo'
}

@test "that command works with a named key, and a receipt named like a flag" {
	openssl genpkey -algorithm ed25519 -out "$T/my key"
	chmod 600 "$T/my key"
	run -0 b-run --key "$T/my key" -o -receipt touch made
	holds "${lines[0]}" "b-run: 1 changed file was not exported; to export: "
	sh -c "${lines[0]#*to export: }"
	[ -f made ]
}

@test "b-run mentions no export when nothing is left behind" {
	run -0 b-run true
	lacks "$output" export
	run -0 b-run --out one touch one
	lacks "$output" export
	run -0 b-run --apply touch two
	lacks "$output" export
}

@test "the sandbox verdict exports nothing" {
	policy <<<'default: sandbox'
	run -0 b-run -o "$T/receipt" touch made
	same "${lines[-2]}" "b-run: 1 changed file was not exported, since the verdict was sandbox"
	run -3 b-export --apply "$T/receipt"
	holds "$output" "refused: the verdict was sandbox, which lets nothing be exported"
	run -126 brun --out made touch made
	holds "$output" "sandbox"
	same "$(files)" ""
	policy <<<'default: allow'
	brun --out made touch made
	same "$(files)" made
}

#!/usr/bin/env bats
# --cache: folders that outlast a run.

load lib
load cell

# What the last run did to the workspace: nothing.
unchanged() {
	same "$(field .run.outputs.tree)" "$(field .inputs.root)"
}

@test "a cache in the home, the workspace or elsewhere is kept between runs, by its name" {
	# shellcheck disable=SC2088
	for place in '~/.cache/deep' node_modules new/deep /var/cache/app /tmp/app; do
		rm -rf "$T/state"
		b-seal pubkey >/dev/null 2>&1
		run -0 brun --cache "one:$place" sh -ec "ls -A $place; echo kept >$place/file"
		same "$output" ""
		run -0 brun --cache "one:$place" sh -c "cat $place/file"
		same "$output" kept
		same "$(field .verified.seal)" held
		run -0 brun --cache "two:$place" sh -c "ls -A $place"
		same "$output" ""
		run -1 brun sh -c "test -e $place"
	done
}

@test "the receipt records it, and the verifier calls it unpinned" {
	brun --cache 'npm:~/.npm' true
	same "$(field .decision.grant.cell.caches)" '{"npm":"~/.npm"}'
	holds "$(field .verified.unpinned)" cache
	brun true
	lacks "$(field .verified.unpinned)" cache
}

@test "a cache in the workspace is no output, and covers what was there, with either layer" {
	mkdir present
	echo mine >present/file
	for layer in auto copy; do
		cell "layer: $layer"
		run -0 brun --apply --cache "a$layer:present" --cache "b$layer:absent/deep" \
			sh -ec 'ls -A present; touch present/made absent/deep/made'
		same "$output" ""
		unchanged
		same "$(find . | sort | xargs)" ". ./present ./present/file"
	done
}

@test "the folders above a cache can still be written" {
	run -0 brun --out new --cache 'a:~/.cache/a' --cache b:new/b sh -ec \
		'mkdir ~/.cache/other; echo made >new/file'
	same "$(find new -type f)" new/file
}

@test "programs in a cache run, its folders can be renamed, and a failed run still fills it" {
	run -3 brun --cache a:/cache sh -ec 'mkdir /cache/new; cp /bin/echo /cache/new; exit 3'
	run -0 brun --cache a:/cache sh -ec 'mv /cache/new /cache/bin; /cache/bin/echo ran'
	same "$output" ran
}

@test "a cache that a run has closed can be used again" {
	brun --cache a:/cache sh -ec 'echo kept >/cache/file; chmod 0 /cache'
	run -0 brun --cache a:/cache cat /cache/file
	same "$output" kept
}

@test "a link in the workspace does not lead a cache elsewhere" {
	mkdir "$T/outside"
	ln -s /usr/bin system
	ln -s "$T/outside" host
	for place in system host/made; do
		run -125 brun --cache "a:$place" true
		holds "$output" "$place"
	done
	same "$(ls -A "$T/outside")" ""
}

@test "runs that share a cache take turns" {
	local turn='mkdir /cache/held; echo in; sleep 0.5; rmdir /cache/held'
	start b-run -q --cache a:/cache sh -ec "$turn"
	shows in
	run -0 brun --cache a:/cache sh -ec "$turn"
	same "${lines[-1]}" in
	ends_with 0
}

@test "the sandbox verdict neither reads nor writes a cache" {
	brun --cache a:/tmp/a sh -c 'echo kept >/tmp/a/file'
	policy <<<'default: sandbox'
	run -0 brun --cache a:/tmp/a sh -ec 'mkdir /tmp/a; echo spoilt >/tmp/a/file'
	same "$(field .decision.grant.cell.caches)" '{}'
	policy <<<'default: allow'
	run -0 brun --cache a:/tmp/a cat /tmp/a/file
	same "$output" kept
}

@test "a bad name or place is refused" {
	run -125 brun --cache npm true
	holds "$output" '"npm" is not NAME:PATH'
	for name in '' .. a/b; do
		run -125 brun --cache "$name:/cache" true
		holds "$output" "\"$name\" is not a cache's name"
	done
	for place in '' . .. '~' / /proc/a /dev/a; do
		run -125 brun --cache "a:$place" true
		holds "$output" "\"$place\" is not a folder such as"
	done
}

@test "a cache can't cover the workspace, which the receipt says that the command saw" {
	run -125 brun --cache a:/workspace echo ran
	holds "$output" "--cache a:/workspace would cover the workspace"
	run -125 brun --host-path --cache "a:$T" echo ran
	holds "$output" "--cache a:$T would cover the workspace"
	brun --cache a:/workspace/build --cache "b:$T" true
}

@test "npm installs offline from its cache; then a build and a test follow, each --from the last" {
	need /usr/bin/node /usr/bin/npm
	mkdir "$T/greet" "$T/greet/package"
	echo '{ "name": "greet", "version": "1.0.0" }' >"$T/greet/package/package.json"
	echo 'module.exports = "hello"' >"$T/greet/package/index.js"
	tar -C "$T/greet" -czf greet.tgz package
	echo '{ "scripts": { "build": "node -p \"require(process.argv[1])\" greet >built",
		"test": "grep hello built" } }' >package.json
	local npm=(--cache 'npm:~/.npm' npm -s --offline)
	brun --out package.json --out package-lock.json "${npm[@]}" install ./greet.tgz
	rm greet.tgz

	run -254 brun npm -s --offline ci
	b-run -q -o "$T/install" "${npm[@]}" ci
	b-run -q -o "$T/build" --from "$T/install" "${npm[@]}" run build
	run -0 b-run -q -o "$T/test" --from "$T/build" "${npm[@]}" test
	same "$output" hello
	same "$(ls)" $'package-lock.json\npackage.json'
	run -0 b-verify "$T/install" "$T/build" "$T/test"
	same "$(jq -s '[.[:2][].run.outputs.tree] == [.[1:][].inputs.root]' <<<"$output")" true
}

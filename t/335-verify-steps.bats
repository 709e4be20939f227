#!/usr/bin/env bats
# What b-verify makes of chains of steps, and of images, caches and waived walls.

load lib
load receipts

chain() {
	b-run -q -o "$T/a" touch a
	b-run -q -o "$T/b" --from "$T/a" touch b
	b-run -q -o "$T/c" --from "$T/b" touch c
	cd "$T" || return
}

short() {
	field '.verified.receipt[:16]' "$1"
}

@test "a whole chain holds in any order" {
	chain
	for order in 'a b c' 'c b a' 'b c a' 'a b' a; do
		# shellcheck disable=SC2086
		run -0 --separate-stderr b-verify --require chain --require seal=held $order
		same "$stderr" ""
	done
	holds "$(b-verify --text c)" "  from     receipt $(short b), ok"
}

@test "an absent step fails only if the chain is required" {
	chain
	b-verify a c >/dev/null
	run -4 --separate-stderr b-verify --require chain a c
	same "$stderr" "b-verify: a chain is required, but receipt $(short c) follows $(short b),\
 whose run is not among these"
	run -4 b-verify --require chain b c
}

@test "another run that left the same tree is not the step" {
	chain
	b-run -q -o twin -C work cp /dev/null a
	same "$(field .run.outputs.tree twin)" "$(field .run.outputs.tree a)"
	run -4 b-verify --require chain twin b
}

@test "a step that did not start from the tree that it names is forged" {
	need openssl
	chain
	local other
	other=$(echo other | sha256)
	cp b receipt
	resigned . >honest
	b-verify --require chain a honest >/dev/null
	resigned ".inputs.root = \"$other\"" >alone
	run -6 --separate-stderr b-verify alone
	holds "$stderr" "forged: its inputs are not the tree that it says it started from"
	resigned "(.inputs.root, .context.from.tree) = \"$other\"" >both
	b-verify both >/dev/null
	run -6 --separate-stderr b-verify both a
	same "$stderr" "b-verify: the chain is broken: receipt $(short both) did not start from\
 the tree that $(short a) left"
}

@test "an image pins the system, and a cache is unpinned" {
	need openssl
	brun true
	local image='.run.system.shared = [] |
		.inputs.image = {format: "oci", files: 7, sha256: "abc"}'
	resigned "$image" >"$T/image"
	run -0 b-verify --text "$T/image"
	holds "$output" "  image    oci, 7 files, sha256 abc"
	holds "$output" "  unpinned nothing"
	resigned "$image"' | .run.caches = [{name: "npm", path: "/home/cell/.npm"}]' >"$T/cached"
	same "$(field '.verified | [.seal, .unpinned]' "$T/cached")" '["held",["cache:npm"]]'
	holds "$(b-verify --text "$T/cached")" "  cache    npm at /home/cell/.npm"
}

@test "a waived wall breaks the seal, and is named" {
	need openssl
	brun true
	resigned '.run.isolation.walls.landlock = "waived"' >"$T/waived"
	run -4 b-verify --text "$T/waived"
	holds "$output" "the seal is broken: the policy waived the landlock wall"
	holds "$output" "  waived   landlock"
	run -0 b-verify --require seal=any "$T/waived"
}

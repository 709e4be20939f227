#!/usr/bin/env bats
# Runs whose inputs have no directory on the host to go back to.

load lib

setup() {
	common_setup
	mkdir -p "$T/packed/project"
	echo source >"$T/packed/project/in"
	tar -cf "$T/src.tar" -C "$T/packed" project
}

@test "the outputs of an archive's run go to the current directory, or to -C" {
	brun -C "$T/src.tar" cp project/in out
	run -0 b-export --out out "$T/receipt"
	same "$output" "b-export: wrote 1 file and deleted 0 in $PWD"
	mkdir other
	b-export -q -C other --apply "$T/receipt"
	same "$(cat out other/out)" $'source\nsource'
	echo mine >out
	run -3 b-export --apply "$T/receipt"
	same "$(<out)" mine
}

@test "b-run exports them, in a later step too" {
	b-run -q -o "$T/first" -C "$T/src.tar" --out one cp project/in one
	same "$(<one)" source
	mkdir later
	cd later
	brun --from "$T/first" --apply cp one two
	same "$(cat one two)" $'source\nsource'
}

@test "a request's folder of an archive is not looked for on the host" {
	echo '{"argv":["cp","in","out"],"dir":"project"}' | admitted -C "$T/src.tar" | b-cell |
		b-seal >"$T/receipt"
	b-export -q --apply "$T/receipt"
	same "$(<out)" source
}

@test "b-admit diff needs to be told what to compare an archive with" {
	brun -C "$T/src.tar" true
	run -2 b-admit diff "$T/receipt"
	same "$output" \
		"b-admit: the inputs came from an archive or an image; name a directory to compare"
	run -0 b-admit diff "$T/receipt" "$T/packed"
}

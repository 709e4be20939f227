#!/usr/bin/env bats
# The thin line: one command through every stage.

load lib

@test "the first b-run needs no set-up, and says that it made a key" {
	unset BULKHEAD_HOME
	echo hello >greeting
	run -0 --separate-stderr b-run cat greeting
	same "$output" hello
	holds "$stderr" "made the signing key SHA256:"
	holds "${stderr##*$'\n'}" "b-run: seal held, exit 0, "
	same "$(stat -c %a "$HOME/.local/state/bulkhead")" 700
	run -0 b-verify --text "${stderr##* }"
	same "${lines[0]}" "ok: cat greeting"
}

@test "the long form gives the same verified record" {
	run -0 bash -c 'b-canon -- true | b-policy | b-admit | b-ledger begin | b-cell | b-seal |
		b-ledger append | b-verify'
	same "$(jq -c '[.status, .verified.seal, .run.exit]' <<<"$output")" '["ok","held",0]'
}

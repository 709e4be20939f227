#!/usr/bin/env bats
# The state directory: where it is, and that it is private.

load lib
load receipts

CURE="set BULKHEAD_HOME to a private directory"

@test "it is BULKHEAD_HOME, else in XDG_STATE_HOME, else in HOME" {
	export XDG_STATE_HOME=$T/xdg
	BULKHEAD_HOME=$T/deep/er run -0 b-seal pubkey
	holds "$output" " in $T/deep/er/keys/signing.pem;"
	BULKHEAD_HOME='' run -0 b-seal pubkey
	holds "$output" " in $T/xdg/bulkhead/keys/signing.pem;"
	BULKHEAD_HOME='' XDG_STATE_HOME=relative run -0 b-seal pubkey
	holds "$output" " in $HOME/.local/state/bulkhead/keys/signing.pem;"
	run -2 env -u BULKHEAD_HOME -u XDG_STATE_HOME -u HOME b-seal pubkey
	same "$output" "b-seal: no state directory: HOME is not set; $CURE"
}

@test "it, its keys and its ledger are private whatever the umask" {
	export BULKHEAD_HOME=$T/fresh
	umask 0
	brun true
	cd "$BULKHEAD_HOME"
	same "$(stat -c %a . keys ledger | sort -u)" 700
	same "$(stat -c %a keys/* ledger/* | sort -u)" 600
}

@test "an open one is closed on first use, but refused once it has held keys" {
	export BULKHEAD_HOME=$T/fresh
	mkdir -m 755 "$T/fresh"
	run -0 b-seal pubkey
	same "$(stat -c %a "$T/fresh")" 700
	chmod 750 "$T/fresh"
	run -5 b-seal pubkey
	same "$output" \
		"b-seal: state directory $T/fresh: other users have access to it; chmod 700 it"
}

@test "a shared directory such as /tmp is refused, and left as it is" {
	mkdir -m 1777 "$T/shared"
	BULKHEAD_HOME=$T/shared run -5 b-seal pubkey
	same "$output" "b-seal: state directory $T/shared is not this user's alone; $CURE"
	same "$(stat -c %a "$T/shared")" 1777
	BULKHEAD_HOME=$T/shared/mine run -0 b-seal pubkey
}

# bats test_tags=root
@test "another user's is refused" {
	run -0 b-seal pubkey
	chown 60123 "$BULKHEAD_HOME"
	run -5 b-seal pubkey
	same "$output" "b-seal: state directory $BULKHEAD_HOME is not this user's alone; $CURE"
}

# bats test_tags=user
@test "one that can't be made says why" {
	mkdir -m 500 "$T/closed"
	BULKHEAD_HOME=$T/closed/a/b run -5 b-seal pubkey
	same "$output" "b-seal: state directory $T/closed/a/b: Permission denied; $CURE"
}

@test "a file in its place is an error" {
	BULKHEAD_HOME=$T/key.pub run -5 b-seal pubkey
	same "$output" "b-seal: state directory $T/key.pub: Not a directory; $CURE"
}

@test "runs that race to make first use of it agree on one key and one ledger" {
	export BULKHEAD_HOME=$T/fresh/state
	seq 6 | xargs -P 6 -I {} b-run -o "$T/{}.json" true 2>&1 | tee "$T/notices"
	same "$(grep -c 'made the signing key' "$T/notices")" 1
	run -0 b-verify --count 6 "$T"/?.json
	same "$(jq -r .verified.ledger.origin <<<"$output" | sort -u)" \
		"$(cat "$BULKHEAD_HOME/ledger/origin")"
	same "$(ls -A "$BULKHEAD_HOME/keys")" $'signing.pem\nstamp.key'
}

@test "a stamp key that was cut short is not used" {
	run -0 b-canon -- true
	truncate -s 31 "$BULKHEAD_HOME/keys/stamp.key"
	run -5 b-canon -- true
	holds "$output" "b-canon: $BULKHEAD_HOME/keys/stamp.key: "
}

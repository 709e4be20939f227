#!/usr/bin/env bats
# The broker, from a real guest that has no network card.

load lib
load world
load vm

VALUE='tk9fQ2xLp7Vw4Zr8Hc1Nd6Ys3Bm5Ke0Ja'
ASK='curl -sS --noproxy "*" --unix-socket $BULKHEAD_BROKER http://broker/secret/TOKEN'

setup() {
	world_setup
	real_guest
	b-secret add TOKEN --host api.test <<<"$VALUE"
	b-secret grant TOKEN
}

# bats test_tags=user
@test "an allowed host is reached, over many connections at once, and no other" {
	head -c 600000 /dev/urandom >"$WORLD/www/big"
	queue --allow-host a.test -- 'curl -fsS https://a.test/big' 'curl -fsS http://b.test/' \
		'curl -fsS -Z --parallel-immediate -o "#1" "http://a.test/big?[1-8]" && sha256sum ? | cut -c -64 | uniq -c' \
		'cut -d: -f1 -s /proc/net/dev; curl -sS --noproxy "*" http://203.0.113.10/; echo $?'
	queue --allow-host api.test --secret TOKEN -- 'echo $TOKEN; curl -fsS -H "X-Key: $TOKEN" https://api.test/'
	queue -- 'env | grep -i proxy'
	drain inside b-vm -q "$VM"
	same "$(each .status) $(boots)" "ok failed ok ok ok failed aaaaaa"
	same "$(each '.run.egress | [.calls, .refused]')" "[1,0] [1,1] [8,0] [0,0] [1,0] [null,null]"
	same "$(nth 1 .verified.seal) $(nth 6 .verified.seal)" "mediated held"
	printed 1 | cmp - "$WORLD/www/big"
	same "$(printed 3 | xargs) $(printed 4 | xargs)" "8 $(sha256sum <"$WORLD/www/big" | cut -c -64) lo 7"
	same "$(heard '[.host, .headers["x-key"]]')" "[\"api.test\",\"$VALUE\"]"
	lacks "$(printed 5)$(<"$WORLD/lookups")" "$VALUE"
	lacks "$(<"$WORLD/lookups")" b.test
}

# bats test_tags=root
@test "a secret is revealed only on the Unix socket, and gets into no file and no reason" {
	egress <<<'  reveal: [TOKEN]'
	queue -- 'curl -s http://127.0.0.1:3128/secret/TOKEN' "$ASK | tee saved | wc -c; cat saved" \
		"$ASK"' | perl -e "\$n = <>; mkdir \$n and chdir \$n for 1..300"'
	drain inside b-vm -q "$VM"
	holds "$(printed 1)" "only on the Unix socket"
	same "$(printed 2 | xargs)" "${#VALUE} ${VALUE//?/*}"
	same "$(nth 2 '.run.egress | [.revealed, .files_scrubbed]')" '[["TOKEN"],1]'
	holds "$(nth 3 .reason)" "were not kept"
	run -1 grep -rlF --exclude-dir=secrets "${VALUE:3:12}" "$BULKHEAD_HOME" "$T/records"
}

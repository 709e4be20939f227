#!/usr/bin/env bats
# What b-admit gc must leave: the needs of queued and running requests, and what is pinned.

load lib
load files
load store

# Start a run that says "up", and goes on with the script once descriptor 8 is closed.
start_run() {
	mkfifo "$T/in"
	brun sh -c "echo up; cat >/dev/null; $1" <"$T/in" >"$T/out" 3>&- &
	pid=$!
	exec 8>"$T/in"
	eventually grep -q up "$T/out"
}

@test "a queued request keeps its snapshot and values until it has run" {
	policy <<<$'default: allow\ncell: {env: {FIXED: granted}}'
	echo one >file
	echo '{"argv":["sh","-c","cat file - >made; echo $FIXED >>made"],"stdin":"two "}' |
		admitted >"$T/record"
	age '2 hours'
	run -0 purge
	holds "${lines[2]}" " for queued or running requests"
	b-cell <"$T/record" | b-seal | b-export --out made >/dev/null
	same "$(xargs <made)" "one two granted"
	purge
	nothing_left
}

@test "a request that is admitted twice keeps both snapshots" {
	b-canon -- cat file | b-policy >"$T/decided"
	echo one >file && b-admit <"$T/decided" >"$T/first"
	echo two >file && b-admit <"$T/decided" >"$T/second"
	run -0 purge
	holds "${lines[0]}" ": 0 snapshots,"
	finished <"$T/first" >/dev/null
}

@test "a request that has expired keeps nothing" {
	policy <<<$'default: allow\nexpires: 1s'
	echo one >file
	admit
	emptied() { purge && nothing_left 2>/dev/null; }
	eventually emptied
}

@test "values wait for a request that is not admitted yet" {
	echo '{"argv":["sh","-c","test $(cat) = in -a $NAME = value"],"stdin":"in"}' | b-canon |
		b-policy --env NAME=value >"$T/decided"
	purge
	b-admit <"$T/decided" | finished >/dev/null
}

@test "a b-policy keeps its values for as long as it lives" {
	mkfifo "$T/in"
	b-policy --env NAME=value <"$T/in" >"$T/decided" 3>&- &
	pid=$!
	exec 8>"$T/in"
	b-canon -- true >&8
	eventually test -s "$T/decided"
	value=$(blob_path "$(jq -r .decision.grant.cell.env.NAME "$T/decided")")
	touch -d '40 days ago' "$value"
	purge
	[ -f "$value" ]
	exec 8>&-
	wait $pid
	purge
	[ ! -e "$value" ]
}

@test "a running command keeps its snapshot, and its grace starts when it ends" {
	ballast && echo one >file && settle
	brun true
	echo two >file
	start_run 'cat file ballast | wc -c >made'
	age '2 hours'
	run -0 purge
	holds "${lines[2]}" " for queued or running requests"
	exec 8>&-
	wait $pid
	b-admit gc --size 0
	same "$(stored)" "ballast file"
	b-export -q --out made "$T/receipt"
	same "$(cat made)" 2097156
}

@test "a running command keeps its layer when an equal copy takes its place" {
	echo one >file
	cp -a . "$T/twin"
	start_run 'cat file'
	use twin
	same "$(find "$BULKHEAD_HOME/store/layers" -name file | wc -l)" 2
	purge
	exec 8>&-
	wait $pid
	same "$(xargs <"$T/out")" "up one"
}

@test "what was stored since a running command began may be its own, and stays" {
	start_run true
	project a && use a sh -c 'echo made >made'
	purge
	[ -f "$(blob_path "$(echo made | sum)")" ]
	exec 8>&-
	wait $pid
	purge
	[ ! -e "$(blob_path "$(echo made | sum)")" ]
}

@test "an admission waits while gc chooses, and gc waits for an admission" {
	b-canon -- true | b-policy >"$T/decided"
	run -124 flock "$BULKHEAD_HOME/store" timeout -k 10 0.5 b-admit <"$T/decided"
	lacks "$output" '"inputs"'
	run -124 flock -s "$BULKHEAD_HOME/store" timeout -k 10 0.5 b-admit gc
	flock -s "$BULKHEAD_HOME/store" b-admit <"$T/decided" | finished >/dev/null
}

@test "a pin keeps a run's inputs, outputs and streams, even a failed run's" {
	project a && project b
	run -1 use a sh -c 'echo said; echo made >made; exit 1'
	use b
	nonce=$(field .context.nonce "$T/a.json" || true)
	run -0 b-admit pin "$T/a.json"
	same "$output" ""
	run -0 b-admit pin
	[[ $output == "$nonce 20"*"Z sh -c 'echo said; echo made >made; exit 1'" ]]
	run -0 purge
	[[ ${lines[2]} == "spared 1.0 MiB pinned" ]]
	same "$(stored)" a
	same "$(blob "$(echo said | sum)") $(blob "$(echo made | sum)")" "said made"
	b-admit unpin "$T/a.json"
	purge
	nothing_left
}

@test "a pinned step can be gone on from after a trim and a restart, with all earlier changes" {
	ballast && settle
	b-run -q -o "$T/first" sh -c 'echo one >first'
	b-run -q -o "$T/second" --from "$T/first" sh -c 'echo two >second'
	b-admit pin "$T/second"
	purge
	reboot_store
	brun --from "$T/second" --apply sh -c 'cat first second >both'
	same "$(cat both first second | xargs)" "one two one two"
}

@test "an image is kept for a queued request, and by a pin through a restart" {
	mkdir -p "$T/image/bin"
	cp "$TOP/build/bin/b-verify" "$T/image/bin/program"
	tar -C "$T/image" -cf "$T/image.tar" bin
	b-canon -- /bin/program --version | b-policy --root "$T/image.tar" | b-admit >"$T/record"
	purge
	same "$(stored)" program
	reboot_store
	b-cell -q <"$T/record" | b-seal -q >"$T/receipt" || true
	same "$(field .run.started)" true
	b-admit pin "$T/receipt"
	purge
	same "$(stored)" program
	b-admit unpin "$T/receipt"
	purge
	nothing_left
}

@test "unpin takes a nonce too, and says what is not pinned" {
	brun true
	nonce=$(field .context.nonce)
	b-admit pin "$T/receipt" "$T/receipt"
	b-admit unpin "$nonce"
	same "$(b-admit pin)" ""
	run -2 b-admit unpin "$nonce"
	same "$output" "b-admit: $nonce is not pinned"
	run -2 b-admit unpin
	holds "$output" "name a receipt, or a nonce"
}

@test "what is forged, or gone already, can't be pinned" {
	brun sh -c 'echo made >made'
	jq -c '.payload |= (@base64d | sub("made"; "mode") | @base64)' "$T/receipt" >"$T/forged"
	run -6 b-admit pin "$T/forged"
	rm "$(blob_path "$(echo made | sum)")"
	run -5 b-admit pin "$T/receipt"
	holds "$output" "can't pin $(field .context.nonce): the store in $T/state does not hold"
	same "$(b-admit pin)" ""
}

@test "a damaged pin stops gc from trimming" {
	project a && use a
	b-admit pin "$T/a.json"
	nonce=$(field .context.nonce "$T/a.json")
	truncate -s 10 "$BULKHEAD_HOME/store/pins/$nonce"
	run -5 purge
	same "$output" "b-admit: the pin $nonce is damaged; unpin it, or pin it again"
	same "$(stored)" a
	same "$(b-admit pin)" "$nonce damaged"
	b-admit unpin "$nonce"
	purge
}

#!/usr/bin/env bats
# No acknowledged entry is lost, and neither a long ledger nor a mishap makes a writer read it all.

load lib
load receipts
load ledger

setup() {
	ledger_setup
	one_of_each
}

teardown() {
	rm -rf "$LEDGER"
}

# both: one more attempt and receipt, which are added to $T/said.
both() {
	b-ledger begin <"$T/record" >>"$T/said"
	b-ledger append <"$T/sealed" >>"$T/said"
}

# injected WHAT VERB: strace tampers with one of its calls. Returns 99 if it made no such call.
injected() {
	local input=$T/record status=0
	[ "$2" = begin ] || input=$T/sealed
	strace -qq -o "$T/calls" -e "trace=${1%%:*}" -e "inject=$1" b-ledger "$2" <"$input" \
		>>"$T/said" 2>>"$T/stderr" || status=$?
	grep -qE 'INJECTED|killed by' "$T/calls" || return 99
	return "$status"
}

# reading [WRAPPER...]: log an attempt, and print how many bytes of the entries that read.
reading() {
	"$@" strace -qq -o "$T/calls" -P "$ENTRIES" -e trace=read,pread64 b-ledger begin \
		<"$T/record" >>"$T/said"
	awk '{ sum += $NF } END { print sum + 0 }' "$T/calls"
}

# new_boot: from now on, rebooted() has another boot id and a later time of boot than any file's.
new_boot() {
	sleep 1.1
	cat /proc/sys/kernel/random/uuid >"$T/boot"
	UPTIME=$(cut -d . -f 1 /proc/uptime)
}

# rebooted COMMAND...
rebooted() {
	unshare --map-root-user --mount --fork --time --boottime "-$UPTIME" \
		sh -c 'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"' "$T/boot" "$@"
}

need_reboots() {
	need strace
	unshare --map-root-user --fork --time true || skip "needs time namespaces"
}

@test "an empty ledger's names are synced before its first entry, whoever made them" {
	need strace
	mkdir -p "$LEDGER"
	echo example.org/log >"$LEDGER/origin"
	for expected in 'ledger state entries.jsonl' entries.jsonl; do
		strace -qq -y -o "$T/calls" -e trace=fsync,pwrite64 b-ledger begin <"$T/record" >"$T/out"
		same "$(sed -nE 's/^fsync.*\/(ledger|state)>.*/\1/p
			/entries.jsonl>/ { s/.*/entries.jsonl/p; q; }' "$T/calls" | xargs)" "$expected"
	done
}

@test "16 writers at once lose nothing, while the ledger is being verified" {
	both
	for writer in $(seq 16); do
		verb=begin input=$T/record
		((writer % 2)) || verb=append input=$T/sealed
		# A process for each line, so that they contend for the lock throughout.
		yes "$(<"$input")" | head -n 20 | split -l 1 --filter "b-ledger $verb" >"$T/said$writer" &
		writers+=($!)
	done
	for writer in "${writers[@]}"; do
		audit 0
		says .notes '[]'
		wait "$writer"
	done
	same "$(cat "$T"/said* | wc -l) $(wc -l <"$ENTRIES")" "322 322"
	none_lost "$T"/said*
}

@test "1,000 kills at random moments lose nothing" {
	both
	for seed in $(seq 10); do
		kill-writers "$seed" 100 "$T/record" "$T/sealed" >>"$T/said"
		audit 0
	done
	both
	none_lost "$T/said"
	same "$(jq -c 'select(.attempt or .tlogProof | not)' "$T/said")" ""
	# Some kills fell between a write and its answer.
	[ "$(wc -l <"$ENTRIES")" -gt "$(wc -l <"$T/said")" ]
}

@test "a kill or an error at any write, sync or rename loses nothing" {
	need strace
	both
	for how in signal=KILL:137 error=EIO:5; do
		for verb in begin append; do
			for call in pwrite64 fdatasync; do
				for ((n = 1; ; n++)); do
					status=0
					injected "$call:${how%:*}:when=$n" "$verb" || status=$?
					[ "$status" != 99 ] || break
					same "$call $n $status" "$call $n ${how#*:}"
					b-ledger verify >/dev/null
					both
				done
				[ "$n" -gt 1 ]
			done
		done
		run "-${how#*:}" injected "renameat,renameat2:${how%:*}" append
		both
	done
	none_lost "$T/said"
}

@test "an entry whose sync failed is taken back, and its command does not run" {
	need strace
	both
	cp "$ENTRIES" "$T/before"
	run -5 injected fdatasync:error=EIO begin
	same "$(tail -n 1 "$T/said" | jq -c '[.status, .reason, .attempt]')" \
		"[\"error\",\"$ENTRIES: Input/output error\",null]"
	cmp "$ENTRIES" "$T/before"
	run -5 injected fdatasync,ftruncate:error=EIO append
	holds "$(<"$T/stderr")" "the failed write could not be taken back"
	both
	none_lost "$T/said"
}

@test "a write that is cut short leaves a torn tail, which is reported and repaired" {
	need strace prlimit
	make-ledger 2000 0
	size=$(stat -c %s "$ENTRIES")
	run strace -qq -o /dev/null -e inject=ftruncate:signal=KILL \
		prlimit --core=0 --fsize=$((size + 100)) b-ledger append <"$T/sealed"
	same "$output" ""
	audit 0
	says '[.entries, .torn]' '[2000,100]'
	[ "$(reading 2>"$T/stderr")" -lt 2000 ]
	same "$(<"$T/stderr")" \
		"b-ledger: $ENTRIES: removed 100 bytes of an entry whose writer never finished"
	none_lost "$T/said"
}

@test "a disk that fills, at whichever write, loses nothing" {
	export -f both
	export T ENTRIES
	mkdir -p "$LEDGER"
	unshare --map-root-user --mount bash -ec '
		mount -t tmpfs -o size=1m,mode=700 full "$1"
		both
		for room in 0 4 8 12 16 20; do
			cat /dev/zero >"$1/filler" 2>/dev/null || truncate -s "-${room}K" "$1/filler"
			for task in 1 2 3; do
				b-canon --task "$room.$task" true | b-policy | b-admit |
					b-ledger begin -q >>"$T/said" || [ $? = 5 ]
				b-ledger append -q <"$T/sealed" >>"$T/said" || [ $? = 5 ]
			done
			b-ledger verify >/dev/null
			rm "$1/filler"
			both
		done
		cp -a "$1/." "$T/after"' bash "$LEDGER"
	cp -a "$T/after/." "$LEDGER"
	same "$(jq -r '.reason // empty | sub(".*: "; "")' "$T/said" | sort -u)" \
		"No space left on device"
	none_lost "$T/said"
}

@test "what a killed writer left is synced before anything signs it" {
	need strace
	both
	run -137 injected fdatasync:signal=KILL begin
	# This signs a checkpoint and adds no entry, as b-ledger anchor does.
	run -5 strace -qq -o /dev/null -e inject=fdatasync:error=EIO make-ledger 0
	same "$(sed -n 2p "$LEDGER/checkpoint")" 2
	make-ledger 0
	same "$(sed -n 2p "$LEDGER/checkpoint")" 3
}

@test "a ledger that holds less than a witness has seen, or something else, is not extended" {
	need openssl
	both
	cp -a "$LEDGER" "$T/early"
	both
	witnessed w1
	cp -a "$LEDGER" "$T/copy"
	cp "$T"/early/* "$LEDGER"
	run -6 b-ledger begin <"$T/record"
	holds "$output" "$ENTRIES does not hold the 4 entries that a witness has seen; restore"
	cat "$T/early/entries.jsonl" <(tac "$T/early/entries.jsonl") >"$ENTRIES"
	run -6 b-ledger append <"$T/sealed"
	cp "$T/copy/entries.jsonl" "$ENTRIES"
	echo junk >"$LEDGER/witnessed/w2"
	run -5 b-ledger begin <"$T/record"
	holds "$output" "witnessed/w2 is damaged, or is another ledger's; remove that file"
	rm "$LEDGER/witnessed/w2"
	both
	none_lost "$T/said"
}

@test "after a kill only the new entries are read, unless someone has edited them" {
	need strace
	make-ledger 2000 0
	for call in pwrite64:when={2,3,4,5,6} fdatasync; do
		run -137 injected "$call:signal=KILL" begin
		[ "$(reading)" -lt 2000 ]
	done
	none_lost "$T/said"
	run -137 injected fdatasync:signal=KILL begin
	sleep 0.02 # a tick of the clock for files' times
	printf 1 | dd of="$ENTRIES" bs=1 seek=40 conv=notrunc status=none
	run -6 b-ledger begin <"$T/record"
}

# bats test_tags=user
@test "after a boot the index goes on from its synced mark, whatever became of later writes" {
	need_reboots
	both
	make-ledger 8200 0
	for kept in hashes attempts marks; do
		both
		mkdir "$T/$kept"
		cp "$LEDGER"/{hashes,attempts,marks} "$T/$kept"
		both
		admitted --task "$kept" -- true | b-ledger begin >>"$T/said"
		rm "$T/$kept/$kept"
		cp "$T/$kept"/* "$LEDGER"
		new_boot
		[ "$(reading rebooted)" -lt 100000 ]
		admitted --task "$kept" -- true | rebooted b-ledger begin >>"$T/said"
		rebooted b-ledger append <"$T/sealed" >>"$T/said"
	done
	none_lost "$T/said"
}

@test "a mark is saved only after the index is synced, and erased before it is rebuilt" {
	need strace
	both
	make-ledger 8189 0
	strace -qq -y -o "$T/calls" -e trace=pwrite64,fdatasync b-ledger begin <"$T/record" >>"$T/said"
	holds "$(sed -E 's/\(.*ledger\/([a-z.]+)>.*/:\1/' "$T/calls" | xargs)" \
		"pwrite64:hashes fdatasync:hashes fdatasync:attempts pwrite64:marks"
	touch "$ENTRIES"
	strace -qq -y -o "$T/calls" -e trace=ftruncate,fdatasync b-ledger begin <"$T/record" >>"$T/said"
	holds "$(sed -E 's/\(.*ledger\/([a-z.]+)>.*/:\1/' "$T/calls" | xargs)" \
		"fdatasync:marks ftruncate:attempts"
	none_lost "$T/said"
}

# bats test_tags=root
@test "an edit or a damaged index is noticed across a boot" {
	need_reboots
	both
	make-ledger 8200 0
	shred -n 0 -z -x "$LEDGER/hashes"
	new_boot
	[ "$(reading rebooted)" -gt 1000000 ]
	new_boot
	shred -n 0 -z -x "$LEDGER/attempts"
	[ "$(reading rebooted)" -gt 1000000 ]
	none_lost "$T/said"
	printf 1 | dd of="$ENTRIES" bs=1 seek=9 conv=notrunc status=none
	new_boot
	run -5 rebooted b-ledger begin <"$T/record"
	holds "$output" "line 1 is damaged"
}

# cost: the calls that 20 lone appends of each kind make to the ledger's files, and the bytes.
cost() {
	head -n 20 "$T/records" | strace -f -qq -y -o "$T/calls" sh -c '
		split -l 1 --filter "b-ledger begin && b-ledger append <$0"' "$T/sealed" >/dev/null
	grep -F "<$LEDGER" "$T/calls" |
		awk '/read|write/ { bytes += $NF } END { print NR, bytes }'
}

# bats test_tags=user
@test "at a million tasks an append costs what it does at ten, and an audit stays small" {
	need strace /usr/bin/time
	proposals 20 | admitted >"$T/records"
	make-ledger 10 0
	read -r few_calls few_bytes < <(cost)
	rm -r "$LEDGER"
	make-ledger 1000000 0
	read -r calls bytes < <(cost)
	echo "calls: $few_calls, $calls; bytes: $few_bytes, $bytes"
	# A few more hashes of the tree's edge, and two or three nodes of the table of tasks.
	[ $((calls - few_calls)) -lt $((40 * 10)) ]
	[ $((bytes - few_bytes)) -lt $((40 * 400)) ]
	same "$(admitted --task task-999999 -- true | b-ledger begin | jq .attempt.number)" 2
	run -0 command time -q -f %M -o "$T/peak" b-ledger verify
	says .entries 1000041
	[ "$(<"$T/peak")" -lt 16384 ]
}

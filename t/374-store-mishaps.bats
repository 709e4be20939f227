#!/usr/bin/env bats
# Restarts, kills and full disks leave nothing in the store that a later run trusts wrongly.

load lib
load files
load store

# Queue a request whose snapshot has two layers, $base and $top, from before a restart.
queue_then_reboot() {
	mkdir -p dir gone/deep
	ballast && echo one | tee kept dir/kept changed removed gone/deep/file >/dev/null
	ln -s kept link && settle
	brun true
	echo two >changed && rm -r removed gone
	admit
	reboot_store
	note=$BULKHEAD_HOME/store/trees/$(input '.root + "-" + .times')
	read -r _ top base < <(readlink "$note")
	top=$BULKHEAD_HOME/store/layers/$top base=$BULKHEAD_HOME/store/layers/${base:?}
}

# quietly PATH COMMAND...: change the store, but not the time of PATH.
quietly() {
	touch -r "$1" "$T/time"
	"${@:2}"
	touch -h -r "$T/time" "$1"
}

is_refused() {
	run -5 finished <"$T/record"
	holds "$output" "the snapshot of the inputs did not survive a restart"
	runs_true_to_manifest
}

@test "a whole snapshot outlives a restart, and is checked only once" {
	queue_then_reboot
	finished <"$T/record" >/dev/null
	holds "$(readlink "$note")" "$(cat /proc/sys/kernel/random/boot_id) "
}

@test "not so one with a file of zeros" {
	queue_then_reboot
	quietly "$base/dir/kept" dd if=/dev/zero of="$base/dir/kept" bs=4 count=1 status=none
	is_refused
}

@test "nor one that lost a file" {
	queue_then_reboot
	quietly "$top" rm "$top/changed"
	is_refused
}

@test "nor one that lost a whiteout" {
	queue_then_reboot
	quietly "$top" rm "$top/removed"
	is_refused
}

@test "nor one that lost a time" {
	queue_then_reboot
	touch "$base/kept"
	is_refused
}

@test "nor one with a file too many" {
	queue_then_reboot
	quietly "$top" mkfifo "$top/extra"
	is_refused
}

@test "a blob that a crash filled with zeros is written again" {
	echo one >file
	brun sh -c 'echo made >made'
	for path in "$BULKHEAD_HOME"/store/blobs/*; do
		size=$(stat -c %s "$path")
		head -c "$size" /dev/zero >"$path"
	done
	reboot_store
	brun --out made sh -c 'echo made >made'
	same "$(cat made)" made
}

# killed_at SYSCALLS COUNT COMMAND...: kill it on entering the COUNTth call of any one of these.
killed_at() {
	strace -o /dev/null -e "trace=$1" -e "inject=$1:signal=KILL:when=$2" "${@:3}"
}

# A temporary file is taken for a live tool's until it is a minute old.
all_is_cleared() {
	find "$BULKHEAD_HOME/tmp" -mindepth 1 -maxdepth 1 -exec touch -h -d '2 minutes ago' {} +
	purge
	nothing_left
}

few_files() {
	mkdir -p a/b && echo one | tee a/file a/b/file file >/dev/null
	ballast && settle
}

# Any step of a trim may be its last, so each kind of step is tried at each of its first turns.
@test "gc may be killed between any two removals" {
	need strace
	few_files
	for point in unlinkat:{1..16..3} renameat,renameat2:{1..3}; do
		brun true && echo "$point" >file && brun sh -c 'echo made >made' && settle
		run -137 killed_at "${point%:*}" "${point#*:}" b-admit gc --size 0 --grace 0
		same "$(in_cell view)" "$(view)"
	done
	runs_true_to_manifest
	all_is_cleared
}

@test "an admission may be killed at any of its steps" {
	need strace
	few_files
	for point in mkdirat:{1,2} renameat,renameat2:{1..4} symlinkat:1 write:{1..2}; do
		purge >/dev/null
		echo "$point" >file && settle
		b-canon -- true | b-policy >"$T/decided"
		run -137 killed_at "${point%:*}" "${point#*:}" b-admit <"$T/decided"
		same "$(in_cell view)" "$(view)"
	done
	runs_true_to_manifest
	all_is_cleared
}

# kill_soon COMMAND...: kill it, and all that it started, within 40 ms.
kill_soon() {
	local status=0
	timeout -s KILL "0.0$((RANDOM % 4))$((RANDOM % 9 + 1))" "$@" >/dev/null 2>&1 || status=$?
	((status == 0 || status == 137))
}

@test "runs and trims may be killed at random moments" {
	few_files
	for seed in {1..12}; do
		edit "$seed" 4
		kill_soon b-run -q sh -c 'cp ballast copy; echo $$ >made'
		((seed % 3)) || kill_soon b-admit gc --size 0 --grace 0
		same "$(in_cell view)" "$(view)"
	done
	runs_true_to_manifest
	rm -f "$BULKHEAD_HOME"/store/leases/* # as if those killed in the queue had expired
	all_is_cleared
}

@test "no run fails for the trims that go on beside it" {
	few_files
	while [ ! -e "$T/stop" ]; do
		b-admit gc --size 0 --grace 0 >/dev/null || touch "$T/failed"
	done 3>&- &
	pid=$!
	for seed in {1..12}; do
		edit "$seed" 3
		[ "$(in_cell 'view; echo made >made')" = "$(view)" ] || touch "$T/failed"
	done
	touch "$T/stop"
	wait $pid
	[ ! -e "$T/failed" ]
}

# With KIB of room left, a run either succeeds or says why not. Then the room comes back.
squeeze() {
	local status=0
	cat /dev/zero >"$T/small/filler" 2>/dev/null || true
	truncate -s "-$1K" "$T/small/filler"
	b-run -q sh -c "head -c 20000 /dev/urandom >made" 2>"$T/said" || status=$?
	((status == 0)) || holds "$(cat "$T/said")" "No space left on device"
	((status == 0)) || touch "$T/was-full"
	((status == 0 || status == 1 || status == 125))
	(($1 % 16)) || b-admit gc --size 0 --grace 0 >/dev/null
	rm "$T/small/filler"
}

on_small_disk() {
	mount -t tmpfs -o size=2m tmpfs "$T/small"
	head -c 40000 /dev/urandom >big
	brun true 2>/dev/null
	for room in 0 4 8 12 16 20 28 36 48 56 64 72 88 200; do
		edit "$room" 3 && echo "$room" >changed
		squeeze "$room"
		same "$(in_cell view)" "$(view)"
	done
	runs_true_to_manifest
}

@test "the disk may fill at any point of a run" {
	mkdir "$T/small"
	export T BULKHEAD_HOME=$T/small/state
	map=()
	((EUID == 0)) || map=(--map-current-user --keep-caps)
	unshare --mount "${map[@]}" bash -ec "$(declare -f same holds brun field sum paths escaped \
		listing timing view edit in_cell blob blob_path runs_true_to_manifest squeeze \
		on_small_disk); on_small_disk"
	[ -e "$T/was-full" ]
}

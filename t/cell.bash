# What the tests of the cell and of the workload's life share. Load it after lib.

# An argument for sleep(1) that marks this test's processes, and bounds their life.
NAP=90.$$$RANDOM

teardown() {
	local pid
	for pid in "${!RUNNING[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	chmod -R u+rwX "$T" # a killed run leaves overlayfs's work directory, which has mode 0
}

# start COMMAND...: run a program in the background, as $PID, with its output in $T/out and $T/err.
start() {
	"$@" <&0 >"$T/out" 2>"$T/err" 3>&- &
	started
}

# started: the last background process is $PID, and is not to outlive the test.
started() {
	PID=$!
	RUNNING[PID]=1
}

# ends_with STATUS: wait for $PID.
ends_with() {
	local code=0
	wait "$PID" || code=$?
	unset 'RUNNING[PID]'
	same "exit $code" "exit $1"
}

# shows LINE: wait until the started program has printed it.
shows() {
	eventually grep -qsx "$1" "$T/out"
}

# napping COUNT: exactly so many processes, in any cell, are in "sleep $NAP".
napping() {
	[ "$(pgrep -cfx "sleep $NAP")" = "$1" ]
}

# gone PID...: none of them runs any more.
gone() {
	local pid
	for pid; do
		! grep -qs '^State:.[^ZX]' "/proc/$pid/status" || return
	done
}

descendants() {
	local child
	for child in $(pgrep -P "$1"); do
		echo "$child"
		descendants "$child"
	done
}

# serve ADDRESS: start a server outside the cell, and set $ADDRESS to where it listens.
serve() {
	rm -f "$T/address"
	cell-socket serve "$1" >"$T/address" 3>&- &
	started
	eventually test -s "$T/address"
	ADDRESS=$(<"$T/address")
	same "$(cell-socket call "$ADDRESS")" hello
}

# bring HELPER: put one of our programs in the workspace, where the cell can run it.
bring() {
	cp "$TOP/build/t/$1" .
}

# cell SETTING...: a policy that allows any command, with these settings.
cell() {
	{ printf 'default: allow\ncell:\n' && printf '  %s\n' "$@"; } >"$T/settings"
	policy <"$T/settings"
}

# mounted SCRIPT COMMAND...: in a private mount namespace, run the script with the right to mount,
# and then the command as the same user as before.
mounted() {
	local enter=(unshare --mount) leave=
	if [ "$(id -u)" != 0 ]; then
		enter+=(--map-current-user --keep-caps)
		leave='setpriv --inh-caps -all --ambient-caps -all'
	fi
	T=$T "${enter[@]}" sh -ec "$1"$'\n'"exec $leave \"\$@\"" sh "${@:2}"
}

sha256() {
	sha256sum | cut -d' ' -f1
}

# What the tests that start b-vm share. Load it after lib and cell; mock_guest needs deployment.
# shellcheck disable=SC2034 # the tests use the variables

GUEST=$TOP/build/guest
QEMU=/usr/bin/qemu-system-x86_64

# real_guest [LINE...]: $VM boots the built guest, by emulation, and approves $T/work.
real_guest() {
	need jq "$QEMU"
	[ -e "$GUEST/vm.conf" ] || skip "needs the guest that contrib/quickstart builds in build/guest"
	VM=$T/vm.conf
	umask 022
	sed -En -e "s#^(kernel|modules|root|firmware)=#&$GUEST/#p" -e '/_sha256=/p' \
		"$GUEST/vm.conf" >"$VM"
	printf '%s\n' "workspace=$T/work" accel=tcg "$@" >>"$VM"
}

# stand_in NAME: t/vm/NAME.py takes the place of QEMU. Its folder is all that it sees of $T.
stand_in() {
	need python3
	mkdir -p "$T/qemu"
	install -m 755 "$TOP"/t/vm/*.py "$T/qemu"
	echo "qemu=$T/qemu/$1.py" >>"$VM"
}

# meddled PYTHON: the real QEMU, behind t/vm/meddler.py with this plan.
meddled() {
	grep -q ^qemu= "$VM" || stand_in meddler
	echo "$1" >"$T/qemu/plan"
}

# mock_guest [LINE...]: $VM starts t/vm/guest.py, which claims the walls of a cell on this host.
mock_guest() {
	need jq
	deployment accel=tcg disk=64MiB "$@"
	stand_in guest
	[ -e "$BATS_FILE_TMPDIR/isolation" ] ||
		b-run -q -o "$T/honest" true
	[ -e "$BATS_FILE_TMPDIR/isolation" ] ||
		field .run.isolation "$T/honest" >"$BATS_FILE_TMPDIR/isolation"
	cp "$BATS_FILE_TMPDIR/isolation" "$T/qemu"
}

# vrun [FLAG...] COMMAND...
vrun() {
	brun --vm "$VM" "$@"
}

# scripts SCRIPT...: a proposal for each. The mock guest takes them for Python.
scripts() {
	jq -cn '$ARGS.positional[] | {argv: ["sh", "-c", .]}' --args -- "$@"
}

# queue [FLAG...] -- SCRIPT...: admit them with these flags of b-policy's, for the next `drain`.
# $CONTEXT holds flags for b-canon.
queue() {
	local flags=()
	while [ "$1" != -- ]; do
		flags+=("$1")
		shift
	done
	# shellcheck disable=SC2086 # a list of words
	scripts "${@:2}" | b-canon -q ${CONTEXT:-} | b-policy -q "${flags[@]}" | b-admit -q >>"$T/queue"
}

# conclude: the runner's records in $T/ran become $T/receipts, and those $T/records.
conclude() {
	b-seal -q <"$T/ran" >"$T/receipts" || true
	b-verify -q --require seal=any "$T/receipts" >"$T/records" || true
	same "$(jq -c '.verified.key != null' "$T/records" | uniq)" true
}

# drain [RUNNER...]: run the queue through one b-vm, whose status becomes $DRAINED.
drain() {
	[ $# -gt 0 ] || set -- b-vm -q "$VM"
	DRAINED=0
	"$@" <"$T/queue" >"$T/ran" || DRAINED=$?
	same "$(wc -l <"$T/ran")" "$(wc -l <"$T/queue")"
	rm "$T/queue"
	conclude
}

# nth N FILTER: on a record of the last stream, counted from 1.
nth() {
	sed -n "$1p" "$T/records" | jq -cr "$2"
}

# each FILTER: on all of them, as one line.
each() {
	jq -cr "$1" "$T/records" | paste -sd ' '
}

# printed N: that request's standard output.
printed() {
	sed -n "$1p" "$T/receipts" | b-export -q --stdout || true
}

# boots: a letter for each record, the same for those that one guest served.
boots() {
	jq -r .run.vm.boot "$T/records" |
		awk '!($0 in seen) { seen[$0] = sprintf("%c", 97 + n++) } { printf "%s", seen[$0] }'
}

# qemu_of PID: the QEMU among its descendants.
qemu_of() {
	local pid
	for pid in $(descendants "$1"); do
		! grep -qs ^qemu-system "/proc/$pid/comm" || echo "$pid"
	done | grep .
}

# Every process that a test starts has its state directory in the environment, but for QEMU,
# whose parent does.
nothing_is_left() {
	local pid
	for pid in $(pgrep -x b-vm); do
		! grep -qszx "BULKHEAD_HOME=$BULKHEAD_HOME" "/proc/$pid/environ" || gone "$pid" || return
	done
	same "$(find "$BULKHEAD_HOME/tmp" -mindepth 1 2>&1)" ""
	lacks "$(</proc/self/mountinfo)" "$T"
}

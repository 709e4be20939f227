#!/usr/bin/env bats
# The Spin models hold, their broken twins don't, and real runs are paths of the first. See
# t/models/README.
# bats file_tags=user

load lib

MODELS=$TOP/t/models

setup() {
	need spin cc
	common_setup
}

# proven MODEL FLAG=PROMISE...: it holds, and each flag, of which it has no other, breaks a promise.
proven() {
	local twin
	run -0 "$MODELS/check" "$1"
	[[ $output =~ ^holds\ in\ [0-9]{4,}\ states$ ]]
	for twin in "${@:2}"; do
		run -1 "$MODELS/check" "$1" "${twin%=*}"
		[[ $output =~ ^fails\ (${twin#*=})$ ]] || same "$output" "$twin"
	done
	same "$(grep -o 'NO_[A-Z_]*' "$MODELS/$1.pml" | sort -u)" \
		"$(printf '%s\n' "${@:2}" | cut -d = -f 1 | sort)"
}

# verdict EVENTS: Spin's.
verdict() {
	local built=$BATS_FILE_TMPDIR
	[ -x "$built/pan" ] || (cd "$built" && "$MODELS/check" permit TRACE)
	TRACE=$1 "$built/pan" -E -n -w16 | sed -n 's/^trace: //p' | tail -n 1
}

# traced SCRIPT [STRACE-FLAG...]: run it, and set $events, which must be a path of the model.
traced() {
	need strace python3
	export T
	export -f cell world eventually
	timeout -s KILL 60 strace -f -q -y -s 16384 -o "$T/calls" "${@:2}" \
		-e trace=%process,%network,%file,read,write,fsync,fdatasync bash -c "$1; true"
	events=$(python3 "$MODELS/events.py" "$T/calls")
	same "$events: $(verdict "$events")" "$events: accepted"
}

# For the scripts: a runner of $T/record, whose command copies descriptor 6; and an outside event.
cell() {
	"$@" b-cell -q --stdio 6,7,7 <"$T/record" 7>>"$T/live" >>"$T/out"
}

world() {
	echo "$1" >>"$T/world"
}

# outline EVENTS: those of $events whose order is fixed.
outline() {
	same "$(tr ' ' '\n' <<<"$events" | grep -v 'sync\|inspect' | xargs)" "$1"
}

in_domain() {
	b-domain new team
	admitted --domain team cat >"$T/record"
}

@test "nothing runs twice, or without a live permit and checked walls" {
	proven permit NO_SPEND=one_run NO_SYNC=one_run NO_DAY_SYNC=one_run NO_EXPIRY=unexpired \
		NO_EPOCH=unfrozen NO_RECHECK=unfrozen NO_INSPECTION=walls_up NO_WAIT=walls_up
}

@test "an approval is used at most once, across crashes and changes of the clock" {
	both='one_approval|no_is_final' # the search stops at whichever it meets first
	proven approval NO_USE=one_approval NO_VETO=no_is_final NO_SYNC="$both" NO_LOCK="$both" \
		NO_MARK="$both" NO_FLOOR="$both"
}

@test "no acknowledged entry is lost, and no fork is cosigned" {
	proven ledger NO_SYNC=nothing_lost NO_NAME_SYNC=nothing_lost NO_LOCK=one_history \
		NO_RECOVERY_SYNC=one_history NO_PROOF=no_fork_cosigned \
		NO_COMMIT_SYNC=no_fork_cosigned NO_START_SYNC=no_fork_cosigned
}

@test "a real run, and its repeat, are a path of the model, and no doctored copy is" {
	admitted cat >"$T/record"
	traced 'exec 6</dev/null; cell; cell'
	outline '0.start 0.spend 0.release 0.exec 0.ok 0.start 0.refused'

	for step in spend sync inspect release exec; do
		holds "$(verdict "${events/ 0.$step/}")" "rejected at"
	done
	for step in spend sync inspect; do
		late=${events/ 0.$step/}
		holds "$(verdict "${late/0.release/0.release 0.$step}")" "rejected at"
	done
	same "$(verdict "expire $events" | cut -d , -f 2)" " 0.spend"
	same "$(verdict "freeze thaw $events" | cut -d , -f 2)" " 0.spend"
	same "$(verdict "hobble $events")" "rejected at 6, 0.release"
	same "$(verdict "${events/0.release/freeze 0.release}")" accepted
	same "$(verdict "${events/0.spend/0.spend freeze}")" "rejected at 6, 0.release"
	same "$(verdict "${events/0.refused/0.spend}")" "rejected at 9, 0.spend"
}

@test "so is a second runner while the first runs, and a freeze that ends the first" {
	in_domain
	mkfifo "$T/input"
	# shellcheck disable=SC2016
	traced 'exec 6<>"$T/input"; echo up >&6; cell & eventually test -s "$T/live"
		cell; world freeze; b-domain freeze team; wait $!'
	outline '0.start 0.spend 0.release 0.exec 1.start 1.refused freeze 0.refused'
}

@test "so is a permit that has expired" {
	policy <<<$'default: allow\nexpires: 1s'
	admitted cat >"$T/record"
	past() { (($(date +%s) > $(date +%s -d "$(jq -r .decision.expires "$T/record")"))); }
	eventually past
	traced 'exec 6</dev/null; world expire; cell'
	outline 'expire 0.start 0.refused'
}

@test "so is a permit whose domain is frozen, or has been" {
	in_domain
	traced 'exec 6</dev/null; world freeze; b-domain freeze team; cell
		world thaw; b-domain thaw team; cell'
	outline 'freeze 0.start 0.refused thaw 0.start 0.refused'
}

@test "so is a freeze between the spending and the release" {
	in_domain
	b-run -q true
	mkfifo "$T/stopped"
	# Not in the script, since a traced reader of the log would never come to its end.
	eventually grep -s -m 1 '^[0-9]* *--- stopped by' "$T/calls" >"$T/stopped" &
	# shellcheck disable=SC2016
	traced 'exec 6</dev/null; cell & read -r pid _ <"$T/stopped"
		world freeze; b-domain freeze team; kill -CONT "$pid"; wait $!' \
		-e inject=linkat:signal=STOP:when=1
	outline '0.start 0.spend freeze 0.refused'
}

@test "so is a wall that fails, or only seems to rise" {
	for fault in fail:seccomp lie:capset; do
		admitted cat >"$T/record"
		traced "exec 6</dev/null; world hobble; cell cell-hobble $fault"
		outline 'hobble 0.start 0.spend 0.unsealed'
	done
	holds "$events" 0.inspect
}

@test "so is a runner that is cancelled, or killed, as it spends the permit" {
	b-run -q true
	admitted cat >"$T/record"
	traced 'exec 6</dev/null; cell' -e inject=linkat:signal=TERM:when=1
	outline '0.start 0.spend 0.cancel 0.failed'

	admitted cat >"$T/record"
	traced 'exec 6</dev/null; cell; cell' -e inject=fsync:signal=KILL:when=1
	outline '0.start 0.spend 0.kill 0.start 0.refused'
}

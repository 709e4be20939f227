#!/usr/bin/env bats
# The stages work only in their order, on lines that they made, and once.

load lib
load records

EDITED="the stamp does not hold: the record was edited, or comes from another state directory"
ONCE="each stage comes once, in the order of bulkhead(7)"

# through STAGE...: pass standard input through these. The status is the last one's.
through() {
	local stage=("b-$1")
	[[ $1 != begin && $1 != append ]] || stage=(b-ledger "$1")
	if [ $# = 1 ]; then "${stage[@]}" -q; else "${stage[@]}" -q | through "${@:2}"; fi
}

# chain STATUS STAGE...: one proposal through these and b-verify.
chain() {
	run -"$1" through "${@:2}" verify < <(proposals 1 true)
}

# forged REASON STAGE...: the receipt says why, and holds nothing of the request.
forged() {
	chain 6 "${@:2}"
	is '.status, .reason, .request, .run' $'forged\n'"$1"$'\nnull\nnull'
}

missing() {
	echo "the record has not been through b-$1, which must come before b-$2"
}

@test "the optional stages can be left out" {
	chain 0 canon policy admit begin cell seal append export
	is '[.events[].tool]' '["b-canon","b-policy","b-admit","b-ledger","b-cell","b-seal"]'
	chain 0 canon policy admit cell seal
	is '[.status, .verified.seal, .attempt]' '["ok","held",null]'
}

@test "no needed stage can be left out" {
	forged "the line has no stamp; a proposal goes through b-canon first" policy admit cell seal
	forged "$(missing policy admit)" canon admit cell seal
	forged "$(missing policy cell)" canon cell seal
	forged "$(missing admit cell)" canon policy cell seal
	forged "$(missing admit ledger)" canon policy begin cell seal
	forged "$(missing cell seal)" canon policy admit begin seal
}

@test "without b-seal, nothing verifies or is logged" {
	chain 6 canon policy admit cell
	is '[.status, .request]' '["forged",null]'
	chain 6 canon policy admit cell append
	[ ! -s "$BULKHEAD_HOME/ledger/entries.jsonl" ]
}

@test "no two neighbours can change places" {
	stages=(canon policy admit begin cell seal append)
	chain 2 policy canon admit begin cell seal append
	is '[.status, .request]' '["invalid",null]'
	for at in 1 2 3 4 5; do
		chain 6 "${stages[@]:0:at}" "${stages[at + 1]}" "${stages[at]}" "${stages[@]:at+2}"
		is '[.status, .request]' '["forged",null]'
	done
	chain 0 "${stages[@]}"
}

@test "no stage can come twice" {
	forged "the record has been through b-policy already; $ONCE" \
		canon policy policy admit cell seal
	forged "the record has been through b-admit already; $ONCE" \
		canon policy admit admit cell seal
	forged "the record has been through b-ledger already; $ONCE" \
		canon policy admit begin begin cell seal
	forged "the record has been through b-cell already; $ONCE" canon policy admit cell cell seal
	chain 2 canon canon policy admit cell seal
	is '.reason, .request' $'the line is a record already, not a proposal\nnull'
	run -6 through canon policy admit cell seal seal < <(proposals 1 true)
	output=$(b-verify -q <<<"$output") || same $? 6
	is .reason "the line is a receipt already, not a record"
	run -6 through canon policy admit cell seal append append < <(proposals 1 true)
	is .reason "the receipt has been through b-ledger append already"
}

@test "a denial can't be taken to a kinder policy" {
	policy <<<'default: deny'
	denied=$(b-canon true | b-policy -q) || same $? 3
	BULKHEAD_POLICY='' run -6 b-policy -q <<<"$denied"
	stands_in forged "the record has been through b-policy already; $ONCE" "$denied"
}

@test "a line that jq passes on unedited still runs, however it is spelled" {
	b-canon echo $'é\x7f"/' | jq -c . | b-policy | jq -ac . | b-admit |
		jq -c 'to_entries | reverse | from_entries' | sed 's/$/\r/' >"$T/line"
	run -0 finished <"$T/line"
	is .verified.seal held
}

@test "any edit to a permitted line makes it forged" {
	admitted true >"$T/line"
	other=$(admitted false)
	for edit in '.request.argv = ["id"]' '.decision.grant.exe = "/usr/bin/id"' \
		'.decision.grant.cell.network = "host"' '.decision.expires |= "3" + .[1:]' \
		'.context.nonce |= "0" + .' '.context.workspace = "/"' '.inputs.files += 1' \
		'.id = "x"' '.v = 2' '.approval = {}' '.extra = null' 'del(.events[-1])' \
		'.status = "failed"' '.request = $other.request' '.stamp = $other.stamp'; do
		line=$(jq -c --argjson other "$other" "$edit" "$T/line")
		run -6 b-cell -q <<<"$line"
		stands_in forged "$EDITED" "$line"
	done
	run -0 b-cell <"$T/line"
}

@test "every stage checks the stamp" {
	line=$(b-canon true)
	for stage in policy admit begin cell seal; do
		run -6 through "$stage" < <(jq -c '.id = "edited"' <<<"$line")
		run -6 through "$stage" < <(jq -c 'del(.stamp)' <<<"$line")
		line=$(through "$stage" <<<"$line")
	done
	b-verify <<<"$line" >/dev/null
}

@test "a status can't be edited back to ok" {
	policy <<<'rules: [{exec: ["false"], verdict: allow}]'
	run -6 finished < <(admitted true | jq -c '.status = "ok" | del(.reason)')
	is '.reason, .run' "$EDITED"$'\nnull'
	run -6 through seal verify < <(admitted false | b-cell | jq -c '.status = "ok"')
	is '.reason, .run' "$EDITED"$'\nnull'
	run -1 through seal verify < <(admitted false | b-cell | jq -c .)
	is .run.exit 1
}

@test "a line from another state directory is forged" {
	line=$(BULKHEAD_HOME=$T/other admitted true)
	run -6 b-cell -q <<<"$line"
	stands_in forged "$EDITED" "$line"
	BULKHEAD_HOME=$T/other run -0 b-cell <<<"$line"
}

@test "nothing made up is ever signed" {
	real=$(admitted true | b-cell)
	for line in "$(jq -c '.run.note = "made-up"' <<<"$real")" \
		'{"v":1,"id":"made-up","status":"made-up","line":{"sha256":"made-up"}}' \
		'{"argv":["made-up"],"decision":{"verdict":"made-up"}}' '{"made-up"' '"made-up"'; do
		for stages in seal 'canon policy admit begin cell seal'; do
			# shellcheck disable=SC2086 # a list of words
			run through $stages <<<"$line"
			[[ $status == [26] ]]
			output=$(jq -r '.payload | @base64d' <<<"$output")
			lacks "$output" made-up
			is '.predicate | .line.sha256, keys' \
				"$(digest "$line")"$'\n["events","line","reason","status","v"]'
		done
	done
}

@test "a permitted line runs once" {
	admitted true >"$T/line"
	run -3 finished < <(cat "$T/line" "$T/line")
	is '[.status, .run.started]' $'["ok",true]\n["refused",null]'
	run -3 b-cell -q <"$T/line"
	is .reason "the permit is spent: it is good for one run; propose the request again"
}

@test "one request gives one run, even if it is decided and admitted again" {
	b-canon true >"$T/request"
	run -0 through policy admit cell <"$T/request"
	run -3 through policy admit cell <"$T/request"
	is .reason "the permit is spent: it is good for one run; propose the request again"
}

@test "one request gives one run, even if its two permits expire on different days" {
	b-canon true >"$T/request"
	run -0 through policy admit cell <"$T/request"
	allow_with 'expires: 3d'
	run -3 through policy admit cell <"$T/request"
	is .reason "the permit is spent: it is good for one run; propose the request again"
}

@test "of runners that race for the same permits, one wins each" {
	proposals 20 true | admitted >"$T/lines"
	runners=()
	for n in 1 2 3 4; do
		b-cell -q -j 2 <"$T/lines" >"$T/ran.$n" &
		runners+=($!)
	done
	for pid in "${runners[@]}"; do
		wait "$pid" || same $? 3
	done
	same "$(jq -r 'select(.run.started) | .id' "$T"/ran.* | sort -n)" "$(seq 20)"
	same "$(cat "$T"/ran.* | grep -c 'the permit is spent')" 60
}

@test "each stage adds its own section and one event, and changes nothing else" {
	before=$(b-canon true)
	for step in policy:decision admit:inputs begin:attempt cell:run; do
		after=$(through "${step%:*}" <<<"$before")
		undo="select(.${step#*:}) | del(.${step#*:}, .stamp, .events[-1])"
		same "$(jq -c "$undo" <<<"$after")" "$(jq -c 'del(.stamp)' <<<"$before")"
		before=$after
	done
	run -0 through seal verify <<<"$after"
	is 'has("stamp")' false
}

@test "a status leaves ok once, and the record travels to the end with its first reason" {
	policy <<<'default: deny'
	chain 3 canon policy admit begin cell seal append
	is '[.events[].status]' '["ok","refused","refused","refused","refused","refused"]'
	is '[.inputs, .attempt, .run, .verified.seal]' '[null,null,null,"none"]'
	holds "$output" "no rule of the policy allows this"
}

@test "every filter exits with the highest status among the records that it wrote" {
	policy <<<$'default: allow\nrules: [{exec: [id], verdict: deny}]'
	printf '%s\n' '{"argv":["id"]}' nonsense '{"argv":["false"]}' '{"argv":["true"]}' >"$T/all"
	for n in 1 2 3 4; do
		run -$((n - 1)) through canon policy admit begin cell seal append verify \
			< <(tail -n "$n" "$T/all")
	done

	output=$(<"$T/all")
	run -2 through canon <<<"$output"
	for stage in policy admit begin cell seal append export verify; do
		run -3 through "$stage" <<<"$output"
	done
	is .status $'refused\ninvalid\nfailed\nok'
}

@test "no input at all is an error for every filter" {
	for tool in canon policy admit 'ledger begin' cell seal 'ledger append' export verify; do
		for input in '' $'\n \r\n'; do
			# shellcheck disable=SC2086 # a tool and its verb
			run -2 b-$tool < <(printf %s "$input")
			same "$output" "b-${tool% *}: no input"
		done
	done
}

@test "the day's first permit syncs the names above it, whoever made the folders" {
	need strace
	for expected in 'spent state day' day; do
		admitted true >"$T/record"
		day=$(jq -r '.context.time[:10]' "$T/record")
		[ -d "$BULKHEAD_HOME/spent/$day" ] || expected='spent state day'
		mkdir -p "$BULKHEAD_HOME/spent/$day"
		strace -f -qq -y -o "$T/calls" -e trace=fsync b-cell <"$T/record" >"$T/out"
		same "$(sed -nE "s/$day>/day>/; s/.*\/(spent|state|day)>.*/\1/p" "$T/calls" | xargs)" \
			"$expected"
	done
}

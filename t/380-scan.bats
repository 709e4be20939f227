#!/usr/bin/env bats
# The scan gate: what the scanner is shown, how its endings are judged, and what is recorded.
# shellcheck disable=SC2016 # the scripts are the scanner's to expand

load lib
load files
load cell
load scan

# begin_scan [SETTING...]: start b-run, and return while its scanner is asleep.
begin_scan() {
	scanner "sleep $NAP; exit 0" "$@"
	start b-run -q -o "$T/receipt" echo ran
	eventually napping 1
}

# wake: let that scanner finish, and find nothing.
wake() {
	kill "$(pgrep -fx "sleep $NAP")"
}

@test "without a scanner nothing is scanned" {
	run -0 brun true
	same "$(field .inputs.scan)" null
}

@test "a clean scan admits, and the receipt names the scanner and its database" {
	echo signatures >"$T/db"
	scanner 'echo all is well' "scanner_database: $T/db"
	passes
	same "$(field '.inputs.scan | [.scanner[], .database[], .exit] | join(" ")')" \
		"$T/scanner $(digest "$T/scanner") $T/db $(digest "$T/db") 0"
	same "$(ls "$BULKHEAD_HOME/tmp")" ""
}

@test "a finding refuses, in the scanner's words, and that receipt names them too" {
	echo evil >"$T/db"
	scanner "! grep -rlf $T/db \"\$1\"" "scanner_database: $T/db"
	passes
	echo evil >bad
	stopped rejected "the scanner $T/scanner rejected the inputs (exit 1): workspace/bad"
	same "$(field '.inputs.scan | [.scanner.sha256, .database.sha256, .exit] | join(" ")')" \
		"$(digest "$T/scanner") $(digest "$T/db") 1"
}

@test "a tree that was admitted before is scanned again, and keeps no old verdict" {
	settle
	scanner true
	passes
	scanner 'exit 2'
	stopped rejected "the scanner $T/scanner rejected the inputs (exit 2)"
	unset BULKHEAD_POLICY
	run -0 brun true
	same "$(field .inputs.scan)" null
}

@test "a crash refuses" {
	scanner 'echo oops >&2; kill -SEGV $$'
	stopped crash "the scanner $T/scanner died of signal 11: oops"
	same "$(field .inputs.scan.signal)" 11
}

@test "limit: scanner_time stops a scanner, and all that it started" {
	scanner "trap '' TERM; setsid sleep $NAP & exec >&- 2>&-; sleep $NAP" 'scanner_time: 500ms'
	stopped timeout "the scanner $T/scanner was stopped after 500 ms (admit.scanner_time)"
	napping 0
	scanner true 'scanner_time: 1m'
	passes
}

@test "a scanner that never stops talking is stopped all the same" {
	scanner 'yes' 'scanner_time: 500ms'
	run -126 brun true
	same "$(field .inputs.scan.result)" timeout
}

@test "what a scanner leaves running is ended, and not waited for" {
	scanner "setsid sleep $NAP &"
	passes
	napping 0
}

@test "the scanner's words are escaped, put on one line, and cut short" {
	says 'printf "\n\033[2J a\377\0\n\n  é\n"' '\x1b[2J a\xff\x00; é'
	says 'head -c 3000000 /dev/zero | tr "\0" x' "$(printf 'x%.0s' {1..400})..."
	says 'echo "$1/file"' workspace/file
}

@test "the scanner sees just the snapshot, of one layer or two" {
	local list='cd "$1"; find * ! -name ballast -printf "%p %y%m\n" | sort; cat file'
	ballast
	mkdir -p gone/deep
	touch gone/deep/old secret
	ln -s file link
	settle
	says "$list" \
		"file f644; gone d755; gone/deep d755; gone/deep/old f644; link l777; harmless" \
		--exclude secret
	rm -r gone
	echo edited >file
	install -m 700 /dev/null new
	says "$list" "file f644; link l777; new f755; edited" --exclude secret
	same "$(find "$BULKHEAD_HOME/store/layers" -name gone -type c | wc -l)" 1
	scanner true
	passes --exclude secret
}

@test "the snapshot is hashed again: a file changed during the scan refuses" {
	begin_scan
	wake
	ends_with 0
	begin_scan
	find "$BULKHEAD_HOME/store/layers" -name file -exec sh -c '
		cp -p "$1" "$0" && echo HARMFUL! >"$1" && touch -r "$0" "$1"' "$T/was" {} ";"
	wake
	ends_with 126
	same "$(field .reason)" "the snapshot in the store differs from what was scanned"
}

@test "a database that changes during the scan refuses" {
	echo old >"$T/db"
	begin_scan "scanner_database: $T/db"
	echo new >"$T/db"
	wake
	ends_with 126
	same "$(field .reason)" \
		"the scanner's database $T/db changed during the scan; propose the request again"
}

@test "a folder's digest is that of its listing" {
	mkdir -p "$T/db/sub"
	echo one >"$T/db/a"
	echo two >"$T/db/sub/b"
	scanner "cat $T/db/sub/b" "scanner_database: $T/db"
	passes
	same "$(field .inputs.scan.database.sha256)" \
		"$(admitted -C "$T/db" -- true | jq -r .inputs.root)"
}

@test "a scanner is never looked for in the workspace, or on the caller's PATH" {
	local cure='install it, or give its absolute path in admit.scanner'
	install /bin/true ./own-scanner
	for name in own-scanner ./own-scanner; do
		gate "scanner: [$name]"
		PATH=$PWD:$PATH stopped incomplete "can't find the scanner $name; $cure"
	done
	gate 'scanner: [test, -d]'
	passes
	same "$(field .inputs.scan.scanner.path)" /usr/bin/test
}

@test "a scanner that can't be started refuses" {
	gate "scanner: [$T/none]"
	stopped incomplete "can't read the scanner $T/none: No such file or directory"
	scanner true
	echo junk >"$T/scanner"
	stopped incomplete "can't start the scanner $T/scanner: Exec format error"
}

@test "the tree's path holds however it is resolved, and a private database can be read" {
	(umask 077 && echo private >"$T/db")
	says 'cd /; test -r "$1/file" && cat "$(realpath "$1/file")"' harmless
	scanner "grep private $T/db" "scanner_database: $T/db"
	passes
}

@test "a signal cancels a scan, and a scanner does not outlive b-admit" {
	scanner "setsid sleep $NAP & sleep $NAP"
	b-canon -- true | b-policy >"$T/record"
	start b-admit -q <"$T/record"
	eventually napping 2
	kill -TERM "$PID"
	ends_with 1
	same "$(jq -r .reason "$T/out")" "cancelled: never started"
	napping 0
	start b-admit -q <"$T/record"
	eventually napping 2
	kill -KILL "$PID"
	ends_with 137
	eventually napping 0
}

@test "a path too long for the scanner to name is refused, not passed over" {
	local deep
	scanner 'exit 0'
	deep=$(printf '%0250d/' {1..15})
	mkdir -p "$deep"
	passes
	(cd "$deep" && mkdir "${deep:0:250}" && touch "${deep:0:251}$(printf %070d 1)")
	run -126 brun echo ran
	holds "$(field .reason)" "its path is too long to be scanned"
}

#!/usr/bin/env bats
# A scanner may be taken over by what it reads. These scanners try what it would try.
# shellcheck disable=SC2016 # the scripts are the scanner's to expand

load lib
load cell
load scan

# tries SCRIPT WORDS: the same as `says`, with our helpers and "may COMMAND..." at hand.
tries() {
	mkdir -p "$T/tools"
	cp "$TOP"/build/t/cell-{socket,syscall} "$T/tools"
	says "PATH=\$PATH:$T/tools
		may() { if said=\$( (\"\$@\") 2>&1); then echo yes; else echo no; fi; }
		$1" "$2" --tool "$T/tools"
}

@test "its environment is fixed, and it inherits no input or descriptor" {
	echo secret >"$T/secret"
	SECRET=1 says 'env | cut -d= -f1 | sort; cat; echo "$#" "$@"
		[ -e /proc/self/fd/7 ] || echo shut' \
		'HOME; LANG; PATH; PWD; TMPDIR; 1 workspace; shut' <"$T/secret" 7<"$T/secret"
}

@test "it is not root, and keeps at most the right to pass closed directories" {
	local pid kept=0
	[ "$(id -u)" != 0 ] || kept=4
	scanner "exec sleep $NAP"
	start b-run -q true
	eventually napping 1
	pid=$(pgrep -fx "sleep $NAP")
	same "$(awk '/^Uid:/ { print $2, $3, $4 }' "/proc/$pid/status" | grep -cw 0)" 0
	same "$(awk '/^(CapPrm|NoNewPrivs):/ { print $2 }' "/proc/$pid/status" | xargs)" \
		"000000000000000$kept 1"
	kill "$pid"
	ends_with 126
}

@test "it reads the tree and the system, but not the home, the keys or the user's own tree" {
	echo secret >"$HOME/secret"
	ln -s "$HOME/secret" link
	tries "for file in \$1/file /usr/bin/env \$1/link $HOME/secret $PWD/file
		do may cat \$file; done
		may ls $BULKHEAD_HOME; may cat /proc/$$/status" 'yes; yes; no; no; no; no; no'
}

@test "a key is hidden even in a folder that it may read" {
	mkdir -p "$T/tools/keys"
	echo open >"$T/tools/keys/other"
	export BULKHEAD_KEY=$T/tools/keys/key
	echo secret >"$BULKHEAD_KEY"
	scanner "cat $T/tools/keys/other $BULKHEAD_KEY; exit 1" "scanner_database: $T/tools"
	run -3 admitted -- true
	same "$(jq -r '.reason | sub(".*exit 1.: "; "")' <<<"$output")" \
		"open; cat: $BULKHEAD_KEY: Permission denied"
}

@test "it writes only in its temporary folder" {
	install -d -m 777 "$T/open"
	tries "put() { echo x >\$1; }
		may put \$TMPDIR/new; may mktemp -d; may put /dev/null
		for file in \$1/file \$1/new new ../new $T/open/new; do may put \$file; done
		may rm \$1/file" 'yes; yes; yes; no; no; no; no; no; no'
}

@test "it can't change the mode or times of a file of its user's" {
	local before
	install -m 600 /dev/null "$T/mine"
	[ "$(id -u)" != 0 ] || chown 65534 "$T/mine"
	before=$(stat -c '%a %y %z' "$T/mine")
	tries "may chmod 666 $T/mine; may touch -c -d 2001-01-01 $T/mine" 'yes; yes'
	same "$(stat -c '%a %y %z' "$T/mine")" "$before"
}

@test "it can't run the tree" {
	cp /bin/true .
	tries 'may /bin/true; may "$1/true"' 'yes; no'
}

@test "it reaches no server, by port, name or path" {
	local place
	for place in 0 "@scan$$" "$T/socket"; do
		serve "$place"
		tries "cell-socket call $ADDRESS | grep -c hello" 0
	done
	tries 'for family in 1 2 16; do cell-syscall socket $family 2 0; done' 'EPERM; EPERM; EPERM'
	tries 'for type in 1 2; do cell-syscall socketpair 1 $type 0 0; done' 'EFAULT; EPERM'
}

@test "it can't signal the host's processes, make a namespace, or use the keyrings" {
	tries "may kill -0 \$\$; cell-syscall kill $$ 0
		cell-syscall unshare CLONE_NEWUSER; cell-syscall clone CLONE_NEWUSER+0x200
		cell-syscall keyctl 0 0; cell-syscall io_uring_setup 0 0; cell-syscall 452 0 0 0 0
		cell-syscall open_by_handle_at 0 0 0" \
		'yes; ESRCH; EPERM; EPERM; EPERM; ENOSYS; ENOSYS; EPERM'
}

@test "where a wall is missing, nothing is scanned and nothing admitted" {
	local fault
	scanner true
	b-canon -- true | b-policy >"$T/record"
	run -0 cell-hobble fail:acct b-admit -q <"$T/record"
	for fault in unshare landlock_create_ruleset landlock_restrict_self seccomp; do
		run -4 cell-hobble "fail:$fault" b-admit -q <"$T/record"
		holds "$(jq -r .reason <<<"$output")" "can't confine the scanner: "
	done
}

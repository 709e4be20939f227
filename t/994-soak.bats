#!/usr/bin/env bats
# A short soak, and one of tools that leak. "make soak" runs the long one.
# bats file_tags=user

load lib

setup() {
	need python3 unshare setpriv
	common_setup
	unshare --map-current-user --pid --fork --mount-proc true 2>/dev/null ||
		skip "needs a pid namespace with its own /proc"
	export TMPDIR=$T
}

# before TOOL: standard input is a script that runs first, and finds the real tool in $tool.
before() {
	mkdir -p "$T/bin"
	# shellcheck disable=SC2016
	printf '#!/bin/bash\ntool=%q\n%s\nexec "$tool" "$@"\n' "$TOP/build/bin/$1" "$(cat)" \
		>"$T/bin/$1"
	chmod +x "$T/bin/$1"
}

@test "mixed requests and random kills leak nothing, and the ledger verifies" {
	run -0 "$TOP/t/soak/run" 400 1
	holds "$output" "ok requests: 400 have receipts"
	same "$(sed -n 's/^ok \([a-z]*\): .*/\1/p' <<<"$output" | xargs)" \
		"requests statuses processes mounts children descriptors memory disk receipts ledger"
	holds "$output" "# victims: "
	same "$(find "$T" -name 'soak.*')" ""
}

@test "the soak sees tools that leak or lose entries" {
	before b-verify <<-'EOF'
		while read -r _; do
			exec {fd}</dev/null
			printf -v "kept$fd" '%200000s' ''
			sleep 60 >/dev/null 2>&1 </dev/null &
		done
		exit
	EOF
	before b-admit <<-'EOF'
		if [ "$1 $2" = "gc --size" ]; then
			touch "$BULKHEAD_HOME/store/stray"
			sed -i '50,$d' "$BULKHEAD_HOME/ledger/entries.jsonl"
		fi
	EOF
	before b-policy <<-'EOF'
		exec "$tool" "$@" -p <(sed s/deny/allow/ "$BULKHEAD_POLICY")
	EOF
	PATH=$T/bin:$PATH run -1 "$TOP/t/soak/run" 150 1
	same "$(sed -n 's/^FAILED \([a-z]*\): .*/\1/p' <<<"$output" | xargs)" \
		"statuses processes children descriptors memory disk receipts ledger"
	holds "$output" "FAILED disk: 1 left behind: store/stray"
}

#!/usr/bin/env bats
# The manual is true: its examples run, and it names every flag, setting, wall and limit.
#
# Each literal display under EXAMPLES is a shell session. "$ " starts a command and "> " continues
# it. The lines that follow are all that it prints, where "..." stands for any text. Every command
# must exit 0. A page's commands share one shell, which starts in the project that project() makes.

load lib
load token
load firmware
load vm

teardown() {
	token_stop
}

# agreeing FLAG: a token whose owner says yes twice.
agreeing() {
	token_start "$1"
	token_answers yes
	token_answers yes
}

guest_beside() {
	real_guest
	install -D -m 644 "$VM" "$T/guest/vm.conf"
}

project() {
	printf '#include <stdio.h>\nint main(void) { puts("hello"); }\n' >app.c
	printf '%s\n' 'build/app: app.c ; mkdir -p build && cc -o $@ app.c' \
		'test: build/app ; test "$$(build/app)" = hello && echo all tests passed' >Makefile
}

sessions() {
	sed -n '/^\.Sh EXAMPLES/,/^\.Sh [^E]/{ /^\.Bd -literal/,/^\.Ed/{ /^\./!p } }' "$1" |
		sed 's/^\\&//; s/\\e/\\/g'
}

# try COMMAND EXPECTED-OUTPUT
try() {
	local _pattern _status=0
	_pattern=$(printf %s "$2" | sed 's/[][*?\\()]/\\&/g; s/\.\.\./*/g')
	eval "$1" >"$T/printed" 2>&1 || _status=$?
	# shellcheck disable=SC2053 # it is a pattern
	[[ $_status = 0 && $(<"$T/printed") == $_pattern ]] && return
	printf '$ %s\nexpected:\n%sgot, with status %d:\n' "$1" "$2" "$_status" >&2
	cat "$T/printed" >&2
	return 1
}

# examples PAGE. Names start with _ so that an example's own variables can't meet them.
examples() {
	local _lines _line _command='' _expected=''
	need jq make cc
	project
	mapfile -t _lines < <(sessions "$TOP/man/$1")
	same "${_lines[0]:0:2}" '$ '
	for _line in "${_lines[@]}" '$ '; do
		case $_line in
		'$ '*)
			try "$_command" "$_expected"
			_command=${_line:2} _expected=''
			;;
		'> '*) _command+=$'\n'${_line:2} ;;
		*) _expected+=$_line$'\n' ;;
		esac
	done
}

@test "the examples of b-admit(1) run" { examples b-admit.1; }
@test "the examples of b-broker(1) run" { need curl && examples b-broker.1; }
@test "the examples of b-secret(1) run" { examples b-secret.1; }
@test "the examples of bulkhead-egress(7) run" { need curl && examples bulkhead-egress.7; }
@test "the examples of b-canon(1) run" { examples b-canon.1; }
@test "the examples of b-cell(1) run" { examples b-cell.1; }
@test "the examples of b-domain(1) run" { examples b-domain.1; }
@test "the examples of b-domain-handler(1) run" { examples b-domain-handler.1; }
@test "the examples of b-domain-inbox(1) run" { examples b-domain-inbox.1; }
@test "the examples of b-domain-new(1) run" { examples b-domain-new.1; }
@test "the examples of b-domain-release(1) run" { examples b-domain-release.1; }
@test "the examples of b-domain-serve(1) run" { examples b-domain-serve.1; }
@test "the examples of b-domain-watch(1) run" { examples b-domain-watch.1; }
@test "the examples of b-eval(1) run" { examples b-eval.1; }
@test "the examples of b-eval-check(1) run" { examples b-eval-check.1; }
@test "the examples of b-eval-merge(1) run" { examples b-eval-merge.1; }
@test "the examples of b-eval-probe(1) run" { need git && examples b-eval-probe.1; }
@test "the examples of b-eval-worker(1) run" { examples b-eval-worker.1; }
@test "the examples of bulkhead-git(7) run" { need git && examples bulkhead-git.7; }
@test "the examples of bulkhead-firmware(7) run" { agreeing --blank; examples bulkhead-firmware.7; }
@test "the examples of bulkhead-token(5) run" { agreeing --no-element; examples bulkhead-token.5; }
@test "the examples of bulkhead-grade(7) run" { examples bulkhead-grade.7; }
@test "the examples of bulkhead-suite(5) run" { examples bulkhead-suite.5; }
@test "the examples of bulkhead-swebench(7) run" { examples bulkhead-swebench.7; }
@test "the examples of bulkhead-tasks(5) run" { examples bulkhead-tasks.5; }
@test "the examples of b-export(1) run" { examples b-export.1; }
@test "the examples of b-file(1) run" { examples b-file.1; }
@test "the examples of b-ledger(1) run" { examples b-ledger.1; }
@test "the examples of b-ledger-anchor(1) run" { need openssl && examples b-ledger-anchor.1; }
@test "the examples of b-ledger-bundle(1) run" { examples b-ledger-bundle.1; }
@test "the examples of b-ledger-cosign(1) run" { examples b-ledger-cosign.1; }
@test "the examples of b-ledger-log(1) run" { examples b-ledger-log.1; }
@test "the examples of b-ledger-prove(1) run" { examples b-ledger-prove.1; }
@test "the examples of b-ledger-verify(1) run" { examples b-ledger-verify.1; }
@test "the examples of b-mcp(1) run" { examples b-mcp.1; }
@test "the examples of b-mcp-serve(1) run" { examples b-mcp-serve.1; }
@test "the examples of b-mcp-wrap(1) run" { examples b-mcp-wrap.1; }
@test "the examples of bulkhead-mcp(7) run" { need curl && examples bulkhead-mcp.7; }
@test "the examples of b-mcp-connect(1) run" { examples b-mcp-connect.1; }
@test "the examples of b-openshell(1) run" { examples b-openshell.1; }
@test "the examples of b-policy(1) run" { examples b-policy.1; }
@test "the examples of b-policy-manifest(1) run" { examples b-policy-manifest.1; }
@test "the examples of b-policy-require(1) run" { examples b-policy-require.1; }
@test "the examples of b-policy-sign(1) run" { examples b-policy-sign.1; }
@test "the examples of b-range(1) run" { examples b-range.1; }
@test "the examples of bulkhead-range(5) run" { examples bulkhead-range.5; }
@test "the examples of b-report(1) run" { examples b-report.1; }
@test "the examples of b-run(1) run" { examples b-run.1; }
@test "the examples of b-seal(1) run" { examples b-seal.1; }
@test "the examples of b-seal-certify(1) run" { examples b-seal-certify.1; }
@test "the examples of b-token(1) run" { security_key unused && examples b-token.1; }
@test "the examples of bulkhead-approval(5) run" { security_key unused && examples bulkhead-approval.5; }
@test "the examples of b-unpack(1) run" { examples b-unpack.1; }
@test "the examples of b-verify(1) run" { examples b-verify.1; }
@test "the examples of b-vm(1) run" { guest_beside && examples b-vm.1; }
@test "the examples of b-vm-build(1) run" { examples b-vm-build.1; }
@test "the examples of b-guest(1) run" { examples b-guest.1; }
@test "the examples of b-witness(1) run" { need openssl && examples b-witness.1; }
@test "the examples of bulkhead-authority(7) run" { examples bulkhead-authority.7; }
@test "the examples of bulkhead-bulla(7) run" { need openssl && examples bulkhead-bulla.7; }
@test "the examples of bulkhead-bundle(5) run" { need openssl && examples bulkhead-bundle.5; }
@test "the examples of bulkhead-domain(5) run" { examples bulkhead-domain.5; }
@test "the examples of bulkhead-guard(7) run" { examples bulkhead-guard.7; }
@test "the examples of bulkhead-ledger(5) run" { examples bulkhead-ledger.5; }
@test "the examples of bulkhead-manifest(5) run" { examples bulkhead-manifest.5; }
@test "the examples of bulkhead-policy(5) run" { examples bulkhead-policy.5; }
@test "the examples of bulkhead-receipt(5) run" { need openssl && examples bulkhead-receipt.5; }
@test "the examples of bulkhead-record(5) run" { examples bulkhead-record.5; }
@test "the examples of bulkhead-replay(7) run" { examples bulkhead-replay.7; }
@test "the examples of bulkhead-security(7) run" { examples bulkhead-security.7; }
@test "the examples of bulkhead-state(5) run" { examples bulkhead-state.5; }
@test "the examples of bulkhead-tripwire(7) run" { examples bulkhead-tripwire.7; }
@test "the examples of bulkhead-trust(5) run" { examples bulkhead-trust.5; }
@test "the examples of bulkhead-vm(5) run" { examples bulkhead-vm.5; }
@test "the examples of bulkhead(7) run" { examples bulkhead.7; }

@test "an example fails if it prints something else, or exits with an error" {
	try 'echo one two' 'one ...'
	run -1 try 'echo one two' 'one'
	run -1 try 'echo one' 'o*'
	run -1 try 'false' ''
}

@test "every page is in the README, and has its examples run here" {
	for page in "$TOP"/man/*; do
		page=${page##*/}
		holds "$(<"$TOP/README")" "    ${page%.*}(${page##*.}) "
		[ "$page" = bulkhead-performance.7 ] ||
			holds "$(<"$BATS_TEST_FILENAME")" "examples $page; }"
	done
}

@test "every tool's page has the usual sections, and just the flags of its --help" {
	for tool in "$TOP"/cmd/b-* "$TOP"/man/b-*-*.1; do
		tool=$(basename "$tool" .1)
		read -ra words <<<"b-$(sed 's/^b-//; s/-/ /' <<<"$tool")"
		for section in 'EXIT STATUS' EXAMPLES CAVEATS; do
			holds "$(grep '^\.Sh' "$TOP/man/$tool.1")" ".Sh $section"
		done
		# bulkhead(7) has the flags that all tools share.
		same "$tool $(sed -n '/^\.It Fl/{ s/, -/Fl -/g; p }' "$TOP/man/$tool.1" |
			grep -o 'Fl [-a-zA-Z]*' | sed 's/Fl /-/' | sort)" \
			"$tool $("${words[@]}" --help | grep -oE '^  (-., |    )--[-a-z]+' |
				grep -oE -- '-[-a-zA-Z]+' | grep -vxE -- '-h|--help|--version' | sort)"
	done
}

@test "bulkhead-policy(5) has just the settings that there are" {
	same "$(grep '^\.It Ic' "$TOP/man/bulkhead-policy.5" | grep -oE '[a-z]+\.[a-z_]+' | sort)" \
		"$(sed -nE 's/^\t\{ "([a-z]+)", "([a-z_]+)", .*/\1.\2/p' \
			"$TOP/cmd/b-policy/settings.c" | sort)"
}

@test "b-cell(1) has the walls and the environment of a real cell" {
	need jq
	run -0 brun env
	same "$(grep -E '^[A-Z]+=' "$TOP/man/b-cell.1")" "$output"
	same "$(awk '$4 ~ /^(observed|reported)$/ && $3 == "Ta" { print $2, $4 }' \
		"$TOP/man/b-cell.1" | sort)" \
		"$(field '.run.isolation.walls | to_entries[] | .key + " " + .value' | sort)"
}

@test "every limit that the manual names is in the source" {
	names=$(grep -ohE 'Dv [A-Z_]+_(MAX|MS|LIMIT|SECONDS|LISTED|SHOWN)\b' "$TOP"/man/*)
	for name in ${names//Dv /}; do
		grep -rqw "$name" "$TOP/cmd" "$TOP/common" || same "" "$name"
	done
}

@test "every limit that the source defines is in the manual" {
	# These size arrays that no input can fill, or only tune speed.
	inner='DER_MAX|LIMITS_MAX|PIDS_MAX|PRIVATE_PATHS_MAX|SECTION_KEYS_MAX|THREADS_MAX|WORD_MAX'
	names=$(grep -rohE '\b[A-Z_]+_(MAX|LIMIT) (= |\(\()' "$TOP/cmd" "$TOP/common" |
		cut -d ' ' -f 1 | grep -vxE "$inner")
	for name in $names; do
		grep -qw "Dv $name" "$TOP"/man/* || same "" "$name"
	done
}

#!/usr/bin/env bats
# contrib/completion: what it makes of each tool's --help, and Tab in real shells.

load lib

COMPLETION=$TOP/contrib/completion

# suggests WORD...: the kind, and the choices in order, on one line.
suggests() {
	awk -f "$COMPLETION/suggest.awk" "$@" | cut -f 1 | { read -r kind && echo "$kind" && sort; } |
		paste -sd ' '
}

choices() {
	awk -f "$COMPLETION/suggest.awk" "$@" | sed 1d | cut -f 1 | sort
}

# tab SHELL SET-UP: standard input has lines of "typed => the words after a Tab".
tab() {
	local typed=() expected=() line
	while IFS= read -r line; do
		typed+=("${line% => *}") expected+=("${line#* => }")
	done
	timeout 60 zsh -f "$TOP/t/helpers/press-tab.zsh" "$1" "$2" "${typed[@]}" >"$T/pressed"
	diff <(printf '%s\n' "${expected[@]}") <(sed -z 's/\n\([^<]\)/\\n\1/g' "$T/pressed")
}

# What both shells must do alike.
common_cases() {
	mkdir 'dir one' "$HOME/bin"
	touch dirt 'my policy.yaml' 'odd$(touch pwned)`touch pwned`;*'\''"' $'new\nline' cases.jsonl
	ln -s "$TOP/build/bin/b-seal" "$HOME/bin"
	export SOME_VARIABLE=1
	cat <<-'EOF'
		b-ledger bun => <b-ledger><bundle><^>
		b-ledger bundle --inp => <b-ledger><bundle><--inputs><^>
		b-ledger begin --inp => <b-ledger><begin><--inp^>
		~/bin/b-seal cert => <HOME/bin/b-seal><certify><^>
		b-eval c => <b-eval><c^>
		b-eval ca => <b-eval><cases.jsonl><^>
		b-run --op chec => <b-run><--op><checksum><^>
		b-run --seal-git=h => <b-run><--seal-git=history><^>
		b-run --match exit,ou => <b-run><--match><exit,outputs><^>
		b-run --env SOME_V => <b-run><--env><SOME_VARIABLE><^>
		b-verify --require=seal=m => <b-verify><--require=seal=mediated><^>
		b-verify --require subj => <b-verify><--require><subject=^>
		b-verify --require subject=my => <b-verify><--require><subject=my policy.yaml><^>
		b-run --tool di => <b-run><--tool><dir one/^>
		b-run -qp my => <b-run><-qp><my policy.yaml><^>
		b-run --policy=my\ p => <b-run><--policy=my policy.yaml><^>
		b-run -p "my p => <b-run><-p><my policy.yaml><^>
		b-run --task my => <b-run><--task><my^>
		b-verify od => <b-verify><odd$(touch pwned)`touch pwned`;*'"><^>
		b-run --task '$(touch pwned) x' --dry => <b-run><--task><$(touch pwned) x><--dry-run><^>
		b-run 2</dev/null --dry => <b-run><--dry-run><^>
		b-run --meta a=b:c -o r sha256s => <b-run><--meta><a=b:c><-o><r><sha256sum><^>
		b-run -- cat my => <b-run><--><cat><my policy.yaml><^>
		b-run true --dry => <b-run><true><--dry^>
		b-run --op read my => <b-run><--op><read><my policy.yaml><^>
	EOF
}

# presses SHELL SET-UP [CASE...]
presses() {
	common_cases >"$T/cases"
	[ $# = 2 ] || printf '%s\n' "${@:3}" >>"$T/cases"
	sed "s|<HOME|<$HOME|" "$T/cases" | tab "$1" "$2"
	[ ! -e pwned ]
}

@test "every tool's flags are offered, and every verb's, and asking makes no state" {
	export BULKHEAD_HOME=$T/none
	for tool in "$TOP"/cmd/*; do
		tool=${tool##*/}
		offered=$(choices "$tool" --)
		listed=$("$tool" --help)
		for verb in $(choices "$tool" '' | grep -v '^-'); do
			offered+=$'\n'$(choices "$tool" "$verb" --)
			listed+=$'\n'$("$tool" "$verb" --help)
		done
		same "$(sort -u <<<"$offered")" \
			"$(sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p' <<<"$listed" | sort -u)"
	done
	[ ! -e "$T/none" ]
}

@test "verbs and operands are told apart, in each form of usage" {
	same "$(suggests b-ledger '')" "none 0 anchor append begin bundle cosign log prove verify"
	same "$(suggests b-file '')" "none 0 checksum fetch inspect read write"
	same "$(suggests b-secret re)" "none 0 remove revoke"
	same "$(suggests b-unpack '')" "files 0"
	same "$(suggests b-unpack a '')" "dirs 0"
	same "$(suggests b-verify a b -- -)" "files 0"
	same "$(suggests b-admit diff -k key a '')" "dirs 0"
	same "$(suggests b-domain thaw x)" "none 0"
	same "$(suggests b-witness get --)" "none 0 --ca --help --timeout --version"
	same "$(suggests b-run -qCd)" "files 3"
	same "$(suggests b-run --replay r x)" "none 0"
	same "$(suggests b-run --seal-git -qo r -Cd make -)" "command 5"
	same "$(suggests b-eval -k 5 tasks '')" "command 4"
	same "$(suggests b-policy explain '')" "command 2"
	same "$(suggests b-domain handler --propose x -- '')" "command 5"
}

@test "a new tool needs no change, and is only ever asked for help" {
	cat >"$T/it's b-new" <<-'EOF'
		#!/bin/sh
		echo "$*" >>asked
		case $1 in
		wrap) printf '%s\n' 'usage: b-new wrap [flags] [--] server [argument ...]' '' \
			'  -m, --mode fast|slow     how' ;;
		*) echo 'usage: b-new serve | wrap ...' ;;
		esac
	EOF
	chmod +x "$T/it's b-new"
	same "$(suggests "$T/it's b-new" '')" "none 0 serve wrap"
	same "$(suggests "$T/it's b-new" wrap -m '')" "none 0 fast slow"
	same "$(suggests "$T/it's b-new" wrap -m fast '')" "command 4"
	same "$(suggests "$T/it's b-new" 'touch pwned' x)" "none 0"
	same "$(sort -u asked)" $'--help\nwrap --help'
	same "$(suggests b-missing '')" "none 0"
}

@test "the words that --help does not list are those that the tools and the manual do" {
	# complaint SED-SCRIPT COMMAND...: the words of the list in its message.
	complaint() {
		"${@:2}" 2>&1 | sed -E "$1"'; s/,| and | or / /g' | xargs -n 1 | sort -u
	}
	same "$(choices b-run --op '')" "$(complaint 's/.*one of|, not.*//g' b-canon --op x y)"
	same "$(choices b-run --match '')" "$(complaint 's/.*is not|;.*//g' b-run --match x --replay r)"
	same "$(choices b-run --seal-git=)" "$(complaint 's/.*is not|;.*//g' b-policy --seal-git=x)"
	same "$(choices b-verify --require '' | cut -d = -f 1 | sort -u)" \
		"$(complaint 's/.*takes|, not.*|\[?=[][A-Za-z.]*//g' b-verify --require x)"
	same "$(choices b-run --label '')" "$(complaint \
		'/^.It (provenance|sensitivity) Ta/!d; s/.* Ta |, from.*//g' cat "$TOP/man/bulkhead-authority.7")"
	same "$(choices b-openshell import --accept '')" \
		"$(complaint '/^.It Cm /!d; s/.It Cm | No .*//g' cat "$TOP/man/b-openshell.1")"
}

@test "Tab in bash" {
	need zsh
	presses bash "eval \"\$('$COMPLETION/generate' bash)\"" \
		'b-verify ne => <b-verify><new\nline><^>'
}

@test "Tab in bash with bash-completion, which loads it and completes the wrapped command" {
	need zsh
	[ -f /usr/share/bash-completion/bash_completion ] || skip "needs bash-completion"
	export BASH_COMPLETION_USER_DIR=$T
	mkdir "$T/completions"
	"$COMPLETION/generate" bash >"$T/completions/b-ledger"
	presses bash ". /usr/share/bash-completion/bash_completion" \
		'b-run --meta a=b ls --almost => <b-run><--meta><a=b><ls><--almost-all><^>' \
		'b-run b-seal keyg => <b-run><b-seal><keygen><^>'
}

@test "Tab in zsh, from fpath or sourced" {
	need zsh
	mkdir "$T/functions"
	"$COMPLETION/generate" zsh >"$T/functions/_bulkhead"
	presses zsh "fpath+=('$T/functions'); autoload compinit; compinit -u" \
		'b-run --meta a=b ls --almost => <b-run><--meta><a=b><ls><--almost-all><^>' \
		'b-verify ne => <b-verify><new\nline^>' \
		'b-run -qpmy => <b-run><-qpmy policy.yaml><^>' \
		'b-run b-seal keyg => <b-run><b-seal><keygen><^>'
	tab zsh "autoload compinit; compinit -uC; eval \"\$('$COMPLETION/generate' zsh)\"" \
		<<<'b-seal keyg => <b-seal><keygen><^>'
}

# What the tests of the scan gate share. Load it after lib.

setup() {
	common_setup
	echo harmless >file
}

# gate SETTING...: a policy that allows any command, with these settings for admission.
gate() {
	{ printf 'default: allow\nadmit:\n' && printf '  %s\n' "$@"; } >"$T/settings"
	policy <"$T/settings"
}

# scanner SCRIPT [SETTING...]: the policy's scanner is this shell script, $T/scanner.
scanner() {
	printf '#!/bin/sh\n%s\n' "$1" >"$T/scanner"
	chmod 755 "$T/scanner"
	gate "scanner: [$T/scanner]" "${@:2}"
}

# passes [FLAG...]: the gate lets a command run.
passes() {
	run -0 brun "$@" echo ran
	same "$output" ran
	same "$(field .inputs.scan.result)" clean
}

# stopped RESULT REASON [FLAG...]: the gate refuses, nothing runs, and the receipt says so.
stopped() {
	run -126 brun "${@:3}" echo ran
	same "$(field .reason)" "$2"
	same "$(field '[.status, .inputs.scan.result, .run]')" "[\"refused\",\"$1\",null]"
}

# says SCRIPT WORDS [FLAG...]: as a scanner, the script prints just this.
says() {
	scanner "$1"$'\nexit 1'
	stopped rejected "the scanner $T/scanner rejected the inputs (exit 1): $2" "${@:3}"
}

digest() {
	sha256sum <"$1" | cut -d' ' -f1
}

# For tests that look at the lines between the stages. Load it after lib.

# is FILTER EXPECTED: a jq filter's raw result on the records in $output.
is() {
	same "$(jq -cr "$1" <<<"$output")" "$2"
}

digest() {
	printf %s "$1" | sha256sum | cut -c -64
}

letters() {
	head -c "$1" /dev/zero | tr '\0' x
}

# stands_in STATUS REASON LINE: $output is a fresh record that keeps only the line's digest.
stands_in() {
	is '.status, .reason, .line.sha256, (keys | join(" "))' \
		"$1"$'\n'"$2"$'\n'"$(digest "$3")"$'\nevents line reason stamp status v'
}

# proposals COUNT PROGRAM: so many, with ids from 1 up.
proposals() {
	seq "$1" | sed "s/.*/{\"id\":\"&\",\"argv\":[\"$2\"]}/"
}

# allow_with LINE...: a policy that allows every command, with these further lines.
allow_with() {
	policy < <(printf '%s\n' 'default: allow' "$@")
}

# printed: run the proposal on standard input, and print what its command did.
printed() {
	b-canon | b-policy | b-admit | b-cell | b-seal >"$T/receipt"
	b-export --stdout "$T/receipt"
}

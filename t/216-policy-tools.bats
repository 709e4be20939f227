#!/usr/bin/env bats
# Rules on tools: their arguments, how far they are trusted, and what they bring.

load lib
load authority

# with VERDICT ARGUMENTS...: a call of fs/read with each is decided so.
with() {
	local arguments
	for arguments in "${@:2}"; do
		printf '{"op":"tool","resource":"fs/read","arguments":%s}\n' "$arguments"
	done | b-canon -q | b-policy -q >"$T/record" || true
	same "$(decision .verdict | paste - <(printf '%s\n' "${@:2}"))" "$(printf "$1\\t%s\\n" "${@:2}")"
}

# wrong RULE MESSAGE
wrong() {
	policy <<<"rules: [{verdict: allow, $1}]"
	run -2 b-policy check
	same "$output" "b-policy: $BULKHEAD_POLICY:2: $2"
}

@test "a rule allows a call only if every argument that it names matches one of its globs" {
	policy <<<'rules: [{resource: "fs/*", arguments: {path: ["/srv/*", "*.md"], mode: r}, verdict: allow}]'
	with allow '{"path":"/srv/a/b","mode":"r"}' '{"path":"a.md","mode":"r","other":1}'
	with deny '{"path":"/etc/a","mode":"r"}' '{"path":"/srv/a","mode":"rw"}' '{"path":"/srv/a"}' '{}' \
		'{"path":"/SRV/a","mode":"r"}'
	gets deny --op tool web/read '{"path":"/srv/a","mode":"r"}'
	gets deny true
}

@test "to be allowed every value must match, through lists and dotted names" {
	policy <<<'rules: [{arguments: {files.path: "/srv/*"}, verdict: allow}]'
	with allow '{"files":{"path":"/srv/a"}}' '{"files":[{"path":"/srv/a"},{"path":["/srv/b"]}]}'
	with deny '{"files":[{"path":"/srv/a"},{"path":"/etc/b"}]}' '{"files":[{"path":"/srv/a"},{}]}' \
		'{"files":{"path":["/srv/a","/etc/b"]}}' '{"files":[]}' '{"files":"/srv/a"}' '{"path":"/srv/a"}'
}

@test "to be denied one value is enough, in any case and however its slashes are written" {
	policy <<<$'default: allow\nrules: [{arguments: {path: "/etc/*"}, verdict: deny}]'
	with deny '{"path":["/srv/a","/etc/b"]}' '{"path":"/ETC/b"}' '{"path":"//etc/./b"}'
	with allow '{"path":["/srv/a","/etcetera"]}' '{"other":"/etc/b"}' '{"path":[]}' '{}'
}

@test "a rule that bars matches all that it would allow, though a set in its glob is negated" {
	policy <<<$'default: allow\nrules: [{arguments: {user: "[!a-z]*"}, verdict: deny}]'
	with deny '{"user":"Xyz"}' '{"user":"1"}'
	with allow '{"user":"xyz"}'
	policy <<<$'default: allow\nrules: [{arguments: {path: "/srv/[!a-z]*"}, verdict: deny}]'
	with deny '{"path":"/srv/X"}' '{"path":"//srv/./X"}'
}

@test "what climbs, or can't be read as text, is never allowed by a rule and always denied" {
	unclear=('{"path":"/srv/../etc/b"}' '{"path":"/srv/%2e%2e/etc"}' '{"path":"/srv/a\u0000b"}'
		'{"path":{"is":"/srv/a"}}')
	policy <<<'rules: [{arguments: {path: "/srv/*"}, verdict: allow}]'
	with deny "${unclear[@]}"
	with allow '{"path":"/srv/a..b"}'
	policy <<<$'default: allow\nrules: [{arguments: {path: "/etc/*"}, verdict: deny}]'
	with deny "${unclear[@]}"
	policy <<<'rules: [{arguments: {text: "see *"}, verdict: allow}]'
	with allow '{"text":"see ../README"}'
}

@test "a name in another case may or may not be read by the server, so it counts against the call" {
	policy <<<'rules: [{arguments: {task: mine}, verdict: allow}]'
	with allow '{"task":"mine"}' '{"task":"mine","tasks":"yours"}'
	with deny '{"task":"mine","Task":"yours"}' '{"task":"mine","ta\u017f\u212a":"yours"}' '{"TASK":"mine"}'
	policy <<<$'default: allow\nrules: [{arguments: {task: yours}, verdict: deny}]'
	with deny '{"TASK":"yours"}' '{"ta\u017f\u212a":"yours"}'
	with allow '{"TASK":"mine"}'
}

@test "so does a key that holds a dot" {
	policy <<<'rules: [{arguments: {options.mode: read}, verdict: allow}]'
	with allow '{"options":{"mode":"read"}}' '{"options":{"mode":"read"},"options.other":1}'
	with deny '{"options.mode":"read"}' '{"options":{"mode":"read"},"options.mode":"write"}'
	policy <<<$'default: allow\nrules: [{arguments: {options.mode: write}, verdict: deny}]'
	with deny '{"options.mode":"write"}'
	with allow '{"options.mode":"read"}'
}

@test "numbers, booleans and null are matched as they are written" {
	policy <<<'rules: [{arguments: {n: ["[0-9]", 0.5, true, "null"]}, verdict: allow}]'
	with allow '{"n":7}' '{"n":"7"}' '{"n":0.5}' '{"n":true}' '{"n":null}'
	with deny '{"n":70}' '{"n":7e1}' '{"n":false}'
}

@test "a conditional tool closes as a conditional host does, and a trusted one never" {
	rules='rules: [{resource: near, verdict: allow, tool: {trust: trusted}}, {resource: far, verdict: allow}]'
	policy <<<"$rules"
	gets allow --label untrusted-web --op tool far
	for label in private-file internal secret; do
		gets deny --label $label --op tool far
		same "$(jq -r .reason "$T/record")" "the tool is conditional, and closed since $label data has \
met untrusted input; a rule with tool.trust: trusted would keep it open"
	done
	gets allow --label secret,untrusted-web --op tool near
	policy <<<$'egress: {workspace: trusted}\n'"$rules"
	gets allow --label secret --op tool far
	gets deny --label secret,untrusted-web --op tool far
	gets deny --label secret,external-agent --op tool far
}

@test "a rule's tool section goes over the policy's, and only a tool's grant has it" {
	policy <<-'EOF'
		default: allow
		tool: {trust: trusted}
		rules: [{resource: far, verdict: allow, tool: {trust: conditional, labels: [internal]}}]
	EOF
	gets allow --op tool far
	same "$(decision .grant)" '{"tool":{"labels":["internal"],"trust":"conditional","workspace":"untrusted"}}'
	gets allow --label secret --op tool near
	gets allow true
	same "$(decision .grant.tool)" null
}

@test "explain names the argument that did not match, and shows the tool's grant" {
	policy <<<'rules: [{name: docs, arguments: {mode: r, path: "/srv/*"}, verdict: allow, tool: {labels: [internal]}}]'
	run -3 b-policy explain < <(b-canon --op tool fs/read '{"mode":"r","path":"/etc/a"}')
	holds "$output" $'rule "docs" (line 2): no: it is for other values of the argument path\nverdict: deny'
	run -0 b-policy explain < <(b-canon --op tool fs/read '{"mode":"r","path":"/srv/a"}')
	holds "$output" $'by rule "docs"\n  tool.labels: ["internal"]\n  tool.trust: "conditional"'
}

@test "check says what is wrong with a rule on tools, and which never decides" {
	wrong 'arguments: path' 'arguments: expected names and globs, such as {path: "/srv/docs/*"}'
	wrong 'arguments: {}' 'arguments: expected names and globs, such as {path: "/srv/docs/*"}'
	wrong 'arguments: {a: []}' 'arguments: it is empty, and would match nothing'
	wrong 'arguments: {a: {b: c}}' 'arguments: expected a single value'
	wrong 'arguments: {a: x, a: y}' 'arguments: "a" is given twice; keep one'
	wrong 'op: tool, tool: {trust: denied}' 'trust: "denied" is not conditional or trusted'
	wrong 'op: exec, egress: {mcp: [a/b]}' 'mcp: "a/b" is not a name of 1 to 48 letters, digits, _ and -'
	policy <<<'rules: [{op: exec, arguments: {a: b}, verdict: allow}]'
	run -2 b-policy check
	holds "$output" "no request can match it"
	policy <<<$'rules:\n- {op: tool, verdict: allow}\n- {arguments: {a: b}, verdict: deny}'
	run -0 b-policy check
	holds "$output" 'warning: rule "line 4" never decides, since "line 3" comes first'
	policy <<<$'rules:\n- {arguments: {a: b}, verdict: deny}\n- {op: tool, verdict: allow}'
	run -0 b-policy check
	lacks "$output" warning
}

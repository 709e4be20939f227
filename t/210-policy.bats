#!/usr/bin/env bats
# b-policy: which rule decides, and what it grants.

load lib
load records

decided() {
	b-canon -q | b-policy -q "$@"
}

# gets VERDICT COMMAND...
gets() {
	local exit=0
	[ "$1" != deny ] || exit=3
	run -"$exit" b-policy -q < <(b-canon -- "${@:2}")
	is .decision.verdict "$1"
}

# only WORDS: a policy that allows this exec list alone.
only() {
	policy <<<"rules: [{exec: $1, verdict: allow}]"
}

# grant [FLAG...]: leaves the grant for "true" in $output.
grant() {
	run -0 b-policy "$@" < <(b-canon true)
	output=$(jq -c .decision.grant <<<"$output")
}

@test "the built-in policy allows any command, with no network and no variables, for a day" {
	gets allow anything at all
	is '.decision | [.rule, .policy.path, .grant.cell.network, .grant.cell.env]' \
		'[null,null,"none",{}]'
	is '(.decision.expires | fromdate) - (.context.time | fromdate)' 86400
}

@test "-p comes before \$BULKHEAD_POLICY, and the decision names the file's digest" {
	policy <<<'default: deny'
	gets deny true
	printf 'version: 1\ndefault: allow\n' >mine.yaml
	run -0 b-policy -p mine.yaml < <(b-canon true)
	is '.decision.policy | "\(.sha256)  \(.path)"' "$(sha256sum "$(pwd -P)/mine.yaml")"
}

@test "a policy that can't be read is never replaced by the built-in one" {
	BULKHEAD_POLICY=absent.yaml run -2 b-policy < <(b-canon true)
	same "$output" "b-policy: policy absent.yaml: No such file or directory"
}

@test "allow and sandbox run; escalate and deny do not, and still get receipts" {
	policy <<-'EOF'
		rules:
		  - {name: a, exec: [echo, a], verdict: allow}
		  - {name: s, exec: [echo, s], verdict: sandbox}
		  - {name: e, exec: [echo, e], verdict: escalate}
		  - {name: d, exec: [echo, d], verdict: deny, reason: not today}
	EOF
	printf '{"argv":["echo","%s"]}\n' a s e d other | admitted >"$T/admitted" || same $? 3
	same "$(jq -r .status "$T/admitted" | xargs)" "ok ok ok refused refused"
	run -3 finished <"$T/admitted"
	is '"\(.decision.verdict) \(.decision.rule) \(.status) \(.verified.seal): \(.reason)"' \
		"allow a ok held: null
sandbox s ok held: null
escalate e refused none: rule \"e\" asks for a person's approval, and there is none; see b-token(1)
deny d refused none: denied by rule \"d\": not today
deny null refused none: no rule of the policy allows this; \"b-policy explain COMMAND\" shows why"
}

@test "with no b-ledger begin, the runner itself refuses an escalated request" {
	policy <<<'default: escalate'
	run -3 b-cell -q < <(admitted true)
	is .reason "the policy's default asks for a person's approval, and there is none; see b-token(1)"
	is .run null
}

@test "a denial grants nothing, whatever the flags" {
	policy <<<'default: deny'
	run -3 decided --allow-net --apply < <(proposals 1 true)
	is '.decision | keys' '["flags","labels","policy","rule","verdict"]'
}

@test "the first rule that matches decides, even before a stricter or closer one" {
	policy <<-'EOF'
		rules:
		  - {exec: [echo, no], verdict: deny}
		  - {exec: [echo, "*"], verdict: allow}
		  - {exec: [echo, late], verdict: deny}
	EOF
	gets deny echo no
	gets allow echo late
	is .decision.rule "line 4"
}

@test "a bare name means the file on the cell's PATH, however that is spelled" {
	only '[env]'
	for name in env /usr/bin/env //usr/./bin/env /usr/lib/../bin/env ../usr/bin/env; do
		gets allow "$name"
		is .decision.grant.exe /usr/bin/env
	done
	for name in ./env bin/env /workspace/env /tmp/env /usr/bin/../env /usr/bin/envx ENV; do
		gets deny "$name"
	done
	only '[/usr/bin/env]'
	gets allow env
}

@test "/bin and /usr/bin are one place to a rule just where they are on the host" {
	policy <<<$'default: allow\nrules: [{exec: [/usr/bin/env], verdict: deny}]'
	if [ /bin -ef /usr/bin ]; then gets deny /bin/env; else gets allow /bin/env; fi
}

@test "neither the workspace nor any PATH variable can stand in for a bare name" {
	printf '#!/bin/sh\necho impostor\n' | tee basename >only-here
	chmod +x basename only-here
	PATH=$PWD:$PATH run -0 brun --env PATH=/workspace basename a/real
	same "$output" real
	PATH=$PWD:$PATH run -127 brun only-here
	holds "$output" "only-here: not found on the cell's PATH"
	run -0 brun ./only-here
	same "$output" impostor
}

@test "a rule for a file of the workspace follows the file, not the spelling" {
	only '[./tools/build]'
	gets allow tools/build
	gets allow /workspace/tools/x/../build
	gets deny build
	run -0 decided <<<'{"argv":["./build"],"cwd":"tools"}'
	is .decision.grant.exe /workspace/tools/build
	run -3 decided <<<'{"argv":["./tools/build"],"cwd":"vendor"}'
}

@test "what runs is the path that was authorised, even if .. follows a link" {
	mkdir -p other/deep
	ln -s other/deep link
	printf '#!/bin/sh\necho authorised\n' >tool
	printf '#!/bin/sh\necho impostor\n' >other/tool
	chmod +x tool other/tool
	only '[./tool]'
	run -0 brun link/../tool
	same "$output" authorised
}

@test "arguments match exactly, one glob each" {
	only '[make, test]'
	gets allow make test
	gets deny make
	gets deny make test install
	gets deny make test ''
	gets deny make 'test install'
	gets deny make tests

	only '[cat, "docs/*.txt"]'
	gets allow cat 'docs/a b.txt'
	gets allow cat $'docs/\xff.txt'
	gets deny cat docs/a/b.txt
	gets deny cat docs/a.txt docs/b.txt
}

@test "a glob for files does not let an option through, though a denial takes it" {
	only '[python3, "*.py"]'
	gets allow python3 a.py
	gets deny python3 '-cprint(1)#.py'
	only '[ls, "*"]'
	gets allow ls -l
	policy <<<$'default: allow\nrules: [{exec: [rm, "*f"], verdict: deny}]'
	gets deny rm -rf
}

@test "no wildcard inside an argument climbs out with .." {
	only '[cat, "docs/**/*"]'
	gets allow cat docs/a/b/c
	gets deny cat docs/../secret
	gets deny cat docs/a/../../secret
	gets deny cat docs/..
}

@test "a last ** is any further arguments, and another is any one" {
	only '[git, log, "**"]'
	gets allow git log
	gets allow git log -p ../a/b ''
	gets deny git
	gets deny git -C log

	only '["**", "**", --version]'
	gets allow ./any a/b --version
	gets deny ./any --version
	gets deny ./any a b --version
}

@test "the grant holds every effective setting" {
	grant
	is 'del(.exe)' "$(jq -cS . <<-'EOF'
		{"cell": {"timeout_ms": 3600000, "processes": 4096, "descriptors": 65536, "env": {},
		  "stream_size": 67108864, "seccomp": "strict", "network": "none", "layer": "auto",
		  "aslr": false, "hostname": "bulkhead", "user": "cell", "uid": 1000,
		  "disk": 68719476736, "tools": [], "caches": {}, "host_path": false, "proc": true,
		  "read_only": false, "waive": [],
		  "path": "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"},
		 "root": {},
		 "admit": {"files": 2000000, "bytes": 68719476736, "file_size": 34359738368,
		  "depth": 256, "path": 4095, "time_ms": 3600000, "exclude": [], "scanner": []},
		 "export": {"allowed": true, "apply": false, "out": [], "unprotect": []}}
	EOF
	)"
}

@test "a rule's setting replaces the policy's, a flag replaces both, and lists add up" {
	policy <<-'EOF'
		cell: {timeout: 10m, memory: 2GiB, hostname: outer}
		export: {out: [a]}
		rules:
		  - {exec: ["false"], verdict: allow, cell: {network: host}, export: {out: [other]}}
		  - {exec: ["true"], verdict: allow, cell: {timeout: 2m, hostname: inner},
		     export: {out: [./b/]}}
	EOF
	show='[(.cell | .timeout_ms, .memory, .hostname, .network), .export.out, .export.apply]'
	grant
	is "$show" '[120000,2147483648,"inner","none",["a","b"],false]'
	grant --timeout 1.5 --out 'c/*' --apply --allow-net
	is "$show" '[1500,2147483648,"inner","host",["a","b","c/*"],true]'
}

@test "later stages obey the grant, and never read the policy" {
	allow_with 'cell: {hostname: granted}'
	admitted uname -n >"$T/permit"
	policy <<<'default: deny'
	b-cell <"$T/permit" | b-seal >"$T/receipt"
	same "$(b-export --stdout "$T/receipt")" granted
}

@test "variables come from the policy, then the host, then flags" {
	allow_with 'cell: {env: {A: policy, B: policy, C: policy}, host_env: [B, C, "MY_*", UNSET]}'
	export A=host B=host C=host D=host MY_E=host F=host
	run -0 brun --env C=flag --env D sh -c 'echo $A $B $C $D $MY_E ${F-none} ${UNSET-none}'
	same "$output" "policy host flag host host none none"
}

@test "sandbox takes away the network, the host's variables and export" {
	export TOKEN=host OTHER=host
	flags=(--allow-net --env OTHER --out made)
	script='echo ${TOKEN-none} ${OTHER-none} $MODE; touch made'
	show='[.run.egress.mode, .verified.seal, .decision.grant.export.allowed]'
	settings='cell: {network: host, host_env: [TOKEN], env: {MODE: test}}'

	policy <<<$'default: sandbox\n'"$settings"
	run -126 --separate-stderr brun "${flags[@]}" sh -c "$script"
	holds "$stderr" "the verdict was sandbox, which lets nothing be exported"
	same "$output" "none none test"
	same "$(field "$show")" '["none","held",false]'
	[ ! -e made ]

	allow_with "$settings"
	run -0 --separate-stderr brun "${flags[@]}" sh -c "$script"
	same "$output" "host host test"
	same "$(field "$show")" '["host","broken",true]'
	[ -e made ]
}

@test "a proposal sets only the variables that the policy lists" {
	run -3 decided <<<'{"argv":["true"],"env":{"CC":"gcc"}}'
	is .reason "the policy does not let a proposal set CC; list it in cell.request_env"

	allow_with 'cell: {request_env: [CC]}' \
		'rules: [{exec: [printenv, "**"], verdict: allow, cell: {request_env: ["LC_*"]}}]'
	run -0 printed <<<'{"argv":["printenv","CC","LC_X"],"env":{"CC":"gcc","LC_X":"x"}}'
	same "$output" $'gcc\nx'
	run -3 decided <<<'{"argv":["true"],"env":{"CC":"gcc","LC_X":"x"}}'
	is '.decision | [.verdict, .grant]' '["deny",null]'
	is .reason "the policy does not let a proposal set LC_X; list it in cell.request_env"
}

@test "a permit expires, for b-ledger begin and for the runner" {
	allow_with 'expires: 10m'
	admitted true >"$T/fresh"
	allow_with 'expires: 1s'
	b-canon true | tee "$T/request" | b-policy | b-admit >"$T/stale"
	expires=$(jq -r .decision.expires "$T/stale")
	past() {
		(($(date +%s) > $(date +%s -d "$expires") + 1))
	}
	eventually past

	run -3 b-ledger begin -q <"$T/stale"
	is .reason "the permit expired at $expires; propose the request again"
	run -3 b-cell -q <"$T/stale"
	is '.reason, .run' "the permit expired at $expires; propose the request again"$'\nnull'
	run -0 finished <"$T/fresh"

	# Deciding the request again does not renew it.
	run -0 b-policy <"$T/request"
	is .decision.expires "$expires"
}

@test "bad grant flags are wrong use" {
	run -2 b-policy --timeout soon
	holds "$output" '--timeout: "soon" is not a time, such as 90s, 10m or 2h'
	run -2 b-policy --timeout 0
	holds "$output" "--timeout: 0 is not between 1 and 2592000000 ms"
	run -2 b-policy --out ../up
	holds "$output" '--out: "../up" is not beneath the workspace'
	run -2 b-policy --env 'A B=c'
	holds "$output" "--env: \"A B\" is not a variable's name"
}

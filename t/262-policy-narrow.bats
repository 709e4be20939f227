#!/usr/bin/env bats
# Where signed policies are required, flags can only narrow.

load lib
load signed

signed_policy() {
	policy && sign && demand
}

@test "every grant flag but five is refused by name, and only where signatures are required" {
	mkdir "$T/dir"
	declare -A values=([env]='=A=b' [tool]="=$T/dir" [root]="=$T/dir" [cache]='=a:b'
		[allow-host]='=a.test' [allow-internal]='=a.test' [secret]='=A' [mcp]='=a'
		[root-workspace]='=/testbed' [mtime]='=2020-01-01T00:00:00Z' [clock]='=2020-01-01T00:00:00Z')
	flags=$(b-policy --help | grep -oE '^ +--[-a-z]+' | tr -d ' ' |
		grep -vxE -- '--(timeout|out|exclude|seal-git|private|json|version)')
	holds "$flags" --allow-net
	sign
	for flag in $flags; do
		accepted "$flag${values[${flag#--}]:-}"
	done
	demand
	for flag in $flags; do
		refused 3 "$flag is refused, since flags can only narrow" "$flag${values[${flag#--}]:-}"
	done
	refused 3 "--env is refused" --timeout 1 --env HOME
	run -3 b-policy explain --apply true
	run -126 brun --allow-net echo ran
	holds "$output" "--allow-net is refused"
}

@test "a timeout may be shorter than that of the rule that decides, and not longer" {
	signed_policy <<-EOT
		cell: {timeout: 1m}
		rules:
		  - {exec: [sleep], verdict: allow, cell: {timeout: 10m}}
		  - {exec: ["true"], verdict: allow}
	EOT
	ASK='sleep' accepted --timeout 5m
	same "$(decided .decision.grant.cell.timeout_ms)" 300000
	refused 3 "--timeout is longer than the 60s that the policy gives this" --timeout 5m
	refused 3 "--timeout is longer" --timeout 60.001
	accepted --timeout 60
}

@test "--exclude adds to the policy's, also where a label sandboxes the run" {
	signed_policy <<-EOT
		default: allow
		admit: {exclude: [.env]}
		rules: [{labels: [untrusted-web], verdict: sandbox}]
	EOT
	run -0 b-policy --exclude docs --timeout 5 < <(b-canon true && b-canon --label untrusted-web true)
	same "$(jq -c '.decision | [.verdict, .grant.admit.exclude, .grant.cell.timeout_ms]' <<<"$output")" \
		$'["allow",[".env","docs"],5000]\n["sandbox",[".env","docs"],5000]'
}

@test "--seal-git can seal more than the policy does, and not less" {
	signed_policy <<-EOT
		rules:
		  - {exec: [sleep], verdict: allow, admit: {seal_git: commit}}
		  - {exec: ["true"], verdict: allow}
	EOT
	accepted --seal-git
	same "$(decided .decision.grant.admit.seal_git)" history
	ASK='sleep' accepted --seal-git=history
	same "$(decided .decision.grant.admit.seal_git)" commit
}

@test "--out picks from what the rule exports" {
	signed_policy <<-EOT
		rules:
		  - {exec: ["true"], verdict: allow, export: {out: [build, "log/?.xml", "*/dist"]}}
		  - {exec: [sh, "**"], verdict: allow, export: {apply: true}}
		  - {exec: [ls], verdict: allow}
	EOT
	for out in build build/app 'build/*.o' log/a.xml 'log/?.xml' 'web/dist/**'; do
		accepted --out "$out"
		same "$(decided '.decision.grant.export.out[]')" "$out"
	done
	for out in . src builder 'build*' log 'log/*.xml' '**/dist' '*'; do
		refused 3 "--out $out is not within what the policy exports" --out build --out "$out"
	done
	refused 3 "--out src is not within" --out build/../src
	ASK='ls' refused 3 "--out build is not within" --out build
	run -0 brun --out a sh -c 'touch a b'
	same "$(ls)" a
}

@test "b-export's flags can't widen a signed policy either" {
	signed_policy <<<$'default: allow\nexport: {out: [build]}'
	brun sh -c 'mkdir build; touch build/a other'
	rm -r build
	for flag in --apply --out=other; do
		run -3 b-export "$flag" "$T/receipt"
		holds "$output" "other is not among what the signed policy exports"
	done
	[ ! -e other ]
	b-export --out build/a "$T/receipt"
	[ -e build/a ]
}

#!/usr/bin/env bats
# b-eval: suites, resuming, patches, check and probe.
# shellcheck disable=SC2016 # the cell's shell expands these

load lib
load eval

setup() {
	eval_setup
}

@test "tasks run k times, several at once, and b-verify works out the same score" {
	{
		task good 'read -r fix; $fix' "{problem: \"$FIX\\n\"}"
		task idle true
		task peek 'cat hidden.sh ../grader/hidden.sh >src/add.sh'
		task 'odd/../name' "$FIX; exit 3"
	} >tasks
	run -0 --separate-stderr b-eval -k 2 -j 3 tasks
	same "$(score 'del(.time)')" "$(jq -c 'del(.time)' <<<"$output")"
	same "$(counts)" "4 4 0 0 0"
	# Wilson's interval for 2 of 4 is 0.150036 to 0.849964.
	same "$(score '[.pass_at_1, .pass_at_k.ppm]')" '[{"high":849964,"low":150036,"ppm":500000},500000]'
	# shellcheck disable=SC2154 # run sets it
	holds "$stderr" "idle #2: failed: grade: exit 1"
	same "$(result odd/../name .folder)" "attempts/odd%2F..%2Fname/1"
	same "$(sed -n 1p "$BULKHEAD_HOME/ledger/entries.jsonl" | jq -c '[.leaf.kind, .notice.count]')" '["suite",4]'
	holds "$(b-verify --text --require git-sealed eval.out/bundle.tar)" "ok: 2 of 4 tasks solved"
	holds "$(b-verify eval.out/bundle.tar | b-report --tap)" "ok 1 - a score: 2 of 4"
	b-ledger verify >/dev/null
}

@test "pass@1 is the share of attempts that pass, and pass@k of tasks with one that does" {
	mkdir agent
	{ task a '' '{solve: ["agent"]}' && task b true; } >tasks
	printf '#!/bin/sh\n' >agent/agent
	chmod +x agent/agent
	b-eval -q -n -k 3 --tool agent tasks >/dev/null
	same "$(counts)" "0 0 0 0 6"
	set -- --task "a@$(score '.suite[:16]')" --meta "suite=$(score .suite)"
	b-run -q -C repo --seal-git --tool agent "$@" agent
	echo "$FIX" >>agent/agent
	b-eval -q -k 3 --tool agent tasks >/dev/null
	same "$(counts) $(score '[.pass_at_1.ppm, .pass_at_k.ppm]')" "2 4 0 0 0 [333333,500000]"
}

@test "a suite that was killed resumes, and the killed attempt is counted, not run again" {
	{ task first "$FIX" && task slow "sleep 100" && task last "$FIX"; } >tasks
	b-eval -q tasks 3>&- &
	eventually began 3
	kill -KILL $!
	wait $! || true
	run -0 b-eval --text tasks
	holds "$output" "resuming the suite in eval.out: 2 of 3 attempts are over"
	holds "$output" "harness  1 killed, 0 in error"
	same "$(counts) $(result slow .reason)" "2 0 1 0 0 the solver was killed"
	run ! began 6
}

@test "nor is a killed grade run again; and SIGTERM leaves receipts" {
	task slow "$FIX" '{grade: "sleep 100"}' >tasks
	for signal in KILL TERM; do
		rm -rf eval.out "$BULKHEAD_HOME/ledger"
		b-eval -q tasks 2>/dev/null 3>&- &
		eventually began 2
		sleep 0.5
		kill -$signal $!
		wait $! || true
		b-eval -q tasks >/dev/null
		same "$(counts) $(result slow .reason)" "0 0 1 0 0 the grade was killed"
	done
	same "$(field .run.end eval.out/attempts/slow/1/grade.receipt)" cancelled
}

@test "on a terminal there is progress, and the first Ctrl-C lets running attempts end" {
	{ task a "sleep 2; $FIX" && task b true; } >tasks
	TERM=xterm run -0 terminal-play 'see:0/2: 0 passed, 0 failed; 1 running' $'type:\003' \
		'see:waiting for 1 attempt' 'see:a: passed' 'see:the same command resumes' -- b-eval tasks
	holds "$output" "signal 2"
	b-eval -q -n tasks >/dev/null
	same "$(counts)" "1 0 0 0 1"
}

@test "our own failures are counted apart, exit 5, and are mended by running again" {
	mkdir tool
	{ task unsolved true '{solve: ["agent"]}' && task ungraded "$FIX" '{grade: ["judge"]}' &&
		task unbuilt true '{grade: ["./src/program"]}' && task slow "sleep 100" '{timeout: 0.2}'; } >tasks
	run -5 b-eval --tool tool tasks
	same "$(counts)" "0 2 0 1 1"
	holds "$(result unsolved .reason)$(result ungraded .reason)" "judge"
	printf '#!/bin/sh\n%s\n' "$FIX" | tee tool/agent tool/judge >/dev/null
	chmod +x tool/*
	b-eval -q --tool tool tasks >/dev/null
	same "$(counts)" "2 2 0 0 0"
}

@test "a resumed suite must be the same one, and a challenge is good for one suite" {
	task a true >tasks
	b-eval -q --challenge c1 tasks >/dev/null
	run -2 b-eval --challenge c1 -k 2 tasks
	holds "$output" "eval.out holds a suite that differs in its attempts"
	task a "$FIX" >tasks
	run -2 b-eval --challenge c1 tasks
	holds "$output" "differs in its tasks"
	run -3 b-eval --challenge c1 -o again tasks
	holds "$output" "a has been attempted under this challenge already"
	b-eval -q --challenge c2 -o again tasks >/dev/null
	same "$(score '[.solved, .workers[0].other_suites]' again/bundle.tar)" "[1,1]"
	same "$(score .benchmark again/bundle.tar)" "$(score .benchmark)"
}

@test "a task can pin its source, and a grade gets no flag that gives a way out" {
	task a "$FIX" '{grade: "test -z \"$KEY\" && sh hidden.sh", fix: ["true"]}' >tasks
	source=$(b-eval check tasks | jq -r .source) || true
	jq -c ".source = \"$source\", (.id = \"b\" | .source = \"${source//[0-9]/0}\")" tasks >pinned
	run -5 b-eval --allow-net --env KEY=private pinned
	same "$(counts) $(result b .reason)" "1 0 0 1 0 the workspace does not have the task's source"
	same "$(field .verified.seal eval.out/attempts/a/1/grade.receipt)" held
	run ! grep -a private eval.out/bundle.tar
}

@test "a private run's logs are kept without their salt, and can't be judged by their tests" {
	policy <<<$'default: allow\nexport: {private: size}'
	grade='grade: "echo 2 >size; echo ok 1 add"'
	{
		task a 'echo 1 >size; echo hi' "{$grade}"
		task b 'echo 1 >size' "{$grade, tests: {format: \"tap\", must_pass: \"add\"}}"
	} >tasks
	run -5 b-eval -q tasks
	cmp <(cat eval.out/attempts/a/1/{solve,grade}.stdout) <(printf 'hi\nok 1 add\n')
	same "$(counts)" "1 0 0 1 0"
	same "$(result b .reason)" "the grade's output is private, so no bundle can show its tests"
}

@test "a policy that exports does not write to the workspace, and the score outlives the store" {
	policy <<<$'default: allow\nexport: {apply: true}'
	task a "$FIX" '{grade: "sh hidden.sh && echo ok 1 add", tests: {format: "tap", must_pass: "add"}}' >tasks
	b-eval -q tasks >/dev/null
	grep -q -- - repo/src/add.sh
	b-admit gc --size 0 --grace 0 >/dev/null
	b-eval -q tasks >/dev/null 2>&1
	same "$(counts)" "1 0 0 0 0"
}

@test "each solution is a patch that git applies, whatever is in it" {
	cat >"$T/edit" <<-'END'
		cd src; seq 300 | sed '2d; 9s/$/x/; 12,14d; 150s/^/y\n/; $d' >long; seq 5000 | rev >rewritten
		printf 'no newline' >add.sh; head -c 3000 /usr/bin/sh >binary; : >empty; chmod +x mode
		rm gone link file; echo was a link >link; mkdir file; echo x >file/in; rm -r dir; echo x >dir
		printf 'a\r\n' >'a b'; echo x >"$(printf 'q"\t\303\251')"
	END
	(cd repo/src && seq 300 >long && seq 5000 >rewritten && printf '\0old' >binary && mkdir dir &&
		echo x | tee mode gone file dir/in 'a b' >/dev/null && ln -s mode link)
	task a "$(<"$T/edit")" >tasks
	b-eval -q tasks >/dev/null
	cp -a repo wanted
	(cd wanted && sh "$T/edit")
	(cd repo && git apply ../eval.out/attempts/a/1/solution.patch 2>/dev/null)
	diff -r --no-dereference repo wanted
	[ -x repo/src/mode ]
	holds "$(<eval.out/attempts/a/1/solution.patch)" $'@@ -1,17 +1,13 @@\n 1\n-2\n 3'
}

@test "check wants the known fix to pass, and no change to fail" {
	printf '%s\n' '--- a/src/add.sh' '+++ b/src/add.sh' '@@ -1 +1 @@' '-echo $(($1 - $2))' \
		'+echo $(($1 + $2))' >fix.patch
	task sound '' '{fix: "fix.patch", solve: null}' >tasks
	run -0 b-eval check tasks
	same "$(jq -c '[.status, .empty, .fix]' <<<"$output")" '["ok","failed","passed"]'
	{
		task trivial '' '{fix: "fix.patch", grade: "true"}'
		task narrow '' '{fix: "fix.patch", solution: "lib"}'
		task stale '' '{fix: {text: "nonsense"}}'
		task unfixed ''
	} >>tasks
	run -1 b-eval check --text tasks
	same "$(sed -E 's/, [0-9.]+ s//' <<<"$output")" "sound: ok
trivial: failed: it passes with no change at all
narrow: failed: the fix fails: grade: exit 1; left out: src/add.sh
stale: failed: the fix could not be applied
unfixed: failed: it has no fix to try"
}

@test "no task name or host path is in a solver's cell, nor in a grade's" {
	look='env; cat /proc/self/mountinfo /proc/self/cgroup /proc/*/cmdline /etc/host*; grep -r "" .git; pwd'
	git -C repo init -qb secret-name
	git -C repo commit -qm x --allow-empty
	git -C repo remote add origin "$T/secret-name"
	task secret-name "$look" "$(jq -n --arg grade "$look" '{$grade}')" >tasks
	b-eval -q tasks >/dev/null
	same "$(grep -lax /workspace eval.out/attempts/*/1/*.stdout | wc -l)" 2
	run -1 grep -ae secret-name -e "$T" eval.out/attempts/*/1/*.stdout
}

@test "the probe passes the built-in policy, and names each leak of another" {
	leaks() {
		b-eval probe "$@" | jq -r 'select(.result == "leak").check' | xargs
	}
	b-eval probe >/dev/null
	same "$(leaks --keep-git) $(leaks --allow-net) $(leaks --host-path)" "git network host-path"
	policy <<<$'default: allow\ncell: {host_env: ["*"], caches: {c: /var/cache/c}, waive: [uts_ns]}'
	run -4 b-eval probe --text
	holds "$(leaks)" "environment caches walls"
	policy <<<'default: allow
rules: [{name: agent, exec: [make], verdict: allow, cell: {network: host}}]'
	same "$(leaks) $(leaks make)" " solver"
	policy <<<'default: deny'
	run -3 b-eval probe
	holds "$output" "the policy denies the probe"
}

@test "a solver's flags are its own" {
	task a '' >tasks
	b-eval tasks -q echo -n --allow-net -k 2 >/dev/null
	same "$(<eval.out/attempts/a/1/solve.stdout) $(counts)" "--allow-net -k 2 0 1 0 0 0"
}

@test "a grade that the policy would refuse is found before a solve is spent" {
	task a '' '{solve: ["true"]}' >tasks
	policy <<<'rules: [{name: solver, exec: ["true"], verdict: allow}]'
	run -3 b-eval tasks
	holds "$output" "a: its grade, sh -c 'sh hidden.sh': "
	policy <<<$'default: allow\n'"admit: {graders: [$(printf '%064d' 1)]}"
	run -3 b-eval tasks
	holds "$output" "admit.graders does not list its grader"
	run ! began 1
	policy <<<$'default: allow\nadmit: {seal_git: commit}'
	same "$(b-eval -q --keep-git tasks | jq -r .git)" commit
}

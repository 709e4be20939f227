#!/usr/bin/env bats
# Admission under a policy: budgets, excludes, and progress on a terminal.

load lib
load files

admitting() {
	policy <<<$'default: allow\n'"admit: {$1}"
}

# refused BUDGET AMOUNT PATH
refused() {
	run -126 brun true
	same "$output" "b-run: refused: can't admit $PWD: over the $1 budget of $2, at $3;\
 raise admit.$1 in the policy, or use --exclude"
	same "$(field '[.status, .inputs, .verified.seal]')" '["refused",null,"none"]'
	no_scratch_left
}

@test "admit.files counts entries of every type" {
	mkdir d
	touch d/a
	ln -s d link
	admitting 'files: 3'
	brun true
	admitting 'files: 2'
	refused files 2 d/a
}

@test "admit.bytes bounds the sum, and admit.file_size each file" {
	truncate -s 1000 a
	mkdir d
	truncate -s 1001 d/b
	admitting 'bytes: 2001, file_size: 1001'
	brun true
	admitting 'bytes: 2000'
	refused bytes 2000 d/b
	admitting 'file_size: 1000'
	refused file_size 1000 d/b
}

@test "admit.depth and admit.path" {
	mkdir -p a/b
	touch a/b/cde
	admitting 'depth: 3, path: 7'
	brun true
	admitting 'depth: 2'
	refused depth 2 a/b/cde
	admitting 'path: 6'
	refused path 6 a/b/cde
}

@test "a tree that is over a budget is refused before any of it is copied" {
	echo small >a
	truncate -s 33G huge
	refused file_size 34359738368 huge
	same "$(ls -A "$BULKHEAD_HOME/store/layers")" ""
}

@test "admit.time ends an admission in the middle of a file" {
	truncate -s 2G huge
	admitting 'time: 100ms'
	refused time '100 ms' huge
	truncate -s 1 huge
	admitting 'time: 1m'
	brun true
}

@test "excluded paths are not in the cell, and the globs are in the receipt" {
	mkdir -p target/deep src/target
	touch target/deep/o src/target/kept src/a.log src/a.c top.log
	admitting 'exclude: [target]'
	run -0 brun --exclude '**/*.log' sh -c 'find . -type f | sort'
	same "$output" $'./src/a.c\n./src/target/kept'
	same "$(field '.inputs | [.files, (.excluded | sort), .omitted]')" \
		'[2,["**/*.log","target"],null]'
	holds "$(b-verify --text "$T/receipt")" "  excluded "
	unset BULKHEAD_POLICY
	brun test -f target/deep/o
	same "$(field .inputs.excluded)" null
}

@test "an excluded folder is never entered, and costs no budget" {
	need strace
	mkdir -p bulky/inside
	truncate -s 65G bulky/inside/huge
	touch kept
	admitting 'files: 1, exclude: [bulky]'
	b-canon true | b-policy >"$T/decided"
	strace -f -qq -e trace=%file -o "$T/trace" b-admit <"$T/decided" >"$T/record"
	holds "$(<"$T/trace")" '"kept"'
	lacks "$(<"$T/trace")" '"bulky'
	same "$(input .files)" 1
}

@test "an exclude holds when the workspace is remembered without it, and the other way round" {
	ballast
	echo hidden >.env
	settle
	brun test -f .env
	brun --exclude .env test ! -e .env
	brun test -f .env
}

@test "an export does not overwrite what was excluded" {
	echo mine >.env
	run -126 brun --exclude .env --apply sh -c 'echo theirs >.env'
	holds "$output" ".env has changed since the run took its inputs"
	same "$(<.env)" mine
}

# Each directory takes a while to list, whatever the machine.
slowly() {
	need strace
	mkdir a b c
	touch a/f b/f c/f
	SLOWLY=(strace -f -qq -o /dev/null -e trace=getdents64
		-e inject=getdents64:delay_exit=250ms:when=1..8)
}

@test "a long admission shows progress on a terminal, under b-run too, and wipes it" {
	slowly
	run -0 env TERM=xterm cell-terminal never '' "${SLOWLY[@]}" b-run -q echo ran
	local wipe=$'\r\e''\[K' line='b-admit: [a-z]+: [0-9]+ files?, 0 MiB' rest=$'ran\nexit 0'
	[[ $output =~ ^($wipe$line)+$wipe$rest$ ]] ||
		same "$output" progress
}

@test "there is no progress in a pipe, on a dumb terminal, or for a quick admission" {
	slowly
	b-canon true | b-policy >"$T/decided"
	same "$("${SLOWLY[@]}" b-admit <"$T/decided" 2>&1 >/dev/null)" ""
	local admit="b-admit <$T/decided >/dev/null"
	run -0 env TERM=dumb cell-terminal never '' "${SLOWLY[@]}" sh -c "$admit"
	same "$output" "exit 0"
	run -0 env TERM=xterm cell-terminal never '' sh -c "$admit"
	same "$output" "exit 0"
}

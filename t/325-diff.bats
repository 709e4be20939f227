#!/usr/bin/env bats
# b-admit diff.

load lib
load files

@test "an unchanged directory has no differences, from wherever it is asked" {
	odd_names
	mkfifo pipe
	brun true
	cd /
	run -0 b-admit diff "$T/receipt"
	same "$output" ""
	cp -r "$T/work" "$T/copy"
	run -0 b-admit diff "$T/receipt" "$T/copy"
	same "$output" ""
}

@test "each kind of difference has its word" {
	mkdir gone
	echo one | tee edited gone/f fifo mode retyped touched >same
	ln -s same link
	brun true
	touch -r edited "$T/time"
	echo two >edited
	touch -r "$T/time" edited
	rm -r gone retyped fifo
	mkdir retyped
	mkfifo fifo
	chmod +x mode
	ln -sf mode link
	touch -d @1 touched $'new\n\e[2J'
	run -1 b-admit diff "$T/receipt"
	same "$output" 'changed edited
omitted fifo
deleted gone/
deleted gone/f
changed link
mode    mode
added   new\x0a\x1b[2J
changed retyped/'
	run -1 b-admit diff --times "$T/receipt"
	same "${lines[-1]}" "touched touched"
}

@test "all that differs in .git is one line, or none with --source" {
	mkdir -p .git/hooks
	brun true
	touch .git/hooks/one .git/two
	run -1 b-admit diff "$T/receipt"
	same "$output" "changed .git/"
	run -0 b-admit diff --source "$T/receipt"
}

@test "the receipt's excludes and folder apply" {
	mkdir -p sub/target
	echo '{"argv":["true"],"dir":"sub"}' | b-canon | b-policy --exclude target | b-admit |
		b-cell | b-seal >"$T/receipt"
	touch outside sub/target/o
	run -0 b-admit diff "$T/receipt"
	touch sub/new
	run -1 b-admit diff "$T/receipt"
	same "$output" "added   new"
}

@test "the receipt must hold, and have inputs that are still stored" {
	touch f
	brun true
	jq '.payload |= (@base64d | sub("true"; "fake") | @base64)' "$T/receipt" >"$T/forged"
	run -6 b-admit diff "$T/forged"
	holds "$output" "b-admit: $T/forged: the signature does not hold"
	run -0 b-admit diff -k "$T/key.pub" "$T/receipt"
	run -2 b-admit diff "$T/receipt" "$T/nowhere"
	same "$output" "b-admit: $T/nowhere: No such file or directory"
	rm "$(blob_path "$(field .inputs.root)")"
	run -5 b-admit diff "$T/receipt"
	holds "$output" "can't list the inputs, which b-admit pin would keep"
	policy <<<'default: deny'
	run -126 brun true
	run -2 b-admit diff "$T/receipt"
	same "$output" "b-admit: the receipt has no inputs: nothing was admitted"
	run -2 b-admit diff
	holds "$output" "diff takes a receipt, and perhaps a directory"
}

@test "a proposal's dir does not get round an exclude" {
	mkdir -p secrets app/private app/deep
	touch secrets/k app/private/k app/deep/k.pem app/public
	policy <<<$'default: allow\nadmit: {exclude: [secrets, app/private, "app/**/*.pem"]}'
	run -3 admitted <<<'{"argv":["true"],"dir":"secrets"}'
	same "$(jq -r .reason <<<"$output")" 'dir secrets is excluded, by "secrets"'
	run -0 admitted <<<'{"argv":["true"],"dir":"app"}'
	same "$(jq .inputs.files <<<"$output")" 1
}

@test "nor does a .git file that names the workspace itself" {
	mkdir objects refs
	touch HEAD
	printf '[core]\nworktree = .\n' >config
	echo 'gitdir: .' >.git
	echo secret >.env
	run -1 brun --exclude .env cat .git/.env
	holds "$output" "Not a directory"
}

#!/usr/bin/env bats
# Requests in a real guest, under software emulation. Many share one boot.

load lib
load cell
load vm

setup() {
	common_setup
	real_guest
}

@test "an allowed request runs behind both sets of walls, and the receipt says whose word each is" {
	echo in >input && echo old >gone && echo kept >other
	run -0 --separate-stderr b-run --vm "$VM" -o "$T/receipt" --out made sh -c \
		'cat input - >made; rm gone; touch stray; uname -r; echo aside >&2' <<<piped
	same "$(echo *) $(xargs <made)" "gone input made other in piped"
	[[ $output = *-cloud-amd64 ]]
	holds "$stderr" $'aside\n'
	holds "$stderr" "in a VM under tcg (software emulation)"
	for image in kernel modules root firmware; do
		grep -qx "${image}_sha256=$(field ".run.vm.$image.sha256")" "$VM"
	done
	same "$(field '.run.vm | .deployment.sha256, .qemu.sha256, .runtime["b-guest", "b-file"]')" \
		"$(for file in "$VM" "$QEMU" "$TOP"/build/bin/b-{guest,file}; do sha256 <"$file"; done)"
	same "$(field '.run | [.vm.accel, .vm.request, .system.kernel, .vm.host.kernel, .outputs.files]')" \
		"[\"tcg\",1,\"$output\",\"$(uname -r)\",3]"
	same "$(field '[.run.isolation.walls[]] | unique')" '["reported"]'
	same "$(field '.run.vm.qemu.isolation.walls | with_entries(select(.value != "observed"))')" \
		'{"environment":"reported","landlock":"reported"}'
	same "$(field '.run.vm.guest_reported | sort | join(" ")')" \
		"end exe exit isolation started stdin.unread system usage"
	same "$(field '.verified | [.seal, .unpinned]')" '["held",["/proc","/sys/devices/system/cpu"]]'
	b-verify -q --require vm "$T/receipt" >/dev/null
	run -4 b-verify --require kvm "$T/receipt"
	nothing_is_left
}

tree() {
	mkdir -p dir/sub swap/in moved/deep 'a b' many
	for file in keep edit gone dir/sub/x swap/in/old moved/deep/y tofolder 'a b/-c' $'\xff\n\\' é; do
		echo "$file" >"$file"
	done
	(cd many && seq -f '%g-a-name-long-enough-to-fill-blocks' 600 | xargs touch)
	printf '#!/bin/sh\necho tool\n' >tool && chmod +x tool
	ln -s keep link && ln -s /nowhere dangling
	printf 'stale fresh: keep\n\t@echo $@\n' >Makefile
	touch -d '2001-01-01 00:00:00.1' stale
	touch -d '2001-01-01 00:00:00.2' keep
	touch -d '2001-01-01 00:00:00.3' fresh
	seq 40000 >long
	truncate -s 3M holes
}

WORK=(
	'find . -type d -printf "%p %m\n" -o -printf "%p %y %m %s %T@ %l\n" | sort; cat many/[19]7* link long holes; ./tool'
	'make stale fresh'
	'echo new >new; echo more >>edit; rm gone link; : >empty; touch -d @5 keep; chmod +x long; chmod -x tool'
	'rm -r swap dir tofolder; mkdir -p swap/in tofolder; echo new >swap/in/new; echo file >dir'
	'mv moved there; mv "a b" many/; rm many/1*; perl -e "rename q(dir), q(renamed) or die"'
	'ln -s ../out up; ln -sf edit link; ln edit hard; mkfifo fifo; touch "$(printf "\376\n*")" $(printf %0255d 0)'
	'truncate -s 9M sparse; echo end >>sparse; echo x | dd of=holes bs=1 seek=70000 conv=notrunc status=none
		mkdir closed; echo x >closed/f; chmod 0 closed/f closed; seq 50000 >big; echo no >&2; exit 3'
	'id; pwd; hostname; umask; env | sort; kill -SEGV $$'
)

# compare: the work gives the same in a cell and in one guest.
compare() {
	local same='[.status, .reason, (.run | .end, .exit, .signal, .stdout, .stderr, (.outputs | del(.times, .declared.times)))]'
	tree
	queue --out . -- "${WORK[@]}"
	drain b-cell -q
	jq -c "$same" "$T/records" >"$T/cell"
	queue --out . -- "${WORK[@]}"
	drain
	diff "$T/cell" <(jq -c "$same" "$T/records")
	same "$(each .status) $(boots)" "ok ok ok ok ok ok failed failed aaaaaaaa"
	same "$(printed 2)" $'stale\nmake: \'fresh\' is up to date.'
	same "$(nth 1 .run.isolation.layer)" "$1"
}

# bats test_tags=user
@test "a cell and a guest give the same streams and outputs" {
	compare overlay
}

# bats test_tags=root
@test "a cell and a guest give the same with a copy for a layer" {
	cell 'layer: copy'
	compare copy
}

# bats test_tags=user
@test "a warm guest gives each request a fresh cell, on the workspace as it was admitted" {
	echo one >file
	queue -- 'cat file; echo x | tee file /tmp/x ~/x /dev/shm/x >new; sleep 80 &' \
		'cat file; ls -A . /tmp ~ /dev/shm | grep -v :$ | xargs; pgrep -c sleep'
	echo two >file
	queue -- 'cat file'
	echo one >file && mkdir sub && echo three >sub/file
	queue -- 'cat file sub/file' 'cut -d: -f1 -s /proc/net/dev | xargs; ls /dev/vd* /dev/vport* /run/* 2>/dev/null'
	admitted >>"$T/queue" <<-'EOF'
		{"argv":["cat","-","file"],"cwd":"sub","stdin":"stored\n"}
		{"argv":["true"],"stdin":"unread"}
		{"op":"read","resource":"sub/file"}
		{"op":"write","resource":"sub/written","content":"text"}
		{"argv":["date","+%s"]}
		{"argv":["absent"]}
	EOF
	drain
	same "$(boots) $(each .run.vm.request)" "aaaaaaaaaaa 1 2 3 4 5 6 7 8 9 10 11"
	same "$(for n in 1 2 3 4 5 6 8; do printed $n; done | paste -sd' ')" \
		"one one file 0 two one three lo stored three three"
	same "$(nth 6 .run.stdin.unread) $(nth 7 .run.stdin.unread)" "null 6"
	sed -n 9p "$T/receipts" | b-export -q >/dev/null
	same "$(<sub/written)" text
	(($(printed 10) - $(date +%s) < 2 && $(date +%s) - $(printed 10) < 200))
	same "$(nth 11 '[.run.started, .run.end, .verified.seal]')" '[false,"not-found","none"]'
	nothing_is_left
}

# bats test_tags=root
@test "changes are applied, and a later step starts from them, in a guest or an image" {
	echo old >gone && printf '#!/absent\n' >broken && chmod +x broken
	vrun --apply sh -c 'rm gone; mkdir d; echo new >d/f; touch -d @1234.5 d/f; ln -s d/f l'
	same "$(echo *) $(<l) $(stat -c %.1Y d/f)" "broken d l new 1234.5"
	echo later >d/f
	mkdir -p "$T/image/bin" && cp "$TOP/build/bin/b-file" "$T/image/bin/only-here"
	if ldd "$T/image/bin/only-here" | grep -q '=>'; then
		ldd "$T/image/bin/only-here" | grep -o '/[^ ]*' | xargs cp --parents -t "$T/image"
	fi
	tar -C "$T/image" -cf "$T/image.tar" .
	CONTEXT="--from $T/receipt" queue -- 'cat l; ls'
	b-canon -q -- only-here --root=. read d/f | b-policy -q --root "$T/image.tar" | b-admit -q >>"$T/queue"
	admitted -- ./broken >>"$T/queue"
	drain
	same "$(printed 1 | xargs) $(printed 2) $(boots)" "new broken d l later aaa"
	same "$(nth 2 '.run.exe | "\(.path) \(.sha256)"')" "/bin/only-here $(sha256 <"$TOP/build/bin/b-file")"
	holds "$(nth 3 '[.run.started, .reason]')" '[false,"/workspace/broken: its interpreter is not in the cell'
}

# bats test_tags=root
@test "long streams pass whole, input that is left goes back to its file, and a reader may leave" {
	head -c 3000000 /dev/urandom >"$T/input"
	queue -- 'head -c 2000000 | tee /dev/stderr' cat
	drain b-vm -q --stdio 6,7,8 "$VM" 6<"$T/input" 7>"$T/out" 8>"$T/err"
	cmp "$T/input" "$T/out"
	cmp <(head -c 2000000 "$T/input") "$T/err"
	same "$(nth 1 .run.stderr.sha256)" "$(sha256 <"$T/err")"
	same "$(vrun yes 2>/dev/null | head -n 1)" y
	same "$(field '.run | [.signal, .stdout.detached]')" '[13,true]'
}

# bats test_tags=user
@test "with -t the command has a terminal in the guest" {
	run -0 terminal-play see:name: $'type:ann\r' see:ready $'type:\x03' -- b-run -q -o "$T/receipt" \
		--vm "$VM" -t --timeout 40 sh -c 'tty; printf name:; read a; trap "exit 3" INT
		printf "$a ready"; while :; do sleep 0.1; done'
	same "${lines[*]}" "/dev/pts/0 name:ann ann ready^Cexit 3, modes kept"
	same "$(field '[.run.terminal, .verified.seal]')" '[true,"held"]'
}

# bats test_tags=root
@test "the guest's cgroup holds memory and processes to their limits" {
	local forks='perl -e "for (1..N) { defined(\$p = fork) or exit 9; \$p or exec qw(sleep 60) }"'
	bring consume
	cell 'memory: 48MiB' 'processes: 12'
	queue -- './consume private 8 0' './consume shared 100 0' "${forks/N/5}" "${forks/N/30}" true
	drain
	same "$(each .status)" "ok failed ok failed ok"
	same "$(each .run.limit)" "null memory null processes null"
	same "$(nth 1 '.run.isolation.limits | [.memory, .processes]')" \
		'[{"by":"cgroup","value":50331648},{"by":"cgroup","value":12}]'
	same "$(nth 2 'any(.run.vm.guest_reported[]; . == "limit")')" true
}

#!/usr/bin/env bats
# The cell on the guest's kernel, which has a cgroup v2 and an older Landlock: as many of its tests
# as there is time for. "make check-guest" runs them all.

load lib

# names FILE [PART]: a pattern for each of its tests whose name holds the part.
names() {
	sed -n 's/^@test "\(.*\)" {$/\1/p' "$TOP/t/$1" | grep -E "${2:-.}" | tr -c '[:alnum:]\n' . |
		sed 's/.*/^&$/' | grep .
}

# Whoever starts the suite, there is one pass as an ordinary user.
# bats test_tags=user
@test "the walls, seccomp, and the limits with and without a cgroup hold on the guest's kernel" {
	local files=("$TOP"/t/{400,410,420,440,445}-cell-*.bats)
	need qemu-system-x86_64 mkfs.erofs mke2fs cpio
	[ -f "$TOP/build/guest/vm.conf" ] || skip "needs contrib/quickstart's build/guest"
	[[ $(ldd "$TOP/build/bin/b-cell" 2>&1) != *"=>"* ]] || skip "needs a static build"
	{
		names guest/cgroup.bats
		names 400-cell-walls.bats
		names 410-cell-host.bats 'FIFO under|no host (path|process)|loopback'
		names 420-cell-seccomp.bats
		names 440-cell-limits.bats '^(memory|processes|threads) '
		names 445-cell-meter.bats '^memory '
	} >"$T/names"
	BATS_FILTER=$(paste -sd'|' "$T/names") GUEST=$TOP/build/guest GUEST_PASSES=user \
		GUEST_OPTIONS=norandmaps GUEST_SECONDS=280 \
		run -0 "$TOP/t/guest/run" t/guest/cgroup.bats "${files[@]#"$TOP/"}"
	same "${lines[-1]}" "$(sed -n 's/^1\.\.//p' <<<"$output") passed, 0 failed, 0 skipped"
}

#!/usr/bin/env bats
# What the verifiers and reports make of a VM's receipt. These are a cell's, changed and signed again.
# shellcheck disable=SC2016 # jq has dollars too

load lib
load receipts
load deployment

setup() {
	common_setup
	need openssl
	brun true
}

# in_vm [FILTER]: the receipt is in $T/vm.
in_vm() {
	resigned "$IN_VM | ${1:-.}" >"$T/vm"
}

# unmet REQUIREMENT REASON [RECEIPT]
unmet() {
	run -4 b-verify -q --require "$1" "${3:-$T/vm}"
	same "$(jq -r '"\(.status): \(.reason)"' <<<"$output")" "unsealed: $2"
}

@test "both verifiers accept b-vm's link, and hold the run to it" {
	in_vm
	same "$(field '[.events[-2].tool, .verified.seal]' "$T/vm")" '["b-vm","held"]'
	run -0 "$TOP/contrib/verify-receipt" "$T/key.pub" "$T/vm"
	statement "$T/vm" | jq -c '.predicate.run.vm.accel = "kvm"' | signed >"$T/changed-vm"
	run -6 b-verify "$T/changed-vm"
	holds "$output" "link 5 of the chain of events does not hold"
	run -6 "$TOP/contrib/verify-receipt" "$T/key.pub" "$T/changed-vm"
	holds "$output" "a link of its chain of events does not hold"
}

@test "--require vm takes any VM, and kvm no emulated one" {
	in_vm
	run -0 b-verify --require vm "$T/vm"
	unmet kvm "KVM is required, but this VM had accel=tcg; run it with accel=kvm"
	in_vm 'del(.run.vm.accel)'
	unmet kvm "KVM is required, but this VM had accel=?; run it with accel=kvm"
	in_vm '.run.vm.accel = "kvm"'
	run -0 b-verify --require kvm --require vm "$T/vm"
}

@test "a plain cell, or a guest in which nothing ran, meets none of them" {
	in_vm '.run.vm.accel = "kvm" | .run |= {vm, started: false, "end": "unstarted"}'
	denials 1 >"$T/denied"
	while read -r requirement what; do
		unmet "$requirement" "$what is required, but this ran on the host's kernel; run it with \
b-run --vm" "$T/receipt"
		unmet "$requirement" "$what is required, but nothing ran"
		unmet "$requirement" "$what is required, but nothing ran" "$T/denied"
	done <<-EOF
		kvm KVM
		vm a VM
		vm=$(printf 'd%.0s' {1..64}) a VM
	EOF
}

@test "--require vm=DIGEST names the deployment file, and any of several will do" {
	ours=$(printf 'd%.0s' {1..64}) other=$(sha256 </dev/null)
	in_vm
	run -0 b-verify --require "vm=$other" --require "vm=${ours^^}" "$T/vm"
	unmet "vm=$other" "another VM deployment is required: this receipt's is $ours"
	run -2 b-verify --require vm=vm.conf "$T/vm"
	holds "$output" "a digest is 64 hexadecimal digits"
}

@test "the seal needs the walls round QEMU, and those in the guest too" {
	while IFS='|' read -r change flaw; do
		in_vm "$change"
		unmet vm "the seal is broken: $flaw; --require seal=any accepts that"
		run -0 b-verify --require vm --require seal=any "$T/vm"
	done <<-'EOF'
		.run.vm.qemu.isolation.walls.net_ns = "off"|in QEMU's own cell, the net_ns wall was not up
		del(.run.vm.qemu.isolation.walls.landlock)|in QEMU's own cell, the landlock wall was not up
		del(.run.vm.qemu)|in QEMU's own cell, the user_ns wall was not up
		.run.vm.qemu.isolation.seccomp.profile = "compat"|in QEMU's own cell, the seccomp profile was not the strict one
		.run.isolation.walls.pid_ns = "off"|the pid_ns wall was not up
	EOF
	in_vm '.run.vm = null'
	same "$(field .verified.seal "$T/vm")" broken
}

@test "the summary and the reports show the VM, and whose word its walls are" {
	in_vm '.run.vm.qemu.isolation.walls.net_ns = "off"'
	run -4 b-verify -q --text "$T/vm"
	holds "$output" "
  runner   a VM under tcg (software emulation), deployment dddddddddddddddd
  guest    $IMAGES
           the walls inside are the guest's word
  reported by the guest alone: exe exit isolation
"
	b-verify --require seal=any "$T/vm" >"$T/verified"
	for format in tap junit html; do
		run -0 b-report --$format "$T/verified"
		holds "$output" "a VM under tcg (software emulation); the walls inside are the guest"
		holds "$output" "$(printf '3%.0s' {1..64})"
	done
	holds "$output" "<h4>Walls in the guest, by its own word</h4>"
	holds "${output#*Walls round QEMU}" '<li class="bad"><bdi>net_ns</bdi> <small>off'
	lacks "$(b-verify --text "$T/receipt" && b-verify "$T/receipt" | b-report --html)" guest
}

@test "what a VM's receipt says stays text" {
	in_vm '"\u001b[2J<script>" as $x | .run.vm |= (.accel = $x | .root.sha256 = $x | .kernel = 7 |
		.guest_reported = [$x, {}] | .qemu.isolation.seccomp.profile = $x)'
	run -0 b-verify --text --require seal=any "$T/vm"
	holds "$output" 'kernel ?, modules 2222222222222222, root \x1b[2J<script>'
	lacks "$output" $'\e'
	run -0 b-report --html < <(b-verify --require seal=any "$T/vm")
	lacks "$output" $'\e'
	lacks "$output" '<script>'
}

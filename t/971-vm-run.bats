#!/usr/bin/env bats
# b-run --vm: the pipeline that it builds, and what it says of a VM's record. Nothing boots here.

load lib
load receipts
load deployment
load replay
load token

setup() {
	common_setup
	deployment accel=tcg
}

# b-run starts the stages beside it. This b-vm notes its arguments and runs a cell, after which
# this b-verify makes the record a VM's.
stand_ins() {
	mkdir "$T/bin"
	ln -s "$TOP"/build/bin/* "$T/bin"
	rm -f "$T"/bin/{b-run,b-vm,b-verify}
	cp "$TOP/build/bin/b-run" "$T/bin"
	echo "$IN_VM" >"$T/in-vm.jq"
	cat >"$T/bin/b-vm" <<-EOF
		#!/bin/sh
		echo "\$*" >$T/arguments
		exec $TOP/build/bin/b-cell -q --stdio 3,4,5
	EOF
	cat >"$T/bin/b-verify" <<-EOF
		#!/bin/sh
		$TOP/build/bin/b-verify "\$@" | jq -c "if .run.isolation then \$(cat $T/in-vm.jq) else . end"
	EOF
	chmod +x "$T"/bin/{b-vm,b-verify}
	PATH=$T/bin:$PATH
	hash -r
}

@test "b-vm stands where b-cell does, with the last file named as its operand" {
	plain=$(b-run -n true)
	same "$(b-run -n --vm vm.conf true)" "${plain/b-cell -q --stdio 3,4,5/b-vm -q --stdio 3,4,5 vm.conf}"
	holds "$(b-run -n --vm old --vm 'my vm' -t true)" "| b-vm -q --stdio 3,4,5 -t 'my vm' |"
	holds "$(b-run -n --vm -n true)" "| b-vm -q --stdio 3,4,5 ./-n |"
	run -125 b-run --vm '' true
	holds "$output" "--vm needs the name of a deployment file"
}

@test "a bad file is refused before an attempt is logged" {
	deployment cpus=0
	run -125 brun --vm "$VM" true
	same "$output" "b-run: $VM:10: cpus can't be \"0\"; write a number from 1 to 64"
	[ ! -e "$BULKHEAD_HOME/ledger" ]
}

@test "the summary names the VM, and a missing command gets no --tool hint" {
	stand_ins
	run -0 b-run --vm "$VM" echo ran
	same "$(<"$T/arguments") ${lines[0]}" "-q --stdio 3,4,5 $VM ran"
	same "${lines[1]}" \
		"b-run: in a VM under tcg (software emulation): $IMAGES; the walls inside are the guest's word"
	run -127 brun --vm "$VM" b-seal
	same "${lines[1]}" 'b-run: b-seal is not in the guest; add its package with "b-vm build --include"'
	lacks "$output" --tool
	run -127 brun --vm "$VM" ./absent
	lacks "$output" "b-vm build"
}

@test "a parked request is resumed in a VM" {
	approver alice
	escalating
	stand_ins
	parked --vm "$VM" echo ran
	holds "$output" "b-run: a parked request names no runner, so give --vm $VM again with --resume"
	answered alice
	rm "$T/arguments"
	run -0 brun --vm "$VM" --resume "$T/request" "$T/alice.sig"
	same "$output $(<"$T/arguments")" "ran -q --stdio 3,4,5 $VM"
}

@test "a replay notes another runner and other images, but not another boot" {
	need openssl
	original 'echo one'
	cp "$T/original" "$T/cell"
	forge "$IN_VM"
	run -0 replay
	holds "$output" "system: differs; the original ran in a VM; replay it with --vm"
	holds "$output" "  runner: was b-vm, is b-cell"
	same "$(differing system)" runner
	stand_ins
	REPLAYED=$T/cell run -1 replay --vm "$VM" --match system
	holds "$output" "system: differs; the original ran in no VM; replay it without --vm"
	echo '| .run.vm |= (.boot = "0" | .request = 2 | .deployment.sha256 = "0")' >>"$T/in-vm.jq"
	run -0 replay --vm "$VM" --match system
	echo '| .run.vm |= (.accel = "kvm" | .root.sha256 = "9" * 64)' >>"$T/in-vm.jq"
	run -1 replay --vm "$VM" --match system
	same "$(differing system)" "vm.accel vm.root.sha256"
	holds "$output" "  vm.root.sha256: was 333333333333, is 999999999999"
}

#!/usr/bin/env bats
# b-policy manifest --vm: what it pins, and what the grants then say.

load lib
load signed
load receipts
load deployment

@test "a manifest pins each file and its images, and every grant lists the files" {
	policy <<-'EOF'
		default: allow
		rules:
		  - {name: no, exec: [rm], verdict: deny}
		  - {name: boxed, exec: [id], verdict: sandbox}
		  - {name: tainted, labels: [untrusted-web], verdict: sandbox}
	EOF
	deployment
	sed '$a cpus=2' "$VM" >"$VM.2"
	demand && sign
	run -0 b-policy manifest --key "$T/boss.pem" --vm "$VM" --vm "$VM.2" --vm ../guest/vm.conf "$P"
	holds "$output" "$P.manifest: 2 VMs, "
	same "$(payload "$P.manifest" ".files.vm[\"$(sha256 <"$VM")\"] | [.path, .kernel, .firmware]")" \
		"[\"$VM\",\"$(sha256 <<<kernel)\",\"$(sha256 <<<firmware)\"]"
	both=$({ sha256 <"$VM" && sha256 <"$VM.2"; } | sort)
	accepted
	same "$(decided '.decision.grant.vm.deployments[]')" "$both"
	ASK=id decide
	same "$(decided '.decision | .verdict, .grant.vm.deployments[]')" "sandbox"$'\n'"$both"
	b-canon --label untrusted-web true | b-policy >"$T/record"
	same "$(decided '.decision | .verdict, .grant.vm.deployments[]')" "sandbox"$'\n'"$both"
	run -0 brun true
	same "$(field '.decision.grant.vm.deployments[]')" "$both"
}

@test "a manifest with no VM gives no list, and says so if it drops one" {
	deployment
	demand && sign && pin --vm "$VM"
	run -0 b-policy manifest --key "$T/boss.pem" "$P"
	same "${lines[1]}" \
		"b-policy: warning: the earlier manifest pinned a VM, and this one lets any run; give --vm again"
	accepted
	same "$(decided .decision.grant.vm)" null
	run -0 b-policy manifest --key "$T/boss.pem" "$P"
	lacks "$output" warning
	run -2 b-policy sign --vm "$VM" "$P"
}

@test "a bad file, or an image that is changed, writable or missing, is not pinned" {
	unpinned() {
		run -2 b-policy manifest --key "$T/boss.pem" --vm "$VM" "$P"
		same "$output" "b-policy: $1"
		[ ! -e "$P.manifest" ]
	}
	deployment cpu=2
	unpinned "$VM:10: unknown key \"cpu\"; the nearest is cpus"
	for image in kernel modules root firmware; do
		deployment
		file=$T/guest/$image.img
		echo >>"$file"
		unpinned "can't pin $VM: $file is not the file that ${image}_sha256 names; restore it, or \
run \"b-vm build\" again"
	done
	deployment
	chmod 666 "$file"
	unpinned "can't pin $VM: $file can be changed by other users (mode 0666); chmod go-w it"
	rm "$file"
	unpinned "can't pin $VM: $file: No such file or directory; \"b-vm build\" makes a guest's files"
}

@test "a group vm that this version can't read refuses every request" {
	need openssl
	demand && sign && pin
	for group in '[]' null '{"vm.conf": {}}'; do
		envelope application/vnd.bulkhead.manifest+json \
			"$(payload "$P.manifest" ".serial += 1 | .files.vm = $group")" >"$T/later"
		mv "$T/later" "$P.manifest"
		refused 4 "this version can't check its \"vm\""
	done
}

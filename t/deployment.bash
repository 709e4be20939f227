# Deployment files, and receipts as b-vm makes them, with no guest. Load it after lib and receipts.

# deployment [LINE...]: $VM, with four small images beside it, that approves $T/work.
deployment() {
	local image
	VM=$T/guest/vm.conf
	umask 022
	mkdir -p "$T/guest"
	for image in kernel modules root firmware; do
		echo $image >"$T/guest/$image.img"
		printf '%s\n' "$image=$image.img" "${image}_sha256=$(sha256 <<<$image)"
	done >"$VM"
	printf '%s\n' "workspace=$T/work" "$@" >>"$VM"
}

# A jq filter that makes a cell's record a VM's. Each digest is one digit, 64 times.
# shellcheck disable=SC2034 # the tests use it
IN_VM='(.events[] | select(.tool == "b-cell").tool) = "b-vm" | .run.vm = {
	accel: "tcg", machine: "microvm", deployment: {sha256: ("d" * 64)},
	kernel: {sha256: ("1" * 64)}, modules: {sha256: ("2" * 64)}, root: {sha256: ("3" * 64)},
	firmware: {sha256: ("4" * 64)}, runtime: {"b-guest": ("5" * 64), "b-file": ("6" * 64)},
	qemu: {path: "/usr/bin/qemu-system-x86_64", sha256: ("7" * 64), isolation: .run.isolation},
	host: {arch: "x86_64", kernel: "7.3"}, memory: 536870912, cpus: 1, disk: 4294967296,
	lifetime_ms: 5400000, boot: ("b" * 32), request: 1, guest_reported: ["exe", "exit", "isolation"]
} | .run.isolation.walls[] = "reported"'

# shellcheck disable=SC2034
IMAGES='kernel 1111111111111111, modules 2222222222222222, root 3333333333333333, firmware 4444444444444444'

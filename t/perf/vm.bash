# Sourced by t/perf/bench.
# shellcheck disable=SC2154 # it sets scratch and top

# The peer is b-vm's own QEMU command, less its disks and port. Both are emulated.
bench_vm() (
	local guest=$top/build/guest words=() bare=() i cold boot many one
	[ -f "$guest/vm.conf" ] || { echo "vm: skipped; contrib/quickstart bench builds a guest" && exit; }
	sed -E "/^(workspace|accel)=/d; s#^(kernel|modules|root|firmware)=#&$guest/#" "$guest/vm.conf" \
		>"$scratch/vm.conf"
	printf '%s\n' "workspace=$PWD" accel=tcg >>"$scratch/vm.conf"
	chmod 644 "$scratch/vm.conf"
	mkdir "$scratch/initrd"
	cp "$top/build/perf/nothing" "$scratch/initrd/b-guest"
	(cd "$scratch/initrd" && cpio -o -H newc --quiet <<<b-guest >../initrd.cpio)
	eval "words=($(b-vm -n "$scratch/vm.conf"))"
	for ((i = 0; i < ${#words[@]}; i++)); do
		case ${words[i]} in
		-add-fd | -drive | -device | -chardev | -serial) i=$((i + 1)) ;;
		/dev/fd/5) bare+=("$guest/kernel") ;;
		/dev/fd/6) bare+=("$scratch/initrd.cpio") ;;
		/dev/fd/7) bare+=("$guest/firmware" -serial null) ;;
		*) bare+=("${words[i]}") ;;
		esac
	done
	b-run -q --vm "$scratch/vm.conf" true </dev/null
	read -r cold boot < <(race 15 b-run -q --vm "$scratch/vm.conf" true :: "${bare[@]}")
	row "b-run --vm true, with its boot" "$cold" "$boot" ms "a bare boot"

	local line="${all/b-cell/b-vm $scratch/vm.conf} | b-verify"
	proposals 101
	read -r many one < <(race 3 sh -c "<$scratch/proposals $line --count 101" \
		:: sh -c "head -n 1 $scratch/proposals | $line --count 1")
	row "each further request, to a warm guest" "$(calc "($many - $one) / 100")" "$one" ms \
		"a cold one"
)

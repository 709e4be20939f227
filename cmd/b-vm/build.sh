#!/bin/sh
# usage: sh -c THIS b-vm DIR kvm|tcg PACKAGE,... WORKSPACE...
#
# Build a guest from Debian's packages, into DIR, and print the path of its deployment file. b-vm
# has this text built in, and has checked the workspace roots. Any user may run it.
set -eu
umask 022
export LC_ALL=C

KERNEL='linux-image-cloud-amd64'
MODULES='virtio_ring virtio virtio_mmio virtio_blk virtio_console erofs overlay'
FIRMWARE=/usr/share/qemu/qboot.rom
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
FILES='kernel modules.cpio root.erofs firmware vm.conf'
NEWLINE='
'

dir=$1 accel=$2 packages=$3
shift 3
PATH=${PATH:-/usr/bin:/bin}:/usr/sbin:/sbin
work='' stage='' made='' child='' finished=''

# die STATUS MESSAGE...
die() {
	status=$1
	shift
	printf 'b-vm: %s\n' "$*" >&2
	exit "$status"
}

clean_up() {
	status=$?
	trap '' HUP INT TERM PIPE
	set +e
	# Only mmdebstrap can remove what subordinate ids own, and only on SIGINT does fakeroot end
	# its daemon.
	if [ -n "$child" ]; then
		kill -s INT -- "-$child" 2>/dev/null || kill "$child" 2>/dev/null
		wait "$child"
	fi
	if [ -n "$work" ]; then
		chmod -R u+rwX "$work" 2>/dev/null
		rm -rf --one-file-system "$work"
	fi
	if [ -n "$stage" ]; then
		[ -n "$finished" ] || for file in $FILES; do rm -f "$dir/$file"; done
		rm -rf "$stage"
	fi
	[ -n "$finished" ] || [ -z "$made" ] || rmdir "$dir"
	case $status in
	0 | 2 | 129 | 130 | 141 | 143) exit "$status" ;;
	*) exit 5 ;;
	esac
}

check_arguments() {
	[ "$(uname -m)" = x86_64 ] || die 5 "a guest can be built only on x86-64, not $(uname -m)"
	case $dir in
	'') die 2 "the directory's name is empty; name a new directory" ;;
	-*) dir=./$dir ;;
	esac
	case ,$packages in
	*[!a-z0-9+.,-]* | *,[+.-]*)
		die 2 "--include: not a list of Debian's packages; write it as make,curl" ;;
	esac
	case $dir$* in
	*"$NEWLINE"*) die 2 "a path holds a line break; choose another" ;;
	esac
}

refuse_full_directory() {
	[ ! -e "$dir/vm.conf" ] ||
		die 2 "$dir: holds a guest already; remove it, or name a new directory"
	[ -e "$dir" ] || [ -L "$dir" ] || return 0
	[ -d "$dir" ] || die 2 "$dir: not a directory; name a new one"
	held=$(ls -A "$dir" 2>/dev/null) || die 2 "$dir: can't be read; name a new directory"
	[ -z "$held" ] || die 2 "$dir: not empty; name a new or an empty directory"
}

# needs PROGRAM-OR-FILE PACKAGE
needs() {
	case $1 in
	/*) [ ! -r "$1" ] || return 0 ;;
	*) ! command -v "$1" >/dev/null || return 0 ;;
	esac
	missing="$missing, $1" cure="$cure $2"
}

# Namespaces take root or subordinate ids, and those must be able to reach the work directory.
choose_mode() {
	mode=fakechroot
	if [ "$(id -u)" = 0 ]; then
		mode=root
		! unshare --mount true 2>/dev/null || mode=unshare
	elif mmdebstrap --unshare-helper test -x "$work" >/dev/null 2>&1; then
		mode=unshare
	fi
}

check_programs() {
	missing='' cure=''
	needs mmdebstrap mmdebstrap
	needs mkfs.erofs erofs-utils
	needs xz xz-utils
	needs "$FIRMWARE" qemu-system-x86
	needs "$KEYRING" debian-archive-keyring
	if [ $mode = fakechroot ]; then
		needs fakechroot fakechroot
		needs fakeroot fakeroot
	fi
	[ -z "$missing" ] || die 5 "missing ${missing#, }; as root, run: apt-get install$cure"
}

# Making the stage is also what keeps two builds out of one directory.
claim_directory() {
	if [ ! -d "$dir" ]; then
		why=$(mkdir -p "$dir" 2>&1) || die 2 "$dir: ${why##*: }; name another directory"
		made=1
	fi
	why=$(mkdir -m 700 "$dir/.building" 2>&1) ||
		die 2 "$dir: ${why##*: }; name another directory"
	stage=$dir/.building
}

# The host's own release and mirrors if it is Debian; else Debian's stable, from the default mirror.
find_sources() {
	# shellcheck source=/dev/null
	suite=$(. /etc/os-release && [ "${ID:-}" = debian ] && echo "${VERSION_CODENAME:-}") || :
	suite=${suite:-stable}
	apt-get indextargets --format '$(CODENAME) $(REPO_URI) $(RELEASE)' 'Origin: Debian' \
		'Identifier: Packages' 'Component: main' 'Architecture: amd64' 2>/dev/null |
		sed -En "s#^$suite(-updates|-security)? (.*)#deb [signed-by=$KEYRING] \\2 main#p" \
			>"$work/own/sources"
}

# How the host's apt reaches its mirrors. A proxy's password may be there, so it is no argument.
host_apt_settings() {
	apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Date \
		Acquire::Check-Valid-Until
	echo 'Dir::Etc::netrc "/etc/apt/auth.conf"; Dir::Etc::netrcparts "/etc/apt/auth.conf.d";'
}

# The kernel's packages come out in /kernel, fetched and checked by the same apt as the rest.
bootstrap() {
	set -- "$suite" -
	[ ! -s "$work/own/sources" ] || set -- "$@" -
	[ -z "$packages" ] || set -- --include="$packages" "$@"
	HOST_APT=$(host_apt_settings) KERNEL=$KERNEL TMPDIR=$work \
		setsid env --default-signal=INT mmdebstrap --mode=$mode --variant=essential \
		--format=tar --architectures=amd64 \
		--setup-hook='umask 077; printenv HOST_APT >"$1/etc/apt/apt.conf.d/99host"' \
		--customize-hook='set -e; export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
			mkdir "$1/kernel"; cd "$1/kernel"
			apt-get -o APT::Sandbox::User=root download $(
				apt-cache depends --recurse --important "$KERNEL" |
				grep -x "linux-.*[0-9].*-cloud-amd64")' \
		"$@" <"$work/own/sources" >"$work/own/root.tar" 2>"$work/own/log" &
	child=$! status=0
	wait $child || status=$?
	child=''
	[ $status = 0 ] || explain_failure
}

explain_failure() {
	unknown=$(sed -En -e 's/^E: Unable to locate package //p' \
		-e "s/^E: Package '(.*)' has no installation candidate/\\1/p" "$work/own/log" |
		paste -sd,)
	[ -z "$unknown" ] || die 2 "--include: Debian $suite has no $unknown; check the name"
	tail -n 20 "$work/own/log" >&2
	hint="check the network, and the space in ${TMPDIR:-/tmp}"
	[ $mode != fakechroot ] ||
		hint="$hint; if fakechroot is at fault, install uidmap and get ids in /etc/subuid"
	die 5 "mmdebstrap failed, as shown above; $hint"
}

# Since every file becomes root's, a set-id bit would give more than Debian meant it to.
unpack_root() {
	mkdir "$root"
	tar -xpf "$work/own/root.tar" -C "$root" --no-same-owner --anchored \
		--exclude='./dev/*' --exclude='./proc/*' --exclude='./sys/*' --exclude='./run/*' \
		--exclude='./tmp/*' --exclude='./usr/share/doc/*' --exclude='./usr/share/man/*' \
		--exclude='./usr/share/info/*' --exclude='./usr/share/locale/*' \
		--exclude=./etc/hostname --exclude=./etc/resolv.conf \
		--exclude='./etc/apt/sources.list*' --exclude=./etc/apt/apt.conf.d/99host
	rm "$work/own/root.tar"
	find "$root" -type f -perm /6000 -exec chmod ug-s {} +
	for deb in "$root"/kernel/*.deb; do
		dpkg-deb -x "$deb" "$linux"
	done
	rm -r "$root/kernel"
}

# add_module NAME: append it to $order, after all that it depends on.
add_module() {
	set -- "$(echo "$1" | tr - _)" "$(echo "$1" | sed 's/[-_]/[-_]/g').ko"
	[ ! -e "$work/own/$1.ko" ] || return 0
	! find "$linux" -name modules.builtin -exec cat {} + | grep -q "/$2\$" || return 0
	file=$(find "$linux" -name "$2" -o -name "$2.xz")
	[ -f "$file" ] || die 5 "$KERNEL has no module $1; build on another release of Debian"
	xz -dcf "$file" >"$work/own/$1.ko"
	for needed in $(tr '\0' '\n' <"$work/own/$1.ko" | sed -n 's/^depends=//p' | tr , ' '); do
		add_module "$needed"
	done
	order="$order $1"
}

# cpio_entry NAME MODE FILE: in the "newc" format, which pads to four bytes twice.
cpio_entry() {
	size=$(wc -c <"$3")
	printf 070701
	printf %08X 0 "$2" 0 0 1 0 "$size" 0 0 0 0 $((${#1} + 1)) 0
	printf %s "$1"
	head -c $((4 - (110 + ${#1}) % 4)) /dev/zero
	cat "$3"
	head -c $((-size & 3)) /dev/zero
}

pack_modules() {
	order='' number=0
	for module in $MODULES; do
		add_module "$module"
	done
	cpio_entry modules 040755 /dev/null
	for module in $order; do
		number=$((number + 1))
		cpio_entry "$(printf modules/%02d-%s.ko $number "$module")" 0100644 \
			"$work/own/$module.ko"
	done
	cpio_entry 'TRAILER!!!' 0 /dev/null
}

# pin KEY FILE
pin() {
	sum=$(sha256sum <"$stage/$2")
	printf '%s=%s\n%s_sha256=%s\n' "$1" "$2" "$1" "${sum%% *}"
}

deployment() {
	echo '# A guest for b-vm. Each line is a literal key=value; no shell reads it.'
	printf '\n# What boots. A relative path starts from this file.\n'
	pin kernel kernel
	pin modules modules.cpio
	pin root root.erofs
	pin firmware firmware
	printf '\n# A workspace must lie beneath one of these.\n'
	for workspace; do
		printf 'workspace=%s\n' "$workspace"
	done
	printf '\n# kvm, or tcg for software emulation.\naccel=%s\n' "$accel"
	printf '\n# The defaults.\n'
	printf '#%s\n' memory=512MiB cpus=1 disk=4GiB lifetime=90m
}

check_arguments "$@"
refuse_full_directory
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM
work=$(mktemp -d 2>/dev/null) || die 5 "${TMPDIR:-/tmp}: can't make a directory there; set TMPDIR"
work=$(realpath "$work")
root=$work/own/root linux=$work/own/linux
chmod 711 "$work"
mkdir -m 700 "$work/own"
choose_mode
check_programs
claim_directory

find_sources
echo "b-vm: building a guest from Debian $suite; this can take a minute" >&2
bootstrap
unpack_root
find "$linux" -type f -name 'vmlinuz*' -exec cat {} + >"$stage/kernel"
[ -s "$stage/kernel" ] || die 5 "$KERNEL has no vmlinuz; build on another release of Debian"
pack_modules >"$stage/modules.cpio"
mkfs.erofs --quiet --all-root -x-1 "$stage/root.erofs" "$root" >&2 ||
	die 5 "$dir: mkfs.erofs failed; check the space there"
cat "$FIRMWARE" >"$stage/firmware"
deployment "$@" >"$stage/vm.conf"

chmod go-w "$dir" 2>/dev/null || : # it may be a group's, and not ours to change
for file in $FILES; do
	chmod 644 "$stage/$file"
	mv "$stage/$file" "$dir/$file"
done
finished=1
printf '%s\n' "${dir%/}/vm.conf"

#!/usr/bin/env bats
# The deployment file: its syntax and bounds, its owner, and the roots that it may approve.
# shellcheck disable=SC2016,SC2088 # what looks like shell is meant to stay as it is

load lib
load receipts
load deployment

setup() {
	common_setup
	deployment
}

# invalid MESSAGE
invalid() {
	run -2 deployment-show "$VM"
	same "$output" "deployment-show: $1"
}

# bad_line LINE MESSAGE: with this as line 10.
bad_line() {
	deployment "$1"
	invalid "$VM:10: $2"
}

# good_line LINE PART
good_line() {
	deployment "$1"
	run -0 deployment-show "$VM"
	holds "$output" "$2"
}

@test "the defaults, and paths from the folder that really holds the file" {
	ln -s guest/vm.conf "$T/link"
	rm "$T/guest/root.img" # no image is opened
	run -0 deployment-show ../link
	same "$output" "$(for image in kernel modules root firmware; do
		echo "$image $T/guest/$image.img $(sha256 <<<$image)"
	done)
workspace $T/work
kvm memory=536870912 cpus=1 disk=4294967296 lifetime=5400000 reuse=yes /usr/bin/qemu-system-x86_64"
}

@test "a file as people save it means the same, or is told why not" {
	deployment accel=tcg reuse=no memory=1GiB
	plain=$(deployment-show "$VM")
	holds "$plain" "tcg memory=1073741824 cpus=1 disk=4294967296 lifetime=5400000 reuse=no"
	cp "$VM" "$T/plain"
	{ printf '\xef\xbb\xbf  # notes\r\n\r\n' &&
		sed -E '/^(.*sha256|accel|reuse|memory)=/s/.*/\U&/; s/^([^=]*)=/\t\U\1 = /; s/$/ \r/' \
			"$T/plain"; } | head -c -2 >"$VM"
	same "$(deployment-show "$VM")" "$plain"
	iconv -t UTF-16 "$T/plain" >"$VM"
	invalid "$VM is UTF-16; save it as UTF-8"
	tr '\n' '\r' <"$T/plain" >"$VM"
	invalid "$VM:1: a line ends in CR alone; save the file with LF or CRLF"
	printf 'kernel=a\0b\n' >"$VM"
	invalid "$VM:1: this is not text; name a deployment file"
}

@test "a key that is unknown, repeated or missing" {
	bad_line memroy=1GiB 'unknown key "memroy"; the nearest is memory'
	bad_line $'\e[2J=1' 'unknown key "\x1b[2J"; the nearest is root'
	bad_line Kernel=other 'kernel is already set on line 1; keep one'
	bad_line '[vm]' 'there is no "="; write key=value, or # and a comment'
	for key in {kernel,modules,root,firmware}{,_sha256} workspace; do
		deployment
		sed -i "/^$key=/d" "$VM"
		run -2 deployment-show "$VM"
		holds "$output" "$VM has no $key= line; add one with "
	done
}

@test "what looks like shell is refused, and never run" {
	bad_line 'export cpus=2' 'no shell reads this file; leave out "export"'
	while IFS='|' read -r value message; do
		bad_line "workspace=$value" "workspace: $message"
	done <<-'EOF'
		"/srv/a"|quotes are not removed; leave them out
		'/srv/a'|quotes are not removed; leave them out
		~/src|~ is not expanded; write the whole path
		/srv/$USER|variables are not expanded; write the value itself
		/srv/${USER}|variables are not expanded; write the value itself
		/srv/$(touch ran)|commands are not run; write the value itself
		/srv/`touch ran`|commands are not run; write the value itself
		/srv/a\ b|a backslash escapes nothing; write the value as it is, on one line
		/srv/*|wildcards are not expanded; write one whole path
		/srv/a # ours|a comment can't follow a value; give it a line of its own
		/srv/a;|a semicolon ends nothing; write one value on each line
		/srv/a:/srv/b|this looks like a list; write one path on each line
		/srv/a, /srv/b|this looks like a list; write one path on each line
	EOF
	bad_line $'workspace=/srv/\e[2J' 'workspace: it holds a control character; remove it'
	[ ! -e ran ]
	good_line "workspace=/srv/Bob's café#2=a~1$" "workspace /srv/Bob's café#2=a~1$"
}

@test "each bound is accepted, and what lies beyond it is not" {
	while read -r key good shown bad; do
		good_line "$key=$good" "$shown"
		for value in $bad ''; do
			deployment "$key=$value"
			run -2 deployment-show "$VM"
			holds "$output" "$VM:10: $key can't be \"$value\"; write "
		done
	done <<-'EOF'
		memory 256MiB memory=268435456 255MiB 512 512MB
		memory 256G memory=274877906944 262145MiB 99999999999999999999G
		cpus 1 cpus=1 0 -1 1.5
		cpus 64 cpus=64 65
		disk 64MiB disk=67108864 67108863
		disk 1TiB disk=1099511627776 1099511627777
		lifetime 10s lifetime=10000 9999ms forever
		lifetime 30d lifetime=2592000000 2592001s
		accel kvm kvm auto kvm:tcg
		reuse yes reuse=yes maybe
		qemu /opt/qemu /opt/qemu qemu-system-x86_64
		workspace /srv/a/ /srv/a src
	EOF
	sed -i 's/^root_sha256=./root_sha256=/' "$VM"
	run -2 deployment-show "$VM"
	holds "$output" "; write the 64 digits that sha256sum prints"
}

@test "the file's size and its roots are bounded" {
	head -c $((65536 - $(wc -c <"$VM"))) /dev/zero | tr '\0' '#' >"$T/padding"
	cat "$T/padding" >>"$VM"
	run -0 deployment-show "$VM"
	echo >>"$VM"
	invalid "$VM is larger than 64 KiB; name the deployment file, not an image"
	deployment workspace=/srv/{2..256}
	run -0 deployment-show "$VM"
	echo workspace=/srv/257 >>"$VM"
	invalid "$VM:265: workspace: more than 256 roots; approve a folder above them"
}

@test "a file that others can write, or that is no file, is refused" {
	for mode in 0664 0646; do
		chmod $mode "$VM"
		invalid "$VM can be changed by other users (mode $mode); chmod go-w it"
	done
	chmod 400 "$VM"
	run -0 deployment-show "$VM"
	rm -f "$VM"
	invalid "$VM: No such file or directory; \"b-vm build\" makes a guest's files"
	mkfifo "$VM"
	invalid "$VM is not a regular file; name one"
}

# bats test_tags=root
@test "another user's file is refused" {
	chown 60123 "$VM"
	invalid "$VM belongs to user 60123, who could change it; chown it to yourself or root"
}

@test "no root is /, a home, or above one, by whatever path" {
	is_home='is a home directory, with all its keys; name a folder inside it'
	ln -s "$HOME" "$T/alias"
	ln -s /home/absent "$T/dangling"
	bad_line workspace=/srv/.. \
		'workspace: / would approve every folder; name the one that holds the projects'
	bad_line workspace=/home/ "workspace: /home holds everyone's home directory; name a folder inside one"
	bad_line workspace=/home/anyone "workspace: /home/anyone $is_home"
	bad_line "workspace=$T/dangling" "workspace: /home/absent $is_home"
	bad_line workspace=/root "workspace: /root $is_home"
	bad_line "workspace=$T/alias/new/.." "workspace: $HOME $is_home"
	HOME=$T/alias bad_line "workspace=$T/home" "workspace: $T/home $is_home"
	HOME=/srv/people/me bad_line workspace=/srv \
		'workspace: /srv holds the home directory /srv/people/me, with all its keys; name a narrower folder'
	good_line workspace=/home/anyone/src "workspace /home/anyone/src"
	good_line "workspace=$T/alias/new" "workspace $HOME/new"
}

@test "the homes of real accounts are refused, and those of daemons are not" {
	printf '%s\n' ann:x:1500:1::/srv/ann:/sbin/nologin 'broken line' www:x:33:1::/srv/www:/bin/false \
		nobody:x:65534:1::/srv/none:/sbin/nologin ci:x:110:1::/srv/ci:/bin/sh | head -c -1 >"$T/passwd"
	roots() {
		unshare -rm sh -c 'mount --bind "$0" /etc/passwd && deployment-show --roots "$@"' \
			"$T/passwd" "$@"
	}
	run -0 roots /srv/www /srv/none /srv/ann/src
	for home in /srv/ann /srv/ci; do
		run -2 roots $home
		holds "$output" "$home is a home directory"
	done
}

@test "roots may not overlap, loop or be files" {
	ln -s work "$T/alias"
	ln -s loop "$T/loop"
	bad_line "workspace=$T/alias" "workspace: $T/work overlaps the root $T/work; keep one"
	bad_line "workspace=$T/work/a" "workspace: $T/work/a overlaps the root $T/work; keep one"
	bad_line "workspace=$T/loop" \
		"workspace: $T/loop: Too many levels of symbolic links; give a plainer path"
	bad_line "workspace=$T/key.pub" "workspace: $T/key.pub is not a folder; name one"
	good_line "workspace=$T/work2" "workspace $T/work2"
	run -2 deployment-show --roots /srv/a/b /srv/a
	same "$output" "deployment-show: /srv/a overlaps the root /srv/a/b; keep one"
	run -2 deployment-show --roots $'/srv/a\naccel=tcg'
	holds "$output" "can't be written in a deployment file; give the folder a plainer name"
	same "$(deployment-show --roots ../alias/new)" "$T/work/new"
}

@test "nothing that the file names may lie in a root, nor be reached through one" {
	inside="lies in the workspace root $T/work, where a run could replace it; move it, or narrow the root"
	deployment "qemu=$T/work/qemu"
	invalid "$VM: qemu: $T/work/qemu $inside"
	deployment
	ln -s ../guest link
	VM=link/vm.conf invalid "the link $T/work/link $inside"
	cp "$VM" .
	VM=vm.conf invalid "$T/work/vm.conf $inside"
	ln -sf ../work/root.img "$T/guest/root.img"
	invalid "$VM:5: root: $T/work/root.img $inside"
	ln -s ../guest/kernel.img root.img
	invalid "$VM:5: root: the link $T/work/root.img $inside"
}

@test "a workspace is approved only at or beneath a root" {
	run -0 deployment-show "$VM" "$T/work"
	run -0 deployment-show "$VM" "$T/work/a/b"
	run -3 deployment-show "$VM" "$T/work2"
	same "$output" "deployment-show: the workspace $T/work2 is not under a root that $VM approves; \
work under $T/work, or add a workspace= line there"
	deployment "workspace=$T/work2"
	run -0 deployment-show "$VM" "$T/work2"
	run -3 deployment-show "$VM" "$T"
}

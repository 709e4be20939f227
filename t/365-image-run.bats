#!/usr/bin/env bats
# Commands in a real image, which mmdebstrap and umoci make from this host's packages.

load lib
load unpack
load images

setup_file() {
	command -v mmdebstrap umoci dpkg-scanpackages >"$BATS_FILE_TMPDIR/found" || return 0
	[ "$(wc -l <"$BATS_FILE_TMPDIR/found")" = 3 ] || return 0
	cd "$BATS_FILE_TMPDIR" || return
	debian_tar "$PWD/root.tar"
	umoci init --layout oci
	umoci new --image oci:base
	umoci raw add-layer --image oci:base root.tar
	mktar f:etc/flavour:image x:opt/bin/greet:$'#!/bin/sh\necho hello' f:srv/app/a:1 \
		f:srv/old/a:1 l:bin/sh:dash >more.tar
	umoci raw add-layer --image oci:base more.tar
	umoci config --image oci:base --config.env PATH=/opt/bin:/usr/bin:/bin \
		--config.env 'GREETING=from the image' --config.env OTHER=kept
}

setup() {
	common_setup
	need jq mmdebstrap umoci dpkg-scanpackages
	OCI=$BATS_FILE_TMPDIR/oci
}

# with ENTRY...: $T/oci is the image with one more layer, of these entries of mktar's.
with() {
	rm -rf "$T/oci"
	cp -r "$OCI" "$T/oci"
	mktar "$@" >"$T/layer.tar"
	umoci raw add-layer --image "$T/oci:base" "$T/layer.tar"
}

@test "a command runs in a plain tar, sees none of the host's programs, and the tar is pinned" {
	echo input >a
	run -0 brun --root "$BATS_FILE_TMPDIR/root.tar" \
		dash -c 'cat a; command -v jq || echo no jq; echo made >b'
	same "$output" $'input\nno jq'
	same "$(field '.inputs.image | .format + " " + .sha256')" \
		"tar $(sha "$BATS_FILE_TMPDIR/root.tar")"
	same "$(field .verified.seal)" held
}

@test "a command runs in a layout, on its PATH and with its ENV, and the manifest is pinned" {
	run -0 brun --root "$OCI" greet
	same "$output" hello
	same "sha256:$(field .inputs.image.sha256)" \
		"$(jq -r '.manifests[0].digest' "$OCI/index.json")"
	run -0 brun --root "$OCI" sh -c 'echo "$GREETING, $OTHER"; cat /etc/flavour'
	same "$output" $'from the image, kept\nimage'
	run -0 brun --root "$OCI" --env GREETING=mine sh -c 'echo "$GREETING, $OTHER"'
	same "$output" "mine, kept"
	run -127 brun --root "$OCI" jq
}

@test "the tree is the one that umoci unpacks, whiteouts and all" {
	cp -r "$OCI" "$T/oci"
	umoci unpack --rootless --image "$T/oci:base" "$T/bundle"
	chmod -R u+rwX "$T/bundle/rootfs"
	(cd "$T/bundle/rootfs" && rm -r srv/old srv/app etc/flavour && ln -s ../opt srv/app &&
		mkdir etc/flavour && echo new >etc/flavour/a && ln etc/flavour/{a,b})
	umoci repack --image "$T/oci:changed" "$T/bundle"
	take_image "$T/oci:changed"
	diff -r --no-dereference "$T/bundle/rootfs" "$(layer .image)"
	run -0 brun --root "$T/oci:changed" ls /srv
	same "$output" app
}

@test "a command runs in the archives that skopeo writes for Docker and for OCI" {
	need skopeo
	for format in docker oci; do
		skopeo --insecure-policy --tmpdir "$T" copy -q "oci:$OCI:base" \
			"$format-archive:$T/$format.tar:test:1"
		run -0 brun --root "$T/$format.tar" sh -c 'greet; echo "$GREETING"'
		same "$output $(field .inputs.image.format)" $'hello\nfrom the image '"$format"
	done
}

@test "root.workspace runs the command in the image's own folder" {
	echo host >host
	settings 'root: {workspace: /srv/app}'
	run -0 brun --root "$OCI" --out b sh -c 'pwd; ls; echo 2 >b; cat /srv/app/b'
	same "$output" $'/srv/app\na\n2'
	same "$(field .inputs.files)" 1
	same "$(shown .)" "b=2 host=host"
}

@test "the root is read-only, unless root.writable gives uid 0 and throws its writes away" {
	run -1 brun --root "$OCI" touch /etc/new
	holds "$output" "Read-only file system"
	settings 'root: {writable: true}'
	run -0 brun --root "$OCI" sh -ec 'id -u; echo changed >/etc/flavour; cat /etc/flavour
		rm -r /srv/old; mv /srv/app /srv/moved; mkdir /new; stat -c %u /opt/bin/greet'
	same "$output" $'0\nchanged\n0'
	same "$(field .verified.seal)" held
	run -0 brun --root "$OCI" sh -c 'ls /srv; test ! -e /new && cat /etc/flavour'
	same "$output" $'app\nold\nimage'
}

@test "a link in the place of /proc, /tmp, /etc, /dev or /work leads nowhere on the host" {
	mkdir "$T/host"
	echo secret >"$T/host/passwd"
	chmod -R a+rwX "$T/host"
	for writable in false true; do
		settings "root: {writable: $writable}"
		for target in "$T/host" "../../../../../../../..$T/host" /srv; do
			with {l:proc,l:tmp,l:etc,l:dev,l:work,l:home}:"$target"
			run -0 brun --root "$T/oci" sh -ec 'echo x >/tmp/new; echo y >/dev/null
				test -d /proc/self; ls /srv; cat /etc/passwd || :'
			holds "$output" $'app\nold\n'
			lacks "$output" secret
			same "$(field .verified.seal) $(shown "$T/host")" "held passwd=secret"
		done
	done
}

@test "a link or a folder in the place of /etc/passwd is harmless too" {
	echo secret >"$T/secret"
	chmod a+rw "$T/secret"
	with {l:etc/passwd,l:etc/hosts}:"$T/secret" f:etc/group/x:1 f:tmp:file f:proc:file
	run -0 brun --root "$T/oci" sh -ec 'cat /etc/passwd /etc/hosts || :; echo x >/tmp/x'
	lacks "$output" secret
	same "$(field .verified.seal) $(<"$T/secret")" "held secret"
}

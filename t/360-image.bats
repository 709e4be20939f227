#!/usr/bin/env bats
# Admitting a root file system: a tar, an OCI layout, or what `docker save` writes.

load lib
load unpack
load images

setup() {
	common_setup
	need jq dpkg
}

# becomes TREE LAYER...: the layers add up to this.
becomes() {
	layout "${@:2}"
	take_image "$T/oci"
	same "$(shown "$(layer .image)")" "$1"
}

# tagged TAG: for blob.
tagged() {
	echo "{annotations: {\"org.opencontainers.image.ref.name\": \"$1\"}}"
}

# on ARCHITECTURE [VARIANT]: for blob.
on() {
	echo "{platform: {os: \"linux\", architecture: \"$1\", variant: \"${2:-}\"}}"
}

# saved: $T/saved as Docker wrote it before version 25, with one layer that comes twice.
saved() {
	mkdir -p "$T"/saved/{1,2,3}
	cd "$T/saved" || return
	mktar f:a:1 f:b:1 >1/layer.tar
	mktar f:.wh.a f:b:2 f:c:2 >2/layer.tar
	ln -s ../1/layer.tar 3/layer.tar
	sha ./*/layer.tar | jq -Rn '{config: {Env: ["A=b"]},
		rootfs: {diff_ids: ["sha256:" + inputs]}}' >config
	ID=$(sha config)
	mv config "$ID.json"
	jq -n "[{Config: \"$ID.json\", RepoTags: [\"x/y:1\"],
		Layers: [\"\(1, 2, 3)/layer.tar\"]}]" >manifest.json
	cd "$T/work" || return
}

# edit FILE FILTER
edit() {
	jq "$2" "$1" >"$T/edited"
	mv "$T/edited" "$1"
}

save() {
	tar -C "$T/saved" -cf "$T/saved.tar" .
}

@test "a plain tar is named by its digest, and keeps its hard links and odd names" {
	mktar x:bin/box:x h:bin/sh:bin/box f:.wh.kept:y f:manifest.json:[1] | gzip >"$T/root.tgz"
	take_image "$T/root.tgz"
	same "$(inputs '.image | [.format, .sha256, .env, .files, .bytes]')" \
		"[\"tar\",\"$(sha "$T/root.tgz")\",{},4,6]"
	same "$(shown "$(layer .image)")" ".wh.kept=y bin/ bin/box=x bin/sh=x manifest.json=[1]"
	[ "$(layer .image)/bin/sh" -ef "$(layer .image)/bin/box" ]
}

@test "a layout is named by its manifest's digest, as a directory or as a tar" {
	layout f:a:1 f:b:2
	take_image "$T/oci"
	same "$(inputs '.image | .format + " sha256:" + .sha256')" \
		"oci $(jq -r '.manifests[0].digest' "$T/oci/index.json")"
	first=$(inputs .image)
	tar -C "$T/oci" -czf "$T/oci.tgz" .
	take_image "$T/oci.tgz"
	same "$(inputs .image)" "$first"
}

@test "a later layer replaces entries of any type, and merges directories" {
	becomes "a/ a/x=2 b=2 c>b d/ d/x=1 d/y=2 e=2" \
		"f:a:1 f:b/x:1 f:c/x:1 f:d/x:1 l:e:d/x" "d:a f:a/x:2 f:b:2 l:c:b d:d f:d/y:2 f:e:2"
	becomes "b=1" "f:a:1 f:b:1" "" c:a
}

@test "a whiteout removes a lower file or tree, and nothing of its own layer" {
	becomes "c=1" "f:a:1 f:b/x/y:1 f:c:1 f:.wh.c" "f:.wh.a f:.wh.b f:.wh.none f:no/.wh.x"
	becomes "a=2 b=2 d/ d/new=2" "f:a:1 f:b:1 f:d/old:1" \
		"f:a:2 f:.wh.a f:.wh.b f:b:2 f:d/new:2 f:.wh.d"
	becomes "" f:a:1 f:b:2 "f:.wh.a f:.wh.b f:.wh..wh.plnk/1:x"
}

@test "an opaque directory hides what is lower, wherever its marker comes" {
	for upper in "f:a/.wh..wh..opq f:a/b/new:2 d:a/e" "f:a/b/new:2 d:a/e f:a/.wh..wh..opq"; do
		becomes "a/ a/b/ a/b/new=2 a/e/ z=1" \
			"f:a/b/old:1 f:a/c/d:1 f:a/e/f:1 f:z:1" "$upper"
		same "$(stat -c %Y "$(layer .image)/a")" 0
	done
}

@test "a whiteout can't name its directory or the one above, nor follow a new link" {
	for name in .wh. .wh.. .wh...; do
		layout f:a:1 "f:$name"
		image_refused "$T/oci" \
			"$(blob_at '.layers[1]'): $name: it is a whiteout that names no entry"
	done
	becomes "lib>usr usr/ usr/a=1" "f:lib/a:1 f:usr/a:1" \
		"l:lib:usr f:lib/.wh.a f:lib/.wh..wh..opq"
}

@test "a hard link may reach a lower layer, and outlives a change to its other name" {
	becomes "b=1 c=1" "f:a:1 h:b:a" "h:c:a f:.wh.a"
	becomes "a=2 b=1" "f:a:1 h:b:a" f:a:2
}

@test "a layer may write through a lower layer's link, as into a merged /usr" {
	becomes "lib>/usr/lib usr/ usr/lib/ usr/lib/a=2" "d:usr/lib l:lib:/usr/lib" f:lib/a:2
}

@test "and may remove through it" {
	becomes "lib>/usr/lib usr/ usr/lib/ usr/lib/new=2" "f:usr/lib/old:1 l:lib:/usr/lib" \
		"f:lib/new:2 f:lib/.wh.old"
}

@test "a layer may be plain or zstd, and may stop at its last byte of content" {
	need zstd
	layout
	{
		mktar f:a:1 | zstd | blob "$T/oci"
		mktar f:b:2 | head -c 513 | blob "$T/oci"
		blob "$T/oci" </dev/null
	} >"$T/layers"
	manifest "$T/oci" | jq --slurpfile l "$T/layers" '.layers = $l' | blob "$T/oci" |
		finish "$T/oci"
	take_image "$T/oci"
	same "$(shown "$(layer .image)")" "a=1 b=2"
}

@test "every blob is checked against its digest" {
	layout f:a:1
	manifest=blobs/sha256/$(jq -r '.manifests[0].digest[7:]' "$T/oci/index.json")
	for path in "$(blob_at '.layers[0]')" "$(blob_at .config)" "$manifest"; do
		layout f:a:1
		if [ "$path" = "$(blob_at '.layers[0]')" ]; then
			mktar f:a:2 | gzip >"$T/oci/$path"
		else
			echo >>"$T/oci/$path"
		fi
		image_refused "$T/oci" "$path: it does not match its digest"
	done
}

@test "a blob that is missing, is no file or lies outside the layout is refused" {
	layout f:a:1
	path=$(blob_at '.layers[0]')
	mv "$T/oci/$path" "$T/moved"
	image_refused "$T/oci" "$path: No such file or directory"
	ln -s "$T/moved" "$T/oci/$path"
	image_refused "$T/oci" "$path: it leads out of the image"
	rm "$T/oci/$path"
	mkfifo "$T/oci/$path"
	image_refused "$T/oci" "$path: it is not a file"
	edit "$T/oci/index.json" '.manifests[0].digest = "sha256:../../../moved"'
	image_refused "$T/oci" '"sha256:../../../moved" is not a SHA-256 digest'
	image_refused "$HOME" \
		"it is a directory but not an OCI layout; make a tar of a root file system"
}

@test "the host's architecture is chosen from an index, whose other blobs may be missing" {
	{
		echo "{digest: \"sha256:$(sha </dev/null)\"} + $(on mips)" | jq -nf /dev/stdin
		manifest "$T/oci" f:which:newer | blob "$T/oci" "$(on "$ARCH" v99)"
		manifest "$T/oci" f:which:ours | blob "$T/oci" "$(on "$ARCH")"
		manifest "$T/oci" f:which:later | blob "$T/oci" "$(on "$ARCH")"
	} | index >"$T/inner"
	blob "$T/oci" <"$T/inner" | finish "$T/oci"
	take_image "$T/oci"
	same "$(shown "$(layer .image)")" which=ours
	jq '.manifests |= .[:2]' "$T/inner" >"$T/oci/index.json"
	image_refused "$T/oci" "it has no image for linux/$ARCH"
	CONFIG='{architecture: "mips"}' layout f:a:1
	image_refused "$T/oci" "it has no image for linux/$ARCH"
}

@test "of several tags, one must be named" {
	for tag in one two; do
		manifest "$T/oci" "f:which:$tag" | blob "$T/oci" "$(tagged $tag)"
	done | finish "$T/oci"
	image_refused "$T/oci" "it has several images, such as one and two; add :TAG to its path"
	take_image "$T/oci:two"
	same "$(shown "$(layer .image)")" which=two
	image_refused "$T/oci:three" "it has no image tagged three for linux/$ARCH"
	mktar >"$T/root.tar"
	image_refused "$T/root.tar:one" "it is a plain root file system, which has no tags"
}

@test "the image's ENV is recorded" {
	CONFIG='{config: {Env: ["A=1", "B=x=y", "A=2", "C=", "bare", "=z", 5]}}' layout f:a:1
	take_image "$T/oci"
	same "$(inputs .image.env)" '{"A":"2","B":"x=y","C":""}'
}

@test "an image's ENV, documents, indexes and layers are bounded" {
	CONFIG='{config: {Env: ["A=" + "x" * 65533]}}' layout
	take_image "$T/oci"
	CONFIG='{config: {Env: ["A=" + "x" * 65534]}}' layout
	image_refused "$T/oci" "its ENV is over 65536 bytes"
	CONFIG='{big: ("x" * 4194304)}' layout
	image_refused "$T/oci" "$(blob_at .config): File too large"
	manifest "$T/oci" "" | jq '.layers = [.layers[range(1025) * 0]]' | blob "$T/oci" |
		finish "$T/oci"
	image_refused "$T/oci" "it has more than 1024 layers"
	layout
	for _ in $(seq 8); do
		take_image "$T/oci"
		blob "$T/oci" <"$T/oci/index.json" | finish "$T/oci"
	done
	image_refused "$T/oci" "its indexes are over 8 deep"
}

@test "the budgets count all layers together, even what is later removed" {
	layout z:a:600 f:.wh.a z:b:600
	settings 'admit: {bytes: 1200, exclude: [b]}'
	take_image "$T/oci"
	same "$(inputs .image.bytes)" 600
	settings 'admit: {bytes: 1199}'
	image_refused "$T/oci" "$(blob_at '.layers[2]'): over the bytes budget of 1199, at b"
}

@test "docker save's old form is named by its image ID, and its layers are checked" {
	saved
	save
	take_image "$T/saved.tar"
	same "$(inputs '.image | [.format, .sha256, .env]')" "[\"docker\",\"$ID\",{\"A\":\"b\"}]"
	same "$(shown "$(layer .image)")" "a=1 b=1 c=2"
	mktar f:c:3 >"$T/saved/2/layer.tar"
	save
	image_refused "$T/saved.tar" "2/layer.tar: it does not match its digest"
	edit "$T/saved/manifest.json" '.[0].Layers |= .[:1]'
	save
	image_refused "$T/saved.tar" "its manifest and its configuration list different layers"
	echo >>"$T/saved/$ID.json"
	save
	image_refused "$T/saved.tar" "$ID.json: it does not match its digest"
}

@test "docker save's new form gives the same, with its layers compressed or not" {
	saved
	save
	take_image "$T/saved.tar"
	old=$(inputs .image)
	for packer in cat gzip; do
		rm -rf "$T/new"
		config=$(blob "$T/new" <"$T/saved/$ID.json")
		for n in 1 2 3; do
			$packer <"$T/saved/$n/layer.tar" | blob "$T/new"
		done | jq -s "{config: $config, layers: .}" >"$T/manifest"
		blob "$T/new" <"$T/manifest" | finish "$T/new"
		jq 'def at: "blobs/sha256/" + .digest[7:];
			[{Config: (.config | at), Layers: (.layers | map(at))}]' \
			"$T/manifest" >"$T/new/manifest.json"
		tar -C "$T/new" -cf "$T/new.tar" .
		take_image "$T/new.tar"
		same "$(inputs .image)" "$old"
	done
}

@test "of several saved images, one must be named" {
	saved
	edit "$T/saved/manifest.json" '[{Config: "none", RepoTags: ["z:2"]}] + .'
	save
	image_refused "$T/saved.tar" \
		"it has several images, such as z:2 and x/y:1; add :TAG to its path"
	take_image "$T/saved.tar:x/y:1"
	same "$(inputs .image.sha256)" "$ID"
}

@test "an image that has not changed is not unpacked again" {
	count_unpackings
	layout f:a:1
	settle
	take_image "$T/oci"
	first=$(inputs .image)
	take_image "$T/oci"
	same "$(unpackings) $(inputs .image)" "1 $first"
	path=$(blob_at .config)
	echo >>"$T/oci/$path"
	settle
	image_refused "$T/oci" "$path: it does not match its digest"
}

@test "root.workspace takes the inputs from the image, and not from the host" {
	echo host >host
	layout "f:srv/app/a:1 h:srv/app/b:srv/app/a f:srv/app/sub/c:2" \
		"l:srv/app/up:.. l:app:/srv/app"
	settings 'root: {workspace: /app}'
	take_image "$T/oci"
	same "$(shown "$(layer)")" "a=1 b=1 sub/ sub/c=2 up>.."
	first=$(inputs .)
	take_image "$T/oci"
	same "$(inputs .)" "$first"
	DIR=sub IMAGE=$T/oci take
	same "$(shown "$(layer)")" c=2
	DIR=up IMAGE=$T/oci run -3 take
	holds "$output" "can't admit /app/up of the image: it passes through a symbolic link"
	settings 'root: {workspace: /app}' 'admit: {exclude: [sub, up]}'
	take_image "$T/oci"
	same "$(shown "$(layer)")" "a=1 b=1"
}

@test "root.workspace can't lead out of the image" {
	layout "l:app:$PWD"
	settings 'root: {workspace: /app}'
	run -3 take_image "$T/oci"
	holds "$output" "can't admit /app of the image: No such file or directory"
	settings 'root: {workspace: /usr/share/misc}'
	run -3 take_image "$T/oci"
	holds "$output" "can't admit /usr/share/misc of the image: No such file or directory"
}

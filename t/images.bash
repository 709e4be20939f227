# Making images for the tests, with no network.

ARCH=$(dpkg --print-architecture 2>/dev/null | sed 's/ppc64el/ppc64le/')

# blob LAYOUT [JQ-OBJECT]: store standard input, and print its descriptor, with these members.
blob() {
	local digest file
	mkdir -p "$1/blobs/sha256"
	file=$(mktemp "$T/blob.XXXXXX")
	digest=$(tee "$file" | sha)
	mv "$file" "$1/blobs/sha256/$digest"
	jq -cn "{digest: \"sha256:$digest\"} + ${2:-null}"
}

# manifest LAYOUT LAYER...: store an image whose layers hold these entries of mktar's, and print
# its manifest. $CONFIG adds members to its configuration.
manifest() {
	local entries config
	config=$(jq -n "{os: \"linux\", architecture: \"$ARCH\"} + ${CONFIG:-null}" | blob "$1")
	for entries in "${@:2}"; do
		# shellcheck disable=SC2086 # a list of words
		mktar $entries | gzip | blob "$1"
	done | jq -s "{schemaVersion: 2, config: $config, layers: .}"
}

# index: of the descriptors on standard input.
index() {
	jq -s '{schemaVersion: 2, manifests: .}'
}

# finish LAYOUT: standard input lists its images.
finish() {
	index >"$T/index"
	mv "$T/index" "$1/index.json"
	echo '{"imageLayoutVersion":"1.0.0"}' >"$1/oci-layout"
}

# layout LAYER...: make $T/oci, with one image.
layout() {
	rm -rf "$T/oci"
	manifest "$T/oci" "$@" | blob "$T/oci" | finish "$T/oci"
}

# blob_at FILTER: the file of a descriptor in the manifest of $T/oci.
blob_at() {
	local path='.digest | "blobs/" + sub(":"; "/")'
	jq -r "$1 | $path" "$T/oci/$(jq -r ".manifests[0] | $path" "$T/oci/index.json")"
}

# repack PACKAGE DIRECTORY: a .deb of an installed package's programs and libraries.
repack() {
	local root=$2/$1 path
	mkdir -p "$root/DEBIAN"
	printf '%s\n' "Package: $1" "Version: 1" "Architecture: $(dpkg --print-architecture)" \
		"Maintainer: none" "Description: for tests" >"$root/DEBIAN/control"
	dpkg-query -L "$1" | grep '^/' | grep -vE '/share/|/gconv/' | while read -r path; do
		[ -d "$path" ] || [ ! -e "$path" ] || echo "${path#/}"
	done | tar -C / -cT - | tar -C "$root" -x
	dpkg-deb -Znone --root-owner-group -b "$root" "$2" >/dev/null
	rm -r "$root"
}

# debian_tar FILE: a root file system with dash and coreutils, which mmdebstrap extracts from a
# repository of this host's own packages.
debian_tar() {
	local repository=$1.repository package packages=(libc6 dash coreutils libselinux1
		libpcre2-8-0 libacl1 libattr1)
	for package in "${packages[@]}"; do
		repack "$package" "$repository"
	done
	(cd "$repository" && dpkg-scanpackages . >Packages 2>/dev/null)
	mmdebstrap --quiet --mode=chrootless --variant=extract --skip=check/chrootless \
		--aptopt='APT::Sandbox::User "root"' --include="${packages[*]}" '' "$1.tree" \
		"deb [trusted=yes] copy:$repository ./"
	rm -rf "$repository" "$1.tree"/{var,dev/*}
	tar -C "$1.tree" -cf "$1" .
	rm -rf "$1.tree"
}

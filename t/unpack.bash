# For the tests of archives and images.

# take [FLAG...]: admit a request for the folder $DIR, in the image $IMAGE, with these flags for
# b-canon. The record is in $T/record.
take() {
	echo "{\"argv\": [\"true\"], \"dir\": \"${DIR:-.}\"}" | b-canon "$@" |
		b-policy ${IMAGE:+--root "$IMAGE"} | b-admit >"$T/record"
}

# settings LINE...: a policy that allows anything, with these.
settings() {
	printf '%s\n' 'default: allow' "$@" >"$T/settings"
	policy <"$T/settings"
}

# take_image IMAGE
take_image() {
	IMAGE=$1 take -C .
}

# inputs FILTER: a jq filter's result on the record's inputs.
inputs() {
	jq -cr ".inputs | $1" "$T/record"
}

# layer [SECTION]: the directory of the snapshot of the inputs, or of their .image.
layer() {
	local note
	note=$(readlink "$BULKHEAD_HOME/store/trees/$(inputs "${1:-.} | .root + \"-\" + .times")")
	read -r _ note <<<"$note"
	echo "$BULKHEAD_HOME/store/layers/$note"
}

# shown DIRECTORY: all that is in it on one line, as dir/ file=content link>target.
shown() {
	local path
	find "$1" -mindepth 1 -printf '%P\n' | LC_ALL=C sort | while read -r path; do
		if [ -L "$1/$path" ]; then
			echo "$path>$(readlink "$1/$path")"
		elif [ -d "$1/$path" ]; then
			echo "$path/"
		else
			echo "$path=$(<"$1/$path")"
		fi
	done | paste -s -d ' '
}

# refused FILE REASON: as the workspace. It leaves nothing in the store.
refused() {
	run -3 take -C "$1"
	# shellcheck disable=SC2154 # run sets it
	same "${output#b-admit: *can\'t admit "$PWD/$1"*: }" "$2"
	same "$(ls -A "$BULKHEAD_HOME/tmp" 2>&1)" ""
}

# image_refused IMAGE REASON
image_refused() {
	run -3 take_image "$1"
	same "${output#b-admit: *can\'t admit the image "$1": }" "$2"
	same "$(ls -A "$BULKHEAD_HOME/tmp" 2>&1)" ""
}

sha() {
	sha256sum "$@" | cut -c 1-64
}

# spoil FILE OFFSET: change one byte.
spoil() {
	local byte
	byte=$(od -A n -t u1 -j "$2" -N 1 "$1")
	printf '%b' "\\0$(printf %o $((byte ^ 1)))" |
		dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# own_unpacker: from now on b-admit starts the script on standard input, which finds the real
# b-unpack as $REAL. It can write only in the state directory.
own_unpacker() {
	mkdir -p "$T/bin"
	cp "$TOP/build/bin/b-admit" "$T/bin"
	{ printf '#!/bin/sh\nREAL="%s"\n' "$TOP/build/bin/b-unpack" && cat; } >"$T/bin/b-unpack"
	chmod +x "$T/bin/b-unpack"
	PATH=$T/bin:$PATH
}

count_unpackings() {
	own_unpacker <<<'echo >>"$BULKHEAD_HOME/unpackings"; exec "$REAL" "$@"'
}

unpackings() {
	wc -l <"$BULKHEAD_HOME/unpackings"
}

# settle: let the clock of files tick, so that a later change to one will show.
settle() {
	sleep 0.05
}

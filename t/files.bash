# For the tests of inputs and outputs: views of a tree that owe nothing to our own code.
# The functions that work on the current directory can be sent into a cell with `declare -f`.

sum() {
	sha256sum | cut -c1-64
}

# The paths beneath the current directory, in a manifest's order, each ended by a NUL.
paths() {
	find . -mindepth 1 "$@" \( -type f -o -type l -o -type d \) -printf '%P\0' |
		LC_ALL=C sort -z
}

escaped() {
	local path=${1//\\/\\\\}
	printf '%s\n' "${path//$'\n'/\\n}"
}

# listing [FIND-EXPRESSION...]: the text whose digest is `root`.
listing() {
	local path type digest size
	while LC_ALL=C IFS= read -r -d '' path; do
		size=$(stat -c %s "./$path")
		if [ -L "$path" ]; then
			type=l digest=$(readlink -n "./$path" | sum)
		elif [ -d "$path" ]; then
			type=d digest=$(sum </dev/null) size=0
		else
			type=f digest=$(sum <"$path")
			[[ $(stat -c %A "./$path") != ???[xs]* ]] || type=x
		fi
		printf '%s %s %s ' "$type" "$digest" "$size"
		escaped "$path"
	done < <(paths "$@")
}

# The text whose digest is `times`.
timing() {
	local path
	while LC_ALL=C IFS= read -r -d '' path; do
		stat --printf '%.9Y ' "./$path"
		escaped "$path"
	done < <(printf '.\0' && paths)
}

# view [FIND-FORMAT]: a quicker account of the tree than listing's, for comparing two of them.
view() {
	{
		find . -printf "%y %p %l ${1:-}\n"
		find . -type f -perm -100 -printf 'executable %p\n'
		find . -type f -exec sha256sum {} +
	} | LC_ALL=C sort
}

# All that could show a write to the tree.
fingerprint() {
	view '%i %m %U %n %s %T@ %C@'
}

# edit SEED COUNT: make random changes, the same ones wherever the tree is the same.
edit() {
	local i names=(a b a.b) p q
	RANDOM=$1
	for ((i = 0; i < $2; i++)); do
		q=${p:-a} p=${names[RANDOM % 3]}
		((RANDOM % 5 == 0)) || p+=/${names[RANDOM % 3]}
		((RANDOM % 2 == 0)) || p+=/${names[RANDOM % 3]}
		case $((RANDOM % 12)) in
		0) rm -rf "$p" ;;
		1) rm -rf "$p" && echo "$1 $i" >"$p" ;;
		2) rm -rf "$p" && ln -s "${q##*/}" "$p" ;;
		3) rm -rf "$p" && mkdir -p "$p/b" && echo "$1 $i" >"$p/a" ;;
		4) rm -rf "$p" && mv -T "$q" "$p" ;;
		5) [ ! -f "$p" ] || chmod u+x "$p" ;;
		6) [ ! -f "$p" ] || chmod u-x "$p" ;;
		7) touch -h -c -d "@$((1000000 + i))" "$p" ;;
		8) echo "$1 $i" >>"$p" ;;
		*) mkdir -p "$p" && echo "$1 $i" >"$p/a.b" ;;
		esac 2>/dev/null || true
	done
}

# in_cell [FLAG...] SCRIPT: brun bash, with the functions above.
in_cell() {
	local functions
	functions=$(declare -f sum paths escaped listing timing view edit)
	brun "${@:1:$#-1}" bash -c "$functions; ${*: -1}"
}

# admit [B-CANON-FLAG...]: leave the admitted record of `true` in $T/record.
admit() {
	admitted "$@" -- true >"$T/record"
}

# input FILTER: a jq filter's raw result on that record's inputs.
input() {
	jq -cr ".inputs | $1" "$T/record"
}

blob_path() {
	echo "$BULKHEAD_HOME/store/blobs/$1"
}

blob() {
	cat "$(blob_path "$1")"
}

# Let the file clock tick, so that admission may remember what was just written.
settle() {
	sleep 0.05
}

# How many layers the snapshot of the last receipt has.
layer_count() {
	local note
	read -ra note < <(readlink \
		"$BULKHEAD_HOME/store/trees/$(field '.inputs | .root + "-" + .times')")
	echo $((${#note[@]} - 1))
}

# A file big enough that layers of differences stay cheaper than a new full copy.
ballast() {
	truncate -s 2M ballast
}

odd_names() {
	local name
	for name in 'a b' $'new\nline' 'back\slash' 'not\new' $'latin\xe9' ' -rf' '[x]*' 'é'; do
		mkdir "./$name.d"
		echo "$name" >"./$name.d/$name"
		ln -s "./$name" "./$name.link"
	done
}

no_scratch_left() {
	same "$(ls -A "$BULKHEAD_HOME/tmp")" ""
}

# use_layer auto|copy
use_layer() {
	policy <<<$'default: allow\n'"cell: {layer: $1}"
}

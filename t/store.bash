# For the tests of trimming and of what a mishap leaves in the store. Load files.bash too.

# project NAME [KIB]: a workspace $T/NAME, whose file of that name takes 1 MiB or so much.
project() {
	mkdir -p "$T/$1"
	head -c "${2:-1024}K" /dev/urandom >"$T/$1/$1"
	settle
}

# use NAME [FLAG...] [COMMAND...]: run in that workspace, with the receipt in $T/NAME.json.
use() {
	local name=$1
	shift
	b-run -q -C "$T/$name" -o "$T/$name.json" "${@:-true}"
}

# The names of the workspaces' files that some layer holds.
stored() {
	find "$BULKHEAD_HOME/store/layers" -mindepth 2 -type f -printf '%f\n' | sort -u | xargs
}

# Let go of all that may go. What was used in this tick of the file clock counts as recent.
purge() {
	settle
	b-admit gc --size 0 --grace 0 "$@"
}

# age DURATION: make all that was used since then, or is held, seem to have been used then.
age() {
	(cd "$BULKHEAD_HOME/store" && find blobs/ trees/ leases/ held ! -type d -newermt "$1 ago" \
		-exec touch -h -d "$1 ago" {} +)
}

# Make all that was not synced seem to come from another boot.
reboot_store() {
	local note text
	for note in "$BULKHEAD_HOME"/store/trees/*; do
		text=$(readlink "$note")
		ln -sfn "00000000-0000-0000-0000-000000000000 ${text#* }" "$note"
	done
	rm -f "$BULKHEAD_HOME"/store/seen/*
	find "$BULKHEAD_HOME/store/blobs" -type f -exec touch -d @1000000 {} +
}

nothing_left() {
	no_scratch_left
	same "$(cd "$BULKHEAD_HOME/store" && find layers trees seen -mindepth 1)" ""
}

# A run sees what its manifest says, which is what the current directory holds.
runs_true_to_manifest() {
	local seen
	seen=$(in_cell listing)
	same "$seen" "$(blob "$(field .inputs.root)")"
	same "$seen" "$(listing)"
}

# What the tests of limits share. Load it after cell. t/run hides any cgroup, so the mechanisms
# here are those that need none.

setup() {
	common_setup
	bring consume
}

# ended_by SETTING: the receipt and b-run's last word both blame it.
ended_by() {
	same "$(field .run.limit)" "$1"
	# shellcheck disable=SC2154 # set by run
	same "${lines[-1]}" "b-run: over the limit that cell.$1 sets"
}

# held_by LIMIT: the mechanism and the value in the receipt.
held_by() {
	field ".run.isolation.limits.$1 | \"\(.by) \(.value)\""
}

# used WHAT LEAST MOST: the peak in the receipt lies between the two.
used() {
	local peak
	peak=$(field ".run.usage.$1")
	((peak >= $2 && peak <= $3)) || same "$1 $peak" "$1 from $2 to $3"
}

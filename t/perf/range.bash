# Sourced by t/perf/bench.
# shellcheck disable=SC2154 # it sets scratch

# range_row WHAT COUNT COMMAND...: the whole process, on one core, for each of so many proofs.
range_row() {
	local ours theirs
	read -r ours theirs < <(taskset -c "$(first_core)" race 21 "${@:3}" :: multiply 2000)
	awk -v what="$1" -v ours="$(calc "$ours / $2")" -v unit="$(calc "$theirs / 2000")" 'BEGIN {
		printf "%-44s %8.2f ms  %5.1f x a scalar multiplication (%.3f ms)\n", what, ours, ours / unit, unit
	}'
}

bench_range() (
	cd "$scratch" || exit
	seq 100 | jq -c '{value: (. * 1e13), bits: 64, label: "bench"}' >values
	b-range prove values >proofs
	head -n 1 values >value
	head -n 1 proofs >proof
	range_row "b-range prove, 64 bits" 1 b-range prove value
	range_row "b-range verify, 64 bits" 1 b-range verify proof
	range_row "  each of a stream of 100" 100 b-range verify proofs
)

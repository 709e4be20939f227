#!/usr/bin/env bats
# The limits on a whole cell, which are sampled from outside, and the use that a receipt shows.
# A command that is over a limit waits to be caught, but not for ever.

load lib
load cell
load limits

MiB=$((1 << 20))

@test "cpu counts the processes that run side by side" {
	local four='for i in 1 2 3 4; do ./consume cpu $0 $1 & done; wait'
	cell 'cpu: 1s'
	run -0 brun sh -c "$four" 50 0
	used cpu_ms 200 999
	run -137 brun sh -c "$four" 400 30
	ended_by cpu
	same "$(held_by cpu_seconds)" "rlimit+sampling 1"
	used cpu_ms 1001 2500
}

@test "cpu counts the processes that have ended, orphans too" {
	cell 'cpu: 1s'
	run -137 brun sh -c './consume cpu 600 0; (./consume cpu 600 0 &) | cat; sleep 30'
	ended_by cpu
}

@test "memory counts all of the processes together" {
	local four='for i in 1 2 3 4; do ./consume private $0 $1 & done; wait'
	cell 'memory: 32MiB'
	run -0 brun sh -c "$four" 4 1
	run -137 brun sh -c "$four" 12 30
	ended_by memory
	used memory $((32 * MiB)) $((64 * MiB))
}

@test "memory counts shared mappings" {
	cell 'memory: 32MiB'
	run -0 brun ./consume shared 16 1
	run -137 brun ./consume shared 48 30
	ended_by memory
}

@test "memory counts files that are held in memory" {
	cell 'memory: 32MiB'
	run -0 brun ./consume memfd 16 1
	run -137 brun ./consume memfd 48 30
	ended_by memory
}

@test "memory counts a page once, however many processes have it" {
	cell 'memory: 32MiB'
	run -0 brun ./consume forked 16 1
	used memory $((16 * MiB)) $((32 * MiB))
}

@test "disk counts all of the files together" {
	local four='mkdir d; for i in 1 2 3 4; do head -c $0 /dev/zero >d/$i; done; sleep $1'
	cell 'disk: 8MiB'
	run -0 brun sh -c "$four" 1M 0.3
	used disk $((4 * MiB)) $((5 * MiB))
	run -137 brun sh -c "$four" 3M 30
	ended_by disk
	same "$(held_by disk)" "sampling $((8 * MiB))"
}

@test "disk fails a command that is done before the first sample" {
	cell 'disk: 1MiB'
	run brun fallocate -l 2M file
	ended_by disk
	same "$(field .status)" failed
	[[ $status == 1 || $status == 137 ]] # a loaded machine may get a sample in
}

@test "disk counts a file that is open but has no name" {
	cell 'disk: 8MiB'
	run -0 brun ./consume deleted 4 1
	run -137 brun ./consume deleted 12 30
	ended_by disk
}

@test "disk counts space that is held: not inputs, holes, links or what has been freed" {
	local layer
	head -c 12M /dev/urandom >input
	for layer in auto copy; do
		cell 'disk: 8MiB' "layer: $layer"
		run -0 brun sh -ec 'truncate -s 16M holes
			for i in 1 2 3 4; do rm -f file; head -c 3M input >file; done
			ln file a; ln file b; sleep 0.3'
		used disk $((2 * MiB)) $((7 * MiB))
	done
}

@test "disk counts a cache" {
	cell 'disk: 8MiB' 'caches: {big: /var/cache/big}'
	run -0 brun fallocate -l 4M /var/cache/big/a
	run -137 brun sh -c 'fallocate -l 12M /var/cache/big/b; sleep 30'
	ended_by disk
}

@test "the receipt has the peaks, not what was left at the end" {
	run -0 brun bash -ec 'fallocate -l 3M file; for i in {1..40}; do exec {fd}<file; done
		./consume threads 6 2 & ./consume private 24 2; wait; rm file'
	same "$(field .run.limit)" null
	used processes 8 8
	used descriptors 43 45
	used memory $((24 * MiB)) $((48 * MiB))
	used file_size $((3 * MiB)) $((3 * MiB))
	used disk $((3 * MiB)) $((4 * MiB))
}

@test "a run too short to be sampled still has its time and memory" {
	run -0 brun sh -c './consume cpu 20 0; ./consume private 8 0'
	used cpu_ms 20 1000
	used memory $((8 * MiB)) $((16 * MiB))
}

@test "cells that run at once are measured apart" {
	cell 'memory: 32MiB'
	{ admitted ./consume shared 48 30 && admitted ./consume shared 24 1; } >"$T/requests"
	run -1 finished -j 2 <"$T/requests"
	same "$(jq -sc 'map(.run.limit)' <<<"$output")" '["memory",null]'
}

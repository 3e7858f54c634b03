#!/usr/bin/env bats
# What differs between versions of glibc: mapped blocks, arenas, thread stacks and segments.

load ../common
load common
load measure

export DMPROF_SEED=1

# usage: assert_little_unknown SUMMARY-ARGUMENT...
assert_little_unknown() {
	assert_between "$(figure_if_any resident kind unknown "$@")" 0 $(($(dmprof summary --json "$@" | jq .total) / 100))
}

# usage: snapshot_of CASE
snapshot_of() {
	start_resting "$PROGRAMS/layouts" "$1"
	dmprof snapshot -o run "$PID"
	stop_resting
	assert_rows_add_up run
}

assert_threads() {
	local number
	for number in 0 1 2 3 4 5 6 7; do
		assert_between "$(figure resident kind,thread "stack|worker $number" run)" $((2 * MIB)) $((9 * MIB / 4))
	done
	assert_between "$(figure resident kind heap-free run)" $((30 * MIB)) $((34 * MIB))
	assert_little_unknown run
}

# The function's 40 MiB are within three standard errors, and were not scaled by more than that.
# usage: assert_estimate FUNCTION
assert_estimate() {
	local error
	error=$(figure error kind,function "heap|$1")
	assert_between "$error" $((MIB / 2)) $((2 * MIB))
	assert_between "$(figure resident kind,function "heap|$1")" $((40 * MIB - 3 * error)) $((40 * MIB + 3 * error))
}

@test "blocks with mappings of their own are the allocator's in a snapshot" {
	snapshot_of mapped-blocks
	assert_between "$(figure resident kind heap-other run)" $((40 * MIB)) $((57 * MIB))
	assert_little_unknown run
}

@test "their sampled estimate is whole" {
	record --sample 128K -- "$PROGRAMS/layouts" mapped-blocks </dev/null
	assert_estimate mapped_blocks
	assert_little_unknown --at last run
	assert_equal "$(dmprof summary --json --at last run | jq .unrecognized_heap)" null
}

@test "a snapshot tells each thread's stack from its neighbours, and finds the arenas' free pages" {
	snapshot_of threads
	assert_threads
}

@test "a snapshot finds the end of a stack that has merged with resident memory" {
	snapshot_of merged-stack
	assert_between "$(figure resident kind,thread 'stack|merged' run)" $((2 * MIB)) $((9 * MIB / 4 - 1))
}

@test "a snapshot finds both where huge pages make the arenas smaller" {
	GLIBC_TUNABLES=glibc.malloc.hugetlb=2 snapshot_of threads
	assert_between "$(figure resident kind,thread 'stack|worker 3' run)" $((2 * MIB)) $((9 * MIB / 4))
	assert_between "$(figure resident kind heap-free run)" $((30 * MIB)) $((50 * MIB))
	assert_little_unknown run
}

@test "where the allocator's memory is not recognized, the summary says so and the estimate stands" {
	record --sample 64K -- "$PROGRAMS/layouts" without-break </dev/null
	assert_estimate without_break
	assert_between "$(dmprof summary --json --at last run | jq .unrecognized_heap)" $((32 * MIB)) $((42 * MIB))
	assert_contains "$(dmprof summary --at last run | xargs -d '\n')" "in a way that dmprof does not know"
	assert_rows_add_up --at last run
}

@test "memory between a binary's segments is not the binary's" {
	snapshot_of in-gap
	assert_between "$(figure resident kind unknown run)" "$MIB" $((5 * MIB / 4))
	assert_between "$(figure resident kind,module 'binary|layouts' run)" 1 $((MIB / 2))
	assert_equal "$(figure_if_any resident kind file run)" 0
}

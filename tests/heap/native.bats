#!/usr/bin/env bats
# snapshot --heap on native programs that are not being recorded.
# shellcheck disable=SC2154 # run sets $stderr.

load heap
load ../runtime/scan

@test "blocks have their holders, in the main heap, in a thread's heaps and in mappings" {
	start_resting "$HEAPS" mixed
	run -0 --separate-stderr dmprof snapshot --heap -o run "$PID"
	assert_equal "$stderr" ""
	assert_equal "$(meta HeapGraph "$output") $(meta Lost "$output")" "paused $MIXED_LOST"
	assert_mixed_holders run holder
	assert_contains "$(holders run)" "[epoll] 70000 10"
	assert_kernel_total "$output"
	assert_rows_add_up run
	assert_equal "$(figure_if_any resident kind heap-other run)" 0
	assert_ends_intact
}

@test "the lost bytes are those that valgrind finds" {
	export NO_EPOLL=1
	start_resting "$HEAPS" mixed
	dump=$(dmprof snapshot --heap -o run "$PID")
	assert_ends_intact
	assert_equal "$(meta Lost "$dump")" "$(valgrind_lost "$HEAPS" mixed </dev/null)"
	assert_equal "$(dmprof leaks --json run | jq .lost)" "$MIXED_LOST"
}

@test "what the other threads of a forked child's parent held is not lost" {
	start_resting "$HEAPS" forked
	dump=$(dmprof snapshot --heap -o run "$PID")
	assert_equal "$(meta Lost "$dump")" "$MIXED_LOST"
	assert_between "$(holders run | awk '$1 == "[before-fork]" { print $2 }')" 390320 392000
}

@test "a busy program has lost nothing at any pause" {
	start_resting "$HEAPS" busy
	for _ in {1..8}; do
		dump=$(dmprof snapshot --heap --max-pause 60 -o run "$PID")
		assert_equal "$(meta Lost "$dump" | sed 's/^$/0/')" "$(meta HeapGraph "$dump" | sed 's/paused/0/; s/partial//')"
	done
	assert_contains "$(meta HeapGraph run/*.heap)" paused
	assert_ends_intact
}

@test "past --max-pause the process runs on, its blocks are counted, and none is called lost" {
	start_resting "$HEAPS" mixed
	run -0 --separate-stderr dmprof snapshot --heap --max-pause 0.00001 -o run "$PID"
	assert_contains "$stderr" "read while it ran, because a copy of"
	assert_contains "$stderr" "no block is called lost"
	assert_equal "$(meta HeapGraph "$output") $(meta Lost "$output")" "running "
	assert_contains "$(holders run)" "from_thread 70005600 700"
	assert_contains "$(holders run)" "[undetermined]"
	assert_lacks "$(holders run)" "[lost]"
}

@test "a process that a debugger has is read while it runs" {
	start_resting strace -o /dev/null "$HEAPS" fill 1000 200
	run -0 --separate-stderr dmprof snapshot --heap -o run "$PID"
	assert_contains "$stderr" "a debugger has the process"
	assert_contains "$(holders run)" "sessions 200000 1000"
}

@test "an overflow costs the blocks at its place, and the claim of what is lost" {
	start_resting "$HEAPS" damaged
	run -0 --separate-stderr dmprof snapshot --heap -o run "$PID"
	assert_contains "$stderr" "may be damaged"
	assert_equal "$(meta HeapGraph "$output") $(meta Lost "$output")" "partial "
	assert_between "$(figure blocks kind heap run)" 997 1001
}

@test "under another allocator nothing is called lost, and the way to its blocks is named" {
	start_resting env LD_PRELOAD=libjemalloc.so.2 "$HEAPS" fill 1000 200
	run -0 --separate-stderr dmprof snapshot --heap -o run "$PID"
	assert_contains "$stderr" "the blocks of jemalloc can be listed only in a recording"
	assert_equal "$(meta HeapGraph "$output") $(meta Lost "$output")" "partial "
}

@test "static and stripped programs, and one whose binary is gone" {
	cc -O1 -D_GNU_SOURCE -static -pthread -o static "$SOURCE/tests/heap/programs/heaps.c"
	start_resting ./static mixed
	rm static
	dump=$(dmprof snapshot --heap -o static-run "$PID")
	assert_equal "$(meta Lost "$dump")" "$MIXED_LOST"
	[ "$(id -u)" != 0 ] || assert_mixed_holders static-run holder
	assert_ends_intact

	strip -o stripped "$HEAPS"
	objcopy --remove-section .note.gnu.build-id stripped
	start_resting ./stripped fill 1000 200
	dmprof snapshot --heap -o run "$PID"
	assert_contains "$(holders run)" "[data of stripped] 200000 1000"
}

@test "options that do not go together are refused" {
	run -2 dmprof snapshot --max-pause 1 $$
	assert_contains "$output" "--max-pause goes with --heap"
	run -2 dmprof snapshot --sysroot / $$
	run -2 dmprof snapshot --core core $$
	run -2 dmprof snapshot
}

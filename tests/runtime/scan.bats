#!/usr/bin/env bats
# A scan tells lost blocks from held ones, as valgrind does, and names what holds them.

load ../common
load common
load measure
load scan

@test "lists, trees, cycles and interior pointers: valgrind's bytes, a row for each structure" {
	expected=$(valgrind_lost "$PROGRAMS/lost" shapes)
	for preload in "${PRELOADS[@]}"; do
		LD_PRELOAD=$preload record --leaks -- "$PROGRAMS/lost" shapes
		assert_equal "$preload $(meta Lost "$(last_dumps)")" "$preload $expected"
		assert_equal "$(lost_rows)" "lose_by_free 2997 9
lose_cycle 72 3
lose_handle_of_cycle 96 4
lose_last 100008 1
lose_list 2400 100
lose_sizes 3223920 4
lose_through_interior 48 2
lose_tree 1512 63"
	done
	assert_equal "$(holder_of 24000) $(holder_of "$MIB") $(holder_of 1600)" "held_list held_inside held_buffers"
	assert_rows_add_up --at scan run
}

@test "registers, stacks, thread-local storage and mappings hold blocks; ended threads do not" {
	expected=$(valgrind_lost "$PROGRAMS/lost" roots)
	assert_equal "$expected" $((2001 + 2002 + 2003))
	for preload in "${PRELOADS[@]}"; do
		LD_PRELOAD=$preload record --leaks -- "$PROGRAMS/lost" roots
		assert_equal "$preload $(meta Lost "$(last_dumps)")" "$preload $expected"
	done
	assert_equal "$(holder_of 1001)" "[stack of on stack]"
	assert_equal "$(holder_of 1003)" "[stack of in register]"
	assert_equal "$(holder_of 1002) $(holder_of 1011) $(holder_of 1012)" \
		"[thread-local] [thread-local] [thread-local]"
	assert_equal "$(holder_of $((1005 + 1006 + 1008 + 1009)))" map_table
	assert_contains "$(holder_of 1010)" remembered
	assert_equal "$(holder_of 2003)" "[lost]"
}

@test "so do vector registers, a block's slack, tagged pointers, protected pages and epoll" {
	for preload in "${PRELOADS[@]}"; do
		LD_PRELOAD=$preload record --leaks -- "$PROGRAMS/lost" odd-roots
		assert_equal "$preload $(meta Lost "$(last_dumps)")" "$preload 0"
	done
	assert_equal "$(holder_of 1004)" "[stack of in vector]"
	assert_equal "$(holder_of 1013) $(holder_of 1014) $(holder_of $((1007 + 1015))) $(holder_of 1016)" \
		"held_list held_inside map_table [epoll]"
}

@test "jemalloc's thread-local variables hold no block" {
	LD_PRELOAD=libjemalloc.so.2 record --leaks -- "$PROGRAMS/lost" aligned
	assert_equal "$(lost_rows)" "lose_aligned 2004 1"
}

@test "the frames that called exit, or that a fatal signal interrupted, hold their blocks" {
	for option in --interval=0 --no-thread; do
		record --leaks $option -- "$PROGRAMS/lost" exits-early
		assert_equal "$(lost_rows)" "lose_list 2400 100"
		rm -r run
		run -143 in_time dmprof record -q -o run --leaks $option -- "$PROGRAMS/lost" is-terminated
		assert_equal "$(lost_rows)" "lose_list 2400 100"
		assert_equal "$(holder_of 1017)" "[stack of lost]"
	done
}

@test "a large global array is one holder, and does not fill the dump" {
	record --leaks -- "$PROGRAMS/lost" wide
	assert_equal "$(holder_of 640000) $(holder_of 240)" "wide_table held_list"
	assert_between "$(grep -c ' variable ' "$(last_dumps)")" 1 10000
}

@test "a pool's block has its host's holder, and a lost host counts once" {
	record --leaks -- "$PROGRAMS/lost" pools
	assert_equal "$(lost_rows)" "carve 5000 1"
	assert_equal "$(figure virtual holder,pool 'held_list|pool') $(figure virtual holder,pool '[lost]|pool')" "100 100"
	assert_equal "$(figure virtual holder,kind '[lost]|heap')" 5000
}

@test "a C++ server's leak is listed alone, and its map is named, in scan after scan" {
	# Without --leaks, a stale word in a new block holds a lost one whenever the arena of the lost
	# ones begins at a multiple of 4 GiB, which is one run in 64.
	start_resting dmprof record -q -o run --interval 0 --leaks -- "$PROGRAMS/sessions"
	for _ in $(seq "${SCANS:-100}"); do
		dump=$(dmprof ctl "$PID" scan)
		assert_equal "$(meta Lost "$dump")" $((2000 * (32 + 1001)))
	done
	assert_equal "$(lost_rows)" "shop::send_reply 2066000 4000"
	dmprof summary --json --by holder run >summary.json
	assert_equal "$(jq '.rows[] | select(.name == "shop::registry::all::items").blocks' summary.json)" 1
	assert_between "$(dmprof export pprof --at scan run | grep -ac shop::sessions)" 1 1
	# A node that a thread is working on is nearer to its stack, and so are those below it. How many
	# is chance, but the map is the largest holder in most scans, and the stacks have all the rest.
	dmprof growth --json --value blocks --by holder run >growth.json
	assert_between "$(jq '.rows[] | select(.name == "shop::sessions").series | sort | .[length / 2 | floor]' \
		growth.json)" 3000 4000
	assert_between "$(jq '[.rows[] | select(.name | test("^shop::sessions$|stack|registers")).series] | transpose
		| map(add) | sort | .[length / 10 | floor]' growth.json)" 3998 4400
	stop_resting
}

@test "blocks that were freed under RTLD_DEEPBIND, or through a handle of libc, are not lost" {
	for case in deep-binding libc-by-name; do
		record --leaks -- "$PROGRAMS/unseen_holders" $case
		assert_equal "$(lost_rows)" "lose 100000 100"
	done
}

@test "a child does not lose the blocks that the parent's other threads held at the fork" {
	record --leaks -- "$PROGRAMS/unseen_holders" fork
	assert_equal "$(lost_rows --process all run)" "lose 100000 100"
	assert_between "$(figure virtual holder '[before-fork]' "$(grep -l '^Lost: 100000' run/*.heap)")" "$MIB" $((2 * MIB))
}

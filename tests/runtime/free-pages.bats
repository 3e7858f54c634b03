#!/usr/bin/env bats
# heap-free from glibc's lists of free chunks, in dumps that do not know every block.

load ../common
load common
load measure

# Sets PID, FREED and GLIBC_FREE from programs/arenas.c.
# usage: start_arenas CASE [WRAPPER...]
start_arenas() {
	rm -rf run
	start_resting "${@:2}" "$PROGRAMS/arenas" "$1"
	read -r FREED GLIBC_FREE < <(tail -n 1 ready)
}

# usage: free_in DUMP [FIELD [SUMMARY-ARGUMENT...]]
free_in() {
	figure_if_any "${2:-resident}" kind heap-free "${@:3}" "$1"
}

# A dump's heap-free is from PERCENT of what the program freed to what glibc says is free.
# usage: assert_found DUMP PERCENT
assert_found() {
	assert_between "$(free_in "$1")" $((FREED * $2 / 100)) "$GLIBC_FREE"
}

summary_text() {
	dmprof summary "$@" | tr -s '\n ' ' '
}

@test "a snapshot finds 95% of 300 MiB that was freed in four arenas, and says that it is no leak" {
	start_arenas large
	dump=$(dmprof snapshot -o run "$PID")
	assert_between "$FREED" $((300 * MIB)) $((310 * MIB))
	assert_found "$dump" 95
	assert_kernel_total "$dump"
	stop_resting
	assert_contains "$(summary_text run)" "is heap-free: pages that the program has freed and the allocator has kept. It is not a leak."
	check_dumps
}

@test "it finds fast bins in any order, small chunks between fast ones, and top chunks" {
	for shape in fast shuffled mixed top; do
		echo "$shape"
		start_arenas $shape
		dump=$(dmprof snapshot -o run "$PID")
		stop_resting
		assert_equal "$(meta FreeSearch "$dump")" all
		assert_found "$dump" 95
		# glibc's own count also has the untouched pages of the top chunks.
		assert_between $(($(meta FreeVirtual "$dump") + $(meta FreeHoles "$dump"))) \
			$((GLIBC_FREE - 1024)) "$GLIBC_FREE"
	done
}

@test "it finds no page that an exact recording finds in use, and nearly all the others" {
	for shape in large mixed holes; do
		echo "$shape"
		start_arenas $shape dmprof record -q -o run --interval 0 --
		exact=$(free_in "$(dmprof ctl "$PID" dump)")
		found=$(free_in "$(dmprof snapshot -o snapshot "$PID")")
		stop_resting
		assert_between "$found" $((exact * 97 / 100 - 64 * 1024)) "$exact"
	done
}

@test "the summary of a snapshot tells blocks in use from fragmentation" {
	start_arenas used
	assert_between "$(free_in "$(dmprof snapshot -o run "$PID")")" 0 $((64 * 1024))
	stop_resting
	assert_contains "$(summary_text run)" "not the allocator's bloat. If it keeps growing, look for a leak"
	start_arenas holes
	assert_between "$(free_in "$(dmprof snapshot -o run "$PID")")" 0 $((64 * 1024))
	stop_resting
	[[ $(summary_text run) =~ (49|50)"% of it is free space between those blocks" ]]
}

@test "sampled and paused runs have heap-free too" {
	for mode in --sample=16K --paused; do
		start_arenas large dmprof record -q -o run $mode --
		assert_found "$(dmprof ctl "$PID" dump)" 95
		stop_resting
		assert_found "$(last_dumps)" 95
		assert_rows_add_up --at last run
		check_dumps
	done
}

@test "a dump that the program waits for stops searching early and says so, and ctl's goes on" {
	start_arenas shuffled dmprof record -q -o run --paused --
	dump=$(dmprof ctl "$PID" dump)
	stop_resting
	assert_found "$dump" 95
	assert_equal "$(meta FreeSearch "$(last_dumps)")" part
	assert_contains "$(summary_text --at last run)" "heap-other may hold free pages too"
	assert_lacks "$(summary_text --at last run)" "look for a leak"
}

@test "free pages that were trimmed are not resident, and the search does not bring them back" {
	start_arenas trimmed
	before=$(grep -E '^(Rss|Anonymous):' "/proc/$PID/smaps_rollup")
	dump=$(dmprof snapshot -o run "$PID")
	assert_equal "$(grep -E '^(Rss|Anonymous):' "/proc/$PID/smaps_rollup")" "$before"
	stop_resting
	assert_between "$(free_in "$dump")" 0 "$MIB"
	assert_between "$(free_in "$dump" virtual)" $((FREED * 95 / 100)) $((FREED + MIB))
}

@test "free pages that a fork shares count as shared, and stay so" {
	start_arenas forked
	dmprof snapshot -o run --tree "$PID"
	dump=$(dmprof snapshot -o again "$PID")
	stop_resting
	assert_between "$(free_in "$dump" private --value private)" 0 $((64 * 1024))
	assert_between "$(free_in "$dump" proportional --value proportional)" $((FREED * 47 / 100)) $((FREED * 51 / 100))
	assert_between "$(free_in run proportional --process all)" $((FREED * 95 / 100)) $((FREED * 102 / 100))
}

@test "while threads allocate, no snapshot takes in the blocks that stay" {
	start_arenas busy
	for _ in $(seq 20); do
		dmprof snapshot -o run "$PID" >/dev/null
	done
	stop_resting
	assert_between "$(meta Free run/*.heap | sort -n | tail -n 1)" $((FREED * 80 / 100)) "$FREED"
}

@test "a damaged list is followed from both ends up to the damage, and a loop ends" {
	start_arenas damaged
	dump=$(in_time dmprof snapshot -o run "$PID")
	stop_resting
	assert_equal "$(meta FreeSearch "$dump")" part
	assert_between "$(free_in "$dump")" $((FREED * 94 / 100)) "$FREED"
}

@test "another allocator's memory stays heap-other" {
	start_arenas top env LD_PRELOAD=libtcmalloc_minimal.so.4
	dump=$(dmprof snapshot -o run "$PID")
	stop_resting
	assert_equal "$(free_in "$dump")$(meta FreeSearch "$dump")" 0
	assert_lacks "$(summary_text run)" "look for a leak"
}

@test "a static program's main arena is found in its own data" {
	"${CC:-cc}" -D_GNU_SOURCE -static -o arenas "$SOURCE/tests/runtime/programs/arenas.c"
	PROGRAMS=. start_arenas top
	assert_found "$(dmprof snapshot -o run "$PID")" 95
	stop_resting
}

#!/usr/bin/env bats
# With no flags, why has the planted cause in its first finding, and that finding's advice works.
# The cases run side by side. CASES=REGEX chooses among them.
# shellcheck disable=SC2317 # run_cases calls them.

load ../common
load why

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -pthread -o planted "$PLANTED/planted.c"
	cc -g -pthread -static -o planted-static "$PLANTED/planted.c"
	run_cases lost lost_once slow unjoined stacks mappings fragmented fragmented_command free_pages \
		arenas copying helpers deleted shared sockets holder holder_command peak past_peak killed \
		static threshold container channel full_cache
}

# usage: by_pid PROGRAM EXPECT-ARGUMENT...
by_pid() {
	start ../planted "$1"
	ask
	expect "${@:2}"
}

# usage: by_command PROGRAM EXPECT-ARGUMENT...
by_command() {
	ask -- ../planted "$1" 400
	expect "${@:2}"
}

lost() { by_pid lost 'grows|lost' parse_request; }
lost_once() { by_command lost-once lost read_settings; }
slow() { by_pid slow grows note_client; }
unjoined() { by_pid unjoined grows 'start_job.*join' start_job; }
stacks() { by_pid stacks 'largest|held' 'stacks of 12. threads' stack; }
mappings() { by_pid mappings grows map_segment; }
fragmented() { by_pid fragmented fragmented 'between' keep_one_in_eight; }
fragmented_command() { by_command fragmented fragmented keep_one_in_eight; }
free_pages() { by_pid free free 'freed'; }
arenas() { by_pid arenas free MALLOC_ARENA_MAX; }
copying() { by_pid copying copied 'fork' 'planted|load_table'; }
helpers() { by_pid helpers grows 'number of processes' planted; }
deleted() { by_pid deleted 'grows|hidden' upload-; }
shared() { by_pid shared 'largest|held' frames; }
sockets() { by_pid sockets hidden socket; }
holder() { by_pid holder held 'held by kept' 'kept|load_table'; }
# Where the machine is busy, loading cannot be told from a leak that then stopped.
holder_command() { by_command holder 'largest|grows' 'load_table.*(holds|loaded|stopped)' load_table; }
peak() { by_command peak largest sort_in_memory; }
past_peak() { by_pid past-peak largest 'peak' sort_in_memory; }

killed() {
	dmprof record -q -o run -- ../planted killed || true
	ask run
	expect 'ended|limit' 'killed.*queue_until_killed' queue_until_killed
}

static() {
	start ../planted-static lost
	ask
	expect grows heap
	assert_contains "$(jq -r '.findings[] | select(.topic == "unseen").text' answer.json)" static
}

threshold() {
	c++ -g -pthread -o tiles "$PLANTED/tiles.cc"
	start ./tiles
	ask
	expect free MALLOC_MMAP_THRESHOLD_
}

container() {
	c++ -g -o sessions "$PLANTED/sessions.cc"
	start ./sessions
	ask
	expect grows shop::Sessions::open
}

channel() {
	rustc -g -o queue "$PLANTED/queue.rs"
	start ./queue
	ask
	expect grows queue::publish
}

full_cache() {
	start ../planted cache
	ask
	expect_no_alarm
}

@test "blocks that are lost with each request" { assert_passed lost; }
@test "blocks that were lost at the start" { assert_passed lost_once; }
@test "a slow leak beside a large table" { assert_passed slow; }
@test "threads that are never joined" { assert_passed unjoined; }
@test "many threads with deep stacks" { assert_passed stacks; }
@test "mappings that are never unmapped" { assert_passed mappings; }
@test "fragmentation, by PID" { assert_passed fragmented; }
@test "fragmentation, by command" { assert_passed fragmented_command; }
@test "free pages under one live block" { assert_passed free_pages; }
@test "free pages in an arena for each thread" { assert_passed arenas; }
@test "workers that copy inherited pages" { assert_passed copying; }
@test "helper processes that never end" { assert_passed helpers; }
@test "a deleted file in tmpfs" { assert_passed deleted; }
@test "shared memory" { assert_passed shared; }
@test "socket buffers" { assert_passed sockets; }
@test "a large steady holder, by PID" { assert_passed holder; }
@test "a large steady holder, by command" { assert_passed holder_command; }
@test "a peak that has passed, by command" { assert_passed peak; }
@test "a peak that has passed, by PID" { assert_passed past_peak; }
@test "the run of a process that was killed" { assert_passed killed; }
@test "a static program that leaks" { assert_passed static; }
@test "glibc's moving mmap threshold" { assert_passed threshold; }
@test "a C++ map that only grows" { assert_passed container; }
@test "a Rust channel with no bound" { assert_passed channel; }
@test "healthy: a full cache that replaces its entries" { assert_passed full_cache; }

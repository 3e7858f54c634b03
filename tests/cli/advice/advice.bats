#!/usr/bin/env bats
# Advice suits the program that it is given for, and following it has the promised effect.

load ../../common
load common

MIB=1048576

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -I"$SOURCE/src" -o dynamic "$SOURCE/tests/cli/advice/advised.c" -pthread
	cc -g -I"$SOURCE/src" -static -DSTATIC -o static "$SOURCE/tests/cli/advice/advised.c" -pthread 2>/dev/null
	export DYNAMIC=$PWD/dynamic STATIC=$PWD/static
}

anonymous_mib() {
	awk '/^Anonymous:/ { print int($2 / 1024) }' "/proc/$PID/smaps_rollup"
}

is_small() {
	[ "$(anonymous_mib)" -lt 20 ]
}

# Sets ADVICE to the next steps of a run's findings of one topic. usage: advice TOPIC RUN
advice() {
	dmprof summary --json "${@:2}" >found
	ADVICE=$(jq -r --arg topic "$1" '.findings[] | select(.topic == $topic).next[]' found)
}

look() {
	rm -rf snap
	dmprof snapshot -o snap "$PID"
}

@test "free pages: attach and purge return them now, and purge says how much" {
	start "$DYNAMIC" holes
	look
	advice free snap
	assert_contains "$ADVICE" "dmprof ctl PID purge while dmprof attach PID is running"
	assert_contains "$ADVICE" "malloc_trim(0)"
	assert_lacks "$ADVICE" MMAP_THRESHOLD
	dmprof attach -q -o run "$PID" 3>&- 9>&- &
	attacher=$!
	eventually dmprof ctl "$PID" dump
	run -0 --separate-stderr dmprof ctl "$PID" purge
	assert_equal "$output" ""
	# shellcheck disable=SC2154 # run sets it.
	[[ $stderr =~ freed\ 6[0-5]\.[0-9]\ MiB ]]
	is_small
	dmprof ctl "$PID" detach
	wait $attacher
	finish
}

@test "free pages: each allocator's own call or setting returns them" {
	local library change
	while read -r library change; do
		rm -rf run
		# A decay that never ends keeps the pages for the dump, however slow the machine is.
		MALLOC_CONF=dirty_decay_ms:-1 MIMALLOC_DECOMMIT_DELAY=600000 MIMALLOC_PURGE_DELAY=600000 \
			dmprof record -q -o run -- env LD_PRELOAD="$BUILD/libdmprof.so $library" "$DYNAMIC" holes \
			</dev/null >/dev/null
		advice free --at last run
		assert_contains "$ADVICE" "$change"
		assert_lacks "$ADVICE" purge
		if [[ $change == *=* ]]; then
			start env "$change" LD_PRELOAD="$library" "$DYNAMIC" holes
		else
			start env LD_PRELOAD="$library" "$DYNAMIC" holes advised
		fi
		eventually is_small
		finish
	done <<-'END'
		libc.so.6 malloc_trim(0)
		libjemalloc.so.2 MALLOC_CONF=background_thread:true,dirty_decay_ms:1000
		libmimalloc.so.2 mi_collect(true)
		libtcmalloc_minimal.so.4 MallocExtension_ReleaseFreeMemory()
	END
}

@test "glibc's moving mmap threshold is named, where trimming frees nothing" {
	export MALLOC_ARENA_MAX=16
	start dmprof record -q -o run -- "$DYNAMIC" tops
	dump=$(dmprof ctl "$PID" dump)
	dmprof ctl "$PID" purge
	run ! is_small
	finish
	start "$DYNAMIC" tops
	look
	finish
	for input in "$dump" snap; do
		advice free "$input"
		assert_equal "$ADVICE" "Set MALLOC_MMAP_THRESHOLD_=131072, which fixes the threshold."
	done
	start env MALLOC_MMAP_THRESHOLD_=131072 "$DYNAMIC" tops
	is_small
	finish
}

@test "a static program is sent to a dynamic build, and not from record to snapshot and back" {
	run -126 dmprof record -o run -- "$STATIC" holes
	assert_contains "$output" "linked dynamically against glibc"
	start "$STATIC" holes
	look
	finish
	advice unseen snap
	assert_contains "$ADVICE" "linked dynamically against glibc"
	assert_json found 'any(.findings[]; .topic == "free") and all(.findings[].next[]; test("dmprof (attach|record|ctl)") | not)'
	dmprof record -q -o run -- "$DYNAMIC" holes </dev/null >/dev/null
	dmprof summary --json run >found
	assert_json found 'any(.findings[]; .topic == "largest" and .function)'
}

@test "more dumps are asked for in a way that is not refused" {
	dmprof record -q --no-thread -o run -- true
	run -1 dmprof growth run
	assert_contains "$output" "record without --no-thread"
	assert_lacks "$output" --interval
	start "$STATIC" holes
	look
	run -1 dmprof growth snap
	assert_contains "$output" "dmprof snapshot --interval 0.5 --for 10 PID"
	dmprof snapshot -o snap --interval 0.5 "$PID" 3>&- 9>&- &
	series=$!
	eventually dmprof growth snap
	finish
	wait $series
}

@test "a library's allocator is not sent to dmprof.h, as the program's own is" {
	cc -g -I"$SOURCE/src" -o own "$SOURCE/tests/cli/analysis/private_allocator.c"
	dmprof record -q -o run -- ./own reserved
	advice unseen run
	assert_contains "$ADVICE" dmprof.h
	advice unseen --own elsewhere run
	assert_equal "$ADVICE" "Look for a setting that makes own use malloc."
}

@test "a worker that copies inherited pages gets a finding with no flag" {
	dmprof record -q -o run -- "$DYNAMIC" copies </dev/null >/dev/null
	advice copied run
	# shellcheck disable=SC2016 # The variable is jq's.
	assert_json found '.process as $read | .findings[] | select(.topic == "copied")
		| .function == "load_table" and .process != $read and (.bytes / 1048576 | round) == 16'
	assert_contains "$(eval "$(tail -n 1 <<<"$ADVICE")")" advised.c:
	dmprof record -q -o apart -- "$DYNAMIC" copies advised </dev/null >/dev/null
	advice copied apart
	assert_equal "$ADVICE" ""
}

# usage: assert_queued RUN
assert_queued() {
	local queued
	queued=$(tail -n 1 ready)
	advice hidden "$1"
	# Data that has arrived but is not yet acknowledged is in both queues.
	assert_between "$(jq .kernel.socket_buffers found)" $((queued - queued / 100)) $((queued + queued / 20))
}

@test "socket buffers are in a snapshot, and capping them helps" {
	start "$DYNAMIC" sockets
	look
	assert_queued snap
	assert_contains "$ADVICE" SO_SNDBUF
	finish
	start "$DYNAMIC" sockets advised
	look
	finish
	advice hidden snap
	assert_between "$(jq .kernel.socket_buffers found)" 1 $((2 * MIB))
}

@test "socket buffers are a row of a recording, which leaves the descriptors as they were" {
	grep -q '^Seccomp:.0' /proc/self/status || skip "Unix sockets are not read under a seccomp filter"
	start "$DYNAMIC" sockets
	alone=$(cd "/proc/$PID/fd" && echo *)
	finish
	start dmprof record -q -o run -- "$DYNAMIC" sockets
	assert_queued "$(dmprof ctl "$PID" dump)"
	assert_equal "$(cd "/proc/$PID/fd" && echo *)" "$alone"
	for _ in {1..5}; do dmprof ctl "$PID" dump; done
	finish
	assert_contains "$(dmprof growth run)" "[socket buffers]"
}

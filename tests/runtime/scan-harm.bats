#!/usr/bin/env bats
# A program does not notice a scan, and a scan that cannot be trusted or made is refused.

load ../common
load common
load measure
load scan

# usage: assert_scan_refused REASON
assert_scan_refused() {
	run -1 dmprof ctl "$PID" scan
	assert_contains "$output" "no scan was made, because $1"
}

@test "the program gets no signal, no child, no fork handler and no EINTR" {
	start_resting dmprof record -q -o run -- "$PROGRAMS/scanned" watchful
	for _ in {1..10}; do
		assert_equal "$(meta Lost "$(dmprof ctl "$PID" scan)")" 0
	done
	assert_equal "$(cat "/proc/$PID"/task/*/children)" ""
	stop_resting
	check_dumps
}

@test "nothing is lost, and no signal either, while threads start, end and call realloc" {
	for preload in "${PRELOADS[@]}"; do
		start_resting env LD_PRELOAD="$preload" dmprof record -q -o run --interval 0 -- "$PROGRAMS/scanned" restless
		for _ in $(seq "${SCANS:-10}"); do
			assert_equal "$preload $(meta Lost "$(dmprof ctl "$PID" scan)")" "$preload 0"
		done
		stop_resting
	done
}

@test "a copy that waits for a lock of the allocator is replaced, but not for ever" {
	cat >locked.c <<-'END'
		#include <pthread.h>
		#include <sys/stat.h>
		#include <unistd.h>
		static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
		static pid_t program;
		__attribute__((constructor)) static void start(void) { program = getpid(); pthread_mutex_lock(&held); }
		/* Each of the first seven copies makes a folder, and then waits for the lock. */
		size_t malloc_usable_size(void *block) {
			for (char name[] = "1"; program && getpid() != program && *name <= '7'; ++*name)
				if (mkdir(name, 0700) == 0) pthread_mutex_lock(&held);
			return 0;
		}
	END
	cc -shared -fPIC -pthread -o locked.so locked.c
	start_resting dmprof record -q -o run --interval 0 -- env LD_PRELOAD="$RUNTIME $PWD/locked.so" "$PROGRAMS/scanned" watchful
	assert_scan_refused "its allocator was locked each time"
	has_files 5 '[1-7]'
	assert_equal "$(meta Lost "$(dmprof ctl "$PID" scan)")" 0
	has_files 7 '[1-7]'
	assert_equal "$(cat "/proc/$PID"/task/*/children)" ""
	stop_resting
}

@test "a process whose main thread has ended is scanned" {
	start_resting dmprof record -q -o run -- "$PROGRAMS/scanned" without-main
	assert_equal "$(meta Lost "$(dmprof ctl "$PID" scan)")" 0
	stop_resting
}

@test "without memory, the scan is refused and recording goes on" {
	start_resting dmprof record -q -o run --interval 0 -- "$PROGRAMS/scanned" cramped
	assert_scan_refused "the process that searched ran out of memory"
	assert_equal "$(meta Coverage "$(dmprof ctl "$PID" dump)")" exact
	stop_resting
	run -1 dmprof leaks run
	assert_contains "$output" "ran out of memory"
}

@test "a filter that kills for ptrace, or refuses it, costs only the scan" {
	for filter in "allow $SOURCE/tests/runtime/system-service.txt" "refuse ptrace"; do
		start_resting "$PROGRAMS/filter" "${filter%% *}" "${filter#* }" dmprof record -q -o run --leaks -- \
			"$PROGRAMS/scanned" watchful
		assert_scan_refused "its threads cannot be paused: a seccomp filter forbids ptrace"
		stop_resting
		# One thread is left at the end, and needs no pausing.
		assert_equal "$(dmprof leaks --json run | jq .lost)" 0
		rm -r run
	done
	assert_equal "$(ls)" ""
}

@test "a process that is being traced is refused" {
	start_resting strace -f -o /dev/null -e trace=none dmprof record -q -o run -- "$PROGRAMS/scanned" watchful
	assert_scan_refused "its threads cannot be paused: it is being traced already"
	stop_resting
}

@test "a recording that is sampled, or was ever paused, is refused" {
	start_resting dmprof record -q -o run --sample 64K -- "$PROGRAMS/scanned" watchful
	assert_scan_refused "the recording is sampled"
	stop_resting
	start_resting dmprof record -q -o paused --leaks -- "$PROGRAMS/scanned" watchful
	dmprof ctl "$PID" stop
	dmprof ctl "$PID" start
	assert_scan_refused "blocks went unrecorded"
	stop_resting
	run -1 dmprof leaks paused
	assert_contains "$output" "no scan was made, because blocks went unrecorded"
	for option in --sample=64K --paused; do
		run -2 dmprof record --leaks $option -- true
		assert_contains "$output" "a scan must know every block"
	done
}

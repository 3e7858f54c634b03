#!/usr/bin/env bats
# snapshot --heap changes nothing in its process, and keeps none of its data.

load heap

# A library's share changes with whatever else runs, so only the process's own Pss is compared.
weigh() {
	awk '/^(Rss|Pss_Anon|Swap):/ { printf "%s %s ", $1, $2 }' "/proc/$1/smaps_rollup"
}

@test "RSS and Pss are unchanged, in a forked worker and in its parent" {
	start_resting "$HEAPS" forked
	parent=$(awk '/^PPid:/ { print $2 }' "/proc/$PID/status")
	before="$(weigh "$PID") $(weigh "$parent")"
	for pause in 60 0.00001; do
		dmprof snapshot --heap --max-pause $pause --tree -o run "$parent"
		assert_equal "$(weigh "$PID") $(weigh "$parent")" "$before"
	done
	assert_equal "$(meta HeapGraph run/*.heap | sort | xargs)" "paused paused running running"
	assert_ends_intact
}

@test "no file is left with the program's data, even if the command is killed" {
	start_resting "$HEAPS" fill 1000 100008
	mkdir temporary
	export TMPDIR=$PWD/temporary
	dmprof snapshot --heap --max-pause 60 -o run "$PID"
	dmprof report -o page.html run
	report_data page.html >page.json
	strace -o /dev/null -e inject=getrandom,flock:signal=KILL dmprof snapshot --heap -o killed "$PID" || true
	assert_equal "$(ls -A temporary)" ""
	run -1 grep -rla -D skip sesame .
	assert_ends_intact
}

@test "a process is let go if the command is killed while it copies" {
	start_resting "$HEAPS" busy
	run -137 strace -f -o /dev/null -e inject=process_vm_readv:signal=KILL \
		dmprof snapshot --heap --max-pause 60 -o run "$PID"
	assert_ends_intact
}

@test "a stopped process stays stopped" {
	start_resting "$HEAPS" fill 1000 200
	kill -STOP "$PID"
	wait_until grep -q '^State:.T' "/proc/$PID/status"
	dump=$(dmprof snapshot --heap -o run "$PID")
	assert_equal "$(meta HeapGraph "$dump")" paused
	wait_until grep -q '^State:.T' "/proc/$PID/status"
	kill -CONT "$PID"
	assert_ends_intact
}

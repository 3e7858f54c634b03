#!/usr/bin/env bats
# Finding a run, a process and a dump.

load ../../common
load ../fixtures

# usage: chosen_dump ARGUMENT...
chosen_dump() {
	dmprof summary --json "$@" | jq -r .dump
}

# The same with what goes to stderr, but for the warning that the fixture has no binary.
chosen_with_notes() {
	chosen_dump "$@" 2>&1 | grep -v '^dmprof: warning: /opt/server/bin/server: '
}

# usage: copy_run OLD-PREFIX NEW-PREFIX
copy_run() {
	for file in "$1".*; do
		cp "$file" "$2${file#"$1"}"
	done
}

@test "among several processes, the highest peak is read and named" {
	assert_equal "$(chosen_dump format1 2>note)" format1/server.77.0002.heap
	assert_contains "$(cat note)" "reading server.77"
}

@test "the peak leaves the profiler's own memory out" {
	sed -i "s/^Profiler: .*/Profiler: $((20 << 20))/" format1/server.77.0002.heap
	assert_equal "$(chosen_dump format1)" format1/server.77.0001.heap
}

@test "--process takes a pid, a name or both" {
	for process in 78 worker worker.78; do
		assert_equal "$(chosen_with_notes --process "$process" format1)" format1/worker.78.0001.heap
	done
	assert_equal "$(chosen_dump --process 1234 chromium/)" chromium/app.01234.0002.heap
	assert_refuses 1 'format1: no process "79"; there is server.77, worker.78' \
		stacktrace --process 79 format1
}

@test "a name covers NAME-2 of the same pid, but not another program's NAME-14" {
	copy_run format1/server.77 format1/worker-14.99
	assert_equal "$(chosen_dump --process worker format1)" format1/worker.78.0001.heap
	copy_run format1/server.77 format1/worker-2.78
	assert_equal "$(chosen_dump --process worker format1)" format1/worker-2.78.0002.heap
}

@test "--at takes peak, first, last or a number" {
	for at in first:1 1:1 0001:1 last:2 peak:2; do
		assert_equal "$(chosen_dump --at "${at%:*}" chromium)" "chromium/app.01234.000${at#*:}.heap"
	done
	assert_refuses 1 'chromium/app.01234: no dump 3; the first is 1 and the last 2' \
		stacktrace --at 3 chromium
	assert_refuses 2 "--at takes peak, first, last, scan or a dump's number, not \"top\"" \
		stacktrace --at top chromium
}

@test "choosing reads no more of a dmprof dump than its META" {
	sed -i 's/^STACKTRACES:/&\ngarbage/' format1/server.77.0001.heap
	assert_equal "$(chosen_with_notes --process 77 format1)" format1/server.77.0002.heap
}

@test "a run is read while it is being recorded" {
	head -c 100 format1/server.77.0002.heap >format1/.server.77.0003.heap
	echo '8 malloc 0x401050' >format1/server.77.0003.buckets
	echo '1 mmap 0x1' >format1/new.79.0001.buckets
	assert_equal "$(chosen_with_notes --process 77 --at last format1)" format1/server.77.0002.heap
}

@test "gaps in the numbers are read past, with a warning" {
	cp -p chromium/app.01234.0002.heap chromium/app.01234.0005.heap
	mv chromium/app.01234.0002.buckets chromium/app.01234.0005.buckets
	dmprof csv -p text chromium >found 2>warnings
	assert_equal "$(column_of tc-parser <found)" "3.00000 6.00000 6.00000"
	assert_contains "$(cat warnings)" "chromium/app.01234.0003.heap and 1 more are missing"
	assert_contains "$(cat warnings)" "chromium/app.01234.0002.buckets and 2 more are missing"
}

@test "a missing .names or .stacks file is a warning that says what it costs" {
	dmprof record -q -o run -- sqlite3 :memory: 'select length(randomblob(50000000))' >/dev/null
	rm run/*.0001.stacks
	run dmprof export folded -p ledger --value allocated -o found run
	assert_contains "$output" ".0001.stacks"
	assert_contains "$output" "what was ever allocated comes out too low"
	rm format1/server.77.0002.names
	run dmprof summary -p ledger format1/server.77.0002.heap
	assert_contains "$output" "modules, threads and contexts may lack names"
}

@test "a run need not start at 1, and may pass 9999" {
	for suffix in heap buckets; do
		mv "chromium/app.01234.0001.$suffix" "chromium/app.01234.9999.$suffix"
		mv "chromium/app.01234.0002.$suffix" "chromium/app.01234.10000.$suffix"
	done
	assert_prints chromium.csv csv chromium/app.01234.9999.heap 2>warnings
	assert_equal "$(cat warnings)" ""
}

@test "a dump in the current folder, and one that has been renamed" {
	cd chromium
	assert_prints chromium.stacktrace stacktrace app.01234.0002.heap
	cp app.01234.0002.heap saved.txt
	assert_equal "$(dmprof csv -p text saved.txt | column_of total)" 19.00000
}

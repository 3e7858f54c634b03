#!/usr/bin/env bats
# dmprof phases, on a fixture with spans added and on a real program.

load ../../common
load ../fixtures

LAST=format1/server.77.0002.heap

add_spans() {
	sed -i '/^END:/d' $LAST
	cat >>$LAST <<-EOF
		SPANS:
		2 1000 5000000 5000000 0 9000 12000 -2048 0
		1 4 8000000000 2000000000 6000000000 3000000000 3000000000 1048576 52428800 3145728
		WAITS:
		1 4 1000000000 lock
		1 8 5000000000 socket
		END:
	EOF
	cat >format1/server.77.events <<-'EOF'
		dmprof events 1
		checkpoint 100000000 1000 8192 0 early
		checkpoint 200000000 3048 4096 1 start
		slice 77 1 2 1
		checkpoint 300000000 1000 4096 18446744073709551615 "a"\x0a\x1b[2J
		checkpoint 400000000 1000 4096 3 start
	EOF
}

@test "spans with the slowest first, then waits, then checkpoints" {
	add_spans
	assert_prints phases.txt phases --process server format1
}

@test "--json" {
	add_spans
	dmprof phases --json --process server format1 >found
	jq -e '.rows[1] == {name: "request/parse", task: false, count: 1000, total_seconds: 0.005,
		running_seconds: 0.005, waiting_seconds: 0, mean_seconds: 5e-6, p99_seconds: 9e-6,
		longest_seconds: 12e-6, retained: -2048, peak_heap: null, peak_rss: null, waits: []}' found
	jq -e '.rows[0] | [.name, .task, .running_seconds, .peak_heap, .peak_rss, .waits[].name]
		== ["request", true, 2, 3145728, 52428800, "socket", "lock"]' found
	assert_equal "$(jq -c '[.checkpoints[] | [.call, .heap_change, .rss_change]]' found)" \
		'[[0,null,null],[1,2048,-4096],[1,-2048,0],[2,0,0]]'
}

@test "--jsonl has exactly its keys, and call goes up at each start" {
	add_spans
	dmprof phases --jsonl --process server format1 >found
	diff -u - found <<-'EOF'
		{"ev":"phase","call":0,"label":"early","heap":1000,"rss":8192,"extra":0}
		{"ev":"phase","call":1,"label":"start","heap":3048,"rss":4096,"extra":1}
		{"ev":"phase","call":1,"label":"\"a\"\n\u001B[2J","heap":1000,"rss":4096,"extra":18446744073709551615}
		{"ev":"phase","call":2,"label":"start","heap":1000,"rss":4096,"extra":3}
	EOF
}

@test "--at picks an earlier dump, which has no spans" {
	add_spans
	assert_equal "$(dmprof phases --json --at 1 --process server format1 | jq -c .rows)" "[]"
	assert_contains "$(dmprof phases chromium)" "There are none."
}

@test "a task that has not ended still shows its waits" {
	add_spans
	sed -i '/^1 4 8000000000 /d' $LAST
	assert_contains "$(dmprof phases $LAST)" "request: socket"
	assert_equal "$(dmprof phases --json $LAST | jq -c '.rows[1] | [.name, .count]')" '["request",0]'
}

@test "every form says that events were dropped" {
	add_spans
	sed -i 's/^Format: 1$/&\nDroppedSlices: 12\nDroppedCheckpoints: 3/' $LAST
	assert_contains "$(dmprof phases $LAST)" "12 single spans and 3 checkpoints were dropped"
	assert_equal "$(dmprof phases --json $LAST | jq -c .dropped)" '{"spans":12,"checkpoints":3}'
	assert_contains "$(dmprof phases --jsonl $LAST 2>&1 >/dev/null)" "3 checkpoints were dropped"
}

@test "a last event with no line break is whole once the run has ended" {
	add_spans
	printf 'checkpoint 500000000 1000 4096 4 last' >>format1/server.77.events
	last_label() { dmprof phases --jsonl $LAST | jq -rs '.[-1].label'; }
	sed -i 's/^Reason: .*/Reason: time/' $LAST
	assert_equal "$(last_label)" start
	sed -i 's/^Reason: .*/Reason: exit/' $LAST
	assert_equal "$(last_label)" last
}

@test "bad input and usage" {
	add_spans
	assert_refuses 2 "--json does not go with --jsonl" phases --json --jsonl $LAST
	echo "checkpoint 1 2 x 4 label" >>format1/server.77.events
	assert_refuses 1 'format1/server.77.events:7: expected a size, found "x"' phases $LAST
	sed -i 's/^2 1000 /9 1000 /' $LAST
	assert_refuses 1 "$LAST: context 9 is in no .names file" phases $LAST
}

@test "a real program" {
	cc -I"$SOURCE/src" -o spans "$SOURCE/tests/cli/analysis/spans.c"
	dmprof record -q -o run -- ./spans
	dmprof phases --json run >found
	assert_equal "$(jq -c '[.rows[] | [.name, .count, .retained]] | .[0], sort[1:]' found)" \
		'["call",2,2097152]'$'\n''[["call/load",2,2097152],["call/save",2,0]]'
	jq -e '.rows[] | select(.task).waits[] | select(.name == "disk")
		| .count == 2 and .total_seconds >= 0.04' found
	assert_equal "$(jq -c '[.checkpoints[] | select(.label == "loaded") | [.call, .heap_change, .extra]]' found)" \
		'[[1,1048576,7],[2,1048576,7]]'
}

#!/usr/bin/env bats
# No all-clear goes further than its evidence: "nothing is lost", a passed budget, exact coverage.

load ../../common
load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	local program=$SOURCE/tests/cli/advice/unseen.c
	cc -g -o plain "$program"
	copy_jemalloc_with_prefix prefixed.a
	cc -g -DALLOCATE=_rjem_malloc -o built-in "$program" prefixed.a -lm -pthread
	strip -o stripped built-in
	cc -o confine "$SOURCE/tests/allocators/programs/no_writable_code.c" -lseccomp
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	echo '{"lost": "64K"}' >lost.json
}

# usage: record PROGRAM ARGUMENT [LAUNCHER...]
record() {
	rm -rf run
	"${@:3}" dmprof record -q --leaks -o run -- "$BATS_FILE_TMPDIR/$1" "$2"
}

# Every output of the run names the memory that its scan did not judge. usage: assert_unjudged PLACE
assert_unjudged() {
	run -0 dmprof leaks run
	assert_lacks "$output" "nothing is lost"
	assert_contains "$output" "$1"
	for reader in leaks 'leaks --process all' summary; do
		# shellcheck disable=SC2086 # They are several words.
		dmprof $reader --json run >found
		PLACE=$1 assert_json found 'any(.findings[]; .topic == "unseen" and (.text | test("cannot tell") and contains(env.PLACE)))'
	done
}

# usage: assert_not_judged BUDGET PLACE [OPTION...]
assert_not_judged() {
	run -1 dmprof check "${@:3}" "$1" run
	assert_contains "$output" "cannot be judged"
	assert_contains "$output" "$2"
	dmprof check --json --allow-incomplete "${@:3}" "$1" run >found
	assert_json found '.rows[0] | .judged == false and .unseen > 0'
}

@test "an unhooked jemalloc gives no all-clear, with or without symbols, and the advised builds show the leak" {
	for program in built-in stripped; do
		record $program allocator "$BATS_FILE_TMPDIR/confine" fail
		assert_unjudged "the jemalloc that is built into $program"
		assert_not_judged lost.json jemalloc
		dmprof summary --json run >found
		assert_json found '.coverage == "partial" and .unseen >= 40000000 and .unseen < 64000000'
		assert_json found '[.findings[].next[]] | any(test("that uses the system.s malloc")) and all(test("dmprof.h") | not)'
	done
	for program in plain built-in; do
		record $program allocator
		run -3 dmprof check lost.json run
		assert_contains "$output" "38.1 MiB  parse_requests"
		dmprof summary --json run >found
		assert_json found '.coverage == "exact" and (has("unseen") | not)'
	done
}

@test "a budget that holds even with the unseen memory passes, and one that is broken is broken" {
	record stripped allocator
	echo '{"lost": "100M", "limits": {"total": "100M", "sqlite": "100M"}}' >budget.json
	run -0 dmprof check budget.json run
	echo '{"lost": "64K", "limits": {"total": "1M"}}' >budget.json
	run -3 dmprof check budget.json run
	assert_contains "$output" "lost may be over its budget"
	echo '{"limits": {"sqlite": "1M"}}' >budget.json
	assert_not_judged budget.json jemalloc
	mv run large
	record plain child
	mv run small && mv large run
	echo '{"increase": {"sqlite": "1M"}}' >budget.json
	assert_not_judged budget.json jemalloc --base small
	run -0 dmprof check --base run budget.json run
}

@test "the chunks of an allocator of the program's own" {
	record plain chunks
	assert_unjudged "39.0 MiB in memory that map mapped"
	assert_not_judged lost.json "map mapped"
}

@test "one buffer is mentioned, but is no block and so passes a budget for lost blocks" {
	record plain buffer
	assert_unjudged "16.0 MiB in memory that map mapped"
	run -0 dmprof check lost.json run
}

@test "a child's lost blocks" {
	record plain child
	run -0 dmprof leaks run
	assert_lacks "$output" "nothing is lost"
	dmprof leaks --json run >found
	assert_json found '.lost == 0 and (.findings[0] | .topic == "lost" and .bytes >= 799200 and .bytes <= 800000)'
	assert_contains "$(eval "$(jq -r '.findings[0].next[0]' found)")" unseen.c:
	run -3 dmprof check lost.json run
	assert_contains "$output" "against $(jq -r '.findings[0].process' found)"
	parent=$(dmprof summary --json run | jq .pid)
	run -0 dmprof check --process "$parent" lost.json run
	run -0 dmprof leaks --process "$parent" run
	assert_contains "$output" "nothing is lost"
}

@test "a V8 heap" {
	dmprof record -q --leaks -o run -- node -e 'globalThis.kept = Array.from({ length: 500000 }, (_, i) => ({ i }))'
	assert_unjudged "[V8 heap]"
	assert_not_judged lost.json "[V8 heap]"
}

@test "Python's containers" {
	dmprof record -q --leaks -o run -- /usr/bin/python3 -c 'import ctypes
ctypes.pythonapi.Py_IncRef(ctypes.py_object([str(i) * 20 for i in range(100000)]))'
	assert_unjudged "Python's containers"
	assert_not_judged lost.json "Python's containers"
}

@test "a snapshot can pass a total, but not a component" {
	start "$BATS_FILE_TMPDIR/plain" container
	dmprof snapshot -o run "$PID"
	finish
	echo '{"limits": {"total": "30M"}}' >budget.json
	run -0 dmprof check budget.json run
	echo '{"limits": {"sqlite": "1M"}}' >budget.json
	assert_not_judged budget.json "blocks that were not recorded"
}

@test "a total is not passed below a peak that no dump caught" {
	record plain buffer
	sed -i '/^HighestRss:/d; /^Ending:/a HighestRss: 104857600' run/*.status
	echo '{"limits": {"total": "30M"}}' >budget.json
	assert_not_judged budget.json "which no dump caught"
}

@test "holders are from the last live scan, and lost blocks from the one at exit" {
	start dmprof record -q --leaks -o run -- "$BATS_FILE_TMPDIR/plain" container
	dmprof ctl "$PID" scan
	finish
	dmprof leaks --json run >found
	assert_json found '.lost == 800 and (.holders[0] | .name == "sessions" and .held == 16777216)'
	dmprof leaks --json --at last run >found
	assert_json found '.lost == 800 and .held < 1000000'
}

@test "a scan at exit says what had been freed by then" {
	dmprof record -q --leaks -o run -- /usr/bin/python3 -c 'kept = [str(i) * 20 for i in range(100000)]'
	dmprof leaks --json run >found
	assert_json found 'any(.findings[]; .topic == "unseen" and .bytes > 10000000 and (.next[0] | test("ctl PID scan")))'
}

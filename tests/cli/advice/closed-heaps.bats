#!/usr/bin/env bats
# An allocator that cannot be hooked is named, and its memory is charged to no function.

load ../../common
load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	copy_jemalloc_with_prefix prefixed.a
	cc -g -o unstripped "$BATS_TEST_DIRNAME/closed.c" prefixed.a -lm -pthread
	strip -o stripped unstripped
	cc -o named "$BATS_TEST_DIRNAME/named.c"
}

# The heap leads, with its 32 MiB and its metadata, and without the program's own mapping.
assert_heap_is_named() {
	for by in function caller caller-source mapping; do
		dmprof summary --json --by $by run >found
		assert_json found '.rows[0] | .name == "[jemalloc heap]" and (.resident / 1048576 | . >= 32 and . < 39)'
	done
	assert_json found '[.findings[].next[]] | any(test("not stripped")) and all(test("dmprof attach|munmap") | not)'
	dmprof export folded -o stacks run
	grep -qx '\[jemalloc heap\] [0-9]*' stacks
}

@test "in a recording" {
	dmprof record -q -o run -- "$BATS_FILE_TMPDIR/stripped" </dev/null
	assert_heap_is_named
	dmprof summary --json --by module --focus 'jemalloc heap' run >found
	assert_json found '[.rows[].name] == ["stripped"]'
}

@test "in a snapshot, and after an attach" {
	start "$BATS_FILE_TMPDIR/stripped"
	dmprof snapshot -o run "$PID"
	assert_heap_is_named
	rm -r run
	dmprof attach -o run --for 0.1 "$PID"
	finish
	assert_heap_is_named
}

@test "a snapshot of a build that has its symbols advises a recording" {
	start "$BATS_FILE_TMPDIR/unstripped"
	dmprof snapshot -o run "$PID"
	finish
	dmprof summary --json run >found
	assert_json found 'any(.findings[]; (.text | contains("[jemalloc heap] of unstripped")) and (.next[0] | contains("why -- COMMAND")))'
	assert_json found '[.findings[].next[]] | all(test("stripped") | not)'
}

@test "the advised setting makes jemalloc write a profile that shows the blocks" {
	dmprof record -q -o run -- "$BATS_FILE_TMPDIR/stripped" </dev/null
	setting=$(dmprof summary --json run | jq -r '.findings[].next[]' | grep -om 1 '[A-Z_]*MALLOC_CONF=[^ .]*')
	env "$setting" "$BATS_FILE_TMPDIR/stripped" </dev/null
	# jemalloc takes some 64 samples.
	assert_between "$(dmprof summary --json jeprof.*.f.heap | jq '.total / 1048576 | round')" 8 80
}

@test "mappings have the names that the program gave them, as the kernel would keep them" {
	dmprof record -q -o run -- "$BATS_FILE_TMPDIR/named" >recorded
	assert_equal "$(<recorded)" "$("$BATS_FILE_TMPDIR/named")"
	dmprof summary --json --at last --by mapping run >found
	assert_equal "$(jq -r '.rows[] | select(.name | startswith("[anon:")) | "\(.name) \(.resident / 1048576)"' found | xargs)" \
		"[anon:outer 9] 9 [anon:partition_alloc] 5 [anon:inner 4] 4 [anon:moved 3] 3"
	dmprof summary --json --at last --by function run >found
	assert_json found '.rows[] | select(.name == "[PartitionAlloc heap]").resident == 5 * 1048576'
}

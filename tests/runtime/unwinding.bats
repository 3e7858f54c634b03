#!/usr/bin/env bats
# Stacks that are hard to walk, each compared with what libgcc's unwinder finds.

load ../common
load common

export DMPROF_CHECK_STACKS=1

# Prints how many of the live bytes have a stack that matches, innermost function first.
# usage: bytes_under PATTERN
bytes_under() {
	jq -n --arg pattern "$1" '{version: "DMPROF_POLICY_1",
		rules: [{name: "found", kind: "heap", stacktrace: $pattern}]}' >policy.json
	dmprof summary --json --by component -p ./policy.json --at last run |
		jq '[.rows[] | select(.name == "found").virtual] | add // 0'
}

# Each case leaves 10,000 bytes.
# usage: assert_stack CASE PATTERN
assert_stack() {
	assert_unharmed -- "$PROGRAMS/unwinding" "$1"
	assert_stacks_agree
	assert_equal "$(bytes_under "leaf middle $2")" 10000
}

@test "C++ exceptions" {
	assert_unharmed -- "$PROGRAMS/operators" exceptions
	assert_stacks_agree
	assert_heap while_unwinding 1000 10000
	assert_heap exceptions 100 100000
}

@test "C++ exceptions and operators in a plugin of a C host" {
	assert_unharmed -- "$PROGRAMS/loader" cxx-plugin
	assert_contains "$(<recorded.out)" "caught bad_alloc"
	assert_stacks_agree
	assert_heap while_unwinding 1000 10000
	assert_heap every_new 8 32640
	assert_heap every_delete 0 0
}

@test "longjmp" {
	assert_stack longjmp 'jumping .*main .*'
}

@test "makecontext stacks with guard pages" {
	assert_stack contexts 'in_coroutine( \S+)?'
}

@test "a stack that ends in a word which is no address of code" {
	# libgcc's unwinder would crash on it.
	DMPROF_CHECK_STACKS=0 assert_unharmed -- "$PROGRAMS/unwinding" sentinel
	assert_live under_sentinel 1 4321
}

@test "a sigaltstack with guard pages" {
	assert_stack alternate-stack 'in_handler .* alternate_stack .*main .*'
}

@test "alloca, also in a realigned frame" {
	assert_stack alloca '((with_alloca )+|realigned )allocas .*main .*'
}

@test "assembly with no unwind data and wild frame pointers" {
	assert_stack assembly 'bare_call.*'
}

@test "generated code with wild frame pointers" {
	assert_stack generated '.*'
}

@test "generated code whose unwind data is registered" {
	assert_stack registered '.* registered .*'
}

@test "assembly that switches to the very top of another stack" {
	assert_stack switched 'switch_call'
}

@test "code with no unwind data is passed by its frame pointer" {
	assert_stack guessed 'framed_call below_guess guessed .*main .*'
}

@test "a frame of 100 KiB" {
	assert_stack large-frames 'large_frames .*main .*'
}

@test "recursion past the depth limit is marked as cut" {
	assert_stack deep '.*'
	assert_equal "$(bytes_under 'leaf middle (recurse ){510}\[cut\]')" 5000
	assert_equal "$(bytes_under 'leaf middle (recurse ){101}deep .*main .*')" 5000
}

@test "real programs" {
	# shellcheck disable=SC2016
	assert_unharmed -- perl -e 'my %seen = map { $_ => [$_] } 1 .. 3000; print scalar keys %seen'
	assert_unharmed -- /usr/bin/python3 -c 'import decimal, json; print(json.dumps(list(range(9))))'
	assert_unharmed -- sqlite3 :memory: 'create table t(a); insert into t values (1); select * from t'
	assert_stacks_agree
}

@test "a compiler's deep stacks" {
	assert_unharmed -- clang++ -fsyntax-only -x c++ -include cstddef /dev/null
	assert_stacks_agree
}

@test "frame pointers are followed in a program that has a malloc of its own" {
	cc -D_GNU_SOURCE -O1 -fno-builtin -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -pthread \
		-o framed "$SOURCE/tests/runtime/programs/own_malloc.c"
	dmprof record -q -o run -- ./framed use
	run -0 dmprof stacktrace "$(last_dumps | head -n 1)"
	assert_contains "$output" "map_heap take "
}

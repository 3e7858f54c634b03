#!/usr/bin/env bats
# Real programs: next to nothing of them is left unexplained.

load ../common
load common
load measure

WORKLOADS=$SOURCE/tests/bench/workloads

# usage: assert_explained [SUMMARY-ARGUMENT...]
assert_explained() {
	assert_between "$(dmprof summary --json "$@" | jq '
		([.rows[] | select(.name == "unknown" or .name == "heap-other").resident] | add // 0)
		* 10000 / .total | floor')" 0 99 && assert_rows_add_up "$@"
}

@test "without script frames, python3's arenas are charged to the stacks that mapped them" {
	record --no-script-frames -- /usr/bin/python3 "$WORKLOADS/dicts.py"
	assert_explained run
	assert_between "$(figure resident kind,component 'mmap|python' run)" $((25 * MIB)) $((80 * MIB))
}

@test "python3's objects are its heap" {
	record -- /usr/bin/python3 "$WORKLOADS/dicts.py"
	assert_explained run
	assert_between "$(figure resident kind,component 'heap|python' run)" $((25 * MIB)) $((80 * MIB))
}

@test "node with a million objects" {
	record -- node -e 'globalThis.kept = Array.from({ length: 1e6 }, (_, id) => ({ id, name: "n" + id }))'
	assert_explained run
	assert_between "$(figure resident kind,component 'mmap|v8' run)" $((50 * MIB)) $((250 * MIB))
}

@test "redis-server with a million keys" {
	start_redis
	redis debug populate 1000000
	stop_redis
	check_dumps
	assert_explained run
	assert_between "$(figure blocks kind heap run)" 2700000 3100000
}

@test "clang, through all six classic commands" {
	record -- clang++ -std=c++17 -fintegrated-cc1 -fsyntax-only "$WORKLOADS/headers.cpp"
	assert_explained run
	assert_contains "$(dmprof csv -p l1 run | head -n 1)" ,llvm,
	assert_between "$(dmprof json -p l1 run | jq '[.policies.l1.snapshots[].llvm] | max')" \
		$((100 * MIB)) $((300 * MIB))
	assert_contains "$(dmprof list -p l1 run)" llvm
	assert_contains "$(dmprof expand run l1 llvm 2)" clang::
	assert_contains "$(dmprof pprof run l1 | sed -n 1p)" '@ heapprofile'
	assert_between "$(dmprof stacktrace run | grep -c clang::Sema::)" 1000 100000
}

@test "every stack agrees with libgcc's on real programs" {
	local dump command commands=(
		"/usr/bin/python3 -c 'import json, decimal; json.loads(json.dumps(list(range(9999))))'"
		"sqlite3 :memory: 'CREATE TABLE t AS SELECT hex(value) FROM generate_series(1, 9999)'"
		"perl -e 'my %h = map { \$_ => [\$_] } 1 .. 9999'"
		"echo '#include <utility>' | clang++ -fintegrated-cc1 -fsyntax-only -x c++ -"
		"node -e 'JSON.stringify(Array.from({ length: 9999 }, String))'"
	)
	for command in "${commands[@]}"; do
		DMPROF_CHECK_STACKS=1 PYTHONMALLOC=malloc record --interval 0 -- bash -c "$command"
		dump=$(dmprof summary --json --at last run | jq -r .dump)
		assert_between "$(meta CheckedStacks "$dump")" 1000 10000000
		assert_equal "$(meta DifferingStacks "$dump")" 0
	done
}

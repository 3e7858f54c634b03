#!/usr/bin/env bats
# What attach records, and how it ends.

load ../common
load ../runtime/common
load ../runtime/measure
load attach

# usage: ending [SUMMARY-ARGUMENT...]
ending() {
	dmprof summary --json "$@" run 2>/dev/null | jq -r .ending
}

@test "new blocks have stacks and earlier ones have none, under each allocator" {
	for allocator in "${ALLOCATORS[@]}"; do
		echo "$allocator"
		rm -rf run
		start_resting env LD_PRELOAD="$allocator" "$PROGRAMS/obedient"
		start_attach
		ask leak all libc load
		assert_kernel_total "$(dmprof ctl "$PID" dump)"
		stop_attach
		stop_resting
		dmprof summary --json --at last --by kind,caller run >summary.json
		assert_equal "$(jq -r '[.rows[] | select(.name == "heap").rows[]
			| select(.name | test("^(leak|use_all|through_libc|in_.*_plugin|before_attaching)"))
			| "\(.name) \(.blocks) \(.virtual)"] | sort | join(", ")' summary.json)" \
			"in_first_plugin 1 5000, in_second_plugin 1 5000, leak 100 1000000, through_libc 1 5000, use_all 4 4000"
		assert_equal "$(jq '.rows[] | select(.name == "mmap").rows[] | select(.name == "use_all").resident' summary.json)" "$MIB"
		# Another allocator's earlier mappings cannot be told from the program's own.
		assert_between "$(jq --arg other "${allocator:+unknown}" '[.rows[]
			| select(.name == "heap-other" or .name == $other).resident] | add' summary.json)" $((9 * MIB)) $((20 * MIB))
		check_dumps
	done
}

@test "detaching leaves calls, threads, signals and descriptors as they were, and attaching again works" {
	start_resting "$PROGRAMS/obedient"
	ask bindings
	before=$(outward_state)
	for round in 1 2; do
		rm -rf run
		start_attach
		ask bindings leak
		run ! has_outward_state "$before"
		if [ $round = 1 ]; then stop_attach; else dmprof ctl "$PID" detach && wait "$ATTACH"; fi
		assert_contains "$(<attach.err)" "next: dmprof growth run"
		wait_until has_outward_state "$before"
		ask bindings leak
		assert_live leak 100 1000000
		assert_equal "$(ending)" stopped
	done
	assert_equal "$(grep bindings ready | awk '!seen[$0] { seen[$0] = ++count } { print seen[$0] }' | xargs)" "1 2 1 2 1"
	stop_resting
}

@test "a forked child is recorded, and both detach when attach is killed" {
	start_resting "$PROGRAMS/obedient"
	start_attach
	ask fork
	child=$(pgrep -P "$PID")
	assert_live in_child 1 7000 "$(dmprof ctl "$child" dump)"
	kill -KILL "$ATTACH"
	wait_until is_detached
	wait_until is_detached "$child"
	assert_equal "$(ending --process "$PID") $(ending --process "$child")" "stopped stopped"
	in_time dmprof attach -q -o again --for 0.01 "$child"
	stop_resting
	check_dumps
}

@test "attach ends with the process, and the run says how that ended" {
	local how
	for how in exit:0 crash:134 exec:0; do
		rm -rf run
		start_resting "$PROGRAMS/obedient"
		start_attach
		ask leak
		[ "${how%:*}" = exit ] || echo "${how%:*}" >&9
		stop_resting || assert_equal $? "${how#*:}"
		wait "$ATTACH"
		assert_equal "$(ending)" "$(sed 's/:.*//; s/crash/signal/' <<<$how)"
		assert_live leak 100 1000000
	done
}

@test "sampling, and ctl's stop and start" {
	start_resting "$PROGRAMS/obedient"
	start_attach --sample 16K
	ask leak leak leak leak leak leak leak leak
	dmprof ctl "$PID" stop
	ask leak leak leak leak leak leak leak leak
	dmprof ctl "$PID" start
	ask leak leak
	stop_attach
	stop_resting
	assert_equal "$(meta SampleBytes "$(last_dumps)")" 16384
	assert_between "$(figure virtual kind,function 'heap|leak')" 7000000 13000000
}

@test "whole pages that were freed before or after attaching are heap-free" {
	start_resting "$PROGRAMS/arenas" mixed
	read -r freed glibc_free < <(tail -n 1 ready)
	in_time dmprof attach -q -o run --for 0.01 "$PID"
	stop_resting
	assert_between "$(figure resident kind heap-free)" $((freed * 95 / 100)) "$glibc_free"

	rm -rf run
	start_resting "$PROGRAMS/obedient"
	start_attach
	ask leak free
	stop_attach
	stop_resting
	assert_between "$(figure resident kind heap-free)" $((9 * MIB)) $((10 * MIB))
	assert_between "$(figure resident kind heap-other)" 0 $((MIB / 2))
}

@test "a paused recording is started, and is paused again afterwards" {
	start_resting dmprof record -q -o own --paused -- "$PROGRAMS/obedient"
	ask leak
	start_attach
	ask leak
	stop_attach
	ask leak
	assert_live leak 100 1000000 run
	assert_live leak 100 1000000 "$(dmprof ctl "$PID" dump)"
	stop_resting
}

@test "a process that has the library and writes no run begins one" {
	start_resting env LD_PRELOAD="$RUNTIME" "$PROGRAMS/obedient"
	# Its frees are always seen, so the second run still knows the blocks of the first.
	for blocks in 100 200; do
		rm -rf run
		start_attach
		ask leak
		stop_attach
		ask leak
		is_detached
		assert_live leak $blocks $((blocks * 10000))
	done
	stop_resting
}

@test "Python's lines are named, and detaching gives it back its allocator and its types" {
	start_resting /usr/bin/python3 "$SOURCE/tests/runtime/python/obedient.py"
	ask hooks
	for _ in 1 2; do
		rm -rf run
		start_attach
		ask hooks leak
		stop_attach
		ask hooks leak
		assert_equal "$(dmprof summary --json --at last --by caller-source run |
			jq '.rows[] | select(.name | endswith("obedient.py:12")).blocks | . >= 20000 and . < 20010')" true
	done
	assert_equal "$(grep hooks ready | xargs)" "0 hooks 6 hooks 0 hooks 6 hooks 0 hooks"
	stop_resting
}

#!/usr/bin/env bats
# dmprof's own memory stays bounded, and the reports say what that cost. guest.bats has the cgroups.

load ../common
load common
load measure

# Prints the dumps in which dmprof holds more than 16 MiB plus a quarter of the program's highest.
dumps_over_bound() {
	awk '$1 == "Total:" { total = $2 }
	     $1 == "Profiler:" { if (total - $2 > most) most = total - $2
	                         if ($2 > 16 * 1048576 + most / 4) print FILENAME }' run/*.heap
}

findings() {
	dmprof summary --json "$@" | jq -r '.findings[].text'
}

@test "new stacks without end stay within the bound, with or without a thread, and leaks are named" {
	for option in --no-thread --interval=0.05; do
		rm -rf run
		dmprof record -q -o run "$option" -- "$PROGRAMS/endless" stacks 1000 1000
		assert_equal "$(dumps_over_bound)" ""
		assert_heap late_leak 500 5000000
		read -r blocks _ < <(row_of heap remember_node)
		assert_between "$blocks" 6000 6500
		assert_contains "$(findings run)" "new stacks kept only their innermost frames"
	done
	check_dumps run
	assert_contains "$(dmprof why --json run | jq -r '.findings[] | select(.topic == "grows").text')" remember_node
}

@test "--sample 1 lifts the bound, and only such a run can pass a budget on an outer caller" {
	echo '{"version": "DMPROF_POLICY_1", "rules": [{"name": "rounds", "stacktrace": ".* stacks .*"}]}' >outer.json
	echo '{"limits": {"rounds": "6M"}}' >tight.json
	echo '{"limits": {"rounds": "60M", "total": "60M"}}' >ample.json
	dmprof record -q -o run --sample 1 -- "$PROGRAMS/endless" stacks 400 0
	[ -n "$(dumps_over_bound)" ]
	assert_lacks "$(findings run)" "less detail"
	run -3 dmprof check -p ./outer.json tight.json run

	dmprof record -q -o bounded -- "$PROGRAMS/endless" stacks 400 0
	run -1 dmprof check -p ./outer.json tight.json bounded
	assert_contains "$output" "stacks that it shortened"
	dmprof check -p ./outer.json ample.json bounded
}

@test "a short Python stack keeps the user's line, however deep in a library it ends" {
	dmprof record -q -o run -- /usr/bin/python3 "$SOURCE/tests/runtime/python/copies.py"
	assert_equal "$(dumps_over_bound)" ""
	assert_contains "$(findings run)" "new stacks kept only their innermost frames"
	assert_between "$(figure resident caller remember --at last run)" 4400000 5400000
}

@test "a leak below a recursion is one place, though its short stacks end inside the recursion" {
	dmprof record -q -o run -- /usr/bin/python3 "$SOURCE/tests/runtime/python/evaluator.py"
	assert_contains "$(findings run)" "new stacks kept only their innermost frames"
	assert_equal "$(findings run | grep -c 'audit at evaluator.py:20.* holds')" 1
}

@test "when short stacks are not enough, blocks are sampled, also those that were recorded" {
	DMPROF_SEED=1 start_resting dmprof record -q -o run --interval 0.1 -- "$PROGRAMS/endless" crowd 2500 60
	wait_until grep -q '^SampledSince:' -r run --include='*.heap'
	stop_resting
	assert_equal "$(meta Coverage run/*.heap | uniq | xargs)" "exact sampled"
	assert_contains "$(findings --at last run)" "blocks were sampled about every 512.0 KiB"
	# The blocks ask for 45 MiB, and five standard deviations are 24 MiB.
	read -r _ bytes _ < <(row_of heap build_list)
	assert_between "$bytes" $((21 * MIB)) $((69 * MIB))
	echo '{"version": "DMPROF_POLICY_1", "rules": [{"name": "list", "stacktrace": "build_list .*"}]}' >list.json
	echo "{\"at\": \"last\", \"limits\": {\"list\": $((bytes + MIB))}}" >budget.json
	run -1 dmprof check -p ./list.json budget.json run
	assert_contains "$output" "a heap that it only sampled"
	check_dumps run
}

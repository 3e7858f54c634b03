#!/usr/bin/env bats
# The runtime's memory, disk and system calls stay small on the programs that tempt them to grow.

load ../common
load common
load measure

@test "a deep recursive parser costs little, and later stacks still have names" {
	DMPROF_CHECK_STACKS=1 record -- "$PROGRAMS/costly" parser
	assert_between "$(profiler_kib)" 0 32768
	assert_between "$(du -sk run | cut -f 1)" 0 32768
	assert_live afterwards 1 12345
	assert_stacks_agree
	assert_equal "$(figure allocations function parse_value --value allocations run)" 50020
}

@test "blocks of some KiB cost under 2% of their size" {
	record -- "$PROGRAMS/costly" kib-blocks
	assert_between "$(profiler_kib)" 0 $((50000 * 4000 / 1024 / 50))
	assert_equal "$(figure blocks kind heap)" 50001
}

@test "a child that exits at once writes no copy of its parent's many stacks, and is no gap" {
	record --interval 0 -- "$PROGRAMS/costly" children
	has_files 3 'run/*.status'
	has_files 2 'run/*.0001.heap'
	assert_equal "$(dmprof summary --json run | jq -c '[.processes[].ending] | unique')" '["exit"]'
	echo '{"limits": {"total": "1G"}}' >budget.json
	dmprof check budget.json run
}

@test "pool calls make no system call" {
	strace -o calls dmprof record -q -o run --interval 0 -- "$PROGRAMS/costly" pool-calls
	assert_between "$(grep -c rt_sigprocmask calls)" 1 500
	assert_equal "$(figure allocations pool objects --value allocations run)" 20000
}

@test "only a sampled run's timed dumps rest between their steps" {
	for options in "--interval=0.05 --sample=512K" "--interval=0 --sample=512K" --interval=0.05; do
		# shellcheck disable=SC2086 # One word for each option.
		strace -f -o calls -e nanosleep dmprof record -q -o run $options -- sleep 1
		grep -q 'tv_nsec=300000}' calls && echo rests || echo hurries
	done >found
	assert_equal "$(xargs <found)" "rests hurries hurries"
}

@test "a thread that is stopped inside a pool call holds up no other, and no change is lost" {
	record -- "$PROGRAMS/costly" collector
	assert_equal "$(figure blocks pool collector) $(figure blocks pool mutator)" "200 10"
}

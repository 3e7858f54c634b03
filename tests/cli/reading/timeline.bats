#!/usr/bin/env bats
# Which dumps make a service's moments, in orders of events that a real program cannot be made to keep.

load ../../common
load ../fixtures
unset DMPROF_POLICY_DIR

MIB=1048576

# usage: live PID START-CLOCK SECONDS [ENDING]
live() {
	mkdir -p run
	printf '%s\n' 'dmprof status 1' "Ending: ${4:-exit}" "StartClock: $2" "Seconds: $3" end >"run/p.$1.status"
}

# Writes a process's next dump, which has private and shared MiB, and a share of the latter.
# usage: dump PID CLOCK ROUND|- PRIVATE SHARED SHARE
dump() {
	local number=1 total=$((($4 + $5) * MIB)) row
	while [ -e "run/p.$1.000$number.heap" ]; do number=$((number + 1)); done
	{
		printf '%s\n' 'heap profile: DUMP_DEEP_5' META: 'Format: 1' 'Coverage: exact' "Clock: $2" \
			"Total: $total" "Private: $(($4 * MIB))" "Proportional: $((($4 + $6) * MIB))"
		[ "$3" = - ] || echo "Round: $3"
		printf '%s\n' GLOBAL_STATS: "total $total $total"
		for row in {,nonprofiled-}{file-exec,file-nonexec,anonymous,stack,other} nonprofiled-total \
			profiled-{mmap,malloc}; do
			echo "$row 0 0"
		done
		printf '%s\n' STACKTRACES: REGIONS: 'mapping 1000 2000 rw-p' "unknown $total $total 0 0 0" \
			"shared $(($5 * MIB)) $(($6 * MIB))" END:
	} >"run/p.$1.000$number.heap"
}

# usage: total_at peak|first|last|NUMBER
total_at() {
	dmprof summary --json --process all --at "$1" run | jq '.total / 1048576'
}

@test "a dump from before a fork, or from after the child's exit, does not count shared pages again" {
	live 1 10 2
	dump 1 11 11 100 0 0
	live 2 11.1 0.2
	dump 2 11.3 - 20 100 50
	dump 1 12 12 100 0 0
	assert_equal "$(total_at first) $(total_at peak) $(total_at last)" "100 120 100"
}

@test "a dump that was still being read when a sibling exited does not count their shared pages again" {
	live 1 10 3
	live 2 10 2.05
	dump 1 11 11 1 100 50
	dump 2 11 11 1 100 50
	dump 2 12 12 1 100 50
	dump 1 12.01 12 101 0 0
	sed -i '/^Clock/a ReadClock: 12.08' run/p.1.0002.heap
	assert_equal "$(total_at 1) $(total_at 2) $(total_at peak)" "102 102 102"

	# A dump that was read before the exit has only its own pages, so the sibling keeps its share.
	sed -i 's/^ReadClock: .*/ReadClock: 12.04/' run/p.1.0002.heap
	assert_equal "$(total_at 2)" 152
}

@test "a peak that one process has left is not added to another's" {
	live 1 10 2
	live 2 10 2
	dump 1 11 11 1 0 0
	dump 2 11 11 1 0 0
	dump 1 11.2 - 100 0 0
	dump 2 11.6 - 90 0 0
	dump 1 12 12 1 0 0
	dump 2 12 12 1 0 0
	assert_equal "$(total_at peak)" 101
	assert_contains "$(dmprof summary --process all run | tr '\n' ' ')" "may have been up to 89.0 MiB higher"
}

@test "peaks at the same time add up" {
	live 1 10 2
	live 2 10 2
	dump 1 11.2 - 100 0 0
	dump 2 11.201 - 90 0 0
	dump 1 12 12 1 0 0
	dump 2 12 12 1 0 0
	assert_equal "$(total_at peak)" 190
}

@test "a process that misses a round counts while it lives, and no longer" {
	live 1 10 3
	live 2 10 2.5 running
	dump 1 11 11 10 0 0
	dump 2 11 11 20 0 0
	dump 1 12 12 10 0 0
	dump 1 13 13 10 0 0
	assert_equal "$(total_at 1) $(total_at 2) $(total_at 3)" "30 30 10"
}

@test "a snapshot counts only in its own round" {
	mkdir run
	dump 1 11 11 10 0 0
	dump 2 11.1 11 20 0 0
	dump 1 12 12 10 0 0
	dump 1 13 13 10 0 0
	dump 2 13.1 13 40 0 0
	sed -i '/^Format/a Reason: snapshot' run/*.heap
	assert_equal "$(total_at 1) $(total_at 2) $(total_at 3)" "30 10 50"
}

@test "a misplaced or damaged line of sharing is an error with its place" {
	mkdir run
	dump 1 11 11 10 4 2
	cp run/p.1.0001.heap good
	sed '/^unknown/d' good >run/p.1.0001.heap
	assert_refuses 1 "run/p.1.0001.heap:28: a shared line comes before any piece" summary run
	sed 's/^shared .*/shared 1 x/' good >run/p.1.0001.heap
	assert_refuses 1 'run/p.1.0001.heap:29: expected a size, found "x"' summary --process all run
}

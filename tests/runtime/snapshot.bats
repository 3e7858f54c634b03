#!/usr/bin/env bats
# Snapshots of a tree, and over time.

load ../common
load common
load measure

@test "snapshots of one process form a series, which diff and growth read" {
	start_resting perl -e '$| = 1; print "$$\n"; push @kept, "x" x (4e6 + $.) while <STDIN> and print STDERR "."' 2>dots
	for round in 1 2 3 4 5 6; do
		assert_equal "$(dmprof snapshot -o run "$PID")" "run/perl.$PID.000$round.heap"
		echo >&9
		wait_until grep -qE "^\.{$round}" dots
	done
	stop_resting
	assert_equal "$(dmprof summary --json run | jq '.processes | length')" 1
	assert_between "$(dmprof diff --json --at first,last run run | jq .total)" 19000000 29000000
	assert_contains "$(dmprof growth --json --by kind run | jq -r '.rows[0] | "\(.name) \(.verdict)"')" heap-other
}

@test "--tree takes the descendants in one round, and --for repeats it" {
	start_resting "$PROGRAMS/prefork" block rest
	run -0 dmprof snapshot -o run --tree --interval 0.2 --for 0.5 "$PID"
	stop_resting
	rounds=$(meta Round run/*.heap | sort | uniq -c | awk '{ print $1 }' | xargs)
	[[ $rounds == "4 4" || $rounds == "4 4 4" ]]
	assert_equal "$(sort <<<"$output")" "$(printf '%s\n' run/*.heap | sort)"
	check_dumps
}

@test "--interval ends with the process, or at TERM" {
	start_resting "$PROGRAMS/prefork" block rest
	dmprof snapshot -o stopped --interval 0.05 "$PID" >/dev/null 3>&- 9>&- &
	wait_until compgen -G 'stopped/*.0002.heap'
	kill -TERM $!
	wait $!
	in_time dmprof snapshot -o run --interval 0.05 "$PID" >/dev/null 3>&- 9>&- &
	watcher=$!
	wait_until compgen -G 'run/*.0002.heap'
	stop_resting
	wait $watcher
	check_dumps
}

@test "bad options" {
	run -2 dmprof snapshot --tree --cgroup $$
	run -2 dmprof snapshot --interval 0 $$
	run -2 dmprof snapshot --for soon $$
	assert_contains "$output" '--for: expected seconds'
}

@test "memory that was only read is not resident, on a kernel that does not mark the huge zero page" {
	[ "$(uname -m)" = x86_64 ] || skip "the stand-in for such a kernel is for x86-64"
	grep -q '\[never\]' /sys/kernel/mm/transparent_hugepage/enabled && skip "there are no huge pages"
	start_resting /usr/bin/python3 -c 'import mmap, os, sys
table = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE)
table.madvise(mmap.MADV_HUGEPAGE)
table[: 8 << 20] = b"x" * (8 << 20)
print(os.getpid() + sum(table[i] for i in range(8 << 20, 1 << 30, 1 << 20)), flush=True)
sys.stdin.read()'
	# gdb takes PAGE_IS_PFNZERO out of each PAGEMAP_SCAN request.
	# shellcheck disable=SC2016
	gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'catch syscall ioctl' \
		-ex 'condition 1 $esi == (int)0xc0606610 && (*(long*)($rdx+64) = *(long*)($rdx+72) = 0)' \
		-ex run --args dmprof snapshot -o run "$PID" 9>&-
	assert_kernel_total "$(last_dumps)"
	stop_resting
}

@test "the files that attach passes in are not the program's" {
	start_resting /usr/bin/python3 -c 'import os, sys
for name in "libdmprof.so", "libgcc_s.so.1", "own":
    os.write(os.memfd_create(name), b"x" * (1 << 20))
print(os.getpid(), flush=True)
sys.stdin.read()'
	dump=$(dmprof snapshot -o run "$PID")
	stop_resting
	assert_equal "$(meta UnmappedShared "$dump")" "$MIB"
}

#!/usr/bin/env bats
# Heap graphs of processes that are being recorded.
# shellcheck disable=SC2154 # run sets $stderr.

load heap
load ../runtime/scan
load ../allocators/allocators

@test "blocks have their stacks and their sizes as requested, as in the runtime's own scan" {
	start_resting dmprof record -q --leaks -o run -- "$HEAPS" mixed
	graph=$(dmprof snapshot --heap -o graph "$PID")
	scan=$(dmprof ctl "$PID" scan)
	assert_equal "$(meta HeapGraph "$graph") $(meta Lost "$graph")" "paused $MIXED_LOST"
	assert_equal "$(holders graph)" "$(holders "$scan")"
	assert_equal "$(lost_rows graph)" "$(lost_rows "$scan")"
	assert_equal "$(figure virtual holder,kind,function 'sessions|heap|make_list' graph)" 200000
	assert_ends_intact
	check_dumps run
}

@test "a built-in allocator's records and free blocks hold nothing, and its smallest blocks count" {
	make_prefixed_jemalloc
	build_user prefixed -DPREFIX=_rjem_ prefixed.a
	start_resting dmprof record -q -o run -- ./prefixed keep tiny batch lose rest
	graph=$(dmprof snapshot --heap --max-pause 60 -o graph "$PID")
	assert_between "$(meta Lost "$graph")" 15950000 16010000
	assert_contains "$(holders graph)" "newest 4160000 40000"
}

@test "a forked child's copy has the stacks from before the fork" {
	cat >worker.py <<-'END'
		import os, sys, time
		KEPT = [bytes(100) for _ in range(10)]
		os.system(f"dmprof ctl {os.getpid()} dump >/dev/null")
		if os.fork():
		    sys.exit(os.wait()[1])
		print(os.getpid(), flush=True)
		sys.stdin.read()
	END
	start_resting dmprof record -q -o run -- /usr/bin/python3 worker.py
	dump=$(dmprof snapshot --heap -o graph "$PID")
	assert_contains "$(meta Inherits "$dump")" python3
	run -0 --separate-stderr dmprof summary --json --by type,caller-source --where kind=heap \
		--where 'path=__main__.KEPT[*]' "$dump"
	assert_equal "$stderr" ""
	assert_contains "$(jq -r '.rows[0].rows[0] | "\(.name) \(.virtual)"' <<<"$output")" "worker.py:2 1330"
}

@test "a sampled process is read as one that is not recorded" {
	start_resting dmprof record -q --sample 64K -o run -- "$HEAPS" fill 1000 200
	dump=$(dmprof snapshot --heap -o graph "$PID")
	assert_equal "$(meta Coverage "$dump")" none
	assert_between "$(figure blocks kind heap graph)" 1000 1010
}

@test "in Python, ctl scan gives the program's variables, and types join the allocating lines" {
	cat >shop.py <<-'END'
		import gc, os, sys
		SESSIONS = {}
		class Node:
		    def __init__(self):
		        self.payload = bytes(20_000)
		        self.me = self
		gc.disable()
		for i in range(200):
		    SESSIONS[i] = bytes(30_000)
		    Node()
		print(os.getpid(), flush=True)
		sys.stdin.read()
	END
	start_resting dmprof record -q --leaks -o run -- /usr/bin/python3 shop.py
	scan=$(dmprof ctl "$PID" scan)
	assert_between "$(figure virtual kind,holder 'heap|__main__.SESSIONS' "$scan")" 6000000 6100000
	assert_between "$(figure virtual kind,holder 'heap|[unreachable]' "$scan")" 4000000 4400000

	dmprof snapshot --heap -o graph "$PID"
	assert_equal "$(dmprof summary --json --by kind,type,caller-source graph |
		jq -c '[.rows[] | select(.name == "heap").rows[] | select(.name == "bytes").rows[:2][]
			| [(.name | sub(".*/"; "")), .virtual]]')" '[["shop.py:9",6006600],["shop.py:5",4006600]]'
}

@test "leaks takes Python's holders from ctl scan, though the scan at exit came later" {
	dmprof record -q --leaks --no-children -o run -- /usr/bin/python3 -c 'import os
SESSIONS = {i: bytes(30_000) for i in range(200)}
os.system(f"dmprof ctl {os.getpid()} scan")
os._exit(0)'
	assert_equal "$(dmprof leaks --json run | jq -r '.holders[0].name')" __main__.SESSIONS
}

#!/usr/bin/env bats
# Real programs lose nothing that valgrind does not report; `make bench-details` runs it beside them.

load ../common
load common
load measure
load scan

@test "sqlite loses nothing" {
	record --leaks -- sqlite3 :memory: 'create table t as select * from generate_series(1, 50000)' \
		'select count(*) from t'
	assert_equal "$(lost_rows)" ""
}

@test "redis loses nothing while it runs, and its keys are held by its server" {
	start_redis --interval 0
	redis debug populate 50000
	dmprof ctl "$PID" scan
	stop_redis
	assert_equal "$(lost_rows)" ""
	assert_between "$(dmprof leaks --json run | jq '.holders[0].blocks')" 100000 200000
}

@test "Python's objects are blocks: one with a reference too many is lost, and no other" {
	start_resting dmprof record -q -o run --interval 0 -- /usr/bin/python3 -c '
import ctypes, os, sys, threading

def lose():
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(os.urandom(300)))

def grow():
    while True:
        items = []
        for i in range(300):
            items.append(str(i) * 2)
        while items:
            items.pop()

kept = {str(i): [i * 1.5] for i in range(20000)}
threading.Thread(target=grow, daemon=True).start()
for _ in range(1000):
    lose()
print(os.getpid(), flush=True)
sys.stdin.read()'
	for _ in $(seq "${SCANS:-5}"); do
		dump=$(dmprof ctl "$PID" scan)
		# Stale words, in objects and on stacks, keep a few of them reachable.
		assert_between "$(dmprof leaks --json "$dump" | jq '.rows[] | select(.name == "lose").blocks')" 900 1000
		assert_lacks "$(lost_rows "$dump")" grow
		assert_between "$(meta Lost "$dump")" 0 $((1000 * 333 + 4096))
	done
	stop_resting
}

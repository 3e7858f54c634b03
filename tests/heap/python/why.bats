#!/usr/bin/env bats
# Given only the PID of a Python program that was never recorded, why names the variable and the type.
# shellcheck disable=SC2317 # for_each_python calls them.

load ../../common
load python

# usage: expect_holder WAY HOLDER TYPE [TEXT]
expect_holder() {
	start_shop "$1"
	ask --for 0.1 --no-attach --max-pause 60 "$PID"
	assert_equal "$(jq -r '.findings[0] | "\(.holder) \(.type)"' answer.json)" "$2 $3"
	assert_contains "$(jq -r '.findings[0] | .text, .next[]' answer.json)" "${4:-$2}"
	assert_between "$(jq '.findings[0].bytes' answer.json)" 29000000 36000000
	eval "$(jq -r '.findings[0].next[-1]' answer.json)" >printed
	assert_contains "$(<printed)" "$2"
}

@test "a dict in a module" { expect_holder variable shop.SESSIONS shop.Session 'of shop.Session objects, held by shop.SESSIONS.'; }
@test "a class's attribute" { expect_holder class_attribute shop.Registry shop.Session 'shop.Registry.entries[*]'; }
@test "slots" { expect_holder slots shop.POINTS shop.Point .payload; }
@test "a linked list" { expect_holder linked_list shop.HEAD shop.Point; }
@test "a deque" { expect_holder deque shop.RECENT shop.Session; }
@test "a queue" { expect_holder simple_queue shop.JOBS shop.Session; }
@test "a thread-local" { expect_holder thread_local shop.LOCAL shop.Session shop.LOCAL.sessions; }
@test "context variables" { expect_holder context shop.CONTEXTS shop.Session; }
@test "lru_cache on a method" { expect_holder cache shop.Pricer shop.Pricer maxsize; }
@test "a closure" { expect_holder closure shop.note shop.Session __closure__.seen; }
@test "a default argument" { expect_holder default_argument shop.remember shop.Session __defaults__; }
@test "exceptions with tracebacks" { expect_holder traceback shop.ERRORS ValueError 'validate().rows'; }
@test "generators" { expect_holder generator shop.READERS generator 'read().block'; }
@test "tasks in a set" { expect_holder tasks shop.WATCHERS _asyncio.Task 'Cancel those'; }
@test "tasks that only the loop has" { expect_holder forgotten_tasks 'shop.watch()' _asyncio.Task; }
@test "a local variable of another thread" { expect_holder other_thread 'shop.local_variable()' shop.Session .batch; }
@test "cycles with the collector off" { expect_holder cycles '[unreachable]' shop.Node 'gc.enable()'; }
@test "small views of numpy's arrays" { expect_holder numpy_views shop.WINDOWS numpy.ndarray; }
@test "large arrays, which are in huge pages" { expect_holder numpy_tables shop.WINDOWS numpy.ndarray; }
@test "an array of objects" { expect_holder numpy_objects shop.WINDOWS shop.Session; }
@test "references that C code has leaked" { expect_holder extension '[lost]' shop.Session Py_DECREF; }
@test "references in a buffer are not lost" { expect_holder numpy_records '[reference count]' shop.Session 'memory of its own'; }

@test "a handler of a signal" {
	finds() { expect_holder signal_handler '[handler of SIGHUP]' shop.Session .__self__.sessions; }
	for_each_python finds
}

@test "a list that C code is filling, and that the interpreter's free list once had" {
	finds() {
		start_shop list_in_the_making
		ask --for 0.1 --no-attach --max-pause 60 "$PID"
		assert_equal "$(jq -r '.findings[0] | "\(.holder[:9]) \(.type)"' answer.json)" '[stack of shop.Session'
	}
	for_each_python finds
}

@test "the exception that is being handled" {
	finds() {
		start_shop current_exception
		ask --for 0.1 --no-attach --max-pause 60 "$PID"
		assert_equal "$(jq -r '.findings[0].type' answer.json)" shop.Session
		assert_contains "$(jq -r '.findings[0].path' answer.json)" '.fail().sessions[*]'
		assert_lacks "$(<answer.json)" 'may share'
	}
	for_each_python finds
}

@test "weak references hold nothing" {
	expect_holder weakly_indexed shop.Registry shop.Session
	assert_lacks "$(<answer.json)" INDEX
}

@test "objects that two variables hold" {
	expect_holder held_twice shop.SESSIONS shop.Session 'shop.MIRROR refers to them too'
}

@test "a second dict with the same keys holds none of the values" {
	expect_holder same_keys shop.SESSIONS shop.Session
	assert_lacks "$(<answer.json)" EXPIRIES
}

# The stale pointers in the buffers of classes and modules differ with the seed.
@test "a cache beside the memory gets no blame, and neither does a class" {
	for seed in {1..8}; do
		PYTHONHASHSEED=$seed start_shop database
		ask --for 0.1 --no-attach --max-pause 60 "$PID"
		assert_equal "$(jq -r '.findings[0] | "\(.holder) \(.type)"' answer.json)" 'shop.DATABASE sqlite3.Connection'
		assert_lacks "$(<answer.json)" lru_cache
		stop_all
	done
}

@test "a stale pointer after a class's documentation holds nothing" {
	start_shop stale_pointer
	ask --for 0.1 --no-attach --max-pause 60 "$PID"
	assert_between "$(jq '.findings[0].bytes' answer.json)" 29000000 36000000
	assert_lacks "$(<answer.json)" Documented
}

@test "stale pointers after a class's name and keys and a module's state hold nothing" {
	finds() {
		start "$PYTHON" "$PROGRAMS/stale.py"
		read_heap run
		local holder
		for holder in __main__.Named __main__.Keyed errno; do
			assert_between "$(amount_of run holder $holder resident)" 1 $((256 << 10))
		done
		assert_between "$(amount_of run holder _struct resident)" $((2 << 20)) $((5 << 20))
	}
	PYTHONMALLOC=malloc PYTHON_MINORS='11 14 15' for_each_python finds
}

@test "the pages of closed subinterpreters are not called harmless" {
	PYTHON=$(command -v python3.14t) || skip "needs python3.14t"
	start "$PYTHON" -c 'import time
from concurrent import interpreters
kept = interpreters.create()
for _ in range(5):
    one = interpreters.create()
    one.exec("rows = [bytes(1000) for _ in range(3000)]")
    one.close()
print("ready", flush=True)
time.sleep(3600)'
	ask --for 0.1 --no-attach --max-pause 60 "$PID"
	assert_contains "$(jq -r '.findings[0].text' answer.json)" "closed subinterpreter, and this program has closed 5."
	assert_lacks "$(<answer.json)" "not a leak"
}

@test "objects that are spread over many holders" {
	start_shop many_modules
	ask --for 0.1 --max-pause 60 "$PID"
	assert_equal "$(jq -r '.findings[0].type' answer.json)" bytes
	assert_between "$(jq '.findings[0].bytes' answer.json)" 29000000 36000000
	eval "$(jq -r '.findings[0].next[-1]' answer.json)" | grep 'plugin[0-9]*\.table'
}

@test "one large object that many small ones share" {
	expect_holder one_shared_object shop.SESSIONS bytes 'may share that memory'
	assert_equal "$(jq -r '.findings[0].path' answer.json)" 'shop.SESSIONS[*].catalog.pages'
	assert_lacks "$(<answer.json)" 'remove each'
}

@test "the path that grows comes before a larger one that does not, with its line" {
	start_shop growing
	ask --for 4 --max-pause 60 "$PID"
	assert_equal "$(jq -r '.findings[0] | "\(.topic) \(.holder) \(.type)"' answer.json)" 'grows shop.POINTS shop.Point'
	assert_contains "$(jq -r '.findings[0].source' answer.json)" shop.py
	assert_equal "$(jq -r 'first(.findings[] | select(.holder == "shop.SESSIONS")).topic' answer.json)" held
}

@test "--no-attach does not stop the process, and still names the variable" {
	start_shop variable
	ask --for 0.3 --no-attach -o run "$PID"
	assert_equal "$(jq -r '.findings[0].holder' answer.json)" shop.SESSIONS
	assert_equal "$(grep -rh '^HeapGraph:' run | sort -u)" 'HeapGraph: running'
}

@test "the path that grows, from snapshots alone" {
	start_shop growing
	ask --for 4 --no-attach --max-pause 60 "$PID"
	assert_equal "$(jq -r '.findings[0] | "\(.topic) \(.holder) \(.type)"' answer.json)" 'grows shop.POINTS shop.Point'
	eval "$(jq -r '.findings[0].next[-1]' answer.json)" | grep -F 'shop.POINTS[*].payload'
}

@test "the library that an attach leaves behind holds nothing, and a core does not need it" {
	start_shop variable
	ask --for 0.1 --max-pause 60 "$PID"
	gcore -o core "$PID" >gcore.log 2>&1
	dmprof snapshot --core "core.$PID" -o dead 2>warnings
	assert_equal "$(<warnings)" ""
	assert_lacks "$(dmprof summary --json --by holder --where kind=heap dead)" libdmprof
}

@test "a core file" {
	start_shop variable
	gcore -o core "$PID" >gcore.log 2>&1
	ask "core.$PID"
	assert_equal "$(jq -r '.findings[0] | "\(.holder) \(.type)"' answer.json)" 'shop.SESSIONS shop.Session'
}

@test "healthy: a program that makes cycles, which are collected" {
	start_shop healthy
	ask --for 4 "$PID"
	expect_no_alarm
	assert_lacks "$(<answer.json)" gc.enable
	assert_lacks "$(<answer.json)" 'before dmprof attached'
}

@test "a FastAPI service with four leaks, after its requests have ended" {
	spawn /usr/bin/python3 -m gunicorn --pythonpath "$PLANTED" --bind unix:socket --timeout 0 \
		--preload --workers 3 --keep-alive 600 --worker-class uvicorn.workers.UvicornWorker four_leaks:app
	eventually awk '/startup complete/ { n++ } END { exit n < 3 }' log
	# One connection takes all the requests to one worker, and the others stay idle.
	curl -sf --unix-socket socket 'http://localhost/{price,check,watch,session}?[1-700]' >/dev/null
	ask --for 1 --max-pause 60 "$PID"
	assert_equal "$(jq -r '.findings[:4][] | "\(.holder) \(.type)"' answer.json | LC_ALL=C sort)" \
		"[unreachable] four_leaks.Session
four_leaks.Pricer four_leaks.Pricer
four_leaks.RECENT_ERRORS ValueError
four_leaks.WATCHERS _asyncio.Task"
}

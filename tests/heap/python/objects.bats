#!/usr/bin/env bats
# The types and paths of Python's objects, on every CPython from 3.9 to 3.15 that is on PATH.
# shellcheck disable=SC2317,SC2030,SC2031 # for_each_python calls them, and sets $PYTHON.

load ../../common
load python

# The collector leaves out the dicts and tuples that it has stopped tracking.
agrees_with_collector() {
	start "$PYTHON" "$PROGRAMS/census.py"
	read_heap run
	dmprof summary --json --by type --value blocks run >types.json
	jq -e --slurpfile census census.json '(.rows | map({(.name): .blocks}) | add) as $found |
		$census[0] | (add / 1000) as $allowed |
		[to_entries[] | (.value - ($found[.key] // 0)) as $missed |
			if .key | IN("dict", "tuple") then [$missed, 0] | max else $missed | fabs end] |
		debug | add < $allowed and length > 100' types.json
	assert_equal "$(amount_of run type __main__.Order blocks)" 13333
	assert_between "$(jq .lost types.json)" 0 4096
	assert_between "$(amount_of run holder '[reference count]' blocks)" 0 1000
}

@test "counts by type agree with gc.get_objects" {
	for_each_python agrees_with_collector
}

@test "they agree with Python's other allocators too" {
	for PYTHONMALLOC in malloc debug; do
		export PYTHONMALLOC
		mkdir "$BATS_TEST_TMPDIR/$PYTHONMALLOC"
		cd "$BATS_TEST_TMPDIR/$PYTHONMALLOC"
		PYTHON=/usr/bin/python3 agrees_with_collector
		stop_all
	done
}

@test "they agree with mimalloc, with and without the debug hooks" {
	PYTHON=$(command -v python3.15) || skip "needs Python 3.15"
	PYTHONMALLOC=mimalloc agrees_with_collector
	stop_all
	rm -r run
	PYTHON=$(command -v python3.14t) || skip "needs python3.14t"
	PYTHONMALLOC=debug agrees_with_collector
}

# A free list's objects may come before any live one of their type, and text may lie over a dead one.
loses_nothing() {
	for seed in 1 2 3; do
		PYTHONHASHSEED=$seed start "$PYTHON" -c 'import asyncio, json, ssl, sqlite3, decimal, ctypes, xml.dom.minidom, logging, time
class Plain: pass
dead = [Plain() for _ in range(1000)]
del dead[::2]
texts = [bytearray(b"x" * 35) for _ in range(1000)]
print("ready", flush=True)
time.sleep(3600)'
		dump=$(read_heap run$seed)
		assert_equal "$(awk '$1 == "Lost:" { print $2 }' "$dump")" 0
		assert_equal "$(amount_of run$seed type __main__.Plain blocks)" 500
	done
}

@test "a healthy interpreter has lost nothing, and its dead objects are not counted" {
	for_each_python loses_nothing
}

# Each of these paths has 3,000 objects of the type.
finds_paths() {
	start_shop variable class_attribute slots deque ordered_dict simple_queue thread_local cache closure \
		default_argument partial traceback generator arrays cycles local_variable
	read_heap run
	dmprof summary --json --by path,type run | jq -r '.rows[] | .name as $path | .rows[] |
		select(.blocks == 3000) | "\(.name) at \($path)"' >found
	cat found
	while read -r expected; do
		grep -qxF "$expected" found || { echo "not found: $expected" && return 1; }
	done <<-'END'
		shop.Session at shop.SESSIONS[*]
		list at shop.SESSIONS[*].history
		shop.Session at shop.Registry.entries[*]
		bytes at shop.POINTS[*].payload
		shop.Session at shop.RECENT[*]
		shop.Session at shop.BY_AGE[*]
		shop.Session at shop.LOCAL.sessions[*]
		bytes at shop.Pricer.total[*][*].rows
		shop.Session at shop.note.__closure__.seen[*]
		shop.Session at shop.remember.__defaults__[*][*]
		bytes at shop.CALLBACKS[*].args[*]
		bytes at shop.ERRORS[*].__traceback__.validate().rows
		bytes at shop.READERS[*].read().block
		array.array at shop.SAMPLES[*]
		bytes at [unreachable] shop.Node.payload
		shop.Session at shop.local_variable().batch[*]
	END
	grep -q '^shop.Session at shop.JOBS' found
	# mimalloc rounds each buffer up to 1,280 bytes.
	if [[ $PYTHON == *t ]]; then
		assert_between "$(amount_of run type array.array virtual)" 3840000 4200000
	else
		assert_between "$(amount_of run type array.array virtual)" 3000000 3600000
	fi
	grep -q '^PythonCollector: off' run/*.heap
}

@test "each way of holding objects has its path" {
	for_each_python finds_paths
}

finds_tasks() {
	start_shop tasks
	read_heap kept
	assert_equal "$(amount_of kept path 'shop.WATCHERS[*].watch().rows' blocks)" 3000
	start_shop forgotten_tasks
	read_heap forgotten
	assert_equal "$(amount_of forgotten path 'shop.watch().rows' blocks)" 3000
	assert_lacks "$(<forgotten/"$(basename forgotten/*.heap)")" PythonCollector
}

@test "a task belongs to its variable, or else to its function" {
	for_each_python finds_tasks
}

ignores_padding() {
	start_shop stale_padding
	read_heap run
	assert_contains "$(dmprof summary --by path run)" 'shop.stale_padding().batch[*]'
}

@test "the numbers of a code object hold nothing, though they may look like a pointer" {
	for_each_python ignores_padding
}

matches_core() {
	start_shop variable traceback cycles local_variable
	read_heap live
	gcore -o core "$PID" >gcore.log 2>&1
	dmprof snapshot --core "core.$PID" -o dead
	rm "core.$PID"
	for run in live dead; do
		dmprof summary --json --by kind,path,type --value virtual $run | jq -r '.rows[] | select(.name == "heap") |
			.rows[] | .name as $path | .rows[] | "\($path) \(.name) \(.virtual) \(.blocks)"' | sort >$run.rows
	done
	grep -q '^shop.SESSIONS' dead.rows
	diff live.rows dead.rows
}

@test "a process and its core file give the same rows" {
	for_each_python matches_core
}

@test "a core that is cut short gives the types that it has, and no holder in place of a variable" {
	ulimit -c unlimited
	start_shop variable
	kill -ABRT "$PID"
	eventually test ! -e "/proc/$PID/exe"
	compgen -G 'core*' || skip "this machine's core_pattern puts cores elsewhere"
	mv core* whole
	for percent in 97 94 90; do
		head -c $(($(stat -c %s whole) * percent / 100)) whole >short
		run -0 dmprof why -o $percent short
		assert_contains "$output" "the core is cut short"
		assert_lacks "$output" "an allocator other than"
		assert_between "$(amount_of $percent type bytes virtual)" 30000000 32000000
		assert_between "$(amount_of $percent holder _PyRuntime virtual)" 0 3000000
	done
}

@test "and data that looks like a mapped block's header hides none of its heap" {
	ulimit -c unlimited
	run -134 /usr/bin/python3 -c 'import ctypes, os
decoy = bytearray(8192)
page = -ctypes.addressof(ctypes.c_char.from_buffer(decoy)) % 4096
decoy[page + 8:page + 16] = (0x123456789002).to_bytes(8, "little")
kept = [bytes(3000) for _ in range(10000)]
os.abort()'
	compgen -G 'core*' || skip "this machine's core_pattern puts cores elsewhere"
	head -c $(($(stat -c %s core*) * 97 / 100)) core* >short
	dmprof snapshot --core short -o run
	assert_between "$(amount_of run type bytes virtual)" 30000000 32000000
}

@test "a core that is cut short before Python's shared library still gives the pools' blocks" {
	ulimit -c unlimited
	cc -o embedded -x c - "$(/usr/bin/python3 -c 'import sysconfig; print("-l:" + sysconfig.get_config_var("INSTSONAME"))')" \
		<<<'int Py_BytesMain(int, char **); int main(int count, char **words) { return Py_BytesMain(count, words); }'
	start ./embedded -c 'import time
rows = [bytes(400) for _ in range(100_000)]
print("ready", flush=True)
time.sleep(3600)'
	kill -ABRT "$PID"
	eventually test ! -e "/proc/$PID/exe"
	compgen -G 'core*' || skip "this machine's core_pattern puts cores elsewhere"
	mv core* whole
	head -c $(($(stat -c %s whole) * 85 / 100)) whole >short
	run -0 dmprof why -o run short
	assert_contains "$(tr '\n' ' ' <<<"$output")" "so its objects have no types"
	assert_lacks "$output" "another snapshot"
	assert_between "$(amount_of run kind heap blocks)" 85000 120000
}

@test "a run has none of the program's data, even where that names attributes" {
	start_shop variable data_as_attributes
	dmprof why --for 1 -o run "$PID" >answer
	dmprof report -o page.html run
	report_data page.html >page.data
	grep -qF 'shop.SESSIONS[*].*' page.data
	run -1 grep -ri secret run answer page.data
}

@test "types and paths work in diff, policies, budgets and exports" {
	start_shop growing
	read_heap run
	sleep 1
	read_heap run
	dmprof diff --json --by path,type --at first,last run run >diff.json
	assert_equal "$(jq -r '.rows[0] | "\(.name) \(.rows[0].name)"' diff.json)" 'shop.POINTS[*].payload bytes'
	cat >policy.json <<-'END'
		{"version": "DMPROF_POLICY_1", "rules": [
			{"name": "sessions", "type": "shop\\.Session"},
			{"name": "history", "path": ".*\\.history\\[\\*\\]"}]}
	END
	dmprof summary --json -p policy.json --by component run >components.json
	assert_equal "$(jq -c '[.rows[] | select(.name | IN("sessions", "history")) | .blocks]' components.json)" '[6000,3000]'
	echo '{"limits": {"history": "20M"}}' >budget.json
	run -3 dmprof check -p policy.json budget.json run
	assert_contains "$output" history
	dmprof export pprof -o run.pb.gz run
	dmprof export folded run | grep -qF '[heap];shop.SESSIONS;[*];.history[*];bytes '
	zcat run.pb.gz | grep -qaF 'shop.SESSIONS[*].history[*]'
}

@test "a plain snapshot knows pymalloc's arenas, and their free pools as Python counts them" {
	counts_pools() {
		[[ $PYTHON != *t ]] || return 0
		start "$PYTHON" -c 'import sys, time
rows = [{"name": str(i)} for i in range(200_000)]
kept = rows[::2000]
del rows
sys._debugmallocstats()
print("ready", flush=True)
time.sleep(3600)'
		dmprof snapshot -o run "$PID"
		local unused
		unused=$(awk '/unused pools/ { gsub(",", "", $NF); print $NF }' log)
		assert_between "$(amount_of run kind unknown resident)" 0 $((256 << 10))
		# Python also counts the pools of its newest arena that it has never touched.
		assert_between "$(awk '$1 == "FreePools:" { print $2 }' run/*.heap)" $((unused - (1200 << 10))) "$unused"
		assert_contains "$(dmprof summary --json run)" "in Python's arenas"
	}
	for_each_python counts_pools
}

@test "snapshots know mimalloc's segments, and the blocks that other threads have freed" {
	PYTHON=$(command -v python3.14t) || skip "needs python3.14t"
	start "$PYTHON" "$PROGRAMS/handover.py"
	dmprof snapshot -o plain "$PID"
	read_heap run
	assert_between "$(amount_of plain kind unknown resident)" 0 $((256 << 10))
	local free
	free=$(amount_of run kind heap-free resident)
	assert_between $(($(amount_of plain kind heap-free resident) + $(awk '$1 == "FreeHoles:" { print $2 }' plain/*.heap))) \
		$((free * 9 / 10)) $((free * 11 / 10 + (2 << 20)))
	assert_equal "$(amount_of run type __main__.Item blocks)" 2000
	assert_equal "$(amount_of run path '__main__.KEPT[*].rows' blocks)" 2000
	assert_between "$(amount_of run holder __main__.HUGE resident)" $((40 << 20)) $((43 << 20))
	assert_equal "$(awk '$1 == "Lost:" { print $2 }' run/*.heap)" 0
}

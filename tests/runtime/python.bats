#!/usr/bin/env bats
# Python's frames and objects, on every CPython from 3.9 to 3.15 that is on PATH.
# shellcheck disable=SC2030,SC2031 # start_resting sets $PID.

load ../common
load common
load measure

SCRIPTS=$BATS_TEST_DIRNAME/python

setup_file() {
	{
		echo /usr/bin/python3
		for minor in $PYTHON_MINORS; do
			"python3.$minor" -c 'import sys; print(sys.executable)' 2>/dev/null || true
		done
	} | xargs realpath | sort -u >"$BATS_FILE_TMPDIR/pythons"
}

# Calls a function with each interpreter.
# usage: on_every_python FUNCTION [ARGUMENT...]
on_every_python() {
	local python
	for python in $(<"$BATS_FILE_TMPDIR/pythons"); do
		echo "with $python"
		"$1" "$python" "${@:2}"
	done
}

# Prints how many more bytes the head of an object has in a free-threaded build; or 0.
extra_head() {
	"$1" -c 'print(object.__basicsize__ - 16)'
}

# Prints the bytes that are live under one line of a file.
# usage: bytes_at FILE:LINE [RUN]
bytes_at() {
	dmprof summary --json --by kind,source --at last "${2:-run}" |
		jq --arg place "$1" '[.rows[] | select(.name == "heap").rows[]
			| select(.name | endswith($place)) | .virtual] | add // 0'
}

# Python allocates 128 KiB more, which tracemalloc does not see, under whichever line first needs an
# arena in another 16 GiB of addresses. Without random addresses no line does.
# usage: record_at_fixed_addresses RECORD-ARGUMENT...
record_at_fixed_addresses() {
	local IN_TIME=("${IN_TIME[@]}")
	if setarch -R true 2>/dev/null; then IN_TIME+=(setarch -R); fi
	record "$@"
}

agrees_with_tracemalloc() {
	local line bytes
	"$1" "$SCRIPTS/holds.py" "$2" traced >lines
	assert_between "$(wc -l <lines)" 2 9
	record_at_fixed_addresses -- "$1" "$SCRIPTS/holds.py" "$2"
	while read -r line bytes; do
		assert_between "$(bytes_at "holds.py:$line")" $((bytes * 98 / 100)) $((bytes * 102 / 100))
	done <lines
}

@test "lines that keep text agree with tracemalloc" {
	on_every_python agrees_with_tracemalloc text
}

@test "lines that keep objects and resize them agree with tracemalloc" {
	on_every_python agrees_with_tracemalloc objects
}

@test "threads, coroutines and generators agree with tracemalloc" {
	on_every_python agrees_with_tracemalloc concurrent
}

@test "Python's debug hooks and its use of malloc each count an object once" {
	PYTHONMALLOC=malloc agrees_with_tracemalloc /usr/bin/python3 objects
	PYTHONMALLOC=debug record -- /usr/bin/python3 "$SCRIPTS/arenas.py"
	assert_between "$(figure blocks function remember)" 240000 240010
}

@test "so does mimalloc, whose memory is not counted again as mapped" {
	local python
	for python in python3.13 python3.15; do
		command -v $python || continue
		PYTHONMALLOC=mimalloc agrees_with_tracemalloc $python text
		assert_between "$(figure_if_any resident kind mmap)" 0 "$MIB"
	done
	[ -e lines ] || skip "needs Python 3.13 or 3.15"
}

# Each thread has its own copy of the bytecode, and frees what another has allocated.
@test "threads of a free-threaded build allocate in parallel" {
	local python line bytes
	python=$(command -v python3.14t) || skip "needs python3.14t"
	DMPROF_CHECK_STACKS=1 record_at_fixed_addresses -- "$python" "$SCRIPTS/parallel.py"
	assert_stacks_agree
	assert_equal "$(wc -l <recorded.out)" 3
	while read -r line bytes; do
		assert_between "$(bytes_at "parallel.py:$line")" "$bytes" $((bytes + 20000))
	done <recorded.out
}

@test "lines have the same objects under the JIT as without it" {
	[ "$(uname -m)" = x86_64 ] || skip "the JIT's code is read only on x86-64"
	local python jit
	for python in python3.14 python3.15; do
		[ "$(PYTHON_JIT=1 $python -c 'import sys; print(sys._jit.is_enabled())')" = True ] || continue
		for jit in 0 1; do
			PYTHON_JIT=$jit record -- $python "$SCRIPTS/hot.py"
			dmprof summary --json --at last --where kind=heap --by caller-source run |
				jq '[.rows[] | select(.name | test("hot.py")) | {(.name): .blocks}] | add' >$jit.json
		done
		assert_equal "$(<recorded.out)" True
		jq -e --slurpfile jit 1.json '[to_entries[] | select(.value > 5000) | .value - ($jit[0][.key] // 0) | fabs] |
			debug | length >= 8 and max < 200' 0.json
	done
	[ -e 0.json ] || skip "needs a Python with the JIT"
}

# Its code is named <string> or <script>.
enters_subinterpreter() {
	DMPROF_CHECK_STACKS=1 record -- "$1" "$SCRIPTS/subinterpreter.py"
	assert_stacks_agree
	assert_between "$(bytes_at '>:3')" "$(<recorded.out)" $(($(<recorded.out) + 300000))
}

@test "a subinterpreter has its own lines" {
	on_every_python enters_subinterpreter
}

blames_the_keeper() {
	record "${@:2}" -- "$1" "$SCRIPTS/arenas.py"
	assert_between $(($(bytes_at arenas.py:13) - 240000 * $(extra_head "$1"))) 29000000 39000000
	assert_between "$(bytes_at arenas.py:8)" 0 300000
	assert_between "$(figure_if_any resident kind mmap)" 0 "$MIB"
}

@test "free pages in Python's arenas get no advice about malloc" {
	advises() {
		record -- "$1" -c 'import os
rows = [bytes(400) for _ in range(100000)]
kept = rows[::1000]
del rows
os._exit(0)'
		dmprof summary --json --at last run | jq -r '.findings[] | select(.topic == "free") | .text, .next[]' >advice
		assert_contains "$(<advice)" "in Python's arenas"
		assert_lacks "$(<advice)" malloc_trim
	}
	advises /usr/bin/python3
	if command -v python3.14t; then advises python3.14t; fi
}

@test "objects are charged to the line that keeps them, not to the one that mapped the arena" {
	on_every_python blames_the_keeper
	on_every_python blames_the_keeper --sample 32K
}

blames_the_reuser() {
	record_at_fixed_addresses "${@:3}" -- "$1" "$SCRIPTS/blame.py" "$2"
	local kept
	kept=$(figure virtual kind,function 'heap|remember')
	assert_between "$kept" 2000000 12000000
	assert_equal "$(bytes_at pages.py:4)" "$kept"
	assert_between "$(bytes_at pages.py:2)" 0 $((kept / 50))
}

@test "a dict is charged to the line that takes it from Python's free list" {
	on_every_python blames_the_reuser dict
	on_every_python blames_the_reuser dict --sample 16K
}

@test "so are lists, tuples, and the keys of a subclass of dict" {
	on_every_python blames_the_reuser list
	on_every_python blames_the_reuser tuple
	on_every_python blames_the_reuser subclass
}

frees_containers() {
	PYTHONMALLOC=debug record --sample 512K -- "$1" "$SCRIPTS/dying.py"
	assert_equal "$(<recorded.out)" freed
}

@test "containers that bypass the free lists are freed whole, however deeply nested" {
	on_every_python frees_containers
}

@test "growth gives the two leaking lines of a Flask service under gunicorn first" {
	PYTHONDONTWRITEBYTECODE=1 in_time dmprof record -q -o run --interval 0 -- /usr/bin/python3 -m gunicorn \
		--pythonpath "$SCRIPTS" --bind unix:socket --timeout 0 --pid server.pid shop:application 2>log 3>&- &
	local server=$! round
	wait_until curl -sf --unix-socket socket http://localhost/page/0
	PID=$(<server.pid)
	for round in {1..10}; do
		sleep 0.2
		curl -sf --unix-socket socket "http://localhost/{item,score,page}/$round.[1-12]" >/dev/null
		dmprof ctl "$(pgrep -P "$PID")" dump
	done
	dmprof growth --json --by caller-source run >growth.json
	kill "$PID"
	wait $server
	assert_equal "$(jq -r '[.rows[:2][].name | sub(".*/"; "")] | sort | join(" ")' growth.json)" \
		"shop.py:12 shop.py:18"
}

names_awkward_stacks() {
	record -- "$1" "$SCRIPTS/shapes.py"
	local dump place
	for dump in $(last_dumps); do
		for place in shapes.py:{9,13,17} 'made '{0.py:1,1.py:2,2.py:3,3.py:4}; do
			assert_between "$(bytes_at "$place" "$dump")" 4000000 4200000
		done
		assert_between "$(figure virtual kind,function 'heap|größe_数' "$dump")" 4000000 4200000
		bytes_at shapes.py:21 "$dump"
	done >in-child
	assert_equal "$(sort -n in-child | cut -c 1-4 | xargs)" '0 4000'
	# The C library's function that called back into Python stands between the Python frames.
	dmprof export folded --value virtual "$dump" | grep -E ';<module>;.*qsort.*;compare;keep'
}

@test "callbacks, deep recursion, exec, fork and names beyond ASCII" {
	on_every_python names_awkward_stacks
}

remembers_stacks_rightly() {
	DMPROF_CHECK_STACKS=1 record -- "$1" "$SCRIPTS/shapes.py"
	assert_stacks_agree
}

@test "remembered stacks equal those of a full walk" {
	on_every_python remembers_stacks_rightly
}

tells_alike_stacks_apart() {
	DMPROF_CHECK_STACKS=1 record -- "$1" "$SCRIPTS/alike.py" ./alike.so
	assert_stacks_agree
	record -- "$1" "$SCRIPTS/alike.py" ./alike.so
	dmprof export folded --value virtual --where kind=heap "$(last_dumps)" >stacks
	local extra
	extra=$(extra_head "$1")
	# A bytes object has a header of 33 bytes.
	grep -E ";first;.*;keep(;[^;]*)* $((500 * (133 + extra)))\$" stacks
	grep -E ";second;.*;keep(;[^;]*)* $((1000 * (133 + extra)))\$" stacks
	assert_equal "$(bytes_at alike.py:44)" $((6666 * (16 + extra)))
}

@test "stacks that differ in one native frame, and the smallest objects, are told apart" {
	cc -shared -fPIC -o alike.so "$SCRIPTS/alike.c"
	on_every_python tells_alike_stacks_apart
}

@test "a loop with more stacks than a thread's cache holds keeps them apart" {
	{
		echo 'def serve(kept):'
		printf '    kept.append(bytes(%d))\n' {2..4001}
		printf '%s\n' 'import os' 'for _ in range(30): serve(last := [])' 'os._exit(0)'
	} >loop.py
	DMPROF_CHECK_STACKS=1 record -- /usr/bin/python3 loop.py
	assert_stacks_agree
	# A bytes object has a header of 33 bytes.
	assert_equal "$(bytes_at loop.py:3000)" 3033
}

charges_imports() {
	local line bytes
	"$1" "$SCRIPTS/imports.py" traced >lines
	assert_equal "$(wc -l <lines)" 3
	DMPROF_CHECK_STACKS=1 record_at_fixed_addresses -- "$1" "$SCRIPTS/imports.py"
	assert_stacks_agree
	while read -r line bytes; do
		assert_between "$(bytes_at "hooks.py:$line")" $((bytes * 98 / 100)) $((bytes * 102 / 100))
	done <lines
	# A package's function is charged to the top-level line that called it, unless that is the user's.
	assert_between "$(bytes_at arrays.py:3)" 6000000 6100000
	assert_between "$(bytes_at tools.py:3)" 1000000 1020000
	# One line imports both of these.
	assert_between "$(figure virtual kind,function 'heap|import small')" 1000000 1200000
	assert_between "$(figure virtual kind,function 'heap|import large')" 2000000 2200000

	dmprof export folded --value virtual "$(last_dumps)" >stacks
	grep -E ';import_module;_gcd_import;import frames;<module>;import frames.core;<module>;import arrays;<module> 6[0-9]{6}$' stacks
	assert_equal "$(grep -c ';_find_and_load' stacks)" 0
	dmprof summary --json --at last run | jq -r '.findings[].text' |
		grep -E '^Importing frames holds 1[12]\.[0-9] MiB \([0-9]+%\), of which arrays is (5\.[89]|6\.[01]) MiB\.'
}

@test "imports are charged to the chain of modules, and the user's lines in them stay exact" {
	on_every_python charges_imports
}

outlives_daemons() {
	for _ in $(seq "${ROUNDS:-8}"); do
		rm -rf run
		GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165 \
			in_time dmprof record -q -o run -- "$1" "$SCRIPTS/daemons.py"
	done
}

@test "daemon threads may allocate while the interpreter shuts down" {
	on_every_python outlives_daemons
}

@test "an interpreter that is loaded late" {
	cc -o embed "$SCRIPTS/embed.c"
	local name
	name=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_config_var("INSTSONAME"))')
	PYTHONHOME=/usr record -- ./embed "$name" "$(<"$SCRIPTS/arenas.py")"
	assert_between "$(figure blocks function remember)" 240000 240010
}

lives_twice() {
	local home library
	read -r home library < <("$1" -c 'import sys, sysconfig
print(sys.base_prefix, "%s/libpython%s.so.1.0" % tuple(sysconfig.get_config_vars("LIBDIR", "LDVERSION")))')
	# conda-forge's 3.15 comes without one.
	[[ -e $library || $library == *3.15* ]]
	[ -e "$library" ] || return 0
	PYTHONHOME=$home record -- ./again "$library" 'import sys
kept = ["x" * 300 + str(i) for i in range(50000)]
print(sum(map(sys.getsizeof, kept)) + sys.getsizeof(kept), flush=True)'
	assert_between "$(bytes_at '<string>:2')" "$(($(<recorded.out) * 99 / 100))" "$(($(<recorded.out) * 102 / 100))"
	assert_equal "$(meta Trouble "$(last_dumps)")" ""
}

@test "an interpreter that is finalized and started again" {
	cc -o again "$SCRIPTS/again.c"
	on_every_python lives_twice
}

outlives_tracemalloc() {
	rm -rf run
	start_resting "$1" "$SCRIPTS/stops_tracing.py"
	dmprof attach -q -o run "$PID" 3>&- 9>&- &
	local attacher=$! bytes
	wait_until compgen -G 'run/*.0001.heap'
	echo >&9
	wait_until awk 'END { exit NR < 2 }' ready
	bytes=$(tail -n 1 ready)
	kill -TERM "$attacher"
	wait "$attacher"
	stop_resting
	assert_between "$(bytes_at stops_tracing.py:13)" $((bytes * 97 / 100)) $((bytes * 102 / 100))
	assert_between "$(bytes_at stops_tracing.py:10)" 0 200000
}

@test "tracemalloc that was running before attach stops without dropping the hooks" {
	on_every_python outlives_tracemalloc
}

@test "an unknown version has native frames and a note" {
	cat >future.c <<-'END'
		#include <stdlib.h>
		const unsigned long Py_Version = 0x036300f0;
		void *PyGILState_GetThisThreadState(void) { abort(); }
		int main(void) { return !malloc(5000); }
	END
	cc -rdynamic -o future future.c
	dmprof record -q -o run -- ./future
	assert_contains "$(dmprof summary run 2>&1)" "Python is not supported"
	assert_equal "$(figure virtual kind,function 'heap|main')" 5000
}

@test "--no-script-frames leaves the interpreter alone" {
	record --no-script-frames -- /usr/bin/python3 "$SCRIPTS/arenas.py"
	assert_equal "$(cat run/*.names | grep -c '^line ')" 0
	assert_between "$(figure resident kind mmap)" $((30 * MIB)) $((40 * MIB))
}

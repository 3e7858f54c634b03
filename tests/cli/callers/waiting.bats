#!/usr/bin/env bats
# Memory that native threads or a closed heap take goes to the Python line that was waiting for it.
# shellcheck disable=SC2030,SC2031 # Each test has its own PYTHON.

load ../../common
load ../advice/common

SCRIPT=$BATS_TEST_DIRNAME/waits.py
MIB=1048576

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	mkdir -p site-packages/{engine,other}
	copy_jemalloc_with_prefix prefixed.a
	cc -O1 -shared -fPIC -s -Wl,--exclude-libs=ALL -o site-packages/engine/engine.so \
		"$BATS_TEST_DIRNAME/engine.c" prefixed.a -lm -pthread
	cp site-packages/{engine,other}/engine.so
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	PYTHON=/usr/bin/python3
	ENGINES=("$BATS_FILE_TMPDIR"/site-packages/{engine,other}/engine.so)
	# A library that is opened later has little room for static TLS, and jemalloc needs much.
	export GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384
}

# usage: record WAY [OPTION...]
record() {
	rm -rf run
	dmprof record -q -o run "${@:2}" -- "$PYTHON" "$SCRIPT" "$1" "${ENGINES[@]}"
}

# Prints each line that has a MiB or more and is marked as waiting: its comment, and its whole MiB.
waiting_lines() {
	local line size
	dmprof summary --json --at last --by caller,caller-source run |
		jq -r '.rows[] | select(.name | endswith(" [waiting]")).rows[] | select(.resident >= 1048576)
			| "\(.name | sub(".*:"; "")) \(.resident / 1048576 | round)"' | sort -n |
		while read -r line size; do echo "$(sed -n "${line}s/.*# //p" "$SCRIPT") $size"; done | xargs
}

@test "a worker's blocks go to the line that waits, on every Python" {
	for PYTHON in /usr/bin/python3 python3.{9..14}; do
		"$PYTHON" -c '' 2>/dev/null || continue
		record alone
		assert_equal "$PYTHON: $(waiting_lines)" "$PYTHON: first 8 second 16"
	done
	assert_contains "$(dmprof summary run)" "24.0 MiB was allocated by native threads"
	dmprof export folded --at last -o stacks run
	grep -q 'alone.*;\[waiting\];.*start_thread' stacks
}

@test "so they do when sampled, and a worker keeps its name" {
	record alone --sample 1K --thread-names
	assert_equal "$(waiting_lines)" "first 8 second 16"
	dmprof summary --json --at last --by thread --where 'caller=alone [waiting]' run >found
	assert_json found '[.rows[].name] == ["python3"]'
}

@test "and after an attach" {
	start "$PYTHON" "$SCRIPT" attached "${ENGINES[@]}"
	dmprof attach -o run "$PID" 2>attach.err 3>&- 9>&- &
	eventually grep -q 'recording process' attach.err
	echo >&9
	eventually grep -q "done" ready
	kill -INT $! && wait $!
	assert_equal "$(waiting_lines)" "first 8 second 16"
	echo >&9
	finish
	assert_equal "$(grep -c "done" ready)" 2
}

@test "a thread that only waits for input does not count" {
	record sleeper
	assert_equal "$(waiting_lines)" "beside 8 afterwards 16"
}

@test "no line is named while another thread could be the caller" {
	for way in rival earlier_rival; do
		record $way
		assert_equal "$way: $(waiting_lines)" "$way: afterwards 16"
	done
}

@test "a line that calls another package is not charged for this one's workers" {
	record unrelated
	assert_equal "$(waiting_lines)" ""
	dmprof summary --json --at last --by kind,module run >found
	assert_json found ".rows[] | select(.name == \"heap\").rows[] | select(.name == \"engine.so\").virtual >= 8 * $MIB"
}

@test "a stripped jemalloc's heap is divided by what it gained during each line" {
	record pool
	read -r _ small _ large < <(waiting_lines | grep -o "small.*")
	assert_between "$small" 31 34
	assert_between "$large" 63 66
	dmprof summary --json --at last --by function run >found
	assert_json found '.rows[0] | .name == "[jemalloc heap]" and .resident >= 97 * 1048576'
	assert_json found 'any(.findings[]; .text | test("may no longer hold it"))'
	assert_equal "$(dmprof summary --json --process all --at last --by caller run | jq -r '.rows[0].name')" "pool [waiting]"
}

@test "the guilty lines lead for pandas, polars and duckdb" {
	local python=python-with-arrow job=$BATS_TEST_DIRNAME/dataframes.py
	command -v "$python" >/dev/null || skip "it needs a Python with pandas, pyarrow, polars and duckdb"
	"$python" "$job" make
	for library in pandas polars duckdb; do
		rm -rf run
		dmprof record -q --sample 64K -o run -- "$python" "$job" $library
		dmprof summary --json --by caller-source run |
			jq -r '[.rows[].name | select(contains("dataframes.py:")) | sub(".*:"; "")][:2][]' | sort -n >found
		assert_equal "$(xargs <found)" "$(grep -n "# guilty in $library" "$job" | cut -d: -f1 | xargs)"
	done
}

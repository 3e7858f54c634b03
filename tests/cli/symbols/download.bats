#!/usr/bin/env bats
# Debug files from a debuginfod server, which these tests run themselves.
# shellcheck disable=SC2154 # run sets $stderr.

load ../../common
load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	g++ -O2 -g "$NESTED" -o program
	split_off_debug program served
	dmprof record -q -o run -- ./program >/dev/null
	mkfifo url
	python3 "$FIXTURES/server.py" "$(readelf -n program | sed -n 's/.*Build ID: //p')" served \
		>url 2>requests 3>&- &
	export SERVER_PID=$!
	read -r SERVER <url
	export SERVER no_proxy=127.0.0.1
}

teardown_file() {
	kill "$SERVER_PID"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export DEBUGINFOD_CACHE_PATH=$PWD/downloads
	cp -r "$BATS_FILE_TMPDIR/run" .
	PROGRAM=$BATS_FILE_TMPDIR/program
}

# usage: read_from URL
read_from() {
	rm -f run/*.symbols*
	DEBUGINFOD_URLS=$1 run -0 --separate-stderr dmprof stacktrace run
}

@test "no server is asked unless the user names one" {
	read_from ""
	assert_lacks "$output" shop::restock
	assert_equal "$stderr" ""
	[ ! -e downloads ]
}

@test "a download is announced with its size, and a cached file is used in silence" {
	read_from "$SERVER/quick"
	assert_contains "$output" shop::restock
	size=$(stat -c %s "$BATS_FILE_TMPDIR/served" | awk '{ printf "%.1f KiB", $1 / 1024 }')
	assert_equal "$stderr" \
		"dmprof: downloading debug information for $PROGRAM ($size); unset DEBUGINFOD_URLS to do without"

	rm -r run
	DEBUGINFOD_URLS=$SERVER/cut assert_whole_frames "$PROGRAM"
}

@test "on a terminal, a slow download has a bar, which is taken away at the end" {
	DEBUGINFOD_URLS=$SERVER/slow script -qec 'dmprof stacktrace run >found' /dev/null >screen
	assert_contains "$(<found)" shop::restock
	grep -E 'KiB downloaded \[#* *\] [0-9]+/[0-9]+' screen
	[[ $(<screen) == *$' \r' ]]
}

@test "a download of unknown size says how far it is" {
	read_from "$SERVER/unsized"
	assert_contains "$output" shop::restock
	assert_contains "$stderr" "$PROGRAM (size unknown)"
	assert_contains "$stderr" "KiB downloaded so far"
}

@test "a server that is slow to answer is given as the cause of the wait" {
	read_from "$SERVER/late"
	assert_contains "$output" shop::restock
	assert_contains "$stderr" "waiting for a debuginfod server to answer about $PROGRAM"
}

@test "a file that the server lacks is no news, but a broken download is" {
	read_from "$SERVER/quick/elsewhere"
	assert_equal "$stderr" ""
	rm -r downloads
	read_from "$SERVER/cut"
	assert_lacks "$output" shop::restock
	assert_contains "$stderr" "cannot download debug information for $PROGRAM"
}

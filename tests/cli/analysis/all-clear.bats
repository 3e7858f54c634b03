#!/usr/bin/env bats
# check and leaks give no all-clear for what they did not see.

load ../../common
unset DMPROF_POLICY_DIR

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -g -o escapes "$SOURCE/tests/cli/analysis/escapes.c"
	cc -static -o static "$SOURCE/tests/cli/analysis/escapes.c"
	echo '{"lost": "1K"}' >lost.json
	echo '{"limits": {"total": "1G"}}' >total.json
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR"/{escapes,static,lost.json,total.json} .
	ulimit -c 0
}

# Runs dmprof, with both of its streams in $output as one line.
# usage: run_flat STATUS ARGUMENT...
run_flat() {
	run "-$1" dmprof "${@:2}"
	output=${output//$'\n'/ }
}

# usage: record STATUS ARGUMENT...
record() {
	rm -rf run
	run_flat "$1" record --leaks -o run "${@:2}"
}

# usage: assert_unrecorded TEXT
assert_unrecorded() {
	local text="was run and not recorded ($1"
	assert_contains "$output" "$text"
	run_flat 1 check total.json run
	assert_contains "$output" "$text"
	run_flat 0 check --allow-incomplete total.json run
	assert_contains "$output" "$text"
	run_flat 0 leaks run
	assert_contains "$output" "$text"
	assert_lacks "$output" "nothing is lost"
}

@test "what an image lost before its exec is found, and the arguments of exec are not lost" {
	record 0 -- ./escapes exec
	run_flat 3 check lost.json run
	assert_equal "$(dmprof leaks --json --process escapes run | jq '.lost >= 99000 and .lost <= 100000')" true
	record 0 -- ./escapes exec-arguments
	assert_equal "$(dmprof leaks --json --process escapes run | jq .lost)" 0
}

@test "leaks reads the program, and not the launcher that ran it" {
	record 0 -- env ./escapes
	run_flat 0 leaks run
	assert_contains "$output" "reading escapes."
	assert_contains "$output" "nothing is lost"
}

@test "a child that was killed before any dump is a gap" {
	record 0 --interval 0 -- ./escapes killed-child
	run_flat 1 check lost.json run
	assert_contains "$output" "has no scan, so the run is incomplete"
	run_flat 0 check --allow-incomplete lost.json run
	run_flat 0 leaks run
	assert_lacks "$output" "nothing is lost"
}

@test "a program whose environment lacks the library is unrecorded, and its ending is told" {
	local cause="its environment lacked dmprof's LD_PRELOAD or DMPROF_OUTPUT)"
	record 139 -- env -i ./escapes crash
	assert_unrecorded "$cause, and died of SIGSEGV"
	record 7 -- env LD_PRELOAD=libm.so.6 ./escapes fail
	assert_unrecorded "$cause, and exited with status 7"
	record 0 -- env -u DMPROF_OUTPUT ./escapes
	assert_unrecorded "$cause"
	record 0 -- ./escapes spawn true
	assert_unrecorded "$cause, and exited with status 0"
}

@test "a static child is unrecorded, after vfork or fork" {
	for shell in sh bash; do
		record 0 -- $shell -c './static fail; :'
		assert_unrecorded "it is statically linked), and exited with status 7"
	done
}

@test "--no-children, a program that is not there, and the loader leave the run complete" {
	record 0 --no-children -- sh -c './static; env -i ./escapes; :'
	run_flat 0 check total.json run
	record 0 --no-children -- ./escapes spawn true
	run_flat 0 check total.json run
	record 0 -- sh -c 'env -i ./absent; env -i absent; ./escapes spawn absent; :'
	run_flat 0 check total.json run
	record 0 -- env "$(readelf -l escapes | sed -n 's/.*interpreter: \(.*\)]/\1/p')" ./escapes
	run_flat 0 check total.json run
}

@test "lost bytes are set against requested bytes, though they were never touched" {
	record 0 -- ./escapes untouched
	assert_contains "$output" "among 100.0 MiB of blocks"
}

@test "an exit status other than 0 is told" {
	record 7 -- ./escapes fail
	assert_contains "$output" "exited with status 7"
	assert_equal "$(dmprof summary --json run | jq -c '[.ending, .exit_status]')" '["exit",7]'
	run_flat 0 check total.json run
}

@test "check and leaks tell of memory that is in no RSS" {
	record 0 -- ./escapes memfd
	for reader in 'check total.json' leaks; do
		# shellcheck disable=SC2086 # Several words are meant.
		run_flat 0 $reader run
		assert_contains "$output" "8.0 MiB is in memfd or tmpfs files"
		assert_lacks "$output" "nothing is lost"
		# shellcheck disable=SC2086
		assert_equal "$(dmprof $reader --json run | jq '.findings[] | select(.topic == "hidden").bytes')" 8388608
	done
}

@test "a scan by ctl is advised only where it would work" {
	dmprof record -q -o run -- ./escapes
	run_flat 1 leaks run
	assert_contains "$output" "ctl PID scan"
	for option in --sample=64K --paused --no-thread; do
		dmprof record -q "$option" -o "run$option" -- ./escapes
		run_flat 1 leaks "run$option"
		assert_contains "$output" "record with --leaks"
		assert_lacks "$output" "ctl PID scan"
	done
}

#!/usr/bin/env bats
# Programs that confine themselves.

load ../common
load common

@test "a seccomp filter that allows only the program's own calls ends the recording, not the program" {
	local how
	for how in prctl libseccomp; do
		rm -rf run
		run -0 --separate-stderr in_time dmprof record -q -o run -- "$PROGRAMS/sandbox" $how
		assert_equal "$output" "$how: done"
		assert_message "recording stopped: the program installs a seccomp filter"
		assert_equal "$(meta Reason "$(last_dumps)")" sandbox
		assert_live before_filter 1 1000
		check_dumps
	done
}

@test "a seccomp filter that kills the program's last thread ends the process" {
	assert_unharmed --status=159 -- "$PROGRAMS/sandbox" system-call
}

@test "with --no-thread a program stays alone, and has its peak and its exit dumped" {
	run -99 in_time dmprof record -q -o threaded -- "$PROGRAMS/sandbox" alone
	assert_unharmed --no-thread -- "$PROGRAMS/sandbox" alone
	assert_equal "$(meta Reason run/*.heap | xargs)" "peak exit"
	assert_live rise_and_fall 1 $((64 * MIB)) run/*.0001.heap
	assert_live before_filter 1 1000
	run -2 dmprof record --no-thread --interval 1 -- true
}

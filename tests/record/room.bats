#!/usr/bin/env bats
# What the command saves beside a run leaves the last tenth of a disk free.

load ../common
load ../runtime/common

@test "names, caches, kept symbols and snapshots are not written to a disk that is nearly full" {
	needs_user_namespace
	mkdir disk
	cat >steps <<-'END'
		mount -t tmpfs -o size=20M none disk
		fill='fallocate -l $(($(stat -f -c "%a * %S" disk) - 1500000)) disk/filler'
		dmprof record -o disk/run -- sh -c "\"\$0\" plain; $fill" "$PROGRAMS/start" >recorded 2>&1
		dmprof stacktrace --at last --process start disk/run >stacks 2>cached
		dmprof stacktrace --keep --process start disk/run 2>kept
		dmprof snapshot -o disk/snapshots $$ 2>taken
		find disk -type f -name '*.symbols*' -o -name '*.lines' -o -name binary -o -path '*/snapshots/*.heap'
	END
	run -0 in_time unshare --map-root-user --mount sh steps
	assert_equal "$output" ""
	assert_contains "$(<stacks)" in_main
	for errors in recorded cached kept; do
		assert_contains "$(<$errors)" "the disk is nearly full"
	done
	assert_contains "$(<taken)" "No space left on device"
}

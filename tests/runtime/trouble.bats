#!/usr/bin/env bats
# Trouble in the runtime: one message, the program runs on, and earlier dumps load.

load ../common
load common

# usage: record_case CASE [ARGUMENT...]
record_case() {
	run -0 --separate-stderr in_time dmprof record -q -o run --interval 0 -- \
		"$PROGRAMS/surroundings" "$@"
	assert_equal "$output" "$1: done"
}

# Runs a script with mounts of its own; $0 is the program.
# usage: with_own_mounts SCRIPT
with_own_mounts() {
	needs_user_namespace
	run -0 --separate-stderr in_time unshare --map-root-user --mount \
		bash -ec "$1" "$PROGRAMS/surroundings"
}

# Nothing is left of the dump that failed.
assert_only_whole_dumps() {
	local dumps=(run/*.heap)
	assert_equal "$(find run -type f | wc -l)" $((${#dumps[@]} * 4 + 2))
	check_dumps
}

@test "a full disk" {
	mkdir disk
	# shellcheck disable=SC2016
	with_own_mounts 'mount -t tmpfs -o size=1M none disk
		dmprof record -q -o disk/run -- "$0" fill-disk disk/filler
		cp -a disk/run run'
	assert_equal "$output" "fill-disk: done"
	assert_message "dumps were left out while the disk was nearly full"
	assert_only_whole_dumps
	assert_equal "$(dmprof summary --json run 2>/dev/null | jq -r .ending)" stopped
}

@test "the last tenth of a disk is left to the program, and dumps go on when there is room again" {
	mkdir disk
	cat >filler.py <<-'END'
		import ctypes, os
		dump = lambda: ctypes.CDLL(None).dmprof_dump(b"asked")
		free = lambda: os.statvfs("disk").f_bavail * 4096
		assert dump() == 0
		with open("disk/filler", "wb") as filler:
		    os.posix_fallocate(filler.fileno(), 0, free() - 6600000)
		import argparse, decimal, email.parser
		def keep(): return bytearray(b"x") * 30000000
		kept = keep()
		assert [dump() for _ in range(50)][-1] == -1
		assert free() >= 6400000, free()
		os.remove("disk/filler")
		assert dump() == 0
		os._exit(0)
	END
	with_own_mounts 'mount -t tmpfs -o size=64000000 none disk
		dmprof record -q -o disk/run --interval 0 -- /usr/bin/python3 filler.py
		cp -a disk/run run'
	assert_message "dumps were left out while the disk was nearly full"
	assert_only_whole_dumps
	assert_equal "$(dmprof summary --json run 2>/dev/null | jq -r .ending)" exit
	read -r _ virtual _ < <(row_of heap keep)
	assert_between "$virtual" 30000000 30001000
	dmprof churn run >/dev/null
}

@test "processes that begin on a nearly full disk leave it to the program, and one of them says so" {
	mkdir disk
	# shellcheck disable=SC2016
	with_own_mounts 'mount -t tmpfs -o size=4M none disk
		head -c 3800k /dev/zero >disk/filler
		dmprof record -q -o disk/run -- sh -ec "for i in \$(seq 90); do /bin/true; done; head -c 250k /dev/zero >disk/more"
		cp -a disk/run run'
	assert_message "dumps were left out while the disk was nearly full"
	assert_equal "$(sed -n 's/^Ending: //p' run/*.status)" stopped
}

@test "RLIMIT_FSIZE, whose signal never reaches the program" {
	record_case file-size
	assert_message "recording stopped: cannot write to $PWD/run: File too large"
	assert_only_whole_dumps
}

@test "RLIMIT_AS for a time: later dumps are marked" {
	record_case no-memory for-a-time
	assert_message "no memory for the profiler, so new blocks are not recorded"
	check_dumps
	assert_equal "$(meta Coverage "$(last_dumps)")" partial
	assert_contains "$(meta Trouble "$(last_dumps)")" "no memory"
	assert_contains "$(dmprof summary --at last run 2>&1)" "no memory"
}

@test "RLIMIT_AS to the end" {
	record_case no-memory
	assert_message "no memory for the profiler, so new blocks are not recorded"
	assert_only_whole_dumps
}

@test "RLIMIT_AS from the start, at each size that the program can run in" {
	local spoke=0
	for kibibytes in $(seq 3000 500 14000); do
		limited=(prlimit --as=$((kibibytes * 1024)) env LD_PRELOAD="$RUNTIME")
		# Without a folder the runtime is loaded, but records nothing.
		"${limited[@]}" "$PROGRAMS/threads" no-such-case 2>&1 | grep -q usage: || continue
		run -2 --separate-stderr in_time "${limited[@]}" DMPROF_OUTPUT=run \
			"$PROGRAMS/threads" no-such-case
		messages=$(grep -c '^dmprof: ' <<<"${stderr-}") || true
		assert_between "$messages" 0 1
		spoke=$((spoke + messages))
	done
	assert_between $spoke 1 22
	check_dumps
}

@test "no /proc" {
	# shellcheck disable=SC2016
	with_own_mounts 'mount -t tmpfs none /proc
		LD_PRELOAD=$RUNTIME DMPROF_OUTPUT=run "$0" plain'
	assert_equal "$output" "plain: done"
	assert_message "not recording: cannot read /proc: No such file or directory"
}

@test "a folder that cannot be written to" {
	mkdir run
	# shellcheck disable=SC2016
	with_own_mounts 'mount -t tmpfs -o ro none run
		LD_PRELOAD=$RUNTIME DMPROF_OUTPUT=run "$0" plain'
	assert_equal "$output" "plain: done"
	assert_message "not recording: cannot write to $PWD/run: Read-only file system"
}

@test "a message to a pipe that nobody reads does not end the program" {
	touch file
	# shellcheck disable=SC2016
	run -0 in_time perl -e 'pipe my $in, my $out; close $in; open STDERR, ">&", $out; exec @ARGV' \
		env LD_PRELOAD="$RUNTIME" DMPROF_OUTPUT=file/run "$PROGRAMS/surroundings" plain
	assert_equal "$output" "plain: done"
}

@test "a message never goes to a file that the program opened in place of stderr" {
	# shellcheck disable=SC2016
	run -0 in_time dmprof record -q -o run -- bash -c 'exec 2>log; ulimit -f 1; echo on'
	assert_equal "$output$(<log)" on
}

@test "the SIGXFSZ of a dump that failed does not end a program that waits in vfork" {
	run -0 in_time dmprof record -q --interval 0.05 -o run -- "$PROGRAMS/limits" small-files
	assert_contains "$output" "small-files: done"
}

@test "an allocator in the executable that cannot be hooked: a warning, and a ledger from its mappings" {
	run -0 --separate-stderr in_time dmprof record -q -o run -- "$PROGRAMS/own_malloc" use
	assert_equal "$output" "use: done"
	assert_message "the program has a malloc of its own, so only its mappings are recorded"
	check_dumps
	for dump in $(last_dumps); do
		assert_contains "$(meta Trouble "$dump")" "a malloc of its own"
		read -r _ virtual resident < <(row_of mmap map_heap "$dump")
		assert_equal "$virtual" $((64 * MIB))
		assert_between "$resident" $((8 * MIB)) $((12 * MIB))
	done
}

@test "Go's allocator: a ledger from its own records" {
	# The go command may be linked statically, but promtool is not.
	mkfifo rules
	{ wait_until compgen -G 'run/*.0002.heap' &&
		echo 'groups: [{name: waited, rules: [{record: one, expr: "1"}]}]' >rules; } 3>&- &
	run -0 --separate-stderr in_time dmprof record -q -o run -- promtool check rules rules
	assert_contains "$output" "SUCCESS: 1 rules found"
	assert_contains "$(<"$(last_dumps)")" "GoVersion: go1."
	assert_between "$(dmprof summary --json --at last run | jq '.rows[] | select(.name == "mmap").resident')" \
		$((MIB / 8)) $((1024 * MIB))
	check_dumps
}

#!/usr/bin/env bats
# However a process ends, its run has the end, and says how it came.

load ../common
load common
load measure

# usage: ending [SUMMARY-ARGUMENT...]
ending() {
	dmprof summary --json "$@" run | jq -r '[.ending, .signal // empty] | join(" ")'
}

# usage: dies_of SIGNAL-NUMBER CASE [ARGUMENT]
dies_of() {
	rm -rf run
	ulimit -c 0
	# bats runs its tests with SIGINT ignored.
	run "-$((128 + $1))" in_time env --default-signal dmprof record -q -o run "${OPTIONS[@]}" -- \
		"$PROGRAMS/endings" "${@:2}"
	assert_equal "$output" ""
}

assert_whole_at_death() {
	dies_of "$@"
	assert_equal "$(ending) $(meta Reason "$(last_dumps)")" "signal $1 fatal"
	assert_heap culprit $((90 * 1024)) $((90 * MIB)) run
	assert_contains "$(dmprof summary run 2>&1)" "SIG$(kill -l "$1")"
}

@test "a program that grows fast and dies of TERM, INT, SEGV or ABRT has all of it in its last dump" {
	assert_whole_at_death 15 signal 15
	assert_whole_at_death 2 signal 2
	assert_whole_at_death 11 fault
	assert_whole_at_death 6 abort
	OPTIONS=(--no-thread)
	assert_whole_at_death 15 signal 15
}

@test "the same after a stack overflow, a handler of the program's, sigsuspend, or a race with exit" {
	assert_whole_at_death 11 overflow
	assert_whole_at_death 11 one-shot
	assert_whole_at_death 15 clean-up
	assert_whole_at_death 15 sigsuspend
	assert_whole_at_death 6 exit-during-crash
}

@test "sigaction, signal and sigaltstack report what they would without dmprof" {
	assert_unharmed -- "$PROGRAMS/endings" actions
	assert_contains "$(<recorded.out)" "10 0 raise_again"
}

@test "a core dump has the fault's own signal, address and frame" {
	[[ $(</proc/sys/kernel/core_pattern) != [/\|]* ]] && ulimit -c unlimited || skip "core files do not come here"
	run -139 in_time dmprof record -q -o run -- "$PROGRAMS/endings" fault
	# shellcheck disable=SC2016
	run -0 gdb -batch -ex 'print $_siginfo.si_code' -ex 'print $_siginfo._sifields._sigfault.si_addr' \
		-ex 'backtrace 1' "$PROGRAMS/endings" core*
	assert_contains "$output" $'$1 = 1\n$2 = (void *) 0x8'
	assert_contains "$(tail -n 2 <<<"$output")" grow_and_fault
}

@test "the first process of a PID namespace still ignores TERM" {
	needs_user_namespace
	assert_unharmed -- unshare -Urpf sh -c 'kill -TERM $$; echo alive'
	assert_equal "$(<recorded.out)" alive
}

@test "after SIGKILL the last dump lacks at most 32 MiB, and every reader says that it was killed" {
	for mode in --sample=1 --sample=512K --no-thread; do
		OPTIONS=("$mode")
		dies_of 9 signal 9
		assert_equal "$(ending)" killed
		assert_between "$(figure resident kind,function 'heap|culprit' run)" $((52 * MIB)) $((115 * MIB))
		assert_between "$(dmprof summary --json run | jq .highest_rss)" $((160 * MIB)) $((200 * MIB))
		assert_between $(($(meta Total "$(last_dumps)") - $(meta Profiler "$(last_dumps)"))) \
			$((160 * MIB)) $((200 * MIB))
	done
	echo '{"limits": {"total": "150M"}}' >budget.json
	for command in summary 'growth' 'diff --at first,last run' 'check budget.json' csv 'export folded' 'report -o page.html'; do
		# shellcheck disable=SC2086 # The words are meant.
		assert_contains "$command: $(dmprof $command run 2>&1)" killed
	done
	run -3 dmprof check budget.json run
}

@test "growth that passes no hook is followed too" {
	dies_of 9 touch
	assert_between "$(figure resident kind mmap)" $((158 * MIB)) $((190 * MIB))
}

@test "a process is running, then killed; an idle child that execs leaves no run" {
	start_resting dmprof record -q -o run -- bash -c '/bin/true; echo $$; read -r'
	wait_until compgen -G "run/bash.$PID.0001.heap"
	assert_equal "$(ending --process bash) $(ending --process true)" "running exit"
	assert_equal "$(compgen -G 'run/*.status' | wc -l)" 2
	kill -KILL "$PID"
	stop_resting || true
	assert_equal "$(ending --process bash)" killed
}

@test "a process is killed from the moment of the signal, while it still has its memory" {
	start_resting dmprof record -q -o run -- "$PROGRAMS/endings" slow-exit
	wait_until compgen -G "run/endings.$PID.0001.heap"
	assert_equal "$(ending --process "$PID")" running
	kill -KILL "$PID"
	wait_until grep '^State:.*tracing stop' "/proc/$PID/status"
	run ! flock --nonblock "run/endings.$PID.status" true
	assert_equal "$(ending --process "$PID")" killed
	stop_resting
}

@test "a recording that stopped is marked, and no budget passes on it" {
	echo '{"limits": {"total": "1G"}}' >budget.json
	in_time dmprof record -q -o run -- "$PROGRAMS/surroundings" file-size 2>/dev/null
	assert_equal "$(ending)" stopped
	run -1 dmprof check budget.json run
	assert_contains "$output" "File too large"
	run -0 dmprof check --allow-incomplete budget.json run

	rm -r run
	in_time dmprof record -q -o run -- bash -c '(ulimit -f 0; exec /bin/true); true' 2>/dev/null
	assert_equal "$(dmprof summary --json run | jq -c '[.processes[].ending] | sort')" '["exit","stopped"]'
	run -1 dmprof check budget.json run
}

@test "timed dumps go on after a filter that the kernel refuses" {
	assert_unharmed -- "$PROGRAMS/endings" refused-filter 0
	assert_heap culprit $((90 * 1024)) $((90 * MIB))
	rm -r run
	run -0 in_time dmprof record -q -o run -- "$PROGRAMS/endings" refused-filter 2
	assert_contains "$output" "recording goes on"
	assert_equal "$(ending)" exit
	assert_heap culprit $((90 * 1024)) $((90 * MIB))
	assert_contains "$(meta Reason run/*.heap | xargs)" "sandbox"
	assert_contains "$(meta Reason run/*.heap | sed 0,/sandbox/d)" time
}

@test "timed dumps go on when main leaves by thrd_exit" {
	assert_unharmed --interval 0.05 -- "$PROGRAMS/endings" c11
	assert_equal "$(<recorded.out) $(ending)" "flushed by exit exit"
	assert_between "$(meta Reason run/*.heap | grep -c time)" 5 1000
}

is_in_dump() {
	find /proc/"$PID"/task/*/fd -lname '*smaps' -o -lname '*.part' 2>/dev/null | grep -q .
}

# A dump lasts a few milliseconds, which is too short for the shell to notice.
stop_at_next_dump() {
	# shellcheck disable=SC2016 # The variables are Perl's.
	in_time perl -e '
		select undef, undef, undef, 0.0001
			until grep { readlink =~ /(smaps|\.part)$/ } glob "/proc/$ARGV[0]/task/*/fd/*";
		kill STOP => $ARGV[0]' "$PID"
	wait_until grep -q '^State:.T' "/proc/$PID/status"
}

@test "timed dumps go on after a SIGSTOP in the middle of one" {
	start_resting dmprof record -q -o run -- perl -e '
		$| = 1; push @kept, "x" x 30 for 1 .. 1e6; print "$$\n"; <STDIN>'
	until stop_at_next_dump && is_in_dump; do
		kill -CONT "$PID"
	done
	sleep 4
	before=$(compgen -G 'run/*.heap' | wc -l)
	kill -CONT "$PID"
	# A step of twenty times the stop would be longer than this waits.
	wait_until compgen -G "run/*.$(printf %04d $((before + 3))).heap"
	stop_resting
}

@test "no allocation is counted twice" {
	in_time dmprof record -q -o run --sample 1 --interval 0.01 -- "$PROGRAMS/endings" many-stacks
	assert_equal "$(dmprof export folded --value allocations --at last run | awk '/descend/ { print $NF }' |
		sort | uniq -c | xargs)" "65536 10"
	assert_equal "$(dmprof export folded --value allocated --at last run | awk '/descend/ { print $NF }' |
		sort | uniq -c | xargs)" "65536 240"
}

@test "what a library's destructor frees is not live at exit" {
	cat >plugin.c <<-'END'
		#include <stdlib.h>
		void *held, *leaked;
		__attribute__((constructor)) void plugin_cache(void) { held = malloc(5000000); leaked = malloc(7); }
		__attribute__((destructor)) void unload(void) { free(held); }
	END
	echo 'int main(void) { return 0; }' >main.c
	cc -shared -fPIC -o plugin.so plugin.c
	cc -o main main.c -Wl,--no-as-needed ./plugin.so
	record -- ./main
	assert_live plugin_cache 1 7
}

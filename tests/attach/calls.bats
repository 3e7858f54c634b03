#!/usr/bin/env bats
# A system call does not show that attach, or a scan, has stopped its thread.
# shellcheck disable=SC2317 # side_by_side calls the functions.

load ../common
load ../runtime/common
load ../runtime/measure
load attach

WAITER=$BUILD/tests/attach/programs/waiter
TIMED=(epoll sigtimedwait semtimedop io_getevents sleep)
UNSTOPPABLE=(socket write sendmsg waitall recvmmsg)

# Runs a function for each case, all at once and each in a folder of its own.
# usage: side_by_side FUNCTION CASE...
side_by_side() {
	local name failed=
	local -A jobs
	for name in "${@:2}"; do
		(mkdir "$name" && cd "$name" && "$1" "$name") &
		jobs[$name]=$!
	done
	for name in "${@:2}"; do
		wait "${jobs[$name]}" || failed+=" $name"
	done
	assert_equal "failed:$failed" failed:
}

# attach waits for a call that it cannot stop, and the waiter's calls all end in time for that.
attach_halfway() {
	start_resting "$WAITER" "$1"
	sleep 2
	in_time dmprof attach -q -o run --for 0.01 "$PID"
	stop_resting
}

scan_halfway() {
	start_resting dmprof record -q -o run --interval 0 -- "$WAITER" "$1"
	sleep 2
	if ! dmprof ctl "$PID" scan 2>refusal; then
		assert_contains "${UNSTOPPABLE[*]}" "$1"
		assert_contains "$(<refusal)" "a pause would cut short or prolong"
		wait_until grep -qx 'done' ready
		dmprof ctl "$PID" scan
	fi
	stop_resting
}

@test "attach leaves timeouts on time, and calls that have done part of their work whole" {
	side_by_side attach_halfway "${TIMED[@]}" "${UNSTOPPABLE[@]}"
}

@test "so does a scan" {
	side_by_side scan_halfway "${TIMED[@]}" "${UNSTOPPABLE[@]}"
}

@test "a thread that is caught running inside a write does the rest of it" {
	[ "$(uname -m)" = x86_64 ] || skip "the kernel does not tell which call a running thread was in"
	start_resting dmprof record -q -o run --interval 0 -- "$WAITER" sending
	for _ in {1..10}; do
		dmprof ctl "$PID" scan
	done
	stop_resting
	start_resting "$WAITER" sending
	in_time dmprof attach -q -o attached --for 0.01 "$PID"
	stop_resting
}

attach_twice() {
	start_resting "$WAITER" "idle-$1"
	in_time dmprof attach -q -o first --for 0.01 "$PID"
	in_time dmprof attach -q -o second --for 0.01 "$PID"
	stop_resting
}

@test "a server is attached to whatever it idles in" {
	side_by_side attach_twice recvmmsg epoll lock open
}

@test "a process that stays in a call that a stop could cut short is refused, unless that is forced" {
	start_resting "$WAITER" idle-waitall
	wait_until grep -q '^State:.S' "/proc/$PID/status"
	assert_refused "a stop would cut short or prolong"
	in_time dmprof attach -q -o run --force --for 0.01 "$PID"
	stop_resting
}

#!/usr/bin/env bats
# Whom attach refuses, and processes of another user or in a container.

load ../common
load ../runtime/common
load ../runtime/measure
load attach

needs_root() {
	[ "$(id -u)" -eq 0 ] || skip "only root can change its user"
}

is_stopped() {
	grep -q '^State:.T' "/proc/$PID/status"
}

@test "a stopped process is refused, and stays stopped" {
	start_resting "$PROGRAMS/obedient"
	kill -STOP "$PID"
	wait_until is_stopped
	assert_refused "kill -CONT $PID"
	is_stopped
	kill -CONT "$PID"
	ask ping
	stop_resting
}

@test "a traced process is refused" {
	start_resting strace -o /dev/null "$PROGRAMS/obedient"
	assert_refused "it is traced by process"
	stop_resting
}

@test "a static program is refused" {
	# shellcheck disable=SC2028 # The backslash is for the compiler.
	echo 'int printf(const char *, ...), getpid(), fflush(void *), getchar();
		int main() { printf("%d\n", getpid()); fflush(0); getchar(); }' | cc -static -x c -o static -
	start_resting ./static
	assert_refused "statically linked"
	stop_resting
}

@test "a process that reaches no safe point is refused, and can be attached to later" {
	start_resting "$PROGRAMS/obedient"
	ask trap
	assert_refused "safe point"
	echo >&9
	wait_until grep -qx trap ready
	start_attach
	stop_attach
	stop_resting
}

@test "without permission, it says how to get that" {
	needs_root
	start_resting setpriv --reuid 65534 --regid 65534 --clear-groups /bin/sh -c 'echo $$; exec cat'
	wait_until grep -qx cat "/proc/$PID/comm"
	local found=0
	setpriv --bounding-set -sys_ptrace dmprof attach -o refused "$PID" 2>refusal || found=$?
	assert_contains "$found $(<refusal)" "1 dmprof: cannot attach to process $PID: permission denied"
	assert_contains "$(<refusal)" CAP_SYS_PTRACE
	stop_resting
}

@test "another user's process is recorded, though it cannot reach the library or the folder" {
	needs_root
	start_resting setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/8 8<"$PROGRAMS/obedient"
	start_attach
	ask leak
	stop_attach
	assert_heap leak 100 1000000
	stop_resting
}

@test "dmprof's thread keeps in step with a process that changes its effective user" {
	needs_root
	start_resting "$PROGRAMS/identity" past-hook
	start_attach
	wait_until grep -qx $'Threads:\t2' "/proc/$PID/status"
	ask switch switch
	stop_attach
	ask switch
	stop_resting
}

# The container has the program and its libraries, and nothing else.
@test "a process in a container's mount, pid and network namespaces has names, and ctl reaches it" {
	needs_root
	unshare --mount --pid --net --fork --mount-proc true || skip "namespaces are not allowed here"
	mkdir -p root/proc
	cp "$PROGRAMS/obedient" root/served
	ldd root/served | grep -o '/[^ ]*' | xargs cp -L --parents -t root
	start_resting unshare --mount --pid --net --fork --root root --mount-proc /served
	PID=$(last_descendant "$RESTING")
	start_attach
	ask leak
	assert_contains "$(dmprof ctl "$PID" dump)" served.1.0002.heap
	stop_attach
	stop_resting
	rm -r root
	assert_heap leak 100 1000000
}

#!/usr/bin/env bats
# What attach must not leave behind in a process, or take from it.

load ../common
load ../runtime/common
load ../runtime/measure
load attach

TOUCHY=$BUILD/tests/attach/programs/touchy

attach_briefly() {
	rm -rf run
	in_time dmprof attach -q -o run --for 0.01 "$PID"
}

# usage: status_kib KEY
status_kib() {
	awk -v key="$1:" '$1 == key { print $2 }' "/proc/$PID/status"
}

@test "no arena and no stack stays in the address space" {
	for name in alone idle-thread; do
		start_resting "$TOUCHY" $name
		before=$(status_kib VmSize)
		attach_briefly
		attach_briefly
		assert_between $(($(status_kib VmSize) - before)) 0 4096
		stop_resting
	done
}

@test "under mlockall, no stack is charged to the program, and next to nothing stays locked" {
	[ "$(id -u)" -eq 0 ] || skip "only root may lock that much"
	start_resting "$TOUCHY" locked
	before=$(status_kib VmLck)
	attach_briefly
	assert_between $(($(status_kib VmLck) - before)) 0 512
	assert_equal "$(figure resident kind stack)" $(($(status_kib VmStk) * 1024))
	stop_resting
}

@test "a thread that is cancelled as it starts the loading thread runs its clean-up" {
	for _ in {1..5}; do
		start_resting "$TOUCHY" cancel
		attach_briefly
		stop_resting
	done
}

@test "a thread does not go on inside a restartable sequence" {
	grep -q in_sequence "$TOUCHY" || skip "the test needs x86-64 and glibc 2.35"
	start_resting "$TOUCHY" sequence
	attach_briefly
	stop_resting
}

@test "a program that compares a stored pointer with free finds it equal, and its calls are seen" {
	for flags in -O0 -O2 "-O2 -fno-pie -no-pie" "-O2 -fno-plt -Wl,-z,now"; do
		# shellcheck disable=SC2086 # These are several words.
		cc $flags -o comparing "$SOURCE/tests/attach/programs/comparing.c"
		start_resting ./comparing
		for _ in 1 2; do
			rm -rf run
			start_attach
			ask during during
			stop_attach
			ask after
			assert_live keep_one_of_two 2 2000
		done
		stop_resting
	done
}

@test "after the detach, a thread may end on the stack of one that ended before it" {
	start_resting "$TOUCHY" thread-for-each-line
	start_attach
	ask ''
	stop_attach
	ask '' ''
	stop_resting
}

@test "numpy survives forks, for which OpenBLAS ends its threads, during and after a recording" {
	/usr/bin/python3 -c 'import numpy' || skip "numpy is not installed"
	start_resting /usr/bin/python3 -uc 'if True:
		import os, sys, numpy
		def multiply():
			numpy.ones((400, 400)) @ numpy.ones((400, 400))
		multiply()
		print(os.getpid())
		for line in sys.stdin:
			multiply()
			os.waitpid(os.fork() or os._exit(0), 0)
			print("forked")'
	start_attach
	ask fork
	stop_attach
	ask fork fork
	stop_resting
}

# shellcheck disable=SC2016 # The inner shell expands these.
@test "a shell that keeps opening the lowest descriptors loses no line" {
	start_resting bash -c 'echo $$
		for ((count = 0; ; count++)); do
			{ read -rt 0.002; status=$?; echo line >&3; } 3>>lines 4</dev/null
			[ $status -gt 128 ] || exec echo $((count + 1)) >written
			read -rt 0.002
		done'
	for _ in {1..5}; do
		attach_briefly
	done
	stop_resting
	assert_equal "$(wc -l <lines)" "$(<written)"
}

#!/usr/bin/env bats
# Threads that start and end in every way. make stress repeats this file.

load ../common
load common

@test "10,000 short threads" {
	assert_unharmed -- "$PROGRAMS/threads" many
	assert_live in_thread 10000 1000000
	# What a thread needs of the runtime is handed on to the next.
	assert_between "$(meta Profiler "$(last_dumps)")" 1 $((8 * MIB))
}

@test "glibc's own threads, which end after POSIX aio and leave their stacks to the next" {
	assert_unharmed -- "$PROGRAMS/threads" aio
	assert_between "$(meta Profiler "$(last_dumps)")" 1 $((2 * MIB))
}

@test "the program's first key is the one that it would get alone" {
	assert_unharmed -- "$PROGRAMS/threads" first-key
}

@test "stacks of the minimum size, through a dump, a signal and the exit" {
	assert_unharmed -- "$PROGRAMS/threads" small-stacks
	assert_live in_thread 4 400
}

@test "allocation in every round of TLS destructors" {
	assert_unharmed -- "$PROGRAMS/threads" destructors
	assert_live in_destructor 50 10000
}

@test "pthread_getattr_np as a thread's first call" {
	assert_unharmed -- "$PROGRAMS/threads" attributes-first
	assert_live in_thread 2 200
}

@test "cancellation, which no hook acts on" {
	assert_unharmed -- "$PROGRAMS/threads" cancellation
	assert_live in_cleanup 10 3000
}

@test "exit while others allocate" {
	assert_unharmed --status=7 -- "$PROGRAMS/threads" exit-among-others
	assert_live in_thread 1 100
}

@test "main leaves by pthread_exit, and the process ends with its last thread" {
	assert_unharmed --interval 0.01 -- "$PROGRAMS/threads" main-leaves
	assert_equal "$(<recorded.out)" "the last thread ends"
	assert_live in_thread 1 100
	assert_kernel_agrees
}

@test "the same after a C11 thread that first allocates as it ends" {
	assert_unharmed -- "$PROGRAMS/threads" main-leaves-after-c11
	assert_live in_thread 1 100
}

@test "the last thread leaves by the exit system call" {
	assert_unharmed --status=5 -- "$PROGRAMS/threads" raw-exit
	assert_live in_thread 1 100
}

@test "ids change while threads allocate, start and end" {
	assert_unharmed --interval 0.02 -- "$PROGRAMS/threads" change-ids
	assert_live in_thread 1 100
}

@test "a thread that is stopped in a signal handler holds no lock of ours" {
	assert_unharmed -- "$PROGRAMS/threads" stop-the-world
	assert_live in_thread 1 100
}

@test "a thread's stack has the caller that created it, while it runs and while it awaits a join" {
	cat >unjoined.c <<-'END'
		#include <pthread.h>
		#include <string.h>
		#include <unistd.h>
		pthread_barrier_t met;
		void *work(void *stays) { char deep[1 << 20]; memset(deep, 1, sizeof(deep)); pthread_barrier_wait(&met); if (stays) pause(); return 0; }
		void start_stayer(void) { pthread_t thread; pthread_create(&thread, 0, work, &met); pthread_barrier_wait(&met); }
		void forget_to_join(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_barrier_wait(&met); }
		int main(void) { pthread_barrier_init(&met, 0, 2); start_stayer(); for (int i = 0; i < 50; i++) forget_to_join(); }
	END
	cc -g -pthread -o unjoined unjoined.c
	dmprof record -q -o run -- ./unjoined
	dmprof summary --json --by kind,caller --at last run | jq '.rows[] | select(.name == "stack").rows' >stacks.json
	assert_between "$(jq '.[] | select(.name == "start_stayer").resident' stacks.json)" "$MIB" $((4 * MIB))
	assert_between "$(jq '.[] | select(.name == "forget_to_join").resident' stacks.json)" $((50 * 8192)) $((200 * MIB))
	assert_contains "$(dmprof summary run | head -n 8)" "forget_to_join (unjoined.c:7)"
}

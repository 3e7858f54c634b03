/* A thread under ptrace: its registers, its memory, and the system call that it was waiting in. */
#pragma once

#include "capture/sys/system.h"

#include <sys/types.h>

/* The results by which the kernel tells itself to restart a call, from linux/errno.h. */
enum {
	RESTART_IF_ASKED = -512, /* Unless a handler without SA_RESTART runs. */
	RESTART_ALWAYS = -513,
	RESTART_UNLESS_HANDLED = -514,
	RESTART_BY_CONTINUING = -516, /* Through restart_syscall, which keeps the timeout. */
};

static inline bool result_asks_for_restart(long result)
{
	return result == RESTART_IF_ASKED || result == RESTART_ALWAYS ||
	       result == RESTART_UNLESS_HANDLED || result == RESTART_BY_CONTINUING;
}

typedef struct {
	long number; /* -1 if the thread is in no call. */
	uint64_t arguments[6];
	uintptr_t sp, pc; /* pc is the address after the call. */
	bool has_failed;  /* The stop has made it fail with EINTR, where most calls restart. */
	uint64_t done;    /* If it is not 0, the call has just returned this count. */
} waiting_call;

typedef struct {
	/* The caller sets these. proc is a descriptor of /proc, or AT_FDCWD for the one at /. */
	int proc;
	pid_t pid, tid;

	waiting_call call;
	uintptr_t registers[TRACED_WORDS]; /* As tracee_read() found them. */
	bool is_restarted; /* The registers have been wound back to the call's instruction. */
} tracee;

enum {
	TRACEE_PATH_BYTES = 80
};

/* Returns the path of one of the thread's files, such as "stat", relative to thread->proc. */
const char *tracee_path(const tracee *thread, const char *name, char path[TRACEE_PATH_BYTES]);

/* Reads the start of such a file as a string, which is empty if it cannot be read. */
void tracee_read_file(const tracee *thread, const char *name, char *text, size_t size);

/* These read and write the process's memory. The thread need not be stopped. */
bool tracee_peek(const tracee *thread, uintptr_t address, void *bytes, size_t size_bytes);
bool tracee_poke(const tracee *thread, uintptr_t address, const void *bytes, size_t size_bytes);

/* Sets thread->call to what /proc shows of a thread that is not stopped. */
void tracee_look(tracee *thread);

/* Asks a seized thread to stop. */
void tracee_interrupt(tracee *thread);

/* Sets a stopped thread's registers and call from the kernel's. Returns false on failure. */
bool tracee_read(tracee *thread);

/* Has a call that has_failed made again, unless a signal's handler runs first. */
void tracee_restart_call(tracee *thread);

/* Changes an argument of the call that will be made again. */
void tracee_set_argument(const tracee *thread, size_t index, uint64_t value);

/* Has a thread whose call has returned make another, with the same instruction. */
void tracee_begin_call(const tracee *thread, const waiting_call *next);

/* Returns the result of that call, at the stop after it. */
long tracee_result(const tracee *thread);

/* Puts back the registers that tracee_read() found, with call.done as the call's result. */
void tracee_end_call(tracee *thread);

/*
 * If the thread stopped inside a restartable sequence, moves it to the sequence's abort handler.
 * The kernel does that too, but only for a thread that goes on from where it stopped.
 */
void tracee_abort_sequence(tracee *thread);

/* Whether a handler will run for this signal, if it is not 0, or for one that is pending. */
bool tracee_will_run_handler(const tracee *thread, int signal_number);

/* Lets the thread go on, with the signal that it had stopped for, or 0. */
void tracee_detach(tracee *thread, int signal_number);

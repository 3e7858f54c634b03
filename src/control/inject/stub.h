/*
 * The few instructions that are written into a process to make it load the library, and all else
 * that attaching needs to know of the processor. stub_x86_64.c has them for x86-64.
 *
 * A stopped thread is sent through the stub once. It saves the thread's state, starts a second
 * thread, restores that state and goes back to where it was, with no more help from the tracer. So
 * the tracer may be killed at any moment. The second thread does as format/attach.h describes.
 */
#pragma once

#include "control/inject/target.h"

/* The abstract socket's name: a zero, this letter, and the low 4 bytes of the token. */
#define STUB_SOCKET_LETTER 'd'

/* Whether there is a stub for a binary, on this machine. */
bool stub_suits(const GElf_Ehdr *header);

/* Copies the stub into the process's padding. Returns an error number, or 0. */
int stub_write(const target *process);

/* The system call that a stopped thread was waiting in; its number is -1 if there is none. */
typedef struct {
	long number;
	uint64_t arguments[6];
	bool has_failed; /* The stop has made it fail with EINTR, where most calls restart. */
} waiting_call;

waiting_call stub_read_waiting_call(pid_t tid);

/* Makes the kernel restart a call that has_failed, unless a signal handler runs first. */
void stub_restart_call(pid_t tid);

/*
 * Makes a stopped thread run the stub as soon as it goes on. Until the Unix time wait_until, in
 * microseconds, it will wait for the second thread to end. Returns false if it changed nothing.
 */
bool stub_enter(const target *process, pid_t tid, uint64_t token, int64_t wait_until);

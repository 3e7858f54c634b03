/*
 * The few instructions that are written into a process to make it load the library.
 * stub_x86_64.c and stub_aarch64.c have them for each processor.
 *
 * A stopped thread is sent through the stub once. It saves the thread's state, starts a second
 * thread, restores that state and goes back to where it was, with no more help from the tracer. So
 * the tracer may be killed at any moment.
 *
 * The second thread leaves the program's table of descriptors, and does as format/attach.h
 * describes. It leaves no memory behind: it borrows an arena of malloc's, and its stack is a
 * mapping of the stub's, which a third thread unmaps as soon as the second has ended.
 */
#pragma once

#include "capture/stop/thread_stop.h"
#include "control/inject/target.h"

/* The abstract socket's name: a zero, this letter, and the low 4 bytes of the token. */
#define STUB_SOCKET_LETTER 'd'

/* Whether there is a stub for a binary, on this machine. */
bool stub_suits(const GElf_Ehdr *header);

/* Copies the stub into the process's padding. Returns an error number, or 0. */
int stub_write(const target *process);

/* Updates the arena that the stub's second thread will borrow, once it has its first message. */
void stub_write_arena(const target *process);

/* A thread as it was when it entered the stub. */
typedef struct {
	tracee thread;
	uint64_t signal_mask, call_deadline;
} stub_visit;

/*
 * Makes a stopped thread run the stub as soon as it goes on. If it is the process's only one, it
 * waits a little for the second thread to end. Returns false if it changed nothing.
 */
bool stub_enter(const target *process, thread_stop *stopped, uint64_t token, bool is_alone,
		stub_visit *visit);

/*
 * Puts the thread back from the end of the stub, where a processor needs that. The thread can go
 * back alone, but then takes its signals inside the stub, which no cancellation can unwind.
 */
void stub_leave(const target *process, const stub_visit *visit);

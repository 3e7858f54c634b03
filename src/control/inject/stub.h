/*
 * The few instructions that are written into a process to make it load the library.
 * stub_x86_64.c and stub_aarch64.c have them for each processor.
 *
 * A stopped thread is sent through the stub once. It saves the thread's state, starts a second
 * thread, restores that state and goes back to where it was, with no more help from the tracer. So
 * the tracer may be killed at any moment. The second thread does as format/attach.h describes.
 */
#pragma once

#include "capture/tracee.h"
#include "control/inject/target.h"

/* The abstract socket's name: a zero, this letter, and the low 4 bytes of the token. */
#define STUB_SOCKET_LETTER 'd'

/* Whether there is a stub for a binary, on this machine. */
bool stub_suits(const GElf_Ehdr *header);

/* Copies the stub into the process's padding. Returns an error number, or 0. */
int stub_write(const target *process);

/*
 * Makes a stopped thread run the stub as soon as it goes on. Until the Unix time wait_until, in
 * microseconds, it will wait for the second thread to end. Returns false if it changed nothing.
 */
bool stub_enter(const target *process, tracee *thread, uint64_t token, int64_t wait_until);

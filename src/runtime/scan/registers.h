/*
 * The registers of a thread that ends the process. It notes them itself, so a program with one
 * thread is scanned without ptrace, and what the frames of exit() have left on the stack is no
 * root.
 */
#pragma once

#include "runtime/core/requests.h"

#include "format/address_range.h"

struct thread_registers {
	pid_t tid;
	uintptr_t sp, thread_pointer;
	uintptr_t kept[DWARF_REGISTER_COUNT]; /* Those that a call preserves; the others are 0. */
	address_range general, vector;        /* Where a signal's frame has the registers. */
};

/* Fills found with the registers of the innermost caller outside libc and the runtime. */
void registers_of_caller(thread_registers *found);

/* Fills found with the registers that a signal interrupted. context is the handler's argument. */
void registers_of_signal(thread_registers *found, const void *context);

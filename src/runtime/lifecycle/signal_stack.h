/*
 * Gives the main thread a signal stack, so that a last dump can be taken when its stack overflows.
 * The hook on sigaltstack hides it. The program's handlers with SA_ONSTACK run there too, so it is
 * as large as the stack that they would have had.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/*
 * It does nothing unless the caller is the main thread, and has no signal stack and no limit on
 * memory.
 */
void signal_stack_add(void);

/* Unmaps most of it, for a program that has set a limit on its address space. */
void signal_stack_shrink(void);

bool signal_stack_is_ours(const stack_t *stack);

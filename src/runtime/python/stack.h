/*
 * Walks the calling thread's Python stack, and interleaves it with the native one. It needs no GIL,
 * since a thread's frames change only while that thread runs Python.
 */
#pragma once

#include "runtime/python/interpreter.h"
#include "runtime/script/interpreter.h"

enum {
	PYTHON_DEPTH_LIMIT = SCRIPT_DEPTH_LIMIT
};

/* A thread's last Python stack, and its room to work in. */
typedef struct python_stack python_stack;

/*
 * Walks the stack, and returns a hash of it, or 0 if it is empty. It makes *stack if that is NULL.
 * is_exact says that every block is being recorded.
 */
uint64_t python_stack_key(python_stack **stack, const call_site *caller, bool is_exact);

/*
 * After a walk that found frames, returns a hash of the whole stack at little cost, or 0.
 * size_bytes is that of the block, since a small one has no native frames after a package's import.
 *
 * Most allocations come from the innermost call of the evaluator through the interpreter's own
 * functions. Their hash covers the Python frames, that call's stack pointer, and the native frames
 * that were kept in the last full walk, if those are still in place. If others have been added, the
 * hash has never been given for this Python stack. So where it is unknown or 0, call
 * python_stack_sure_key(), and store results only under what that returns.
 */
uint64_t python_stack_short_key(python_stack *stack, thread_unwinder *native,
				const call_site *caller, size_t size_bytes);
uint64_t python_stack_sure_key(python_stack *stack, thread_unwinder *native,
			       const call_site *caller);

/*
 * Returns the node for the last native walk with the frames of the last Python walk put in. stack
 * may be NULL. Below the outermost Python frame, the interpreter's own frames are left out, but for
 * the one that allocates. They would make the stacks twice as long, and several times as many.
 * Imports are shortened as imports.h says.
 */
uint32_t python_stack_node(python_stack *stack, thread_unwinder *native);

/* Walks the Python stack again with nothing remembered, and returns whether that gives node too. */
bool python_stack_check(python_stack *stack, thread_unwinder *native, const call_site *caller,
			uint32_t node);

/*
 * Walks the calling thread's Python stack, and interleaves it with the native one. It needs no GIL,
 * since a thread's frames change only while that thread runs Python.
 */
#pragma once

#include "runtime/python/interpreter.h"
#include "runtime/unwind/unwind.h"

/* A deeper stack keeps its innermost frames. */
enum {
	PYTHON_DEPTH_LIMIT = 512
};

/* A thread's last Python stack, and its room to work in. */
typedef struct python_stack python_stack;

/* Walks the stack, and returns a hash of it. It makes *stack if that is NULL. */
uint64_t python_stack_key(python_stack **stack);

/*
 * Returns the node for the last native walk with the frames of the last Python walk put in. stack
 * may be NULL. Below the outermost Python frame, the interpreter's own frames are left out, but for
 * the one that allocates. They would make the stacks twice as long, and several times as many.
 * Imports are shortened as imports.h says.
 */
uint32_t python_stack_node(python_stack *stack, thread_unwinder *native);

/* Walks the Python stack again with nothing remembered, and returns whether that gives node too. */
bool python_stack_check(python_stack *stack, thread_unwinder *native, uint32_t node);

/*
 * Reads the calling thread's Ruby frames, by Ruby's own interface for profilers.
 *
 * That interface follows a pointer which is stale while a thread or a fiber starts or ends, and
 * after Ruby has shut down. So it is called only when the native stack shows that Ruby code is
 * running: it has a frame of the evaluator, or of YJIT's code. The thread must also hold the GVL,
 * outside a collection, since a compaction moves the objects that the frames refer to.
 *
 * A stack has the Ruby frames, and then the native ones that the innermost of them has called. Of
 * those, the interpreter's own are left out, but for the one that allocates.
 */
#pragma once

#include "runtime/script/interpreter.h"

/* These are the operations of a frame_reader. A mapping gets no frames. */
uint64_t ruby_stack_walk(void **made, thread_unwinder *native, const call_site *caller,
			 walk_purpose purpose);
uint64_t ruby_stack_key(void *walked, thread_unwinder *native, const call_site *caller);
uint32_t ruby_stack_node(void *walked, thread_unwinder *native);
bool ruby_stack_check(void *walked, thread_unwinder *native, const call_site *caller,
		      uint32_t node);

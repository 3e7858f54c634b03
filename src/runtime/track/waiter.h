/*
 * The waiter is the script stack that native threads are working for. No thread reads another's
 * frames. A script's thread notes its own stack when an extension releases the GIL, and that stack
 * is the waiter until the extension takes the GIL back, if no other thread could be the caller.
 */
#pragma once

#include "runtime/core/this_thread.h"
#include "runtime/script/interpreter.h"

/* All zeros mean that there is none. */
typedef union {
	struct {
		uint32_t node;    /* Its thread's name, its script frames, and then [waiting]. */
		uint32_t package; /* A hash of the package that it has called. */
	};
	uint64_t bits;
} waiter;

/* What a thread's state keeps. All zeros are right for a new thread. */
typedef struct {
	uint32_t served_node; /* The waiter's node at the thread's last walk, or 0. */
	uint32_t package;     /* That of the last waiter that it met. */
	bool serves_package;
	uint8_t place; /* Among the threads that call extensions, if it is one. */
} thread_waiter;

/* Returns NULL unless the interpreter in use has waiters. */
static inline const extension_rules *waiter_rules(void)
{
	const interpreter_table *in_use = interpreter_in_use();
	return in_use ? in_use->extensions : NULL;
}

extern INTERNAL _Atomic uint64_t waiter_bits;

static inline waiter waiter_now(void)
{
	return (waiter){ .bits = LOAD(waiter_bits) };
}

/* Call these with the GIL held: before an extension releases it, and once it has it back. */
void waiter_begin(const call_site *caller);
void waiter_end(void);

/* Forgets every thread's call, as after a fork or a time without hooks. */
void waiter_forget(void);

/*
 * Whether what a bucket's stack made may work for a waiter. It may not if the stack passes through
 * the interpreter's packages, and through none that the waiter has called.
 */
bool waiter_is_served_by(waiter waiting, uint32_t bucket);

/* For a thread that has no script frames: returns the node of the waiter that it serves, or 0. */
uint32_t waiter_served_by(thread_state *state);

/* Returns the node of a native stack with the frames of a waiter's node put outside it. */
uint32_t waiter_put_outside(uint32_t waiter_node, uint32_t node);

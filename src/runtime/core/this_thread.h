/* The runtime's thread-local variables, and the flag that keeps it from recording its own calls. */
#pragma once

#include "runtime/core/runtime.h"

/* The larger part of what is kept for a thread; see runtime/track/thread.h. */
typedef struct thread_state thread_state;

/* Every thread of the process has these in its static TLS, so they are kept small. */
typedef struct {
	uint64_t until_sample; /* Bytes that the thread may allocate before its next sample. */
	thread_state *state;   /* NULL until the thread first records something. */
	uint64_t random;       /* The sampler's generator; 0 until it is seeded. */
	uint8_t rate;          /* The sampling rate at which until_sample was drawn; 0 for none. */
	uint16_t locks_held;   /* A bit for each lock_name. */
	/* The thread is in the runtime. Hooks then pass calls on without recording them. */
	bool busy;
	bool ended; /* Its destructor has run, so any later call borrows a state and returns it. */
	bool is_helper;           /* It is the runtime's own thread. */
	bool starts_helper;       /* Its next calloc is pthread_create's, for the helper. */
	bool must_freeze;         /* The process is dying; see runtime/lifecycle/freeze.h. */
	uint8_t descriptor_table; /* Which set of descriptors it uses; 0 for the program's. */
	uint8_t descriptor_holds; /* How many scopes of DESCRIPTORS_HELD() it is in. */
	uint8_t built_in; /* The number of the built-in allocator whose hook it is in, or 0. */
	uint16_t checked_blocks;               /* See built_in_checks_are_due(). */
	const struct locked_work *locked_work; /* See loader_lock_run(). */
} thread_locals;

extern INTERNAL __thread thread_locals this_thread __attribute__((tls_model("initial-exec")));

/* Once it is set, each frozen thread waits for half a second to a second more, and goes on. */
extern INTERNAL atomic_bool freeze_is_ending;

/* Stops this thread, if it was told to freeze while it could not. */
void freeze_if_due(void);

typedef struct {
	bool was_busy;
	int saved_errno;
} busy_scope;

busy_scope busy_scope_begin(void);
void busy_scope_end(const busy_scope *scope);

/*
 * Marks the thread as busy to the end of the scope, whether or not it already was, and then puts
 * back both that flag and errno. Use it around calls into libc that the runtime makes for itself.
 */
#define BUSY()                                                                                     \
	__attribute__((cleanup(busy_scope_end), unused)) const busy_scope busy_here =              \
		busy_scope_begin()

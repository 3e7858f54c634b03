/*
 * How any layer asks for a dump without knowing who takes it. Requests go to the runtime's helper
 * thread, one at a time. Where there is no helper, the thread that asks does the work itself.
 */
#pragma once

#include "runtime/core/runtime.h"

typedef enum {
	REQUEST_BEGIN,  /* Write the .status file; or, after REQUEST_LAST, take that back. */
	REQUEST_DUMP,   /* Take a dump for the program, whose label is the reason. */
	REQUEST_PEAK,   /* Take a dump if memory is at a new high. */
	REQUEST_GROWTH, /* Take a dump if memory has grown enough since the last. */
	REQUEST_LAST,   /* Take a dump if a reason is given, note the ending, and take no more. */
	REQUEST_DETACH, /* Like REQUEST_LAST; then stop recording, and enter PHASE_DETACHING. */
	REQUEST_EVENTS, /* Write out the checkpoints that are waiting. */
	REQUEST_MOVE,   /* Move the run to where the user with this number can go on writing it. */
	REQUEST_WAIT,   /* Nothing; the answer shows that no dump is under way. */
	REQUEST_STOP,   /* Make the helper stop serving; only requests_stop_server() sends it. */
} request_type;

/* How a run ends, as its .status file says. */
typedef enum {
	ENDING_RUNNING,
	ENDING_EXIT,
	ENDING_EXEC,
	ENDING_SIGNAL,
	ENDING_STOPPED, /* Recording ended while the program ran on. */
} run_ending;

/* See runtime/scan/registers.h. */
typedef struct thread_registers thread_registers;

typedef struct {
	request_type type;
	const char *reason; /* The dump's Reason. */
	run_ending ending;
	uint32_t number;   /* The signal of ENDING_SIGNAL, or the user of REQUEST_MOVE. */
	const char *cause; /* For ENDING_STOPPED. */
	const thread_registers *sender; /* If set, a scan goes with the last dump. */
} request;

typedef struct {
	int (*perform)(const request *asked); /* Returns an error number, or 0. */
	/* Called if the helper has died without answering, as a seccomp filter can make it. */
	void (*on_server_lost)(void);
} request_handlers;

void requests_start(request_handlers handlers);

/*
 * Has the request performed, and waits for the answer: an error number, or 0. The caller must be
 * busy (see this_thread.h). Returns EDEADLK if it holds a lock, or is the child of vfork.
 */
int request_send(const request *asked);

/*
 * Like request_send(), for the handler of a fatal signal: it stops waiting for the helper after
 * half a minute, so that a stuck disk cannot keep the process from dying. Only one thread may call
 * it. Without a helper, it does nothing unless may_perform_here says that the stack has room for a
 * dump.
 */
void request_send_urgently(const request *asked, bool may_perform_here);

/* Wakes the helper, if there is one, so that it looks at its schedule. Safe in a signal handler. */
void requests_wake(void);

/* The rest is for the code that runs the helper. */

/* A new thread calls this first, so that its death is noticed even before it serves. */
void requests_announce_server(void);

/* Makes that thread the server, to which requests go from now on. */
void requests_begin_serving(void);

/* Answers the requests that are waiting. Returns false if the server must now end. */
bool requests_serve(void);

/* Whether a thread waits for an answer, other than for the request that is being served. */
bool requests_are_queued(void);

bool requests_have_server(void);

/*
 * Waits until a new thread has begun serving, which it may have ceased to do since. Returns 0, or
 * an error number if it died first.
 */
int requests_await_server(void);

/* Tells the server to end. Returns true if it will, and false if there was none. */
bool requests_stop_server(void);

/* Lets the server stop serving of its own accord. Returns false if a request is on its way. */
bool requests_try_end_serving(void);

/* Returns the id of the server's thread, or 0. */
pid_t requests_server_tid(void);

/* Call it when the server's thread is gone. */
void requests_forget_server(void);

void requests_after_fork(void);

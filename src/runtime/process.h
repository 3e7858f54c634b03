/* The life of the runtime in one process image: start, fork, exec and exit. */
#pragma once

#include "runtime/runtime.h"

extern INTERNAL atomic_bool process_is_prepared;

bool process_prepare_slowly(void);

/*
 * Hooks are called before our constructor, so each calls this first. It is false only for the calls
 * that preparing makes itself.
 */
static inline bool process_prepare(void)
{
	return LIKELY(LOAD(process_is_prepared)) || process_prepare_slowly();
}

/* Whether mappings and threads are being followed: not in a process that nobody profiles. */
bool process_is_watched(void);
void process_watch(void);

bool process_writes_dumps(void);

/* Stops all recording and dumping, for good. */
void process_give_up(void);

/* False in the child of vfork, which shares our memory and must leave it alone. */
bool process_is_ours(void);

/* Nanoseconds since this image began, by exec or by fork. */
uint64_t process_age(void);

const char *process_name(void);
const char *process_command_line(void);

void process_exits(void);
void process_execs(void);
void process_exec_failed(void);

/* A seccomp filter is about to be installed; see hooks_sandbox.c. */
void process_enters_sandbox(void);

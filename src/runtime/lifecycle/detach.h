/*
 * Ends a recording while the program runs on, and leaves the process as it was. The thread that
 * dumps begins this. A thread that shares the program's descriptors finishes it, once the helper
 * has ended.
 */
#pragma once

#include "runtime/core/runtime.h"

#define DETACH_CAUSE "dmprof detached"

/*
 * Claims the right to start a recording, which lasts until detach_finish(). remove_hooks will be
 * called under the loader's lock. It waits for a detach that is under way, and returns false if
 * the process stays attached.
 */
bool detach_expect(void (*remove_hooks)(void));

/* Whether `dmprof attach` started this recording, and has since ended; or it has failed. */
bool detach_is_due(void);

/* Takes the last dump, and stops recording. cause is a string constant, for the .status file. */
void detach_begin(const char *cause);

/* Whether detach_begin() has been called, and detach_finish() has yet to return. */
bool detach_is_begun(void);

/* Takes the hooks and signal handlers out, and lets go of the recorded blocks and the files. */
void detach_finish(void);

/* Sends one of the answers of format/attach.h. */
void detach_tell_client(const char *text);

void detach_after_fork(void);

/*
 * Begins a recording in a running process, and ends it so that the process is as it was. The phase
 * goes through PHASE_ATTACHING to PHASE_RECORDING, and through PHASE_DETACHING back.
 */
#pragma once

#include "format/format.h"
#include "runtime/core/runtime.h"

/* Waits for a detach that is under way. Returns false if the process stays recorded. */
bool attachment_await_vacancy(void);

/*
 * Enters PHASE_ATTACHING, with empty tables if the library was injected. Call it under the loader's
 * lock, under which remove_hooks will be called too. Returns NULL, or why it cannot, as a clause
 * about the process; then nothing has changed.
 */
const char *attachment_claim(void (*remove_hooks)(void));

/* Sends one of the answers of format/attach.h. */
void attachment_tell_client(const char *text);

/* Whether the process is to detach: `dmprof attach` has ended, or the recording has failed. */
bool detach_is_due(void);

/* Takes the last dump, and stops recording. cause is a string constant, for the .status file. */
void detach_begin(const char *cause);

/* Takes the hooks and signal handlers out, and lets go of the tables and the files. */
void detach_finish(void);

/*
 * Gives up an attached recording in a child that has no helper. The hooks stay, and only pass calls
 * on, since the loader's state is not safe to read there.
 */
void detach_abandon(void);

/*
 * Catches the peak. A dump at every step up would cost too much, so one is taken when memory is
 * about to fall by 2% from a high that is 5% above every dump so far.
 */
#pragma once

#include "runtime/runtime.h"

/* Bytes that were just allocated or mapped or, if negative, are about to be released. */
void peak_watch(int64_t change_bytes);

/* Takes a dump now if this may be the peak. */
void peak_catch(void);

/* Whether a dump now would be the peak's. */
bool peak_is_due(void);

/* A dump has begun, and has seen all that it needs to. Between the two, memory is not let fall far.
 */
void peak_dump_begins(void);
void peak_dump_captured(void);
void peak_await_capture(void);

/* RSS without our own memory, now and when the last dump began. */
uint64_t program_resident_bytes(void);
uint64_t program_resident_bytes_dumped(void);

void peak_after_fork(void);

/*
 * Sees to it that the peak of RSS is dumped. A dump at every step up would cost too much, so one is
 * taken when memory is about to fall by 2% from a high that is 5% above every dump so far.
 */
#pragma once

#include "runtime/core/runtime.h"

/*
 * Reports bytes that were just allocated or mapped or, if negative, are about to be released. It
 * may wait for a dump. The caller is busy (see this_thread.h), as for peak_catch().
 */
void peak_watch(int64_t change_bytes);

/* Waits for a dump if memory is at a new high. Call it before an unknown amount is released. */
void peak_catch(void);

/* Whether RSS is far enough above every dump so far to deserve another. */
bool peak_is_due(void);

/*
 * The thread that dumps calls these before and after it reads the process's memory. Between the
 * two, a thread that would release much memory waits. own_bytes is the runtime's resident memory as
 * the dump found it.
 */
void peak_dump_begins(void);
void peak_dump_captured(uint64_t own_bytes);

/* Waits until no dump is reading the process's memory. */
void peak_await_capture(void);

/* Return RSS without the runtime's own memory: now, and when the last dump began. */
uint64_t program_resident_bytes(void);
uint64_t program_resident_bytes_dumped(void);

void peak_after_fork(void);

/* Takes the last dump of a process image that exits or execs. */
#pragma once

#include "runtime/core/requests.h"

/* Has exit and quick_exit take the last dump. */
void ending_start(void);

/* Takes the last dump before _exit. The other threads, which that would end, do nothing more. */
void ending_exit_at_once(void);

/*
 * Takes the last dump before exec. obstacle says why the next program will not be recorded, or is
 * NULL. If exec returns, call ending_exec_failed() to go on.
 */
void ending_before_exec(const char *obstacle);
void ending_exec_failed(void);

/* Sends a request if dumps are being written, and prints what the helper could not. */
void request_send_if_recording(request asked);

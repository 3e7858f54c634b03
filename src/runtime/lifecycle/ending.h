/* Takes the last dump of a process image that exits or execs. */
#pragma once

#include "runtime/core/requests.h"

/* Registers ending_exit() with exit and quick_exit. */
void ending_start(void);

/* Takes the last dump. Call it when the process ends by _exit. */
void ending_exit(void);

/*
 * Takes the last dump before exec. obstacle says why the next program will not be recorded, or is
 * NULL. If exec returns, call ending_exec_failed() to go on.
 */
void ending_before_exec(const char *obstacle);
void ending_exec_failed(void);

/* Sends a request if dumps are being written, and prints what the helper could not. */
void request_send_if_recording(request asked);

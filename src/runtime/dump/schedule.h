/* Decides when the helper thread dumps of its own accord: by time, and when memory has doubled. */
#pragma once

#include <stdint.h>

/* Takes a dump, or writes checkpoints, if that is due. Returns the nanoseconds until the next call.
 */
uint64_t schedule_run(void);

void schedule_after_fork(void);

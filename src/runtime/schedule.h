/* Decides when the helper thread dumps of its own accord: by time, and when memory has doubled. */
#pragma once

#include <stdint.h>

/* Does what is due, and returns the nanoseconds until it should be called again. */
uint64_t schedule_run(void);

void schedule_after_fork(void);

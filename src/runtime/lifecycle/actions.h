/*
 * What both `dmprof ctl` and dmprof.h can ask of a running process. The caller is busy (see
 * this_thread.h). Each function returns an error number, or 0.
 */
#pragma once

#include <stdint.h>

/* Starts recording one block in sample_bytes on average, or every block for 0. */
int action_start(uint64_t sample_bytes);

/* Stops recording new blocks. It first dumps a peak that would otherwise be lost. */
int action_stop(void);

/*
 * Makes the allocator release its free pages. It first dumps a peak that would otherwise be lost.
 */
int action_purge(void);

/*
 * Locks the program's memory into RAM, and leaves the runtime's out of both the lock and its limit.
 */
#pragma once

/*
 * Has the effect that mlockall, with flags that include MCL_CURRENT, would have without the
 * runtime. Returns 0 or mlockall's error number; or ENOTSUP, having done nothing, if /proc cannot
 * be read.
 */
int memory_lock_program(int flags);

/* Supplies what the programs use and glibc 2.28 lacks. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
#define gettid() ((pid_t)syscall(SYS_gettid))
#endif

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

#if !__GLIBC_PREREQ(2, 34)
static inline void closefrom(int lowest)
{
	for (long fd = lowest, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++)
		close((int)fd);
}

/* It fails, since only libc can renew its record of the thread. */
static inline pid_t _Fork(void)
{
	return -1;
}
#endif

/*
 * System calls that are safe inside a hook: they leave errno alone, are no cancellation points and
 * cannot reach another library's wrappers. A failure is returned as a negative error number.
 */
#pragma once

#include "capture/sys/arch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Marks a variable's declaration, so that code reaches it without the global offset table. */
#define INTERNAL __attribute__((visibility("hidden")))

/* Once set, every SYSTEM_CALL fails without reaching the kernel. */
extern INTERNAL _Atomic bool system_is_forbidden;

static inline long system_call_if_allowed(long number, long a, long b, long c, long d, long e,
					  long f)
{
	return system_is_forbidden ? -EPERM : system_call6(number, a, b, c, d, e, f);
}

#define SYSTEM_PAD(number, a, b, c, d, e, f, ...)                                                  \
	system_call_if_allowed(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e),      \
			       (long)(f))
/* Makes a system call with up to six arguments, as in SYSTEM_CALL(SYS_close, fd). */
#define SYSTEM_CALL(...) SYSTEM_PAD(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

/* Tells an error from an address, for calls such as mmap that return either. */
static inline bool system_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

/* Turns the result of a system call into what libc's function would give, with errno set. */
static inline long result_as_libc(long result)
{
	if (!system_failed(result))
		return result;
	errno = (int)-result;
	return -1;
}

/* Like openat(2), with O_CLOEXEC. A file that it creates is readable by its owner only. */
static inline int system_open(int folder, const char *path, int flags)
{
	return (int)SYSTEM_CALL(SYS_openat, folder, path, flags | O_CLOEXEC | O_NOCTTY, 0600);
}

/* Closes fd, unless it is a negative error number. */
static inline void system_close(int fd)
{
	if (fd >= 0)
		SYSTEM_CALL(SYS_close, fd);
}

/* Reads the start of a file as a string, and returns its length: 0 if it cannot be read. */
static inline size_t system_read_text(int folder, const char *path, char *text, size_t size)
{
	int fd = system_open(folder, path, O_RDONLY);
	long length = fd < 0 ? 0 : SYSTEM_CALL(SYS_read, fd, text, size - 1);
	system_close(fd);
	text[length > 0 ? length : 0] = '\0';
	return length > 0 ? length : 0;
}

/*
 * Whether the 8 bytes at an address can be read. The kernel tries, and then refuses the bad call.
 */
static inline bool system_can_read(const void *address)
{
	return SYSTEM_CALL(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* Returns the soft limit on a resource, or UINT64_MAX if there is none. */
static inline uint64_t system_limit(int resource)
{
	uint64_t limits[2] = { UINT64_MAX };
	SYSTEM_CALL(SYS_prlimit64, 0, resource, NULL, limits);
	return limits[0];
}

static inline void system_sleep(long nanoseconds)
{
	SYSTEM_CALL(SYS_nanosleep, &(struct timespec){ .tv_nsec = nanoseconds }, NULL);
}

static inline uintptr_t page_floor(uintptr_t address)
{
	return address & ~(page_size() - 1);
}

static inline uintptr_t page_ceiling(uintptr_t address)
{
	return page_floor(address + page_size() - 1);
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

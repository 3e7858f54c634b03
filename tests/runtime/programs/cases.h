/* What the small programs of the runtime's tests share. Each runs the case that it is given. */
#pragma once

#include "old_glibc.h"
#include "weigh.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	KIB = 1024,
	MIB = 1024 * 1024
};

/* For a function that a test looks for in a dump. */
#if __has_attribute(noipa)
#define NAMED static __attribute__((noipa, unused))
#else
#define NAMED static __attribute__((noinline, unused))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define REQUIRE(condition) require(!!(condition), #condition, __LINE__)

static inline void require(int holds, const char *condition, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: %s is false (errno %d)\n", line, condition, errno);
	_exit(99);
}

static void *volatile last_kept;

/* Keeps the compiler from dropping an allocation, or from making it a tail call. */
static inline void *keep(void *block)
{
	last_kept = block;
	return block;
}

/* Hides a size from the compiler, which would warn of a request that is meant to fail. */
static inline size_t opaque(size_t value)
{
	volatile size_t hidden = value;
	return hidden;
}

/* Allocates and frees blocks of many sizes, and leaves none. */
NAMED void churn(int rounds)
{
	for (int i = 0; i < rounds; i++)
		free(keep(realloc(keep(malloc(1 + i * 37 % 3000)), 1 + i * 91 % 5000)));
}

typedef struct {
	const char *name;
	void (*run)(void);
} test_case;

/* The program's path, and what follows the case's name. */
static char *program_path, **case_arguments;

static inline int run_case(const test_case *cases, size_t count, char **arguments)
{
	program_path = arguments[0];
	case_arguments = arguments + 2;
	for (size_t i = 0; arguments[1] && i < count; i++) {
		if (strcmp(cases[i].name, arguments[1]) == 0) {
			cases[i].run();
			weigh();
			printf("%s: done\n", cases[i].name);
			return 0;
		}
	}
	fprintf(stderr, "usage: %s CASE\n", arguments[0]);
	return 2;
}

/* Defines main(), from a list of { "name", function }. */
#define CASES(...)                                                                                 \
	int main(int count, char **arguments)                                                      \
	{                                                                                          \
		(void)count;                                                                       \
		static const test_case cases[] = { __VA_ARGS__ };                                  \
		return run_case(cases, COUNT_OF(cases), arguments);                                \
	}

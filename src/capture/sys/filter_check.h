/* Works out what a seccomp filter would do with the system calls that the runtime makes. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
	const char *call; /* The name of a call that the filter does not let through, or NULL. */
	bool may_kill;    /* Otherwise the call is needed, and would fail. */
} filter_obstacle;

/* is_for_attach adds the calls by which `dmprof attach` has a process load the library. */
filter_obstacle filter_find_obstacle(const struct sock_filter *code, size_t length,
				     bool is_for_attach);

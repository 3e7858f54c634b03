/*
 * Carries the runtime through the calls by which a program confines itself. The helper ends for
 * such a call, and its successor has the user, the namespaces and the filter that the caller now
 * has.
 */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <sys/types.h>

#define UNCHANGED ((uid_t)-1)

/*
 * Call it before a change of ids, capabilities, namespaces or root. new_user is the user that the
 * process will be with no way back, or UNCHANGED. If it returns true, call helper_resume() after.
 */
bool confinement_before_change(uid_t new_user, bool changes_root);

typedef enum {
	FILTER_IGNORED,
	FILTER_SUITS, /* It lets the runtime's calls through, so recording goes on. */
	FILTER_STOPS,
} filter_effect;

/*
 * Call it before a seccomp filter is installed; program is NULL for the strict mode. If the filter
 * could kill the process for a call of the runtime's, this takes a last dump, after which the
 * runtime makes no system call. Afterwards say whether the filter was installed.
 */
filter_effect confinement_before_filter(const struct sock_fprog *program);
void confinement_after_filter(filter_effect effect, bool is_installed);

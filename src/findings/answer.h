/*
 * The answer to "why does it hold so much?": the findings of a run's processes as one short list.
 * Equal findings of several processes are one, small ones are left out, and the cause comes first.
 */
#pragma once

#include "findings/findings.h"

/*
 * A run may have a subfolder of this name, with a snapshot of each process from before attaching.
 */
#define ANSWER_BEFORE_FOLDER "before"

/* Likewise with a heap graph of the largest processes, to compare with the run's own. */
#define ANSWER_FIRST_HEAP_FOLDER "first-heap"

/* Tells whether a run has either subfolder. */
bool answer_has_snapshots(const char *path);

typedef struct {
	const char *path;
	/* Opens a dump or a folder with its lines. It is given data. */
	run_profile *(*open)(const void *data, const choice_request *request, const char *path,
			     GError **error);
	const void *data;
	const char *process;       /* As in choice_request, or NULL for all. */
	const GPtrArray *refusals; /* Of char *: why attaching was refused; or NULL. */
	void (*progress)(const char *what, size_t done, size_t total);
} answer_request;

typedef struct {
	GPtrArray *findings; /* Of finding, the most important first. */
	const char *label;   /* Of the first process, from intern(). */
	unsigned process_count;
	int64_t highest_bytes; /* A service's count each shared page once. */
	double seconds;        /* From the first dump to the last. */
} answer;

answer *answer_find(const answer_request *request, GError **error);
void answer_free(answer *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(answer, answer_free)

/* Parses the next dump of a series on another thread, while the caller adds up the one before. */
#pragma once

#include "run/parse/dump.h"

/* All zeros is one that expects nothing. */
typedef struct read_ahead {
	char *expected_path; /* What will be asked for after the next dump, or NULL. */
	char *started_path;  /* What the thread is parsing. */
	GThread *thread;
} read_ahead;

/* Waits for the thread, and drops its work. */
void read_ahead_clear(read_ahead *reader);

/*
 * Says which dump will follow the next one. It must not be another profiler's, since their parsers
 * call intern(), which only one thread may use.
 */
void read_ahead_expect(read_ahead *reader, const char *path);

/* Gives the same result as dump_load with DUMP_WHOLE, and then starts on the expected dump. */
dump *read_ahead_load(read_ahead *reader, const char *path, GError **error);

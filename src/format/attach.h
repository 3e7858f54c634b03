/*
 * How `dmprof attach` talks to a process. It makes the process start a thread, which connects to
 * its socket and gets two messages. The first says how to load the library, and the second what to
 * record. The process answers with text: ATTACH_STARTED, or why it cannot record.
 *
 * The connection then stays open, in the process and in the children that it forks. Each of them
 * detaches when the other end is closed, whether on purpose or because `attach` was killed.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

/* The names of the memfd files from which the process loads the library and its dependency. */
#define ATTACH_LIBRARY_NAME "libdmprof.so"
#define ATTACH_LIBGCC_NAME "libgcc_s.so.1"

/* The library's function that the thread calls, with the socket as its argument. */
#define ATTACH_ENTRY "dmprof_attach"

/*
 * The library is loaded from a descriptor, whose number replaces the last of these slashes. The
 * loader matches libraries by path, so this must be a spelling that no program uses.
 */
#define ATTACH_PATH_PREFIX "/proc/thread-self/fd//"
#define ATTACH_PATH ATTACH_PATH_PREFIX "//////////"

#define ATTACH_STARTED "started"
#define ATTACH_ENDED "ended" /* The process has detached. Its children do not send this. */

/* It comes with two descriptors: of the library, and of libgcc_s for a process that lacks it. */
typedef struct {
	uint64_t token; /* What the thread was started with. Only its low half is made public. */
	char library_name[16], entry[16], path[40];
} attach_load_message;

#define ATTACH_VERSION 1

/* It comes with a descriptor of the run's folder. */
typedef struct {
	uint64_t version;
	uint64_t sample_bytes, has_interval, interval_nanoseconds;
	char folder[PATH_MAX]; /* As `attach` sees it. */
} attach_start_message;

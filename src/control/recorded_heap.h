/* Gives a dump of a process that is being recorded the types and paths of its heap graph. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What the runtime says of its table of live blocks. */
typedef struct {
	pid_t pid;
	uint64_t branches; /* 0 if the recording is sampled. The graph then has no stacks. */
	unsigned shift;
	bool has_interpreter;
	bool is_exact;      /* Otherwise, as after attaching, the older blocks are in bucket 0. */
	bool takes_samples; /* The caller sets this, as in heap_hints. */
} recorded_heap;

/* Returns false unless the process is being recorded. pid may be `dmprof record`. */
bool recorded_heap_find(pid_t pid, recorded_heap *found);

/*
 * Has the process take a dump, and copies that to folder with the graph and with the files that
 * name its stacks. If folder is NULL or the recording's, the dump is changed where it is. Returns
 * its path.
 */
char *recorded_heap_snapshot(const recorded_heap *process, uint64_t max_pause, const char *folder,
			     GError **error);

/*
 * The runtime's own scan sees only an interpreter's variables. This puts the graph in its place in
 * the scanned dump at path, if the process has an interpreter. If it cannot, it warns.
 */
void recorded_heap_improve_scan(pid_t pid, const char *path);

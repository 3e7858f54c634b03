/* Prepares a recording: its folder, and the environment that sets the runtime up. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The options of `dmprof record`. The strings are as the user typed them, or NULL. */
typedef struct {
	char *folder, *interval, *sample, *signal, *max_disk;
	gboolean thread_names, paused, no_children, no_thread, no_script_frames, jit, leaks;
} recording_options;

/* Fails with ERROR_USAGE for a value that the runtime could not read. */
bool recording_check_options(const recording_options *options, GError **error);

/* Makes the folder, and checks that it can be written to. */
bool recording_make_folder(const char *folder, GError **error);

/* Returns our environment with the library preloaded and the options set; NULL if it cannot be. */
GStrv recording_environment(const recording_options *options, const char *library, GError **error);

/* How many dumps a folder holds: of one process, or of all for 0. */
unsigned recording_count_dumps(const char *folder, int pid);

/*
 * Saves a recording's names for `record`. While the command runs, a thread holds open the binaries
 * that its processes have deleted. Once it has ended, the names and lines of every process are
 * saved in the run's folder.
 */
#pragma once

#include <glib.h>

typedef struct name_saver name_saver;

/* Call it just before the command is started. Borrows folder until the saver is finished. */
name_saver *name_saver_start(const char *folder);

/* Saves the names, warning if it cannot, and frees saver. */
void name_saver_finish(name_saver *saver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(name_saver, name_saver_finish)

/*
 * Saves the names of processes that still run, and so need no saver: those that have dumped since
 * that Unix time. sysroot, which may be NULL, is where their binaries are.
 */
void names_save_of_running(const char *folder, const char *sysroot, double since_seconds);

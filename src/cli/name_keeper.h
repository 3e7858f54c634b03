/*
 * Keeps a recording's names for `record`. While the command runs, a thread holds open the binaries
 * that its processes have deleted. Once it has ended, the names and lines of every process are
 * saved in the run's folder.
 */
#pragma once

#include <glib.h>

typedef struct name_keeper name_keeper;

/* Call it just before the command is started. Borrows folder until the keeper is finished. */
name_keeper *name_keeper_start(const char *folder);

/* Saves the names, warning if it cannot, and frees keeper. */
void name_keeper_finish(name_keeper *keeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(name_keeper, name_keeper_finish)

/*
 * Saves the names of processes that still run, and so need no keeper: those that have dumped since
 * that Unix time. sysroot, which may be NULL, is where their binaries are.
 */
void name_keeper_save(const char *folder, const char *sysroot, double since_seconds);

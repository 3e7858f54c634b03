/* Keeps a folder from being thinned while it is read. */
#pragma once

#include <glib.h>

/* The file to lock. Only a folder that is being thinned has it. */
#define READER_LOCK_NAME "dmprof.lock"

typedef struct reader_lock reader_lock;

/*
 * Waits until the folder at path, or the one that the dump at path is in, is not being thinned, and
 * keeps it so. Returns NULL if there is nothing to lock.
 */
reader_lock *reader_lock_share(const char *path);

/* Keeps readers out of a folder. Returns NULL if it is still being read after the wait. */
reader_lock *reader_lock_try_exclude(const char *folder, unsigned wait_seconds);

void reader_lock_free(reader_lock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reader_lock, reader_lock_free)

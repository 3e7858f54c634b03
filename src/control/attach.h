/* Records a process that is already running, from attachment_start() to attachment_end(). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
	pid_t pid;
	const char *library; /* The path of libdmprof.so. */
	const char *folder;  /* NULL for dmprof-NAME.PID. */
	/* These are as the user typed them, or NULL. */
	const char *interval, *sample;
	bool is_forced; /* Try even if a seccomp filter may kill the process. */
} attach_options;

typedef struct attachment attachment;

/*
 * Loads the library into the process, and returns once the folder has a first dump. Returns NULL
 * with an error that gives the cause and the remedy. If this process dies, that one detaches.
 *
 * A process that is being recorded already is steered instead: it is started if it was paused, and
 * it goes on writing to its own folder.
 */
attachment *attachment_start(const attach_options *options, GError **error);

/*
 * Returns the folder that the dumps are in. For a steered process, attachment_end() may change it.
 */
const char *attachment_folder(const attachment *attached);

/* Returns the process's id as its dumps give it, which in a container is not the host's. */
pid_t attachment_run_pid(const attachment *attached);

/*
 * Returns the sysroot under which the process's binaries are, even after it has ended; or NULL if
 * they are where ours are. It is good until the attachment is freed.
 */
const char *attachment_root(const attachment *attached);

/* Whether the recording has ended of itself: the process is gone, or was told to detach. */
bool attachment_is_over(attachment *attached);

/*
 * Takes a last dump and detaches, or leaves a steered process as it was found. The files of that
 * one's run are then copied to the folder of the options, if there was one. It warns of a failure.
 */
void attachment_end(attachment *attached);

/* Calls attachment_end() if that has not been done. */
void attachment_free(attachment *attached);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(attachment, attachment_free)

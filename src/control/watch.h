/*
 * Watches a running process, and perhaps its descendants, into one folder. It attaches to those
 * that allow it, and takes snapshots of the others.
 */
#pragma once

#include "control/attach.h"

#include <signal.h>
#include <stdint.h>

typedef struct {
	attach_options attach; /* Its folder may be NULL only with needs_attach. */
	bool takes_tree;
	bool needs_attach;      /* Fail unless the first process itself can be attached to. */
	unsigned most_attached; /* The largest processes are chosen. */
	uint64_t snapshot_nanoseconds;
} watch_options;

typedef struct watch watch;

/* Holds back the signals that end a watch, so that it can end properly, and returns them. */
sigset_t watch_block_interrupts(void);

/* Attaches. It stops trying once an interrupt is pending. Returns NULL only with needs_attach. */
watch *watch_start(const watch_options *options, const sigset_t *interrupts, GError **error);

/*
 * Waits until the time is up, the first process ends or an interrupt comes. Returns that signal, or
 * 0. progress, which may be NULL, is given whole seconds.
 */
int watch_wait(watch *watching, uint64_t nanoseconds, void (*progress)(size_t done, size_t total));

/* Detaches from every process. */
void watch_end(watch *watching);

/* Returns the first attachment, which with needs_attach is the first process's; or NULL. */
const attachment *watch_attachment(const watch *watching);

/* Returns the errors' messages for the processes that could not be attached to. */
const GPtrArray *watch_refusals(const watch *watching);

void watch_free(watch *watching);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(watch, watch_free)

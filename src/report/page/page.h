/*
 * dmprof report: one HTML file that holds its own style, scripts and data. Each process is packed
 * apart, so that the browser unpacks only the one on show, and is folded until it fits its share of
 * the page.
 */
#pragma once

#include "ledger/profile.h"

#include <stdio.h>

#define PAGE_POLICY_LIMIT 6

typedef struct {
	const GPtrArray *policies; /* From 1 to PAGE_POLICY_LIMIT; the page opens on the first. */
	size_t process_count;      /* How many will be added. */
	void (*progress)(const char *what, size_t done, size_t total); /* Or NULL. */
	bool shows_source;   /* Put lines of the source files that are at hand in the page. */
	const char *sysroot; /* Under which to look for them; or NULL. */
} page_options;

typedef struct page page;

/* Starts a page with no processes. options must outlive it. */
page *page_new(const page_options *options);
void page_free(page *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(page, page_free)

/*
 * Reads all the dumps of a process, which need SYMBOLS_LINES. The page opens on the first that is
 * added. Add the rest from the smallest up: the room that one leaves goes to those after it.
 * answer has the findings of `why`, which go before the process's own; or it is NULL.
 */
bool page_add_process(page *report, run_profile *profile, const GPtrArray *answer, GError **error);

/* Lists a process that could not be read, with the reason. */
void page_add_unreadable(page *report, const process *found, const char *reason);

/* Lists a process that has no part of its own, and is seen only within the service. */
void page_add_member(page *report, const process *found);

/* Writes the HTML file, with every process that was added. */
void page_write(const page *report, FILE *out);

/* The files of page/assets and dygraphs as one string, which build-aux/embed-page makes. */
extern const unsigned char page_template[];

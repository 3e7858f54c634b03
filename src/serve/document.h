/*
 * Something that is served, and made anew when it is asked for and stale. A child process makes it,
 * so the server goes on answering, does not grow, and outlives any fault in reading a run. However
 * many ask, one child works on a document at a time, and for at most a third of the time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
	const char *path, *content_type;
	bool (*write)(FILE *out, void *data, GError **error);
	void *data;
	/* The child stays for later requests, so write can build on what it has left in data. */
	bool keeps_maker;
	/* Arguments of a request that ask for something else, unless they are 0. It may be NULL. */
	const char *const *refused_arguments;
	/* The rest starts as zeros. */
	GBytes *body; /* The last result: the document or, if has_failed, the cause. */
	bool has_failed, is_being_made;
	pid_t maker; /* Or 0. */
	/* A socket, with one byte for each request to the maker and for each answer. */
	int channel;
	int file; /* What it writes to. */
	int64_t maker_start_microseconds, start_microseconds, fresh_until_microseconds;
} served_document;

/* Returns true if body can be served now. Otherwise wait until channel can be read. */
bool document_refresh(served_document *wanted);

/* Takes the maker's answer, or the news of its end. */
void document_collect(served_document *made);

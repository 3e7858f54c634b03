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
	/* The rest starts as zeros. */
	GBytes *body; /* The last result: the document or, if has_failed, the cause. */
	bool has_failed;
	pid_t maker; /* 0 unless a child is at work. */
	int ending;  /* A pipe, which closes when it ends. */
	int file;    /* What it writes to. */
	int64_t start_microseconds, fresh_until_microseconds;
} served_document;

/* Returns true if body can be served now. Otherwise a child is at work; wait for ending to close.
 */
bool document_refresh(served_document *wanted);

/* Takes the result of a child that has ended. */
void document_collect(served_document *made);

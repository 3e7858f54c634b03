/*
 * A service is all the processes of a folder, taken as one. It has the form of a process whose
 * dumps are the moments of their timeline, so that whatever reads a process can read it.
 */
#pragma once

#include "run/timeline.h"

#define SERVICE_LABEL "all"

typedef struct {
	timeline *line;
	/* Its dumps are numbered from 1. They have no files, and their META holds the sums. */
	process *whole;
} service;

/* Borrows the processes, whose heads must have been read. Returns NULL if dmprof wrote no dump. */
service *service_new(const char *folder, const GPtrArray *processes);
void service_free(service *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(service, service_free)

/*
 * Returns the index of the moment with the most of a value. For a value that counts no pages, that
 * is the one with the most proportional bytes. Among those within 2%, the most live heap wins.
 */
size_t service_find_peak(const service *all, value_id value);

/* Returns a new dump that has the META and the total of a moment, and no rows. */
dump *service_make_dump(const service *all, size_t index);

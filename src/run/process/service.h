/*
 * A service is all the processes of a folder, taken as one. It has the form of a process whose
 * dumps are the moments of their timeline, so that whatever reads a process can read it.
 */
#pragma once

#include "run/process/timeline.h"

#define SERVICE_LABEL "all"

typedef struct {
	timeline *line;
	/*
	 * Its dumps are numbered from 1. They have no files, and their META holds the sums. Its
	 * peak has the most live heap among those within 2% of the most proportional bytes.
	 */
	process *whole;
} service;

/* Borrows the processes, whose heads must have been read. Returns NULL if dmprof wrote no dump. */
service *service_new(const char *folder, const GPtrArray *processes);
void service_free(service *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(service, service_free)

/* Returns a new dump that has the META and the total of a moment, and no rows. */
dump *service_make_dump(const service *all, size_t index);

/* Tells whether some of these processes ran side by side, and their sum can be told. */
bool service_is_among(const GPtrArray *processes);

/* Likewise for the processes at path, if that is a folder. */

bool service_is_in_folder(const char *path);

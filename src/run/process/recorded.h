/* Finds the folder to which a live process is being recorded. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
	char *folder;   /* NULL if the process is not being recorded. */
	char *pid_text; /* Its pid as the files have it, which differs in a container. */
} recorded_place;

void recorded_place_clear(recorded_place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(recorded_place, recorded_place_clear)

/* Fills in place, which is all zeros. Fails if there is no such process, or it cannot be read. */
bool recorded_find(pid_t pid, recorded_place *place, GError **error);

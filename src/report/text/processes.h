/* Prints the processes of a folder, for people and as JSON. A top of 0 shows them all. */
#pragma once

#include "run/process/choice.h"

#include <jansson.h>
#include <stdio.h>

/*
 * Prints the folder's processes under their parents, with their memory at one moment of
 * the service. Beyond the top largest and their ancestors, they are folded into one line.
 */
void processes_print_tree(FILE *out, const choice *made, const service *all, size_t moment_index,
			  size_t top);

/* Prints a blank line and then the processes, highest peak first; or nothing if there is one. */
void processes_print_list(FILE *out, const choice *made, size_t top);

/* Returns them as a new array, in the order of that list. */
json_t *processes_to_json(const choice *made);

/* Empties the runtime's tables, for a process whose frees have stopped passing the hooks. */
#pragma once

#include <stdbool.h>

/*
 * Forgets every block, mapping and count, and gives the shadow's pages back. Stacks keep their
 * numbers. Recording must be off. Returns false if the tables are gone, or if a thread stays
 * inside the runtime for seconds.
 */
bool forget_all_records(void);

void forget_after_fork(void);

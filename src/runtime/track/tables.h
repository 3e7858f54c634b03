/*
 * Makes and unmaps the runtime's tables: the shadow, the stacks, the buckets and whatever else is
 * declared with TABLE_ROOT(). They are unmapped when the program needs the room under a limit, and
 * when `dmprof attach` ends, while the program's threads run on. PHASE_CLOSED is the gate that
 * keeps those threads out.
 */
#pragma once

#include <stdbool.h>

/* Makes empty tables. Returns false if memory ran out. The caller then changes the phase. */
bool tables_create(void);

/*
 * Enters PHASE_CLOSED, waits for the threads that are inside the runtime, and unmaps the tables.
 * Recording must be off, and no dump under way. Returns false if a thread stays inside for seconds,
 * and then the tables stay mapped.
 */
bool tables_release(void);

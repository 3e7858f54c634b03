/*
 * Private to the ledger: the runs of a service's processes. Their buckets are copied into the
 * service's own run, so that one profile serves them all, and their ledgers are joined into one.
 */
#pragma once

#include "ledger/profile.h"

typedef struct service_members service_members;

/*
 * Opens and symbolizes the processes of whole, which is a service's run, and fills in its buckets
 * and modules. It borrows whole. With has_history, it reads each process's history too.
 */
service_members *members_open(run *whole, const profile_options *options, bool has_history,
			      GError **error);
void members_free(service_members *members);

/* Returns a new array with the symbol of each address of the service's buckets. */
symbol *members_symbols(const service_members *members);

/* Returns the run that one of the service's buckets came from, and gives its id there. */
const run *members_find_bucket(const service_members *members, uint32_t index, uint64_t *id);

/* Fills a ledger, and the open files of its own dump, from the processes of a moment. */
bool members_build(const service_members *members, memory_ledger *ledger, size_t moment_index,
		   GError **error);

/* Tells whether every process counted its temporary allocations. It needs their history. */
bool members_have_temporary(const service_members *members);

/* Adds what profile_allocated describes, for every process that had begun by a moment. */
bool members_build_history(const service_members *members, memory_ledger *ledger,
			   size_t moment_index, GError **error);

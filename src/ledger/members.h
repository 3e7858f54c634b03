/*
 * Private to the ledger: the runs of a service's processes. Their buckets are copied into the
 * service's own run, so that one profile serves them all, and their ledgers are joined into one.
 */
#pragma once

#include "ledger/profile.h"

typedef struct service_members service_members;

/* Borrows whole, which is a service's run, and the strings of options. It reads nothing yet. */
service_members *members_new(run *whole, const profile_options *options);
void members_free(service_members *members);

/*
 * Opens and symbolizes the service's processes, and fills in its buckets and modules. With
 * has_history, it reads each process's history too. Call it again after each update of the
 * service's run: it then reads only what is new.
 */
bool members_load(service_members *members, bool has_history, GError **error);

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

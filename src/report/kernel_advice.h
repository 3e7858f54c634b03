/* Explains the memory that RSS hides or overstates. */
#pragma once

#include "ledger/ledger.h"

/*
 * Returns a new paragraph for each of these that is large: huge pages, memory that is mapped more
 * than once, lazily freed pages, locked pages, page tables, and open memfd or tmpfs files. The last
 * two can grow while RSS does not, so this may read the dump of the run that has the most of them.
 */
GPtrArray *kernel_advice(const memory_ledger *ledger);

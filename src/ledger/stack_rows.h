/* A dump's rows of STACKTRACES as they stand, before any overlap is taken out. */
#pragma once

#include "ledger/ledger.h"

/*
 * Fills an empty ledger with an entry for each row, in order. Then come the parts of mmap rows that
 * lie outside their first mapping, and the unhooked pieces, as unknown.
 */
void stack_rows_add(memory_ledger *ledger);

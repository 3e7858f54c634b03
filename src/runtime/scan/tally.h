/* Adds the marked blocks up by bucket and holder. */
#pragma once

#include "runtime/scan/roots.h"

/* Writes a holder_row for each to a descriptor. Returns false if it cannot, or memory ran out. */
bool tally_write(const reachability *found, int fd);

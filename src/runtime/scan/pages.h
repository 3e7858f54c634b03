/* Finds the pages that have content, so that a scan does not read a large reservation. */
#pragma once

#include "runtime/core/runtime.h"

typedef void range_visitor(uintptr_t start, uintptr_t end, void *data);

/*
 * Calls visit with each part of a range that is in RAM or in swap. Where the page map cannot be
 * read, it gives the whole range. visit may not call it again.
 */
void pages_visit(int pagemap, uintptr_t start, uintptr_t end, range_visitor *visit, void *data);

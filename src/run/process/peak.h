/*
 * Chooses the dump that reports call the peak. The highest total alone is a poor guide, because an
 * allocator keeps freed pages: a dump after the program has freed its data can be just as high.
 */
#pragma once

#include "run/process/process.h"

/*
 * Returns the index of the peak among count dumps, of which there is at least one. It is the dump
 * with the most memory in use, among those whose footprint is within 5% of the highest. Memory in
 * use is the footprint less the allocator's slack, free and unexplained pages. Where no blocks were
 * recorded, and in dumps that are not dmprof's, the footprint decides. The first wins a tie, and a
 * damaged dump is chosen only if all are damaged.
 */
size_t peak_find(process_dump *const *dumps, size_t count);

/* Counts each mapping's pages without smaps, for address_space_read_mappings(). */
#pragma once

#include "capture/space/address_space.h"

/* Whether a mapping may be too large for smaps, and the page map is likely to do instead. */
bool page_counts_are_wanted(const address_space *space);

/* Fills in the sizes of mappings that were listed without any. Returns false if smaps is needed. */
bool page_counts_read(address_space *space);

/* Keeps what the two functions above need to know of the mappings that have just been read. */
void page_counts_learn(address_space *space);

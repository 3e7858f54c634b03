/*
 * Arrays whose items begin as an address_range does. To be searched, they are in order and apart.
 */
#pragma once

#include "format/address_range.h"

#include <glib.h>

void range_list_sort(GArray *ranges);

/* Returns the index of the first item that ends after an address, or the length. */
size_t range_list_after(const GArray *ranges, uint64_t address);

/* Returns the item that holds an address, or NULL. */
const void *range_list_find(const GArray *ranges, uint64_t address);

/* Finds the pages in which CRuby keeps its objects. It maps them one by one, among other memory. */
#pragma once

#include "capture/space/address_space.h"

/* Adds claims in LAYER_NAMED for those. Call it after recognize_binaries(). */
void ruby_heap_name_pages(address_space *space);

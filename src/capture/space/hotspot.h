/* Finds where a JVM keeps its heap, its metaspace, its compiled code and its collector's tables. */
#pragma once

#include "capture/space/address_space.h"

/* Adds a claim in LAYER_NAMED for each of those. Call it after recognize_binaries(). */
void hotspot_name_areas(address_space *space);

/* Records of one size that are freed and used again. Their memory stays mapped, and stays theirs.
 */
#pragma once

#include "runtime/runtime.h"

/* Zeroed is empty. A spare record's first word links to the next. */
typedef struct {
	void *spare;
} slab;

/* NULL without memory. The record's content is left over from its last use. */
void *slab_take(slab *records, size_t record_bytes);
void slab_give(slab *records, void *record);

/*
 * Finds the instructions that call through a slot of a file's global offset table (GOT), or that
 * compare the address in it. It looks for their bytes, and knows only those of x86-64.
 */
#pragma once

#include "format/address_range.h"
#include "runtime/core/runtime.h"

#include <link.h>

typedef struct {
	uintptr_t slot;
	uintptr_t place; /* The instruction ends with these 4 bytes: the distance to the slot. */
	bool is_call;    /* Otherwise it compares the address, or loads it for a comparison. */
} got_use;

typedef void got_use_visitor(const got_use *use, void *data);

/*
 * Visits each such use of the slots in a range. It reads the code from the file on disk, which
 * brings none of it into the process's RSS. Returns false if that is not the file that was loaded.
 */
bool got_uses_find(const struct dl_phdr_info *file, address_range slots, got_use_visitor *visit,
		   void *data);

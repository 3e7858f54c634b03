/* Finds the allocators that are built into a module, and their entries, by the module's symbols. */
#pragma once

#include "runtime/core/built_ins.h"
#include "runtime/core/loaded_file.h"

enum {
	FUNCTION_LIMIT = ENTRY_COUNT + 16
};

typedef struct {
	uint8_t *entry;
	size_t size_bytes;
	const allocator_entry *kind;
} found_function;

typedef struct {
	/* Its state is BUILT_IN_FOUND, or BUILT_IN_REFUSED with a cause. It has no number. */
	built_in record;
	void *heap_visitor; /* Its mi_heap_visit_blocks, or NULL. */
	size_t count;
	found_function functions[FUNCTION_LIMIT]; /* No two have the same entry. */
} found_allocator;

/* Whether a module is worth searching. It reads only tables that the loader has read already. */
bool search_may_find(const loaded_file *module);

/* Reads the module's file, and calls take for each allocator that it has. */
void search_module(const loaded_file *module,
		   void (*take)(const loaded_file *module, const found_allocator *found));

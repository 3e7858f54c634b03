#include "run/foreign/foreign.h"

#include "base/index_map.h"
#include "run/code_map.h"

#include <math.h>

void foreign_profile_free(foreign_profile *contents)
{
	g_array_unref(contents->stacks);
	g_array_unref(contents->addresses);
	g_array_unref(contents->modules);
	g_string_free(contents->maps_text, TRUE);
	g_free(contents);
}

/* The code of the allocator's library; empty if it is linked into the program. */
static code_module find_allocator(const dump *loaded)
{
	g_autofree char *prefix = g_strconcat("lib", loaded->meta.allocator, NULL);
	const GArray *modules = loaded->foreign->modules;
	for (size_t i = 0; i < modules->len; i++) {
		const code_module *module = &g_array_index(modules, code_module, i);
		if (g_str_has_prefix(strrchr(module->path, '/') + 1, prefix))
			return *module;
	}
	return (code_module){ 0 };
}

static uint64_t hash_frames(const uint64_t *frames, size_t depth, bool is_mmap)
{
	uint64_t hash = 2 * depth + is_mmap;
	for (size_t i = 0; i < depth; i++) {
		hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + frames[i];
		hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return hash | UINT64_C(1) << 63;
}

static void identify(const foreign_profile *contents, foreign_stack *stack,
		     const code_module *allocator)
{
	uint64_t *frames = foreign_frames(contents, stack);
	size_t own = 0;
	while (own < stack->depth && frames[own] > allocator->start &&
	       frames[own] <= allocator->end)
		own++;

	if (stack->is_mmap && own > 0) {
		frames[0] = FOREIGN_ALLOCATOR_ADDRESS;
		stack->depth = 1;
		stack->bucket_id = FORMAT_BUCKET_ALLOCATOR;
		return;
	}
	/* What the allocator took for itself keeps a frame to be known by. */
	own -= own > 0 && own == stack->depth;
	stack->first_address += own;
	stack->depth -= own;
	stack->bucket_id = hash_frames(frames + own, stack->depth, stack->is_mmap);
}

static void add_amount(foreign_amount *sum, foreign_amount part)
{
	sum->blocks += part.blocks;
	sum->bytes += part.bytes;
}

static void merge_stacks(const dump *loaded)
{
	const foreign_profile *contents = loaded->foreign;
	code_module allocator = find_allocator(loaded);
	g_auto(index_map) by_id = { 0 };
	uint32_t kept = 0;
	for (size_t i = 0; i < contents->stacks->len; i++) {
		foreign_stack stack = *foreign_stack_at(contents, i);
		identify(contents, &stack, &allocator);
		uint32_t index = index_map_get(&by_id, stack.bucket_id);
		if (index == INDEX_NONE) {
			index_map_set(&by_id, stack.bucket_id, kept);
			*foreign_stack_at(contents, kept++) = stack;
			continue;
		}
		foreign_stack *same = foreign_stack_at(contents, index);
		add_amount(&same->live, stack.live);
		add_amount(&same->allocated, stack.allocated);
		same->variance += stack.variance;
	}
	g_array_set_size(contents->stacks, kept);
}

static extent as_resident(uint64_t size_bytes)
{
	return (extent){ size_bytes, size_bytes };
}

/* Blocks lie in the allocator's mappings, whether or not the profile lists those. */
static void cover_heap(const foreign_profile *contents, uint64_t heap_bytes)
{
	for (size_t i = 0; i < contents->stacks->len; i++) {
		foreign_stack *stack = foreign_stack_at(contents, i);
		if (stack->bucket_id == FORMAT_BUCKET_ALLOCATOR) {
			stack->live.bytes = MAX(stack->live.bytes, heap_bytes);
			return;
		}
	}
	foreign_stack added = { FORMAT_BUCKET_ALLOCATOR, .is_mmap = true,
				.first_address = contents->addresses->len, .depth = 1,
				.live = { 1, heap_bytes } };
	uint64_t frame = FOREIGN_ALLOCATOR_ADDRESS;
	g_array_append_val(contents->addresses, frame);
	g_array_append_val(contents->stacks, added);
}

void foreign_build_rows(dump *loaded)
{
	merge_stacks(loaded);
	const foreign_profile *contents = loaded->foreign;
	uint64_t heap_bytes = 0, mapped_bytes = 0;
	for (size_t i = 0; i < contents->stacks->len; i++)
		if (!foreign_stack_at(contents, i)->is_mmap)
			heap_bytes += foreign_stack_at(contents, i)->live.bytes;
	if (heap_bytes)
		cover_heap(contents, heap_bytes);

	for (size_t i = 0; i < contents->stacks->len; i++) {
		const foreign_stack *stack = foreign_stack_at(contents, i);
		if (!stack->live.blocks && !stack->live.bytes)
			continue;
		uint64_t allocations = MAX(stack->allocated.blocks, stack->live.blocks);
		dump_row row = { .bucket_id = stack->bucket_id,
				 .live = as_resident(stack->live.bytes),
				 .allocations = (int64_t)allocations,
				 .frees = (int64_t)(allocations - stack->live.blocks),
				 .error_bytes = (uint64_t)sqrt(stack->variance) };
		g_array_append_val(loaded->rows, row);
		mapped_bytes += stack->is_mmap ? stack->live.bytes : 0;
	}
	loaded->meta.total_bytes = mapped_bytes;
	loaded->meta.heap_bytes = heap_bytes;
	loaded->stats.total = loaded->stats.by_class[MAPPING_ANONYMOUS] =
		loaded->stats.profiled_mmap = as_resident(mapped_bytes);
	loaded->stats.profiled_malloc = as_resident(heap_bytes);
}

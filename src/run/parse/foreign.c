#include "run/parse/foreign.h"

#include "base/index_map.h"
#include "run/parse/maps.h"

#include <math.h>

#define INVENTED_ADDRESS_START (UINT64_C(0x7e) << 56)

static void given_name_free(void *element)
{
	given_name *name = element;
	g_free(name->frames);
	g_free(name);
}

void foreign_begin(dump *loaded)
{
	loaded->foreign = g_new(foreign_profile, 1);
	*loaded->foreign = (foreign_profile){
		.stacks = g_array_new(FALSE, FALSE, sizeof(foreign_stack)),
		.addresses = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), 1024),
		.modules = maps_new_modules(),
		.maps_text = g_string_new(NULL),
		.given_names = g_hash_table_new_full(NULL, NULL, NULL, given_name_free),
	};
	loaded->meta.coverage = COVERAGE_EXACT;
}

void foreign_profile_free(foreign_profile *contents)
{
	g_array_unref(contents->stacks);
	g_array_unref(contents->addresses);
	g_array_unref(contents->modules);
	g_string_free(contents->maps_text, TRUE);
	g_hash_table_unref(contents->given_names);
	g_free(contents);
}

/* The code of the allocator's library; empty if it is linked into the program. */
static code_module find_allocator(const dump *loaded)
{
	g_autofree char *prefix = g_strconcat("lib", loaded->meta.allocator, NULL);
	const GArray *modules = loaded->foreign->modules;
	for (size_t i = 0; loaded->meta.allocator && i < modules->len; i++) {
		const code_module *module = &g_array_index(modules, code_module, i);
		if (g_str_has_prefix(strrchr(module->path, '/') + 1, prefix))
			return *module;
	}
	return (code_module){ 0 };
}

static uint64_t hash_number(uint64_t hash, uint64_t number)
{
	hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + number;
	return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = hash_number(hash, (unsigned char)*text);
	return hash_number(hash, 0);
}

uint64_t foreign_bucket_id(const foreign_profile *contents, const foreign_stack *stack)
{
	uint64_t hash = 2 * stack->depth + stack->is_mmap;
	for (size_t i = 0; i < stack->depth; i++)
		hash = hash_number(hash, foreign_frames(contents, stack)[i]);
	if (stack->thread || stack->context || stack->pool)
		hash = hash_text(hash_text(hash_text(hash, stack->thread), stack->context),
				 stack->pool);
	return hash | UINT64_C(1) << 63;
}

uint64_t foreign_invent_address(const given_name *name)
{
	uint64_t hash = hash_text(name->frame_count, name->module);
	for (uint32_t i = 0; i < name->frame_count; i++) {
		const source_frame *frame = &name->frames[i];
		hash = hash_number(hash_text(hash_text(hash, frame->function), frame->source),
				   frame->line);
	}
	return INVENTED_ADDRESS_START | hash >> 8;
}

void foreign_give_name(foreign_profile *contents, uint64_t address, const given_name *name)
{
	given_name *copy = g_memdup2(name, sizeof(*name));
	copy->frames = g_memdup2(name->frames, name->frame_count * sizeof(source_frame));
	g_hash_table_insert(contents->given_names, GSIZE_TO_POINTER(address), copy);
}

double foreign_chance_of_sample(foreign_amount amount, uint64_t interval_bytes)
{
	if (!interval_bytes || !amount.blocks || !amount.bytes)
		return 1;
	return -expm1(-(double)amount.bytes / (double)amount.blocks / (double)interval_bytes);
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
	stack->bucket_id = foreign_bucket_id(contents, stack);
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
		same->untouched_bytes += stack.untouched_bytes;
		same->slack_bytes += stack.slack_bytes;
	}
	g_array_set_size(contents->stacks, kept);
}

static void add_live(extent *sum, const foreign_stack *stack)
{
	sum->virtual_bytes += stack->live.bytes + stack->untouched_bytes;
	sum->resident_bytes += stack->live.bytes;
}

/* Blocks lie in the allocator's mappings, whether or not the profile lists those. */
static void cover_heap(const foreign_profile *contents, extent heap)
{
	for (size_t i = 0; i < contents->stacks->len; i++) {
		foreign_stack *stack = foreign_stack_at(contents, i);
		if (stack->bucket_id == FORMAT_BUCKET_ALLOCATOR) {
			stack->live.bytes = MAX(stack->live.bytes, heap.resident_bytes);
			return;
		}
	}
	foreign_stack added = { FORMAT_BUCKET_ALLOCATOR,
				.is_mmap = true,
				.first_address = contents->addresses->len,
				.depth = 1,
				.live = { 1, heap.resident_bytes },
				.untouched_bytes = heap.virtual_bytes - heap.resident_bytes };
	uint64_t frame = FOREIGN_ALLOCATOR_ADDRESS;
	g_array_append_val(contents->addresses, frame);
	g_array_append_val(contents->stacks, added);
}

void foreign_build_rows(dump *loaded)
{
	merge_stacks(loaded);
	const foreign_profile *contents = loaded->foreign;
	dump_stats *stats = &loaded->stats;
	uint64_t slack_bytes = 0;
	for (size_t i = 0; i < contents->stacks->len; i++) {
		const foreign_stack *stack = foreign_stack_at(contents, i);
		if (!stack->is_mmap)
			add_live(&stats->profiled_malloc, stack);
		slack_bytes += stack->slack_bytes;
	}
	extent heap = { stats->profiled_malloc.virtual_bytes + slack_bytes,
			stats->profiled_malloc.resident_bytes + slack_bytes };
	if (heap.virtual_bytes)
		cover_heap(contents, heap);

	for (size_t i = 0; i < contents->stacks->len; i++) {
		const foreign_stack *stack = foreign_stack_at(contents, i);
		if (!foreign_is_live(stack))
			continue;
		uint64_t allocations = MAX(stack->allocated.blocks, stack->live.blocks);
		dump_row row = { .bucket_id = stack->bucket_id,
				 .allocations = (int64_t)allocations,
				 .frees = (int64_t)(allocations - stack->live.blocks),
				 .slack_bytes = stack->slack_bytes,
				 .error_bytes = (uint64_t)MIN(sqrt(stack->variance),
							      (double)DUMP_SUM_LIMIT) };
		add_live(&row.live, stack);
		g_array_append_val(loaded->rows, row);
		if (stack->is_mmap)
			add_live(&stats->profiled_mmap, stack);
	}
	stats->total = stats->by_class[MAPPING_ANONYMOUS] = stats->profiled_mmap;
	loaded->meta.total_bytes = stats->total.resident_bytes;
	loaded->meta.heap_bytes = stats->profiled_malloc.resident_bytes;
}

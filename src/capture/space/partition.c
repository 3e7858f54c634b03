/* Cuts each mapping into pieces along the claims, and gives what nobody claims a kind. */
#include "capture/space/address_space.h"
#include "capture/space/hotspot.h"
#include "capture/space/recognize.h"
#include "capture/space/ruby_heap.h"
#include "capture/sys/system.h"
#include "format/format.h"

#include <string.h>

typedef struct {
	address_space *space;
	size_t next[LAYER_COUNT], next_unreserved;
	const claim *last; /* What made the last piece. */
} partitioner;

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Shared memory has a path, though no file that a user would call one. */
static bool is_shared_memory(const char *path)
{
	return starts_with(path, "/dev/zero") || starts_with(path, "/SYSV") ||
	       starts_with(path, "/memfd:") || starts_with(path, "/dev/shm/") ||
	       starts_with(path, "/anon_hugepage") || starts_with(path, "[anon_shmem:");
}

static bool is_file(const char *path)
{
	return path[0] == '/' && !is_shared_memory(path);
}

static bool claim_precedes(const void *a, const void *b)
{
	return ((const claim *)a)->start < ((const claim *)b)->start;
}

/* A layer's claim that holds start, if any. Lowers *end to where the answer changes. */
static const claim *find_in_layer(partitioner *state, size_t layer, uintptr_t start, uintptr_t *end)
{
	const claim *claims = state->space->layers[layer].items;
	size_t count = state->space->layers[layer].count, *next = &state->next[layer];
	while (*next < count && claims[*next].end <= start)
		++*next;
	if (*next == count)
		return NULL;
	const claim *found = &claims[*next];
	*end = smaller(*end, found->start > start ? found->start : found->end);
	return found->start <= start ? found : NULL;
}

/* Likewise of all layers. */
static const claim *find_claim(partitioner *state, const char *path, uintptr_t start,
			       uintptr_t *end)
{
	for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
		const claim *found = find_in_layer(state, layer, start, end);
		if (found && (layer != LAYER_MAPPED || found->is_file || !is_file(path)))
			return found;
	}
	return NULL;
}

static bool is_binary(const address_space *space, const char *path)
{
	for (size_t i = 0; i < space->layers[LAYER_RECOGNIZED].count; i++)
		if (strcmp(address_space_text(space,
					      space->layers[LAYER_RECOGNIZED].items[i].owner),
			   path) == 0)
			return true;
	return false;
}

static claim classify_unclaimed(address_space *space, const mapping *area, uintptr_t start,
				uintptr_t end, bool *vanished)
{
	const char *path = address_space_text(space, area->path);
	claim classified = { start, end, .kind = KIND_UNKNOWN };
	if (strcmp(path, "[heap]") == 0) {
		classified.kind = KIND_ALLOCATOR;
	} else if (strcmp(path, "[stack]") == 0) {
		classified.kind = KIND_STACK;
		classified.owner = address_space_thread_name(space, 0);
	} else if (strcmp(path, "[vdso]") == 0 || starts_with(path, "[vvar")) {
		classified.kind = KIND_BINARY;
		classified.owner = area->path;
	} else if (path[0] == '/' || is_shared_memory(path)) {
		classified.kind = KIND_MMAP;
	} else if (area->rss_bytes && starts_with(area->permissions, "rw-p")) {
		classified = recognize_mapped_blocks(space, start, end, vanished);
	}
	return classified;
}

/* Addresses must be asked for in order. */
static bool is_unreserved(partitioner *state, uintptr_t address)
{
	const address_range *ranges = state->space->unreserved.items;
	for (; state->next_unreserved < state->space->unreserved.count; state->next_unreserved++)
		if (ranges[state->next_unreserved].end > address)
			return ranges[state->next_unreserved].start <= address;
	return false;
}

static void partition_mapping(partitioner *state, uint32_t index)
{
	address_space *space = state->space;
	const mapping *area = &space->mappings.items[index];
	uint64_t unplaced_bytes = area->unplaced_bytes;
	for (uintptr_t start = area->start, end; start < area->end; start = end) {
		end = area->end;
		bool vanished = false;
		const claim *found =
			find_claim(state, address_space_text(space, area->path), start, &end);
		claim classified =
			found ? *found : classify_unclaimed(space, area, start, end, &vanished);
		end = smaller(end, classified.end);
		const claim *named = classified.kind == KIND_MMAP
					     ? find_in_layer(state, LAYER_NAMED, start, &end)
					     : NULL;
		if (named)
			classified.owner = named->owner;

		const char *path = address_space_text(space, area->path);
		if (classified.kind == KIND_MMAP && is_file(path)) {
			bool is_code = area->permissions[2] == 'x' && is_binary(space, path);
			classified.kind = is_code ? KIND_BINARY : KIND_FILE;
			classified.owner = is_code ? area->path : 0;
		} else if (classified.kind == KIND_ALLOCATOR) {
			classified.bucket = FORMAT_BUCKET_ALLOCATOR;
		} else if (classified.kind == KIND_PROFILER) {
			classified.bucket = FORMAT_BUCKET_PROFILER;
		} else if (classified.kind == KIND_UNKNOWN) {
			classified.is_unreserved = is_unreserved(state, start);
		}

		uint64_t resident_bytes =
			vanished ? 0 : address_space_resident_bytes(space, start, end);
		uint64_t placed_bytes = smaller(unplaced_bytes, end - start - resident_bytes);
		unplaced_bytes -= placed_bytes;
		piece made = { start,
			       end,
			       resident_bytes + placed_bytes,
			       .kind = classified.kind,
			       .bucket = classified.bucket,
			       .owner = classified.owner,
			       .is_built_in = classified.is_built_in,
			       .passed_hook = found && found->bucket,
			       .mapping = index,
			       .shared = vanished ? (sharing){ 0 }
						  : address_space_sharing(space, start, end),
			       .is_unreserved = classified.is_unreserved,
			       .continues = found && found == state->last };
		state->last = found;
		if (!VECTOR_PUSH(&space->pieces, made))
			space->ran_out = true;
	}
}

/*
 * Taking a dump touches our own memory and libc's code, after the kernel has counted them. Those
 * pieces give the difference back, so that the total is the kernel's. A binary does so only if it
 * has the mapping to itself: the kernel joins a bss with any anonymous neighbour, which may grow.
 */
static void prefer_kernels_count(address_space *space, size_t first)
{
	piece *start = &space->pieces.items[first],
	      *end = space->pieces.items + space->pieces.count;
	const mapping *area = &space->mappings.items[start->mapping];
	int64_t missing_bytes = (int64_t)(area->rss_bytes + area->swap_bytes);
	bool is_all_binary = true;
	for (const piece *part = start; part < end; part++) {
		missing_bytes -= (int64_t)part->resident_bytes;
		is_all_binary &= part->kind == KIND_BINARY;
	}
	for (piece *part = start; part < end; part++) {
		if (part->kind != KIND_PROFILER && !is_all_binary)
			continue;
		missing_bytes += (int64_t)part->resident_bytes;
		part->resident_bytes =
			missing_bytes > 0 ? smaller(missing_bytes, part->end - part->start) : 0;
		missing_bytes -= (int64_t)part->resident_bytes;
	}
}

void address_space_partition(address_space *space)
{
	space->memory =
		memory_reader_open(space->target.proc, space->target.thread, space->target.is_own);
	space->memory.saved = space->target.saved;
	recognize_binaries(space);
	space->layers[LAYER_NAMED].count = 0;
	hotspot_name_areas(space);
	ruby_heap_name_pages(space);
	recognize_arenas_and_stacks(space);
	for (size_t layer = 0; layer < LAYER_COUNT; layer++)
		if (layer != LAYER_MAPPED)
			VECTOR_SORT(&space->layers[layer], claim_precedes);

	partitioner state = { .space = space };
	for (uint32_t i = 0; i < space->mappings.count && !space->ran_out; i++) {
		size_t first = space->pieces.count;
		partition_mapping(&state, i);
		if (first < space->pieces.count)
			prefer_kernels_count(space, first);
	}
	memory_reader_close(&space->memory);
}

/*
 * Go's heap is made of spans: runs of pages that hold objects of one size, or goroutines' stacks.
 */
#include "capture/go/reading.h"
#include "capture/sys/system.h"

#include <string.h>

enum {
	SPAN_PAGE_BYTES = 8192,
	ARENA_BYTES = 64 << 20,
	ARENA_LIMIT = 1 << 16,
	/* mheap.allspans has its own mapping, which starts with room for so many. */
	LEAST_CAPACITY = 8192,
	MOST_SPANS = 1 << 27,
	CHECKED_SPANS = 16,
};

typedef enum {
	SPAN_DEAD,
	SPAN_OF_OBJECTS,
	SPAN_OF_STACKS, /* A few of these hold the collector's own work lists. */
} span_state;

typedef struct {
	uint64_t start, size_bytes, object_bytes, object_count, state;
} span;

/* Reads an mspan, as runtime/mheap.go has it. Returns false if what is there can be none. */
static bool read_span(go_reading *work, uint64_t address, span *found)
{
	uint64_t words[15];
	go_read(&work->memory, address, words, sizeof(words));
	const uint64_t *counts = &words[work->binary.release == 21 ? 13 : 12];
	*found = (span){ words[3], words[4] * SPAN_PAGE_BYTES, counts[1], counts[0] & 0xffff,
			 counts[0] >> 24 & 0xff };
	return found->start && found->start % SPAN_PAGE_BYTES == 0 && !(found->start >> 52) &&
	       words[4] && !(words[4] >> 32) && found->state <= SPAN_OF_STACKS &&
	       (found->state != SPAN_OF_OBJECTS ||
		(found->object_bytes && found->object_bytes <= found->size_bytes &&
		 found->object_count * found->object_bytes <= found->size_bytes));
}

static bool is_span_list(go_reading *work, uint64_t address)
{
	uint64_t slice[3];
	go_read(&work->memory, address, slice, sizeof(slice));
	if (!slice[0] || slice[0] % GO_PAGE_BYTES || slice[1] > slice[2] ||
	    slice[2] < LEAST_CAPACITY || slice[2] > MOST_SPANS)
		return false;
	/* A record that is being used again may not be whole. */
	size_t count = smaller(slice[1], CHECKED_SPANS), good_count = 0;
	span found;
	for (size_t i = 0; i < count; i++)
		good_count += read_span(work, go_word(&work->memory, slice[0] + 8 * i), &found);
	return good_count > count / 2;
}

bool go_is_in_heap(const go_reading *work, uint64_t address)
{
	for (size_t i = work->heap->arenas.count; i-- > 0;)
		if (work->heap->arenas.items[i] == address / ARENA_BYTES)
			return true;
	return false;
}

/* Returns NULL if the table is full. */
static struct go_size *find_size(go_reading *work, uint64_t size_bytes)
{
	for (size_t i = 0, home = size_bytes % (GO_SIZE_SLOTS - 3); i < GO_SIZE_SLOTS; i++) {
		struct go_size *slot = &work->sizes[(home + i) % GO_SIZE_SLOTS];
		if (!slot->size_bytes || slot->size_bytes == size_bytes)
			return slot;
	}
	return NULL;
}

uint64_t go_resident_share(go_reading *work, uint64_t size_bytes)
{
	const struct go_size *slot = find_size(work, size_bytes);
	return slot && slot->sum_bytes ? slot->resident_bytes * GO_SHARE_ONE / slot->sum_bytes
				       : GO_SHARE_ONE;
}

static void add_span(go_reading *work, const span *found)
{
	go_heap *heap = work->heap;
	uint64_t end = found->start + found->size_bytes;
	for (uint64_t at = found->start - found->start % ARENA_BYTES;
	     at < end && heap->arenas.count < ARENA_LIMIT; at += ARENA_BYTES)
		if (!go_is_in_heap(work, at))
			work->has_run_out |= !VECTOR_PUSH(&heap->arenas, at / ARENA_BYTES);
	uint64_t resident_bytes = address_space_resident_bytes(work->space, found->start, end);
	if (found->state == SPAN_OF_STACKS) {
		heap->stack_bytes += found->size_bytes;
		heap->resident_stack_bytes += resident_bytes;
	}
	if (found->state != SPAN_OF_OBJECTS)
		return;
	uint64_t used_bytes = found->object_count * found->object_bytes;
	heap->object_bytes += used_bytes;
	heap->resident_object_bytes += smaller(used_bytes, resident_bytes);
	struct go_size *slot = find_size(work, found->object_bytes);
	if (slot)
		*slot = (struct go_size){ found->object_bytes, slot->sum_bytes + used_bytes,
					  slot->resident_bytes +
						  smaller(used_bytes, resident_bytes) };
}

static void list_mappings(go_reading *work)
{
	const address_space *space = work->space;
	for (size_t i = 0; i < space->mappings.count; i++) {
		const mapping *area = &space->mappings.items[i];
		bool has_spans = false;
		for (size_t k = 0; k < work->heap->arenas.count && !has_spans; k++) {
			uint64_t start = work->heap->arenas.items[k] * ARENA_BYTES;
			has_spans = area->start < start + ARENA_BYTES && start < area->end;
		}
		if (has_spans && !area->inode && area->permissions[1] == 'w')
			work->has_run_out |= !VECTOR_PUSH(&work->heap->mappings, area->start);
	}
}

bool go_read_spans(go_reading *work)
{
	memset(work->sizes, 0, sizeof(work->sizes));
	uint64_t list = go_search_variables(work, &work->heap->span_list, is_span_list);
	if (!list)
		return false;
	uint64_t first = go_word(&work->memory, list),
		 count = smaller(go_word(&work->memory, list + 8), MOST_SPANS);
	go_pages_forget(&work->memory);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t address = go_word(&work->memory, first + 8 * i);
		/*
		 * The list has moved to a larger mapping, or is in swap. Its last item may be on
		 * its way.
		 */
		if (!address && i + 1 < count)
			return false;
		span found;
		if (read_span(work, address, &found))
			add_span(work, &found);
	}
	list_mappings(work);
	return true;
}

#include "heap/native/chunks.h"

#include "base/size.h"
#include "capture/arenas/arenas.h"
#include "capture/glibc/malloc.h"
#include "capture/sys/system.h"

enum {
	/* So many sound chunks in a row show that the search has found its way again. */
	CONVINCING_CHUNKS = 12,
	FENCEPOST_BYTES = 16,
	/* The word before a block is its own, and the word after it is the next chunk's first. */
	OVERHEAD_BYTES = 8,
};

typedef struct {
	heap_graph *graph;
	heap_image *image;
	uint64_t end;     /* Of the heap's chunks, where its top chunk or its fenceposts begin. */
	uint64_t top_end; /* Where its top chunk would end, if it is not known where that begins. */
	uint64_t arena_flag;
	uint64_t unread_bytes;
} heap_walk;

static chunk_header header_at(heap_image *image, uint64_t chunk)
{
	chunk_header header;
	image_read(image, chunk, &header, sizeof(header));
	return header;
}

typedef enum {
	CHUNK_IS_UNSOUND,
	CHUNK_IS_USED,
	CHUNK_IS_FREE
} chunk_state;

/* The next header says whether a chunk is in use, and repeats the size of a free one. */
static inline chunk_state judge(const heap_walk *walk, uint64_t chunk, chunk_header header,
				chunk_header *next)
{
	uint64_t size_bytes = chunk_bytes(header);
	if (size_bytes < SMALLEST_CHUNK_BYTES || size_bytes % CHUNK_ALIGNMENT ||
	    size_bytes > walk->end - chunk || header.size_and_flags & CHUNK_IS_MMAPPED)
		return CHUNK_IS_UNSOUND;
	*next = header_at(walk->image, chunk + size_bytes);
	if (!(next->size_and_flags & CHUNK_FOLLOWS_USED))
		return next->previous_bytes == size_bytes ? CHUNK_IS_FREE : CHUNK_IS_UNSOUND;
	return (header.size_and_flags & CHUNK_OF_THREAD_ARENA) == walk->arena_flag
		       ? CHUNK_IS_USED
		       : CHUNK_IS_UNSOUND;
}

static bool begins_chain(const heap_walk *walk, uint64_t chunk)
{
	chunk_header header = header_at(walk->image, chunk), next;
	for (size_t count = 0; count < CONVINCING_CHUNKS && chunk < walk->end; count++) {
		if (judge(walk, chunk, header, &next) == CHUNK_IS_UNSOUND)
			return false;
		chunk += chunk_bytes(header);
		header = next;
	}
	return true;
}

/* Returns the first place from start on at which sound chunks follow each other, or the end. */
static uint64_t find_chain(const heap_walk *walk, uint64_t start)
{
	while (start < walk->end) {
		address_range part =
			image_next_content(walk->image, (address_range){ start, walk->end });
		for (start = part.start; start < part.end; start += CHUNK_ALIGNMENT)
			if (begins_chain(walk, start))
				return start;
	}
	return walk->end;
}

/* Adds chunks while they are sound, and returns the first that is not, or the end. */
static uint64_t add_chain(heap_walk *walk, uint64_t chunk)
{
	chunk_header header = header_at(walk->image, chunk), next;
	for (chunk_state state; chunk < walk->end && (state = judge(walk, chunk, header, &next));
	     header = next) {
		if (state == CHUNK_IS_USED)
			graph_add_block(walk->graph, chunk + sizeof(header),
					chunk_bytes(header) - OVERHEAD_BYTES, 0);
		chunk += chunk_bytes(header);
	}
	return chunk;
}

/*
 * Walks the chunks of a heap from first to walk->end. Fenceposts end a heap that could not grow, as
 * when the program itself has moved the break. What follows them is no damage.
 */
static void walk_heap(heap_walk *walk, address_range heap, uint64_t first)
{
	for (uint64_t chunk = first; chunk < walk->end;) {
		uint64_t stop = add_chain(walk, chunk);
		if (stop == walk->end ||
		    stop + chunk_bytes(header_at(walk->image, stop)) == walk->top_end)
			break;
		bool is_fenced = chunk_bytes(header_at(walk->image, stop)) == FENCEPOST_BYTES;
		if (is_fenced && walk->arena_flag &&
		    walk->end - stop <= (uint64_t)2 * FENCEPOST_BYTES)
			break;
		chunk = find_chain(walk, stop + CHUNK_ALIGNMENT);
		walk->unread_bytes += is_fenced ? 0 : chunk - stop;
		graph_add_arena(walk->graph, heap.start, stop + OVERHEAD_BYTES);
		heap.start = chunk;
	}
	graph_add_arena(walk->graph, heap.start, heap.end);
}

static uint64_t arena_word(heap_image *image, uint64_t arena, size_t offset)
{
	return image_word(image, arena + offset);
}

static uint64_t align_chunk(uint64_t address)
{
	return address + -address % CHUNK_ALIGNMENT;
}

/* Returns the thread's heap that holds an address, or 0 if it is in none of this arena's. */
static uint64_t heap_holding(heap_image *image, uint64_t address, uint64_t arena)
{
	const uint64_t sizes[] = { ARENA_BYTES, SMALL_ARENA_BYTES };
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
		heap_header header;
		uint64_t heap = address - address % sizes[i];
		image_read(image, heap, &header, sizeof(header));
		if (arena - header.arena < IMAGE_PAGE_BYTES && header.size_bytes <= sizes[i] &&
		    address - heap < header.size_bytes)
			return heap;
	}
	return 0;
}

/* Each heap of a thread's arena leads to the one before it, and the first holds the arena. */
static void walk_thread_arena(heap_walk *walk, uint64_t arena, GHashTable *walked)
{
	uint64_t top = arena_word(walk->image, arena, offsetof(arena_lists, top));
	walk->arena_flag = CHUNK_OF_THREAD_ARENA;
	bool has_first = false;
	for (uint64_t heap = heap_holding(walk->image, top, arena);
	     heap && g_hash_table_add(walked, GSIZE_TO_POINTER(heap));) {
		heap_header header;
		image_read(walk->image, heap, &header, sizeof(header));
		has_first = !header.previous;
		address_range whole = { heap, heap + smaller(larger(header.size_bytes,
								    header.writable_bytes),
							     ARENA_BYTES) };
		walk->end =
			range_holds(whole, top)
				? top
				: heap + smaller(header.size_bytes, ARENA_BYTES) - FENCEPOST_BYTES;
		walk_heap(walk, whole,
			  align_chunk(has_first ? arena + sizeof(arena_lists) + sizeof(arena_tail)
						: heap + header.arena % SMALL_ARENA_BYTES));
		heap = heap_holding(walk->image, header.previous, arena);
	}
	walk->graph->state->lacks_blocks |= !has_first;
}

static bool always(uint64_t reads G_GNUC_UNUSED)
{
	return true;
}

static const glibc_arenas *find_arenas(heap_image *image)
{
	static glibc_arenas found;
	address_space *space = image->source->space;
	const char *warning = space->warning;
	space->memory = (memory_reader){ -1, -1, &image->source->saved };
	glibc_arenas_find(&found, &(memory_window){ space, always, .read_limit = UINT64_MAX });
	space->memory.saved = NULL;
	space->warning = warning;
	return &found;
}

static const piece *piece_at(const address_space *space, uint64_t address)
{
	size_t index = address_space_piece_after(space, address);
	return index < space->pieces.count && space->pieces.items[index].start <= address
		       ? &space->pieces.items[index]
		       : NULL;
}

static bool is_main_arena(heap_image *image, uint64_t arena)
{
	const piece *part = piece_at(image->source->space, arena);
	return part && part->kind == KIND_BINARY;
}

/* The main heap ends with its top chunk, and is as long as what the arena has had of the system. */
static address_range main_heap_of(heap_image *image, uint64_t arena)
{
	const address_space *space = image->source->space;
	uint64_t top = arena_word(image, arena, offsetof(arena_lists, top));
	uint64_t size_bytes =
		arena_word(image, arena, sizeof(arena_lists) + offsetof(arena_tail, system_bytes));
	uint64_t end = top + chunk_bytes(header_at(image, top));
	const piece *part = piece_at(space, top);
	if (!part || top % CHUNK_ALIGNMENT)
		return (address_range){ 0 };
	const mapping *first = &space->mappings.items[part->mapping], *last = first;
	while (first > space->mappings.items && first[-1].end == first->start && !first[-1].inode)
		first--;
	while (last + 1 < space->mappings.items + space->mappings.count &&
	       last[1].start == last->end && last->end < end)
		last++;
	/* An overflow from the last block may have changed the top chunk's size. */
	if (end <= top || end > last->end || end % IMAGE_PAGE_BYTES)
		end = space->mappings.items[part->mapping].end;
	return (address_range){ smaller(end - smaller(size_bytes, end - first->start), top), end };
}

static void walk_main_arena(heap_walk *walk, uint64_t arena)
{
	address_range heap = main_heap_of(walk->image, arena);
	walk->graph->state->lacks_blocks |= !heap.end;
	walk->arena_flag = 0;
	walk->end = heap.end ? arena_word(walk->image, arena, offsetof(arena_lists, top)) : 0;
	walk_heap(walk, heap, align_chunk(heap.start));
}

/* Data in the main heap can pass for a mapped block's header, and so split it into regions. */
static uint64_t end_of_main_heap(const address_space *space, const image_region *first)
{
	const piece *part = piece_at(space, first->start);
	const mapping *area = part ? &space->mappings.items[part->mapping] : NULL;
	return area && area->start == first->start ? larger(area->end, first->end) : first->end;
}

/*
 * A core that is cut short may have heaps without their arenas. A heap is known by how it begins.
 */
static void walk_other_heaps(heap_walk *walk)
{
	g_autoptr(GArray) walked = g_array_copy(walk->graph->state->arenas);
	range_list_sort(walked);
	uint64_t walked_end = 0;
	for (size_t i = 0; i < walk->image->regions->len; i++) {
		const image_region *region = &g_array_index(walk->image->regions, image_region, i);
		if (!region->is_writable || region->start < walked_end ||
		    range_list_find(walked, region->start) ||
		    (region->kind != KIND_UNKNOWN && region->kind != KIND_HEAP_OTHER))
			continue;
		heap_header header;
		image_read(walk->image, region->start, &header, sizeof(header));
		bool is_threads = region->start % SMALL_ARENA_BYTES == 0 &&
				  region->kind == KIND_HEAP_OTHER && header.arena &&
				  header.size_bytes <= region->end - region->start;
		walk->arena_flag = is_threads ? CHUNK_OF_THREAD_ARENA : 0;
		walk->end = walk->top_end =
			is_threads ? region->start + header.size_bytes
				   : end_of_main_heap(walk->image->source->space, region);
		if (!is_threads && (header.arena || !begins_chain(walk, region->start)))
			continue;
		walk_heap(walk, (address_range){ region->start, walk->end },
			  find_chain(walk, region->start));
		walked_end = walk->end;
	}
}

/* An aligned block has a second header, which leads back to the start of its mapping. */
static uint64_t find_mapped_block(heap_image *image, uint64_t start, uint64_t size_bytes)
{
	for (uint64_t alignment = (uint64_t)2 * CHUNK_ALIGNMENT; alignment < size_bytes;
	     alignment *= 2) {
		uint64_t least = start + sizeof(chunk_header) + SMALLEST_CHUNK_BYTES;
		uint64_t block = least + -least % alignment,
			 lead_bytes = block - sizeof(chunk_header) - start;
		chunk_header header = header_at(image, start + lead_bytes);
		if (lead_bytes < size_bytes && header.previous_bytes == lead_bytes &&
		    header.size_and_flags & CHUNK_IS_MMAPPED &&
		    page_ceiling(chunk_bytes(header) + lead_bytes) == size_bytes)
			return block;
	}
	return start + sizeof(chunk_header);
}

/* Returns the end of the stretch of anonymous memory that the region with this index is in. */
static uint64_t end_of_anonymous(const GArray *regions, size_t index)
{
	const image_region *all = (const image_region *)regions->data;
	uint64_t end = all[index].start;
	for (; index < regions->len && all[index].start == end &&
	       (all[index].kind == KIND_UNKNOWN || all[index].kind == KIND_HEAP_OTHER);
	     index++)
		end = all[index].end;
	return end;
}

/* A large block has a mapping to itself, which may have merged with its neighbours. */
static void add_mapped_chunks(heap_graph *graph)
{
	heap_image *image = graph->image;
	g_autoptr(GArray) heaps = g_array_copy(graph->state->arenas);
	range_list_sort(heaps);
	uint64_t page = 0;
	for (size_t i = 0; i < image->regions->len; i++) {
		page = larger(page, g_array_index(image->regions, image_region, i).start);
		uint64_t end = page < g_array_index(image->regions, image_region, i).end
				       ? end_of_anonymous(image->regions, i)
				       : page;
		while (page < end &&
		       (page = image_next_content(image, (address_range){ page, end }).start) <
			       end) {
			const address_range *heap = range_list_find(heaps, page);
			uint64_t size_bytes = heap ? 0 : mapped_chunk_bytes(header_at(image, page));
			if (!size_bytes || size_bytes > end - page) {
				page = page_ceiling(heap ? heap->end : page + 1);
				continue;
			}
			uint64_t block = find_mapped_block(image, page, size_bytes);
			graph_add_block(graph, block, page + size_bytes - block, 0);
			graph_add_arena(graph, page, page + size_bytes);
			page += size_bytes;
		}
	}
}

GArray *chunks_add(heap_graph *graph)
{
	const glibc_arenas *found = find_arenas(graph->image);
	GArray *arenas = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GHashTable) walked = g_hash_table_new(NULL, NULL);
	heap_walk walk = { graph, .image = graph->image };
	for (size_t i = 0; i < found->lists.count; i++) {
		uint64_t arena = found->lists.items[i];
		if (found->have_fast_bins)
			g_array_append_val(arenas, arena);
		if (is_main_arena(graph->image, arena))
			walk_main_arena(&walk, arena);
		else
			walk_thread_arena(&walk, arena, walked);
	}
	if (!found->are_all || graph->state->lacks_blocks)
		walk_other_heaps(&walk);
	add_mapped_chunks(graph);

	graph->state->lacks_blocks |= !found->are_all;
	if (graph->state->lacks_blocks)
		graph_add_trouble(graph,
				  graph->state->arenas->len
					  ? "some of glibc's arenas were not found"
					  : "it has no heap of glibc's malloc that could be found");
	else if (walk.unread_bytes && !graph->image->is_running && !graph->image->is_partial)
		graph_add_trouble(
			graph, "%s of glibc's heap makes no sense as chunks, so it may be damaged",
			size_format((int64_t)walk.unread_bytes).text);
	graph->state->lacks_blocks |= walk.unread_bytes > 0;
	return arenas;
}

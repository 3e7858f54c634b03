/* Tells the blocks that hold objects from those that hold anything else. */
#include "capture/sys/system.h"
#include "format/pymalloc.h"
#include "heap/image/modules.h"
#include "heap/python/state.h"

enum {
	/*
	 * A count this high may as well be the address of something, in a program that is not PIE.
	 */
	SUSPECT_COUNT = 1 << 16,
};

bool object_is_deferred(const python_state *python, uint64_t object)
{
	return python->layout->extra_head &&
	       image_u32(python->image, object + HEAD_LOCAL_COUNT) != IMMORTAL_LOCAL_COUNT &&
	       image_byte(python->image, object + HEAD_COLLECTOR_BITS) & COLLECTOR_IS_DEFERRED;
}

/* It falls below 0 when other threads drop references that the object's own thread has counted. */
static int64_t shared_count(const python_state *python, uint64_t object)
{
	return ((int64_t)image_word(python->image, object + HEAD_SHARED_COUNT) >>
		SHARED_COUNT_SHIFT) -
	       (object_is_deferred(python, object) ? DEFERRED_COUNT : 0);
}

uint64_t object_reference_count(const python_state *python, uint64_t object)
{
	if (python->layout->extra_head) {
		int64_t count = image_u32(python->image, object + HEAD_LOCAL_COUNT) +
				shared_count(python, object);
		return MAX(count, 0);
	}
	/* Since 3.14 the top bits of that word are flags. */
	uint64_t word = image_word(python->image, object);
	return python->layout->minor < 14 ? word : word & ((UINT64_C(1) << 48) - 1);
}

/* A free list keeps an object with a count of 0 or, since 3.14, a link in its place. */
static bool is_alive(const python_state *python, uint64_t object)
{
	if (python->layout->extra_head) {
		int64_t shared = shared_count(python, object);
		return shared == (int32_t)shared &&
		       (shared || image_u32(python->image, object + HEAD_LOCAL_COUNT) ||
			object_is_deferred(python, object));
	}
	uint64_t count = object_reference_count(python, object);
	if (count < SUSPECT_COUNT)
		return count > 0;
	/* The immortal objects of 3.12 and later have a count of 2^31 or more. */
	if (count >> 31)
		return !(count >> 33);
	return count % WORD_BYTES ||
	       !(block_at(python, count) || image_module_at(python->image, count));
}

static bool is_leaf(python_state *python, uint64_t object, const object_type *type)
{
	enum {
		COMPACT_ASCII = STRING_IS_COMPACT | STRING_IS_ASCII
	};
	if (type->block)
		return false;
	if (type->sort != SORT_STRING)
		return type->sort == SORT_DATA && !type->fields->len;
	return (string_bits(python, object) & COMPACT_ASCII) == COMPACT_ASCII &&
	       (python->layout->ascii_text == place_of(python, 0, STRING_BUFFERS) ||
		!member_of(python, object, STRING_BUFFERS));
}

static void adopt(python_state *python, block_id id, uint64_t object, const object_type *type)
{
	heap_block *block = &python->graph->blocks[id];
	block->type = type->id;
	block->flags |= BLOCK_IS_OBJECT |
			type->header_bytes / HEADER_UNIT_BYTES * BLOCK_HEADER_UNIT |
			(is_leaf(python, object, type) ? BLOCK_IS_LEAF : 0);
	if (type->sort == SORT_CODE)
		names_add_code(python, object);
	if (type->sort == SORT_MODULE || type->sort == SORT_TASK || type->sort == SORT_EVENT_LOOP)
		g_array_append_val(python->landmarks, id);
}

/* pymalloc passes a large request on to another allocator, which adds its own debug header. */
static void drop_outer_header(python_state *python, heap_block *block)
{
	enum {
		DOMAIN = 8 /* The letter of the allocator that wrote the header. */
	};
	if (block->size_bytes > PYMALLOC_LARGEST_BYTES &&
	    image_byte(python->image, block->address + DOMAIN) == 'r' &&
	    image_byte(python->image, block->address + HEADER_UNIT_BYTES + DOMAIN) == 'o') {
		block->address += HEADER_UNIT_BYTES;
		block->size_bytes -= HEADER_UNIT_BYTES;
	}
}

/* Other data may have taken a dead object's block, and have left its type's address there. */
static bool may_be_link(const heap_block *block, uint64_t next)
{
	return !next || (next >= IMAGE_PAGE_BYTES && !(next >> ADDRESS_BITS) &&
			 next - block->address >= block->size_bytes);
}

/* The object is behind as much header as its type's flags ask for. */
static void examine(python_state *python, block_id id)
{
	heap_block *block = &python->graph->blocks[id];
	if (python->debug_header_bytes)
		drop_outer_header(python, block);
	uint64_t last = MIN(python->debug_header_bytes + 2 * HEADER_UNIT_BYTES + head_bytes(python),
			    block->size_bytes);
	/* The most is a debug header, two units of links and pointers, and a free-threaded head. */
	uint64_t words[5 * HEADER_UNIT_BYTES / WORD_BYTES];
	image_read(python->image, block->address, words, sizeof(words));
	/* What is known to be a type is tried first, since learning that a word is none is slow. */
	for (int may_be_new = false; may_be_new <= true; may_be_new++)
		for (uint64_t at = python->debug_header_bytes; at + head_bytes(python) <= last;
		     at += HEADER_UNIT_BYTES) {
			uint64_t candidate =
				words[(place_of(python, at, OBJECT_TYPE)) / WORD_BYTES];
			uint64_t object = block->address + at;
			uint64_t link = at && links_bytes(python) ? words[at / WORD_BYTES - 2] : 0;
			/* The collector's links are cleared before it goes on a free list. */
			bool may_be_spare = at && links_bytes(python) && !link &&
					    block->flags & BLOCK_IS_POOLED;
			if (may_be_new
				    ? !may_be_spare && !is_alive(python, object)
				    : index_map_get(&python->type_indexes, candidate) == INDEX_NONE)
				continue;
			const object_type *type = type_at(python, candidate);
			if (!type || type->header_bytes != at ||
			    (type->flags & TYPE_IS_COLLECTED && !may_be_link(block, link)))
				continue;
			if (is_alive(python, object)) {
				adopt(python, id, object, type);
				return;
			}
			if (type->flags & TYPE_IS_COLLECTED && !type->block && may_be_spare) {
				block->flags |= BLOCK_IS_FREE;
				return;
			}
		}
}

void objects_find(python_state *python)
{
	heap_graph *graph = python->graph;
	block_id last = graph->block_count;
	if (last) {
		python->lowest = graph->blocks[1].address;
		python->highest = graph->blocks[last].address + graph->blocks[last].size_bytes;
	}
	/* This tuple is on the heap in every version, and shows how objects lie in their blocks. */
	uint64_t sample = member_of(python, python->type_type, TYPE_MRO);
	block_id holder = block_at(python, sample);
	/* A core that is cut short may lack it, since it was among the first objects. */
	if (!holder && !python->image->is_partial) {
		graph_add_trouble(
			graph,
			"Python uses an allocator other than its own or glibc's, so its objects are not found");
		return;
	}
	if (holder && sample - graph->blocks[holder].address > links_bytes(python))
		python->debug_header_bytes = HEADER_UNIT_BYTES;
	for (block_id id = 1; id <= last; id = graph_next(graph, id))
		examine(python, id);
}

uint64_t items_allowed(python_state *python, uint64_t address, uint64_t count, size_t item_bytes)
{
	enum {
		FEW = 64
	};
	if (count > FEW) {
		const heap_block *block = &python->graph->blocks[block_at(python, address)];
		const image_region *region = image_region_at(python->image, address);
		uint64_t end = block != python->graph->blocks ? block->address + block->size_bytes
			       : region                       ? region->end
							      : address;
		count = MIN(count, (end - address + item_bytes - 1) / item_bytes);
	}
	python->reads_left -= MIN(count, python->reads_left);
	return python->reads_left ? count : 0;
}

uint64_t tuple_length(python_state *python, uint64_t tuple)
{
	return object_is(python, tuple, SORT_TUPLE)
		       ? items_allowed(python, tuple + python->layout->tuple_items,
				       member_of(python, tuple, OBJECT_LENGTH), WORD_BYTES)
		       : 0;
}

#include "heap/native/shadow.h"

#include "format/shadow_layout.h"

typedef struct {
	heap_graph *graph;
	uint64_t branches;
	unsigned shift;
} shadow_reader;

/* Returns the address of the cells of the leaf with this number, or 0. */
static uint64_t cells_of_leaf(const shadow_reader *reader, uint64_t leaf)
{
	heap_image *image = reader->graph->image;
	uint64_t branch =
		image_word(image, reader->branches + leaf / BRANCH_LEAVES * sizeof(uint64_t));
	return branch ? image_word(image, branch + leaf % BRANCH_LEAVES * SHADOW_LEAF_BYTES) : 0;
}

static uint32_t cell_at(const shadow_reader *reader, uint64_t index)
{
	uint64_t cells = cells_of_leaf(reader, index / LEAF_CELLS);
	return cells ? image_u32(reader->graph->image,
				 cells + index % LEAF_CELLS * sizeof(uint32_t))
		     : 0;
}

static void add_block(const shadow_reader *reader, uint64_t index, uint32_t head)
{
	bool is_coarse = index >= SHADOW_COARSE_PLANE;
	uint64_t size_bytes = head >> 2 & SIZE_FOLLOWS, address;
	if (is_coarse || size_bytes == SIZE_FOLLOWS) {
		uint32_t low = cell_at(reader, index + 1),
			 high = low & SIZE_HAS_MORE ? cell_at(reader, index + 2) : 0;
		size_bytes = (uint64_t)(high >> 1) << 30 | low >> 2;
	}
	if (is_coarse)
		address = (index - SHADOW_COARSE_PLANE) / 2 * SHADOW_LARGE_BYTES +
			  ((head & 0xfe) << 2);
	else
		address = shadow_address(index, head, reader->shift);
	graph_add_recorded(reader->graph, address, size_bytes, head >> 8);
}

static void add_leaf(const shadow_reader *reader, uint64_t leaf)
{
	heap_image *image = reader->graph->image;
	uint64_t cells = cells_of_leaf(reader, leaf), end = cells + LEAF_CELLS * sizeof(uint32_t);
	for (uint64_t at = cells; cells && at < end;) {
		address_range used = image_next_content(image, (address_range){ at, end });
		for (at = used.start; at < used.end; at += sizeof(uint32_t)) {
			uint32_t head = image_u32(image, at);
			if (head & 1)
				add_block(reader,
					  leaf * LEAF_CELLS + (at - cells) / sizeof(uint32_t),
					  head);
		}
	}
}

void shadow_add_blocks(heap_graph *graph, uint64_t branches, unsigned shift)
{
	shadow_reader reader = { graph, branches, shift };
	for (uint64_t root = 0; root < ALL_BRANCHES; root++)
		if (image_word(graph->image, branches + root * sizeof(uint64_t)))
			for (uint64_t leaf = 0; leaf < BRANCH_LEAVES; leaf++)
				add_leaf(&reader, root * BRANCH_LEAVES + leaf);
}

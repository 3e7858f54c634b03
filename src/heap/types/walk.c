/* Visits the slots of objects, and the elements of the blocks that have been claimed. */
#include "heap/types/state.h"

enum {
	/* Only a damaged file nests arrays and unions as deeply. */
	DEPTH_LIMIT = 200,
	EMPTY_BUCKET_BIT = 0x80
};

static path_id extend(const typed_walk *walk, recent_path *recent, step_id step)
{
	if (recent->from != walk->path)
		*recent = (recent_path){ walk->path,
					 search_extend_from(walk->types->graph, walk->path, step,
							    walk->from) };
	return recent->to;
}

path_id walk_path(const typed_walk *walk, slot *field)
{
	return field->step ? extend(walk, &field->recent, field->step) : walk->path;
}

bool walk_slots(const typed_walk *walk, GArray *slots, uint64_t address)
{
	for (size_t i = 0; i < slots->len; i++) {
		slot *field = &g_array_index(slots, slot, i);
		if (!field->visit(walk, field, address + field->offset) && walk->only_checks &&
		    !walk->on_edge)
			return false;
	}
	return true;
}

bool walk_row(const typed_walk *walk, slot *field, uint64_t address, uint64_t count)
{
	shape *element = field->target;
	GArray *slots = shape_slots(walk->types, element);
	typed_walk inner = *walk;
	if (!slots->len || inner.depth++ == DEPTH_LIMIT)
		return true;
	if (!walk->only_checks) {
		inner.path = walk_path(walk, field);
		inner.path = extend(&inner, &element->items, walk->types->item_step);
	}
	for (uint64_t i = 0; i < count; i++)
		if (!walk_slots(&inner, slots, address + i * element->size_bytes))
			return false;
	return true;
}

/* What follows the used part of a fixed array is often not set, so only its start is checked. */
bool visit_array(const typed_walk *walk, slot *field, uint64_t address)
{
	return walk_row(walk, field, address,
			walk->only_checks && !walk->on_edge ? 1 : field->count);
}

bool visit_virtual_base(const typed_walk *walk, slot *field, uint64_t address)
{
	types_state *types = walk->types;
	uint64_t vtable = walk_word(walk, address);
	typed_walk inner = *walk;
	if (!image_module_at(types->image, vtable) || inner.depth++ == DEPTH_LIMIT)
		return false;
	field->target = field->target ?: shape_of(types, field->die);
	inner.path = walk->only_checks ? 0 : walk_path(walk, field);
	return walk_slots(&inner, shape_slots(types, field->target),
			  address + image_word(types->image, vtable - field->count));
}

bool visit_alternatives(const typed_walk *walk, slot *field, uint64_t address)
{
	uint64_t tag = types_number(walk->types, address, field->count);
	uint64_t mask =
		field->count < WORD_BYTES ? (UINT64_C(1) << 8 * field->count) - 1 : UINT64_MAX;
	const alternative *chosen = NULL;
	for (size_t i = 0; i < field->alternatives->len; i++) {
		const alternative *each = &g_array_index(field->alternatives, alternative, i);
		if (each->is_default) {
			chosen = each;
		} else if ((each->tag & mask) == tag) {
			chosen = each;
			break;
		}
	}
	return chosen && walk_slots(walk, chosen->slots, address - field->offset);
}

bool walk_buffer_of(const typed_walk *walk, slot *field, shape *layout, buffer_facts buffer)
{
	types_state *types = walk->types;
	block_id id = claim_find(types, buffer.start);
	if (!id || types->graph->blocks[id].address != buffer.start ||
	    buffer.count > buffer.capacity || buffer.capacity > buffer.size_bytes ||
	    !claim_fits(types, id, buffer.size_bytes)) {
		/* Its allocator may be one that carves buffers out of an arena. */
		if (buffer.count <= buffer.capacity)
			pointer_hold(walk, field, buffer.start);
		return buffer.count <= buffer.capacity &&
		       image_region_at(types->image, buffer.start);
	}
	if (walk->on_edge)
		walk->on_edge(walk, buffer.start, field->step);
	if (walk->only_checks)
		return true;
	if (buffer.capacity > UINT32_MAX || buffer.first > UINT32_MAX)
		buffer = (buffer_facts){ 0 };
	/* A variable that Rust has moved from still looks like the owner. */
	edge_strength edge = walk->is_local ? EDGE_OF_POINTER : EDGE_OF_OWNER;
	claim_path(types, id, walk_path(walk, field), edge);
	claim_make(types, id,
		   (block_claim){ layout->number, walk->is_local ? CLAIM_OF_VTABLE : CLAIM_OF_OWNER,
				  .first = buffer.first, .count = buffer.count,
				  .capacity = buffer.capacity },
		   edge);
	return true;
}

/* Returns the address of the element at an index, or 0 if there is none. */
static uint64_t find_element(const types_state *types, const shape *layout, block_claim claim,
			     uint64_t start, uint64_t index)
{
	if (layout->order == ARRANGED_IN_RING)
		return start + (claim.first + index) % claim.capacity * layout->size_bytes;
	if (layout->order == ARRANGED_IN_ROW)
		return start + claim.first + index * layout->size_bytes;
	return image_byte(types->image, start + claim.first + index) & EMPTY_BUCKET_BIT
		       ? 0
		       : start + claim.first - (index + 1) * layout->size_bytes;
}

static void walk_elements(typed_walk *walk, shape *layout, block_claim claim, uint64_t start)
{
	types_state *types = walk->types;
	GArray *slots = shape_slots(types, layout->element);
	if (!slots->len || layout->order == ARRANGED_OPAQUE)
		return;
	if (!walk->only_checks)
		walk->path = extend(walk, &layout->items, types->item_step);
	/* Nothing says how much of a plain array is in use. */
	typed_walk check = { types, .only_checks = true };
	bool is_plain = !layout->owner.die.addr;
	uint64_t count = layout->order == ARRANGED_BY_HASH ? claim.capacity : claim.count;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t address = find_element(types, layout, claim, start, i);
		if (address && (!is_plain || walk_slots(&check, slots, address)))
			walk_slots(walk, slots, address);
		if (i % 16 == 15)
			graph_make_room(types->graph);
	}
}

void walk_block(typed_walk *walk, block_id block)
{
	types_state *types = walk->types;
	shape *layout = claim_shape(types, block);
	block_claim claim = types->claims[block];
	uint64_t start = types->graph->blocks[block].address;
	walk->path = types->graph->paths[block];
	walk->from = types->graph->blocks[block].type;
	if (layout->order)
		walk_elements(walk, layout, claim, start);
	else
		walk_slots(walk, shape_slots(types, layout), start + claim.first);
}

void walk_claimed(types_state *types)
{
	unsigned count = 0;
	for (block_id id; (id = claim_next(types));) {
		types->has_skipped = false;
		walk_block(&(typed_walk){ .types = types }, id);
		if (types->has_skipped && !types->claims[id].has_skipped) {
			types->claims[id].has_skipped = true;
			types->skipped.blocks[types->skipped.count++] = id;
		}
		if (++count % 4 == 0)
			graph_make_room(types->graph);
	}
}

/*
 * What a pointer says of the block that it points to. Its declared type may be only a base or a
 * header, and a plain pointer may dangle, so the block must bear the type out.
 */
#include "heap/types/state.h"

enum {
	/* Programs keep small numbers and -1 in pointers as marks. */
	MARK_LIMIT = 1 << 16,
	/* With no length beside its pointer, only so long an array is taken for one. */
	LEAST_ELEMENTS = 32,
	CHECKED_ELEMENTS = 256,
	STACK_DEPTH_LIMIT = 8,
};

void pointer_hold(const typed_walk *walk, slot *field, uint64_t address)
{
	if (walk->on_edge)
		walk->on_edge(walk, address, field->step);
	block_id id = walk->only_checks ? 0 : search_guess(walk->types->graph, address);
	if (id && (field->owns || !walk_skips(walk)))
		claim_path(walk->types, id, walk_path(walk, field), EDGE_UNTYPED);
}

bool visit_untyped(const typed_walk *walk, slot *field, uint64_t address)
{
	pointer_hold(walk, field, walk_word(walk, address));
	return true;
}

/* A function's variable may be stale, so it counts as a plain pointer even if it is an owner. */
static edge_strength edge_of(const typed_walk *walk, const slot *field)
{
	return field->owns && !walk->is_local ? EDGE_OF_OWNER : EDGE_OF_POINTER;
}

static claim_strength strength_of(edge_strength edge)
{
	return edge == EDGE_OF_OWNER ? CLAIM_OF_OWNER : CLAIM_OF_POINTER;
}

static bool may_be_pointer(const types_state *types, uint64_t word)
{
	const heap_graph *graph = types->graph;
	uint64_t address = word & ((UINT64_C(1) << ADDRESS_BITS) - 1);
	return word + MARK_LIMIT < 2 * (uint64_t)MARK_LIMIT ||
	       (address >= graph->blocks[1].address &&
		address - graph->blocks[1].address < INT32_MAX &&
		address < block_end(&graph->blocks[graph->block_count])) ||
	       image_region_at(types->image, word) || image_region_at(types->image, word - 1);
}

static bool is_plausible(types_state *types, shape *layout, uint64_t address)
{
	return walk_slots(&(typed_walk){ types, .only_checks = true }, shape_slots(types, layout),
			  address);
}

/* Returns the value of a neighbouring integer that accounts for the block as an array, or 0. */
static uint64_t find_length(const typed_walk *walk, slot *field, uint64_t place, block_id id)
{
	uint64_t size_bytes = field->target->size_bytes;
	for (size_t i = 0; field->neighbours && i < field->neighbours->len; i++) {
		neighbour number = g_array_index(field->neighbours, neighbour, i);
		uint64_t count = types_number(walk->types, place - field->offset + number.offset,
					      number.size_bytes);
		/* It may be a mask, or leave out a terminator. */
		if (count > 1 && count < UINT32_MAX &&
		    (claim_fits(walk->types, id, count * size_bytes) ||
		     claim_fits(walk->types, id, ++count * size_bytes)))
			return count;
	}
	return 0;
}

/* Where there is no length, elements that have pointers in the right places are the evidence. */
static bool looks_like_array(types_state *types, shape *element, uint64_t start, uint64_t count)
{
	if (count < LEAST_ELEMENTS)
		return false;
	if (dwarf_tag(&element->die) == DW_TAG_base_type)
		return count >= CHECKED_ELEMENTS;
	GArray *slots = shape_slots(types, element);
	if (!slots->len || g_array_index(slots, slot, 0).visit == visit_untyped)
		return false;
	/* A header before memory that is not yet used would pass, if zeros counted. */
	uint64_t set_count = 0, step = count / MIN(count, CHECKED_ELEMENTS);
	for (uint64_t i = 1; i + 2 < count; i += step) {
		uint64_t address = start + i * element->size_bytes;
		if (!is_plausible(types, element, address))
			return false;
		set_count +=
			image_word(types->image, address + g_array_index(slots, slot, 0).offset) >=
			MARK_LIMIT;
	}
	return set_count >= LEAST_ELEMENTS / 4;
}

/* char * is also how C points to raw memory, so only text that fills its block counts. */
static uint64_t measure_text(const types_state *types, block_id id)
{
	const heap_block *block = &types->graph->blocks[id];
	uint64_t length = 0;
	for (uint8_t byte; length < block->size_bytes &&
			   (byte = image_byte(types->image, block->address + length));
	     length++)
		if (byte < ' ' && !g_ascii_isspace(byte))
			return 0;
	/* A few bytes may as well be the low ones of an address. */
	bool may_be_address =
		length < WORD_BYTES &&
		image_region_at(types->image, image_word(types->image, block->address));
	return length < block->size_bytes && !may_be_address && claim_fits(types, id, length + 1)
		       ? length
		       : 0;
}

static block_claim array_claim(types_state *types, shape *element, claim_strength strength,
			       uint64_t first, uint64_t count)
{
	count = count <= UINT32_MAX ? count : 0;
	return (block_claim){ shape_array(types, element)->number, strength, .first = first,
			      .count = count, .capacity = count };
}

/* new[] keeps the number of elements before them, if they have a destructor. */
static block_claim judge_interior(types_state *types, shape *target, block_id id, uint64_t address)
{
	uint64_t first = address - types->graph->blocks[id].address;
	if (first > 2 * (uint64_t)WORD_BYTES || first % WORD_BYTES || !die_is_class(&target->die) ||
	    die_language(&target->die) != LANGUAGE_CXX)
		return (block_claim){ 0 };
	uint64_t count = image_word(types->image, address - WORD_BYTES);
	return count > 1 && count < UINT32_MAX &&
			       claim_fits(types, id, first + count * target->size_bytes)
		       ? array_claim(types, target, CLAIM_OF_POINTER, first, count)
		       : (block_claim){ 0 };
}

static block_claim judge_scalars(const typed_walk *walk, slot *field, uint64_t place, block_id id)
{
	types_state *types = walk->types;
	shape *target = field->target;
	const heap_block *block = &types->graph->blocks[id];
	uint64_t count = block->size_bytes / target->size_bytes;
	if (target->size_bytes == 1)
		count = g_strcmp0(dwarf_diename(&target->die), "char") == 0
				? measure_text(types, id)
				: 0;
	else if (field->owns && claim_fits(types, id, target->size_bytes))
		return (block_claim){ target->number, .strength = CLAIM_OF_OWNER };
	else if (!looks_like_array(types, target, block->address, count))
		count = find_length(walk, field, place, id);
	return count ? array_claim(types, target, CLAIM_OF_SCALARS, 0, count) : (block_claim){ 0 };
}

/* place is that of the pointer, which leads to the start of the block. */
static block_claim judge(const typed_walk *walk, slot *field, uint64_t place, block_id id)
{
	types_state *types = walk->types;
	shape *target = field->target;
	const heap_block *block = &types->graph->blocks[id];
	uint64_t most = claim_block_bytes(types, id) / target->size_bytes;
	claim_strength strength = strength_of(edge_of(walk, field));
	if (!most || types->claims[id].strength > strength)
		return (block_claim){ 0 };
	if (field->owns_array)
		return array_claim(types, target, strength, 0, most);
	if (dwarf_tag(&target->die) == DW_TAG_base_type ||
	    dwarf_tag(&target->die) == DW_TAG_enumeration_type)
		return types->claims[id].strength < CLAIM_OF_SCALARS
			       ? judge_scalars(walk, field, place, id)
			       : (block_claim){ 0 };
	if (strength != CLAIM_OF_OWNER &&
	    (!is_plausible(types, target, block->address) ||
	     (!target->has_vtable && types->classes->len > 1 && class_at(types, block->address))))
		return (block_claim){ 0 };
	/* A pointer to a pointer is as likely to lead to a link in some object. */
	bool is_object = !die_is_pointer(&target->die) || field->owns;
	/* In Rust, no type begins another without saying so. */
	bool fits = field->owns || die_language(&target->die) == LANGUAGE_RUST
			    ? claim_fits(types, id, target->size_bytes)
			    : claim_fits_closely(types, id, target->size_bytes) &&
				      (!target->has_lookalike ||
				       graph_requested_bytes(types->graph, id));
	if (is_object && (target->has_tail || fits))
		return (block_claim){ target->number, .strength = strength };
	uint64_t count = field->owns ? 0 : find_length(walk, field, place, id);
	if (count || (!field->owns && looks_like_array(types, target, block->address, most)))
		return array_claim(types, target, CLAIM_OF_POINTER, 0, count ?: most);
	return is_object ? (block_claim){ target->number, .strength = CLAIM_OF_PREFIX }
			 : (block_claim){ 0 };
}

/* An optimized function may have only a pointer to what is in its caller's frame. */
static void walk_on_stack(const typed_walk *walk, slot *field, uint64_t address)
{
	types_state *types = walk->types;
	const image_region *region = image_region_at(types->image, address);
	uint64_t key = stack_object_key(field->target, address);
	if (!region || region->kind != KIND_STACK ||
	    region->end - address < field->target->size_bytes || walk->depth >= STACK_DEPTH_LIMIT ||
	    index_map_get(&types->stack_objects, key) != INDEX_NONE ||
	    !is_plausible(types, field->target, address))
		return;
	index_map_set(&types->stack_objects, key, 0);
	typed_walk inner = *walk;
	inner.path = walk_path(walk, field);
	inner.depth++;
	walk_slots(&inner, field->target->slots, address);
}

/* The pointer may be to a later base of the object. Its vtable then says how far in that is. */
static bool claim_dynamic(const typed_walk *walk, slot *field, block_id id, uint64_t address,
			  edge_strength edge)
{
	types_state *types = walk->types;
	uint64_t start = types->graph->blocks[id].address;
	uint64_t vtable = image_word(types->image, address);
	if ((address != start &&
	     address + image_word(types->image, vtable + VTABLE_OFFSET_TO_TOP) != start) ||
	    !class_at(types, start))
		return false;
	claim_path(types, id, walk_path(walk, field), edge);
	return class_claim(types, id, edge);
}

bool visit_pointer(const typed_walk *walk, slot *field, uint64_t place)
{
	types_state *types = walk->types;
	uint64_t address = walk_word(walk, place);
	if (!address)
		return true;
	if (walk->only_checks) {
		pointer_hold(walk, field, address);
		return may_be_pointer(types, address);
	}
	if (!field->owns && walk_skips(walk))
		return true;
	shape *target = field->target = field->target ?: shape_of(types, field->die);
	block_id id = claim_find(types, address);
	if (!id) {
		pointer_hold(walk, field, address);
		if (walk->is_local && target->size_bytes)
			walk_on_stack(walk, field, address);
		return true;
	}
	block_claim *claim = &types->claims[id];
	edge_strength edge = edge_of(walk, field);
	bool is_known = claim->strength == CLAIM_OF_OWNER ||
			(edge != EDGE_OF_OWNER && claim->shape == target->number);
	if (is_known && !claim->edge)
		return true;
	shape_slots(types, target);
	bool is_start = address == types->graph->blocks[id].address;
	bool is_dynamic = field->die.addr && (target->is_polymorphic || !target->size_bytes);
	if (is_dynamic && !field->owns_array && claim_dynamic(walk, field, id, address, edge))
		return true;
	/* A function's pointer may be stale, and is not believed against an earlier holder. */
	bool is_doubtful =
		walk->is_local && !field->owns && types->graph->paths[id] && !claim->edge;
	block_claim made = !target->size_bytes || is_doubtful ? (block_claim){ 0 }
			   : !is_start ? judge_interior(types, target, id, address)
			   : target->is_polymorphic && !field->owns_array
				   ? (block_claim){ 0 }
				   : judge(walk, field, place, id);
	claim_path(types, id, walk_path(walk, field), made.strength ? edge : EDGE_UNTYPED);
	if (made.strength)
		claim_make(types, id, made, edge);
	return true;
}

void pointer_claim_object(const typed_walk *walk, slot *field, shape *layout, uint64_t address,
			  uint64_t offset)
{
	types_state *types = walk->types;
	block_id id = walk->only_checks ? 0 : claim_find(types, address);
	if (!id || types->graph->blocks[id].address != address ||
	    !claim_fits(types, id,
			offset + layout->size_bytes +
				-layout->size_bytes % (offset ? WORD_BYTES : 1))) {
		pointer_hold(walk, field, address);
		return;
	}
	if (!field->owns && walk_skips(walk))
		return;
	edge_strength edge = edge_of(walk, field);
	claim_path(types, id, walk_path(walk, field), edge);
	claim_make(types, id, (block_claim){ layout->number, strength_of(edge), .first = offset },
		   edge);
}

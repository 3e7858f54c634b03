/* The classes of libstdc++ and libc++. Where the two differ, libstdc++'s name comes first. */
#include "heap/types/rules.h"

enum {
	LOCAL_STRING_BYTES = 16,
	ALLOCATOR_DEPTH_LIMIT = 10,
	ALTERNATIVE_LIMIT = 255,
	/* libstdc++'s deque has iterators of four words, and its chunks are this large. */
	DEQUE_ITERATOR_BYTES = 4 * WORD_BYTES,
	DEQUE_CHUNK_BYTES = 512,
	LIBCXX_DEQUE_CHUNK_BYTES = 4096,
	LIBCXX_DEQUE_LEAST_ELEMENTS = 16,
};

static bool find_either(const layout_place *at, Dwarf_Die *class, const char *first,
			const char *second, found_member *found)
{
	return layout_find(at, class, first, found) || layout_find(at, class, second, found);
}

static void read_words(const typed_walk *walk, uint64_t address, uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		words[i] = walk_word(walk, address + i * WORD_BYTES);
}

/* A vector is a begin, an end and the end of its capacity. */
static bool visit_vector(const typed_walk *walk, slot *field, uint64_t address)
{
	uint64_t ends[3];
	read_words(walk, address, ends, G_N_ELEMENTS(ends));
	if (!ends[0])
		return !ends[1];
	shape *layout = buffer_shape(walk, field, ARRANGED_IN_ROW);
	uint64_t size_bytes = layout->size_bytes ?: 1;
	return walk_buffer_of(walk, field, layout,
			      (buffer_facts){ ends[0], ends[2] - ends[0],
					      .count = (ends[1] - ends[0]) / size_bytes,
					      .capacity = (ends[2] - ends[0]) / size_bytes });
}

static bool describe_vector(layout_place at, Dwarf_Die *class)
{
	found_member begin;
	if (!find_either(&at, class, "_M_start", "__begin_", &begin) ||
	    !die_is_pointer(&begin.type) || g_str_has_prefix(dwarf_diename(class), "vector<bool,"))
		return false;
	layout_add_slot(&at, begin.offset, visit_vector, die_type(&begin.type));
	return true;
}

static bool visit_text(const typed_walk *walk, slot *field, uint64_t start, uint64_t length,
		       uint64_t capacity)
{
	if (!field->target) {
		buffer_shape(walk, field, ARRANGED_IN_ROW);
		field->target->size_bytes = field->count;
	}
	return walk_buffer_of(walk, field, field->target,
			      (buffer_facts){ start, (capacity + 1) * field->count, .count = length,
					      .capacity = capacity });
}

/* A pointer, a length, and then the capacity or a short text. */
static bool visit_libstdcxx_string(const typed_walk *walk, slot *field, uint64_t address)
{
	uint64_t words[3];
	read_words(walk, address, words, G_N_ELEMENTS(words));
	if (words[1] < LOCAL_STRING_BYTES &&
	    (words[0] == address + 2 * (uint64_t)WORD_BYTES || !words[0]))
		return true;
	return visit_text(walk, field, words[0], words[1], words[2]);
}

/*
 * The capacity with its terminator, whose lowest bit says that the text is long; a length; a
 * pointer.
 */
static bool visit_libcxx_string(const typed_walk *walk, slot *field, uint64_t address)
{
	uint64_t words[3];
	read_words(walk, address, words, G_N_ELEMENTS(words));
	return words[0] % 2 == 0 || visit_text(walk, field, words[2], words[1], words[0] - 2);
}

#define LIBSTDCXX_STRING "std::__cxx11::basic_string<"
#define LIBCXX_STRING "std::__1::basic_string<"

/* The library instantiates its strings itself, so clang gives only their names. */
uint64_t size_of_undefined(types_state *types, Dwarf_Die type)
{
	uint64_t count = 1;
	if (dwarf_tag(&type) == DW_TAG_array_type) {
		count = die_element_count(&type);
		type = die_type(&type);
	}
	g_autofree char *name = die_is_class(&type) ? dwarf_index_name(types->dwarf, &type) : NULL;
	if (!name || !strstr(name, "::allocator<"))
		return 0;
	return count * WORD_BYTES *
	       (g_str_has_prefix(name, LIBSTDCXX_STRING) ? 4
		: g_str_has_prefix(name, LIBCXX_STRING)  ? 3
							 : 0);
}

static bool describe_string(layout_place at, Dwarf_Die *class)
{
	g_autofree char *name = dwarf_index_name(at.types->dwarf, class);
	slot_visitor *visit = g_str_has_prefix(name, LIBSTDCXX_STRING) ? visit_libstdcxx_string
			      : g_str_has_prefix(name, LIBCXX_STRING)  ? visit_libcxx_string
								       : NULL;
	uint64_t character_bytes =
		strstr(name, "basic_string<char16_t,") ? 2
		: strstr(name, "basic_string<wchar_t,") || strstr(name, "basic_string<char32_t,")
			? 4
			: 1;
	/* An allocator that has a state comes first in libstdc++. */
	found_member text = { 0 };
	layout_find(&at, class, "_M_p", &text);
	if (visit)
		layout_add_slot(&at, text.offset, visit, (Dwarf_Die){ 0 })->count = character_bytes;
	return visit;
}

/* A deque's elements are a stretch of those that the chunks in its map have room for. */
typedef struct {
	uint64_t map, map_bytes, first_chunk;
	uint64_t chunk_elements, first, count;
	uint64_t chunk_count;
} deque_facts;

static shape *index_shape(const typed_walk *walk, slot *field)
{
	return field->index = field->index
				      ?: shape_new_buffer(walk->types, field->owner,
							  (Dwarf_Die){ 0 }, ARRANGED_OPAQUE);
}

static bool visit_chunks(const typed_walk *walk, slot *field, deque_facts deque)
{
	if (!deque.map)
		return true;
	block_id map = claim_find(walk->types, deque.map);
	if (!map || !claim_fits(walk->types, map, deque.map_bytes) ||
	    deque.chunk_count > deque.map_bytes / WORD_BYTES)
		return false;
	index_shape(walk, field)->is_part = false;
	field->target->is_part = true;
	walk_buffer_of(walk, field, field->index,
		       (buffer_facts){ deque.map, .size_bytes = deque.map_bytes });
	for (uint64_t i = 0; i < deque.chunk_count && (!walk->only_checks || walk->on_edge); i++) {
		uint64_t low = i * deque.chunk_elements, high = low + deque.chunk_elements;
		uint64_t first = CLAMP(deque.first, low, high),
			 end = CLAMP(deque.first + deque.count, low, high);
		walk_buffer_of(walk, field, field->target,
			       (buffer_facts){ walk_word(walk, deque.first_chunk + i * WORD_BYTES),
					       deque.chunk_elements * field->target->size_bytes,
					       first - low, end - first, deque.chunk_elements });
	}
	return true;
}

/*
 * A map and its length, and two iterators: an element, the ends of its chunk, and its place in the
 * map.
 */
static bool visit_libstdcxx_deque(const typed_walk *walk, slot *field, uint64_t address)
{
	uint64_t map[2], begin[4], end[4];
	read_words(walk, address, map, G_N_ELEMENTS(map));
	read_words(walk, address + sizeof(map), begin, G_N_ELEMENTS(begin));
	read_words(walk, address + sizeof(map) + DEQUE_ITERATOR_BYTES, end, G_N_ELEMENTS(end));
	uint64_t size_bytes = buffer_shape(walk, field, ARRANGED_IN_RING)->size_bytes ?: 1;
	deque_facts deque = { map[0],
			      map[1] * WORD_BYTES,
			      begin[3],
			      DEQUE_CHUNK_BYTES / size_bytes ?: 1,
			      (begin[0] - begin[1]) / size_bytes,
			      .chunk_count = (end[3] - begin[3]) / WORD_BYTES + 1 };
	deque.count = (deque.chunk_count - 1) * deque.chunk_elements +
		      (end[0] - end[1]) / size_bytes - deque.first;
	return visit_chunks(walk, field, deque);
}

/* A map as its start, the ends of its used part and its end; the first element's index; a count. */
static bool visit_libcxx_deque(const typed_walk *walk, slot *field, uint64_t address)
{
	uint64_t words[6];
	read_words(walk, address, words, G_N_ELEMENTS(words));
	uint64_t size_bytes = buffer_shape(walk, field, ARRANGED_IN_RING)->size_bytes ?: 1;
	return visit_chunks(walk, field,
			    (deque_facts){ words[0], words[3] - words[0], words[1],
					   MAX(LIBCXX_DEQUE_CHUNK_BYTES / size_bytes,
					       LIBCXX_DEQUE_LEAST_ELEMENTS),
					   words[4], words[5],
					   (words[2] - words[1]) / WORD_BYTES });
}

static bool describe_deque(layout_place at, Dwarf_Die *class)
{
	found_member map;
	Dwarf_Die element = die_template_argument(class, 0);
	if (element.addr && layout_find(&at, class, "_M_map", &map))
		layout_add_slot(&at, map.offset, visit_libstdcxx_deque, element);
	else if (element.addr && layout_find(&at, class, "__map_", &map))
		layout_add_slot(&at, map.offset, visit_libcxx_deque, element);
	return true;
}

/* Tells whether a class is an instance of a template whose name ends so. */
static bool is_template_ending(Dwarf_Die *class, const char *ending)
{
	const char *name = dwarf_diename(class) ?: "";
	g_autofree char *template = g_strndup(name, strcspn(name, "<"));
	return g_str_has_suffix(template, ending);
}

/* Returns N if a class has an allocator<N> among its bases and members, where N is a node. */
static Dwarf_Die find_node(types_state *types, Dwarf_Die type, unsigned depth)
{
	Dwarf_Die class = die_resolve(types->dwarf, type), found = { 0 }, child;
	if (!die_is_class(&class) || depth == ALLOCATOR_DEPTH_LIMIT)
		return found;
	if (is_template_ending(&class, "allocator")) {
		Dwarf_Die node = die_template_argument(&class, 0);
		if (die_is_class(&node) && is_template_ending(&node, "_node"))
			return node;
	}
	uint64_t offset;
	for (bool more = die_first_child(&class, &child); more && !found.addr;
	     more = die_next(&child))
		if (die_is_field(&child, &offset))
			found = find_node(types, die_type(&child), depth + 1);
	return found;
}

/* In a container with an allocator of nodes, and in those nodes, a pointer to a class is a link. */
static bool describe_nodes(layout_place at, Dwarf_Die *class)
{
	Dwarf_Die node = find_node(at.types, *class, 0);
	if (!node.addr)
		return false;
	at.node = shape_new(at.types, die_resolve(at.types->dwarf, node));
	at.node->owner = at.owner;
	layout_add_members(at, class);
	return true;
}

bool member_is_element(const char *name)
{
	return g_str_equal(name, "_M_storage") || g_str_equal(name, "__value_");
}

/* The last link leads back into the container itself, which may begin a block of a node's size. */
bool visit_link(const typed_walk *walk, slot *field, uint64_t address)
{
	types_state *types = walk->types;
	uint64_t node = walk_word(walk, address);
	block_id id = claim_find(types, node);
	if (id && (walk->on_edge ||
		   (!walk->only_checks && types->claims[id].strength < CLAIM_OF_POINTER)))
		walk_buffer_of(walk, field, field->target,
			       (buffer_facts){ node, .size_bytes = field->target->size_bytes });
	return node % WORD_BYTES == 0;
}

bool visit_index(const typed_walk *walk, slot *field, uint64_t address)
{
	types_state *types = walk->types;
	uint64_t start = walk_word(walk, address);
	block_id id = walk->only_checks ? 0 : claim_find(types, start);
	if (id && types->claims[id].strength < CLAIM_OF_POINTER &&
	    types->graph->blocks[id].address == start)
		walk_buffer_of(walk, field, index_shape(walk, field),
			       (buffer_facts){ start, .size_bytes = claim_block_bytes(types, id) });
	return start % WORD_BYTES == 0;
}

/* Raw storage for its first template argument, in a place where that is known to be alive. */
static bool describe_storage(layout_place at, Dwarf_Die *class)
{
	layout_add_value(at, 0, die_template_argument(class, 0));
	return true;
}

/* libc++'s control block of make_shared keeps the object in an array of char. */
static bool describe_emplaced(layout_place at, Dwarf_Die *class)
{
	found_member storage;
	Dwarf_Die object = die_template_argument(class, 0);
	if (!layout_find(&at, class, "__storage_", &storage) ||
	    die_size(at.types->dwarf, storage.type) != die_size(at.types->dwarf, object))
		return false;
	layout_add_value(at, storage.offset, object);
	return true;
}

/* The object's pointer may lead into the control block, so that goes first. */
static bool describe_shared(layout_place at, Dwarf_Die *class)
{
	found_member object, control;
	if (!find_either(&at, class, "_M_ptr", "__ptr_", &object) ||
	    !find_either(&at, class, "_M_pi", "__cntrl_", &control))
		return false;
	Dwarf_Die argument = die_template_argument(class, 0);
	at.owns = true;
	layout_add_slot(&at, control.offset, visit_pointer, die_type(&control.type));
	at.owns_array = argument.addr && dwarf_tag(&argument) == DW_TAG_array_type;
	at.offset += object.offset;
	layout_add(at, object.type);
	return true;
}

static bool describe_optional(layout_place at, Dwarf_Die *class)
{
	found_member flag;
	if (!find_either(&at, class, "_M_engaged", "__engaged_", &flag))
		return false;
	GArray *alternatives = layout_add_tag(&at, flag.offset, 1);
	layout_add_alternative(at, alternatives, (alternative){ .tag = false });
	layout_add_value(layout_add_alternative(at, alternatives, (alternative){ .tag = true }), 0,
			 die_template_argument(class, 0));
	return true;
}

/* The alternatives are the first members of unions that lie one inside the other. */
static bool describe_variant(layout_place at, Dwarf_Die *class)
{
	found_member index, rest, first, value;
	if (!find_either(&at, class, "_M_index", "__index", &index) ||
	    !find_either(&at, class, "_M_u", "__data", &rest))
		return false;
	GArray *alternatives =
		layout_add_tag(&at, index.offset, die_size(at.types->dwarf, index.type));
	for (unsigned i = 0;
	     i < ALTERNATIVE_LIMIT && find_either(&at, &rest.type, "_M_first", "__head", &first) &&
	     find_either(&at, &first.type, "_M_storage", "__value", &value);
	     i++) {
		layout_add_value(
			layout_add_alternative(at, alternatives, (alternative){ .tag = i }), 0,
			value.type);
		if (!find_either(&at, &rest.type, "_M_rest", "__tail", &rest))
			break;
	}
	layout_add_alternative(at, alternatives, (alternative){ .is_default = true });
	return true;
}

const class_rule cxx_rules[] = {
	{ "std::vector", describe_vector, true, TYPE_OF_ARRAY },
	{ "std::basic_string", describe_string, true, TYPE_OF_STRING },
	{ "std::deque", describe_deque, true, TYPE_OF_OBJECT },
	{ "std::list", describe_nodes, true, TYPE_OF_NODES },
	{ "std::forward_list", describe_nodes, true, TYPE_OF_NODES },
	{ "std::map", describe_nodes, true, TYPE_OF_NODES },
	{ "std::set", describe_nodes, true, TYPE_OF_NODES },
	{ "std::multi*", describe_nodes, true, TYPE_OF_NODES },
	{ "std::unordered_*", describe_nodes, true, TYPE_OF_NODES },
	{ "__gnu_cxx::__aligned_*buf*", .describe = describe_storage },
	{ "std::unique_ptr", .describe = describe_owner },
	{ "std::shared_ptr", .describe = describe_shared },
	{ "std::_Sp_counted_ptr", .describe = describe_owner },
	{ "std::__shared_ptr_pointer", .describe = describe_owner },
	{ "std::__shared_ptr_emplace", .describe = describe_emplaced },
	{ "std::optional", .describe = describe_optional },
	{ "std::variant", .describe = describe_variant },
	{ "std::weak_ptr", .describe = describe_nothing },
	{ "*_iterator", .describe = describe_nothing },
	{ "std::__wrap_iter", .describe = describe_nothing },
	{ "std::basic_string_view", .describe = describe_nothing },
	{ "std::span", .describe = describe_nothing },
	{ 0 },
};

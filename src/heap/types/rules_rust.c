/* The types of Rust's standard library, whose fields the compiler may put in any order. */
#include "heap/types/rules.h"

enum {
	/* The two counts of an Rc or an Arc lie before its value. */
	COUNTS_BYTES = 2 * WORD_BYTES,
	VTABLE_ALIGNMENT = 2 * WORD_BYTES,
	/* A hash table has this many more control bytes than buckets, and aligns them so. */
	GROUP_BYTES = ELF_MACHINE == EM_X86_64 ? 16 : 8,
	TREE_NODE_ELEMENTS = 11,
};

/* Adds a slot at the first of some members, with the others as its places. */
static slot *add_fields(const layout_place *at, Dwarf_Die *class, slot_visitor *visit,
			Dwarf_Die element, const char *const *names)
{
	found_member found[1 + G_N_ELEMENTS(((slot *)NULL)->places)] = { 0 };
	size_t count = 0;
	for (; names[count]; count++)
		if (!layout_find(at, class, names[count], &found[count]))
			return NULL;
	slot *field = layout_add_slot(at, found[0].offset, visit, element);
	for (size_t i = 1; i < count; i++)
		field->places[i - 1] = (int64_t)(found[i].offset - found[0].offset);
	return field;
}

#define FIELDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static uint64_t read_place(const typed_walk *walk, const slot *field, uint64_t address,
			   size_t index)
{
	return walk_word(walk, address + field->places[index]);
}

/* With no capacity, or with elements of no size, nothing is allocated. */
static bool visit_elements(const typed_walk *walk, slot *field, shape *layout, buffer_facts buffer)
{
	buffer.size_bytes = buffer.capacity * layout->size_bytes;
	return !buffer.size_bytes || walk_buffer_of(walk, field, layout, buffer);
}

static bool visit_vec(const typed_walk *walk, slot *field, uint64_t address)
{
	return visit_elements(walk, field, buffer_shape(walk, field, ARRANGED_IN_ROW),
			      (buffer_facts){ walk_word(walk, address),
					      .capacity = read_place(walk, field, address, 0),
					      .count = read_place(walk, field, address, 1) });
}

static bool describe_vec(layout_place at, Dwarf_Die *class)
{
	return add_fields(&at, class, visit_vec, die_template_argument(class, 0),
			  FIELDS("ptr", "cap", "len"));
}

/* Before Rust 1.67, the index after the last element stood in place of the length. */
static bool visit_ring(const typed_walk *walk, slot *field, uint64_t address)
{
	buffer_facts ring = { walk_word(walk, address),
			      .capacity = read_place(walk, field, address, 0),
			      .first = read_place(walk, field, address, 1),
			      .count = read_place(walk, field, address, 2) };
	if (field->count)
		ring.count = (ring.count - ring.first) & (ring.capacity - 1);
	return visit_elements(walk, field, buffer_shape(walk, field, ARRANGED_IN_RING), ring);
}

static bool describe_ring(layout_place at, Dwarf_Die *class)
{
	Dwarf_Die element = die_template_argument(class, 0);
	slot *old =
		add_fields(&at, class, visit_ring, element, FIELDS("ptr", "cap", "tail", "head"));
	if (old)
		old->count = 1;
	return old ||
	       add_fields(&at, class, visit_ring, element, FIELDS("ptr", "cap", "head", "len"));
}

static bool visit_table(const typed_walk *walk, slot *field, uint64_t address)
{
	uint64_t control = walk_word(walk, address),
		 count = read_place(walk, field, address, 0) + 1;
	if (count == 1 || count & (count - 1))
		return count == 1;
	shape *layout = buffer_shape(walk, field, ARRANGED_BY_HASH);
	uint64_t first = count * layout->size_bytes;
	first += -first % GROUP_BYTES;
	return walk_buffer_of(walk, field, layout,
			      (buffer_facts){ control - first, first + count + GROUP_BYTES, first,
					      read_place(walk, field, address, 1), count });
}

static bool describe_table(layout_place at, Dwarf_Die *class)
{
	at.owner = at.owner.die.addr ? at.owner : (container){ *class, TYPE_OF_TABLE };
	return add_fields(&at, class, visit_table, die_template_argument(class, 0),
			  FIELDS("ctrl", "bucket_mask", "items"));
}

/* A node of a B-tree that has children is a leaf with their pointers after it. */
static bool visit_tree_link(const typed_walk *walk, slot *field, uint64_t address)
{
	uint64_t node = walk_word(walk, address), size_bytes = field->target->size_bytes;
	block_id id = claim_find(walk->types, node);
	if (id && !claim_fits(walk->types, id, size_bytes))
		size_bytes += (TREE_NODE_ELEMENTS + 1) * (uint64_t)WORD_BYTES;
	return walk_buffer_of(walk, field, field->target,
			      (buffer_facts){ node, .size_bytes = size_bytes });
}

static bool describe_tree_root(layout_place at, Dwarf_Die *class)
{
	found_member node, pointer;
	if (at.owner.sort != TYPE_OF_NODES || !layout_find(&at, class, "node", &node) ||
	    !layout_find(&at, &node.type, "pointer", &pointer) || !die_is_pointer(&pointer.type))
		return true;
	slot *field = layout_add_slot(&at, node.offset, visit_tree_link, die_type(&pointer.type));
	field->target = shape_new(at.types, field->die);
	field->target->owner = at.owner;
	return true;
}

static uint64_t count_tree_elements(const typed_walk *walk, const slot *field, uint64_t address)
{
	return MIN(types_number(walk->types, address + field->places[0], sizeof(uint16_t)),
		   TREE_NODE_ELEMENTS);
}

static bool visit_tree_elements(const typed_walk *walk, slot *field, uint64_t address)
{
	field->target = field->target ?: shape_of(walk->types, field->die);
	return walk_row(walk, field, address, count_tree_elements(walk, field, address));
}

static bool visit_tree_children(const typed_walk *walk, slot *field, uint64_t address)
{
	block_id id = claim_find(walk->types, address - field->offset);
	if (!id || claim_fits(walk->types, id, field->offset))
		return true;
	for (uint64_t i = 0; i <= count_tree_elements(walk, field, address); i++)
		visit_tree_link(walk, field, address + i * WORD_BYTES);
	return true;
}

static bool describe_tree_node(layout_place at, Dwarf_Die *class)
{
	found_member length;
	if (!at.node || !layout_find(&at, class, "len", &length))
		return true;
	add_fields(&at, class, visit_tree_elements, die_template_argument(class, 0),
		   FIELDS("keys", "len"));
	add_fields(&at, class, visit_tree_elements, die_template_argument(class, 1),
		   FIELDS("vals", "len"));
	slot *children = layout_add_slot(&at, at.node->size_bytes, visit_tree_children, *class);
	children->places[0] = (int64_t)(length.offset - at.node->size_bytes);
	children->target = at.node;
	return true;
}

/* count is the size of what lies before the elements. */
static bool visit_slice(const typed_walk *walk, slot *field, uint64_t address)
{
	shape *layout = buffer_shape(walk, field, ARRANGED_IN_ROW);
	uint64_t count = read_place(walk, field, address, 0);
	uint64_t size_bytes = field->count + count * layout->size_bytes;
	size_bytes += field->count ? -size_bytes % WORD_BYTES : 0;
	return !size_bytes || walk_buffer_of(walk, field, layout,
					     (buffer_facts){ walk_word(walk, address), size_bytes,
							     field->count, count, count });
}

static bool visit_trait_object(const typed_walk *walk, slot *field, uint64_t address)
{
	types_state *types = walk->types;
	uint64_t vtable = read_place(walk, field, address, 0), object = walk_word(walk, address);
	Dwarf_Die type;
	if (!dwarf_index_find_implementer(types->dwarf, vtable, &type)) {
		pointer_hold(walk, field, object);
		return !vtable || image_module_at(types->image, vtable);
	}
	uint64_t alignment = image_word(types->image, vtable + VTABLE_ALIGNMENT);
	pointer_claim_object(walk, field, shape_of(types, type), object,
			     field->count ? CLAMP(alignment, COUNTS_BYTES, IMAGE_PAGE_BYTES) : 0);
	return true;
}

/* A slice is a pointer and a length, and a trait object a pointer and a vtable. */
bool describe_fat_pointer(layout_place at, Dwarf_Die *class)
{
	Dwarf_Die first, second;
	if (!die_first_child(class, &first) || dwarf_siblingof(&first, &second) != 0)
		return false;
	const char *name = dwarf_diename(class) ?: "", *first_name = dwarf_diename(&first) ?: "",
		   *second_name = dwarf_diename(&second) ?: "";
	bool is_slice = g_str_equal(first_name, "data_ptr") && g_str_equal(second_name, "length");
	if (!is_slice &&
	    !(g_str_equal(first_name, "pointer") && g_str_equal(second_name, "vtable")))
		return false;
	Dwarf_Die pointer = die_type(&first), element = die_type(&pointer);
	found_member value = { .type = element };
	bool is_counted =
		at.owns && die_is_class(&element) &&
		(layout_find(&at, &element, "strong", &value) &&
		 (layout_find(&at, &element,
			      g_str_has_prefix(dwarf_diename(&element) ?: "", "Arc") ? "data"
										     : "value",
			      &value)));

	at.owns = is_counted || g_str_has_prefix(name, "alloc::boxed::Box<");
	if (!at.owner.die.addr)
		at.owner.die = *class;
	if (strstr(dwarf_diename(&at.owner.die) ?: "", "<str"))
		at.owner.sort = TYPE_OF_STRING;
	slot *field = !is_slice ? add_fields(&at, class, visit_trait_object, element,
					     FIELDS("pointer", "vtable"))
		      : at.owns
			      ? add_fields(&at, class, visit_slice, value.type,
					   FIELDS("data_ptr", "length"))
			      : add_fields(&at, class, visit_untyped, element, FIELDS("data_ptr"));
	if (field)
		field->count = is_counted ? MAX(value.offset, COUNTS_BYTES) : 0;
	return true;
}

/* A cell that is set once. Until then it holds zeros or a function, which lead to no block. */
static bool describe_once(layout_place at, Dwarf_Die *class)
{
	bool is_lazy = g_str_has_prefix(dwarf_diename(class), "LazyLock<");
	found_member value;
	if (!layout_find(&at, class, is_lazy ? "data" : "value", &value))
		return false;
	layout_add_value(at, value.offset, die_template_argument(class, 0));
	return true;
}

/* The header of a task says which future follows it; see classes.c. */
static bool describe_task_header(layout_place at, Dwarf_Die *class G_GNUC_UNUSED)
{
	at.whole->has_vtable |= !at.offset;
	at.whole->is_polymorphic |= at.depth == 1;
	return false;
}

const class_rule rust_rules[] = {
	{ "alloc::string::String", NULL, true, TYPE_OF_STRING },
	{ "std::path::PathBuf", NULL, true, TYPE_OF_STRING },
	{ "std::ffi::os_str::OsString", NULL, true, TYPE_OF_STRING },
	{ "alloc::vec::Vec", describe_vec, true, TYPE_OF_ARRAY },
	{ "alloc::collections::vec_deque::VecDeque", describe_ring, true, TYPE_OF_ARRAY },
	{ "alloc::collections::binary_heap::BinaryHeap", NULL, true, TYPE_OF_ARRAY },
	{ "std::collections::hash::*::Hash*", NULL, true, TYPE_OF_TABLE },
	{ "hashbrown::*::Hash*", NULL, true, TYPE_OF_TABLE },
	{ "hashbrown::raw::RawTable", .describe = describe_table },
	{ "hashbrown::raw::inner::RawTable", .describe = describe_table },
	{ "alloc::collections::btree::*::BTree*", NULL, true, TYPE_OF_NODES },
	{ "alloc::collections::btree::node::NodeRef", .describe = describe_tree_root },
	{ "alloc::collections::btree::node::LeafNode", .describe = describe_tree_node },
	{ "alloc::rc::Rc", describe_owner, true, TYPE_OF_OBJECT },
	{ "alloc::sync::Arc", describe_owner, true, TYPE_OF_OBJECT },
	{ "alloc::*::Weak", .describe = describe_nothing },
	{ "core::slice::iter::*", .describe = describe_nothing },
	{ "std::sync::*_lock::*Lock", .describe = describe_once },
	{ "std::sys::thread_local::*::lazy::Storage", .describe = describe_once },
	{ "tokio::runtime::task::core::Header", .describe = describe_task_header },
	{ 0 },
};

/*
 * Private to the types of compiled languages.
 *
 * A DWARF type becomes a shape: a flat list of the slots that may lead to blocks. A walk visits the
 * slots of an object, and each makes a claim on the block that it points to. A claim must account
 * for the block's size, and a stronger one replaces a weaker. Blocks that owners hold are walked
 * before those that plain pointers do, so that a path follows ownership. Every block is searched
 * word by word in the end, so a type never changes what is lost.
 */
#pragma once

#include "base/index_map.h"
#include "heap/dwarf/dies.h"
#include "heap/dwarf/location.h"
#include "heap/graph/language.h"

#define ITEM_STEP "[*]"

/* A variable that has no address is read from here. */
#define VALUE_ADDRESS (UINT64_C(1) << 62)

enum {
	WORD_BYTES = 8,
	/* These lie before the place in a vtable that an object points to. */
	VTABLE_OFFSET_TO_TOP = -2 * WORD_BYTES,
	VTABLE_TYPE_INFO = -WORD_BYTES,
};

typedef struct shape shape;
typedef struct slot slot;
typedef struct typed_walk typed_walk;

/* How the elements lie in a block. */
typedef enum {
	ARRANGED_ALONE, /* The block is one object. */
	ARRANGED_IN_ROW,
	ARRANGED_IN_RING,
	ARRANGED_BY_HASH, /* Backwards from the control bytes, as in Rust's HashMap. */
	ARRANGED_OPAQUE,  /* It is a container's index, which is not read. */
} arrangement;

/* Where the control block of a std::shared_ptr has its counts. */
typedef enum {
	COUNTS_NONE,
	COUNTS_OF_LIBSTDCXX,
	COUNTS_OF_LIBCXX,
} reference_counts;

/* The container that some blocks belong to, and are named after. */
typedef struct {
	Dwarf_Die die;
	type_sort sort;
} container;

/* A path that was extended by one step. Most objects of a type come by the same path. */
typedef struct {
	path_id from, to;
} recent_path;

struct shape {
	uint32_t number;
	Dwarf_Die die;       /* Of the object or the element; void for a class that has no DWARF. */
	uint64_t size_bytes; /* Likewise; 0 if it is not known. */
	container owner;     /* Its die is void unless the block is a container's buffer or node. */
	arrangement order;
	shape *element; /* Unless it is alone. */
	bool is_part;   /* The block is not counted as an object. */
	reference_counts counts;
	/* The rest is filled in on first use; see shape_slots() and shape_name(). */
	GArray *slots;
	bool is_polymorphic; /* An object's own vtable says what it is. */
	bool has_vtable; /* It begins with a vtable's address, which may be its first member's. */
	bool has_lookalike; /* A block of its size may be of a class that begins with it. */
	bool has_tail;      /* It ends in an array of any length. */
	type_id name;
	shape *array;
	recent_path items;
};

/* Returns false if the memory at address cannot be such a slot. */
typedef bool slot_visitor(const typed_walk *walk, slot *field, uint64_t address);

/* An integer beside a pointer, which may be the length of the array that it points to. */
typedef struct {
	uint64_t offset, size_bytes;
} neighbour;

/* One alternative of a tagged union. */
typedef struct {
	uint64_t tag;
	bool is_default;
	GArray *slots;
} alternative;

struct slot {
	slot_visitor *visit;
	uint64_t offset;
	step_id step;
	Dwarf_Die die; /* What it points to, or has as elements. */
	container owner;
	bool owns, owns_array;
	uint64_t count;     /* Of an array's elements or a tag's bytes; or as its rule says. */
	int64_t places[3];  /* Where its other parts are, from its own offset. */
	GArray *neighbours; /* Or NULL. */
	GArray *alternatives;
	shape *target,
		*index; /* Made on first use: of what it points to, and of a container's index. */
	recent_path recent;
};

/* The grounds for a type, the weakest first. */
typedef enum {
	CLAIM_NONE,
	CLAIM_OF_PREFIX, /* The block begins with the type, but is larger. It stays untyped. */
	CLAIM_OF_SCALARS,
	CLAIM_OF_POINTER,
	CLAIM_DISPUTED, /* Plain pointers disagree, so it stays untyped. */
	CLAIM_OF_VTABLE,
	CLAIM_OF_OWNER,
} claim_strength;

/* What the path of a block came by. A better edge replaces it until the block is walked. */
typedef enum {
	EDGE_SETTLED,
	EDGE_UNTYPED,
	EDGE_OF_POINTER,
	EDGE_OF_OWNER,
} edge_strength;

typedef struct {
	uint32_t shape : 22, strength : 3, edge : 2;
	uint32_t queues : 2,
		is_due : 1; /* The queues that it is in, and whether it is still to be walked. */
	uint32_t has_skipped : 1; /* It is listed as having had a plain pointer passed over. */
	uint32_t is_put_off : 1;  /* It has been reached, but not read word by word. */
	/*
	 * The offset of the object, the elements or the control bytes; in a ring, the head's index.
	 */
	uint32_t first;
	uint32_t count, capacity;
} block_claim;

typedef struct {
	block_id *blocks;
	uint32_t head, count;
} block_queue;

/* A class that its objects name by their vtables. */
typedef struct {
	char *name;
	uint64_t vtable;
	uint64_t least_bytes; /* Of the smallest block that begins with it. */
	shape *layout;        /* Made on first use. */
	shape *expired;       /* Likewise, for a control block whose object has been destroyed. */
} dynamic_class;

typedef struct {
	heap_graph *graph;
	heap_image *image;
	dwarf_index *dwarf; /* Or NULL. */
	GPtrArray *shapes;  /* Item 0 is none. */
	index_map shape_numbers;
	GPtrArray *lists; /* Owns the arrays of slots, alternatives and neighbours. */
	GPtrArray *classes;
	index_map class_numbers;                       /* By vtable. Class 0 is none. */
	uint64_t task_vtable_offset, task_poll_offset; /* Of tokio's; the first is 0 without it. */
	block_claim *claims; /* By block_id; NULL if nothing can be typed. */
	block_queue owned, pointed, skipped;
	bool follows_only_owners, has_skipped, reads_all_words;
	step_id item_step;
	const uint8_t *value; /* What is at VALUE_ADDRESS. */
	index_map stack_objects;
} types_state;

typedef void edge_visitor(const typed_walk *walk, uint64_t address, step_id step);

struct typed_walk {
	types_state *types;
	path_id path;
	type_id from;
	bool only_checks; /* The visitors say whether the memory is plausible, and claim nothing. */
	edge_visitor *on_edge; /* If it only checks, this may be given each pointer. */
	void *data;
	bool is_local; /* The object is a function's variable, which may be stale or not yet set. */
	unsigned depth;
};

static inline uint64_t types_number(const types_state *types, uint64_t address, size_t size_bytes)
{
	uint64_t number = 0;
	if (G_LIKELY(address < VALUE_ADDRESS))
		image_read(types->image, address, &number, size_bytes);
	else if (types->value && address - VALUE_ADDRESS <= VALUE_LIMIT_BYTES - WORD_BYTES)
		memcpy(&number, types->value + (address - VALUE_ADDRESS), size_bytes);
	return number;
}

static inline uint64_t walk_word(const typed_walk *walk, uint64_t address)
{
	return types_number(walk->types, address, WORD_BYTES);
}

/* Returns the key in stack_objects of an object that has been walked. */
static inline uint64_t stack_object_key(const shape *layout, uint64_t address)
{
	return address ^ (uint64_t)layout->number << ADDRESS_BITS;
}

/* shapes.c */

/* Returns the shape of an object of a type, which may be void. */
shape *shape_of(types_state *types, Dwarf_Die type);

/* Returns a new shape for the objects of a type that are to have a name or slots of their own. */
shape *shape_new(types_state *types, Dwarf_Die type);

/* Returns a new shape for a container's buffer. */
shape *shape_new_buffer(types_state *types, container owner, Dwarf_Die element, arrangement order);

/* Returns the shape of a plain array. */
shape *shape_array(types_state *types, shape *element);

type_id shape_name(types_state *types, shape *layout);

/* Tells whether one type begins with another, as its first base or member. */
bool shape_begins_with(types_state *types, shape *outer, shape *inner);

/* Returns an array that lasts as long as the types. */
GArray *types_new_list(types_state *types, size_t item_bytes);

/* layout.c: returns an object's slots, and fills in its flags. */
GArray *shape_find_slots(types_state *types, shape *layout);

static inline GArray *shape_slots(types_state *types, shape *layout)
{
	return layout->slots ?: shape_find_slots(types, layout);
}

/* names.c */

/* Returns a type's name as its user would write it. The caller frees it. */
char *type_name_of(types_state *types, Dwarf_Die type);

/* Likewise for a name from DWARF or from RTTI. */
char *type_name_tidy(const char *name);

/* walk.c */

/* These return false if the walk only checks, and the memory cannot be of the type. */
bool walk_slots(const typed_walk *walk, GArray *slots, uint64_t address);
bool walk_row(const typed_walk *walk, slot *field, uint64_t address, uint64_t count);
slot_visitor visit_array, visit_alternatives, visit_virtual_base;

/* Visits the objects of a block by its claim. */
void walk_block(typed_walk *walk, block_id block);

/* Walks the blocks that have been claimed, and all that they claim. */
void walk_claimed(types_state *types);

/* Returns the walk's path with a slot's step. */
path_id walk_path(const typed_walk *walk, slot *field);

/* A container's buffer, in elements. */
typedef struct {
	uint64_t start;      /* Of the block. */
	uint64_t size_bytes; /* What the container asked its allocator for. */
	uint64_t first, count, capacity;
} buffer_facts;

/* Claims a container's buffer. Returns false if there is no such block. */
bool walk_buffer_of(const typed_walk *walk, slot *field, shape *layout, buffer_facts buffer);

/* Tells whether a pointer that owns nothing is to be left for later, and notes that if so. */
static inline bool walk_skips(const typed_walk *walk)
{
	bool skips = walk->types->follows_only_owners && !walk->only_checks;
	walk->types->has_skipped |= skips;
	return skips;
}

/* pointers.c */
slot_visitor visit_pointer, visit_untyped;

/* Claims the block at an address for an object whose type is certain, at an offset in the block. */
void pointer_claim_object(const typed_walk *walk, slot *field, shape *layout, uint64_t address,
			  uint64_t offset);

/* Gives the block that holds an address a path, and no type. */
void pointer_hold(const typed_walk *walk, slot *field, uint64_t address);

/* claims.c */

/* Returns the live block that holds an address, unless another language has typed it; or 0. */
block_id claim_find(const types_state *types, uint64_t address);

/* Returns a block's size as it was requested, or else as it was given. */
static inline uint64_t claim_block_bytes(const types_state *types, block_id block)
{
	return graph_requested_bytes(types->graph, block) ?: types->graph->blocks[block].size_bytes;
}

/* Tells whether a request for this size could have been given the block. */
bool claim_fits(const types_state *types, block_id block, uint64_t size_bytes);

/* Likewise, where the block was not given more than rounding asks for, as few are. */
bool claim_fits_closely(const types_state *types, block_id block, uint64_t size_bytes);

/* Gives a block a path, unless it has a better one. */
void claim_path(types_state *types, block_id block, path_id path, edge_strength edge);

/* Gives a block a shape, unless it has a better one, and queues it to be walked. */
void claim_make(types_state *types, block_id block, block_claim claim, edge_strength edge);

/* Takes the next block that is to be walked, or returns 0. */
block_id claim_next(types_state *types);

bool claim_measure(types_state *types, block_id block, block_use *use);

static inline shape *claim_shape(const types_state *types, block_id block)
{
	return types->shapes->pdata[types->claims[block].shape];
}

/* classes.c */

/* Notes the classes that blocks begin with. */
void classes_find(types_state *types);
void class_free(void *class);

/* Returns the class of the whole object that begins at an address, or NULL. */
dynamic_class *class_at(types_state *types, uint64_t address);

/* Claims a block for the class that it begins with. Returns false if it has none. */
bool class_claim(types_state *types, block_id block, edge_strength edge);

/* Tells whether any std::weak_ptr refers to a control block from outside it. */
bool class_has_observers(const types_state *types, reference_counts counts,
			 const heap_block *block);

/* variables.c: walks the variables of one group of roots. */
void variables_search(types_state *types, root_group group);

/* cycles.c: adds a remark for each cycle of std::shared_ptr that keeps lost objects. */
void cycles_remark(types_state *types);

/*
 * Private to the Python half of the heap graph: what is known of one image, and what each file
 * does with it. python.c has the order of the steps.
 */
#pragma once

#include "base/index_map.h"
#include "heap/graph/language.h"
#include "heap/python/layouts.h"

enum {
	WORD_BYTES = 8,
	HEADER_UNIT_BYTES =
		16,       /* Whatever lies before an object in its block is a multiple of it. */
	NAME_LIMIT = 200, /* Names are cut at this many characters. */
	RECENT_ATTRIBUTES = 1 << 12,
};

/* The flags of a block. */
enum {
	BLOCK_IS_OBJECT = BLOCK_LANGUAGE_BIT,
	/* Two bits say how many units of header lie before the object. */
	BLOCK_HEADER_UNIT = BLOCK_LANGUAGE_BIT << 1,
	BLOCK_HEADER_MASK = 3 * BLOCK_HEADER_UNIT,
	BLOCK_IS_LEAF = BLOCK_LANGUAGE_BIT << 3, /* The object refers to nothing. */
	/* An object has fields that may lead to native blocks; or a native block was reached so. */
	BLOCK_HAS_GUESSES = BLOCK_LANGUAGE_BIT << 4,
	BLOCK_IS_KEPT = BLOCK_LANGUAGE_BIT << 5, /* It has more references than objects explain. */
	BLOCK_IS_GARBAGE = BLOCK_LANGUAGE_BIT << 6,
	BLOCK_IS_SHARED = BLOCK_LANGUAGE_BIT << 7, /* A second holder refers to it. */
};

/* How a type's objects keep their references, besides in fields of their own. */
typedef enum {
	SORT_PLAIN,
	SORT_DATA, /* Numbers and bytes. */
	SORT_STRING,
	SORT_TUPLE,
	SORT_LIST,
	SORT_SET,
	SORT_DICT,
	SORT_DEQUE,
	SORT_BYTEARRAY,
	SORT_ARRAY,
	SORT_NUMPY,
	SORT_CLASS,
	SORT_MODULE,
	SORT_FUNCTION,
	SORT_CODE,
	SORT_GENERATOR, /* Or a coroutine. */
	SORT_FRAME,
	SORT_TRACEBACK,
	SORT_EXCEPTION,
	SORT_WEAK,
	SORT_CACHE_LINK,
	SORT_THREAD_LOCAL,
	SORT_TASK,
	SORT_EVENT_LOOP,
} object_sort;

/* A word of an object that may be a reference. */
typedef struct {
	uint32_t offset;
	step_id step;
} object_field;

typedef struct {
	uint64_t address, flags;
	type_id id;
	block_id block; /* 0 for a static type. */
	object_sort sort;
	uint32_t header_bytes, basic_bytes, item_bytes;
	int32_t dict_offset;
	bool is_written_in_python;
	GArray *fields; /* Of object_field. */
} object_type;

typedef struct {
	heap_graph *graph;
	heap_image *image;
	const object_layout *layout;
	uint64_t type_type, runtime; /* The addresses of PyType_Type and _PyRuntime. */
	uint32_t debug_header_bytes; /* What PYTHONMALLOC=debug puts before every block. */
	uint64_t lowest, highest;    /* No block lies outside these. */
	/*
	 * How many more references may be read. Only a damaged heap, which may make many containers
	 * share one huge buffer, uses them up.
	 */
	uint64_t reads_left;

	GPtrArray *types;       /* Of object_type. */
	index_map type_indexes; /* By address. */
	GArray *put_off;        /* Of block_id; see interpreter.c. */
	GArray *landmarks;      /* Of block_id: the modules, tasks and event loops. */

	GHashTable *source_names; /* The names that the program's code mentions. */
	index_map source_strings; /* The strings that those were read from. */
	struct {
		uint64_t string;
		step_id step;
	} recent_attributes[RECENT_ATTRIBUTES];
	GHashTable *codes; /* Of code_facts, by the code object's address. */
	step_id item_step, unnamed_step, class_step, closure_step;

	bool follows_guesses, follows_garbage_only;
	GArray *sharers; /* By path_id; see sharing.c. */
	/* While leaked.c reads every word: its filter, and the holder of what it finds. */
	bool *unreached_pages;
	path_id counted;
} python_state;

static inline uint64_t object_address(const heap_block *block)
{
	return block->address +
	       (uint64_t)(block->flags & BLOCK_HEADER_MASK) / BLOCK_HEADER_UNIT * HEADER_UNIT_BYTES;
}

/* Returns the address of an object's member, given its offset in layouts.h. */
static inline uint64_t place_of(const python_state *python, uint64_t object, unsigned offset)
{
	return object + python->layout->extra_head + offset;
}

static inline uint64_t member_of(const python_state *python, uint64_t object, unsigned offset)
{
	return image_word(python->image, place_of(python, object, offset));
}

static inline uint64_t head_bytes(const python_state *python)
{
	return place_of(python, 0, OBJECT_HEAD_BYTES);
}

/* The collector's links lie before each object that it may track, unless that is free-threaded. */
static inline uint32_t links_bytes(const python_state *python)
{
	return python->layout->extra_head ? 0 : HEADER_UNIT_BYTES;
}

/* It needs no object_type, and so serves while one is being read. */
static inline uint64_t type_flags_of(const python_state *python, uint64_t object)
{
	return member_of(python, member_of(python, object, OBJECT_TYPE), TYPE_FLAGS);
}

/* Returns a string's state. A free-threaded build gives the lowest two bits a byte of their own. */
static inline uint8_t string_bits(const python_state *python, uint64_t string)
{
	uint64_t state = member_of(python, string, STRING_STATE);
	return (uint8_t)(python->layout->extra_head ? state >> 8 << STRING_WIDTH_SHIFT : state);
}

/* Returns the block that holds an address, or 0. It is quick to refuse what is no pointer. */
static inline block_id block_at(const python_state *python, uint64_t address)
{
	return address >= python->lowest && address < python->highest
		       ? graph_find_block(python->graph, address)
		       : 0;
}

/* Returns the block of the live object at exactly this address, or 0. */
static inline block_id object_at(const python_state *python, uint64_t address)
{
	block_id id = block_at(python, address);
	const heap_block *block = &python->graph->blocks[id];
	return id && block->flags & BLOCK_IS_OBJECT && object_address(block) == address ? id : 0;
}

/* pools.c: adds pymalloc's pools and their live blocks to the graph. */
void pools_add(heap_graph *graph);

/*
 * segments.c: likewise for Python's mimalloc, given the address of any object. Returns false if
 * that is not in mimalloc's memory.
 */
bool segments_add(python_state *python, uint64_t object);

/* types.c */

/* Returns the type at an address, or NULL if there is none. */
const object_type *type_at(python_state *python, uint64_t address);
void type_free(void *type);

static inline const object_type *type_of(python_state *python, uint64_t object)
{
	return type_at(python, member_of(python, object, OBJECT_TYPE));
}

static inline bool object_is(python_state *python, uint64_t object, object_sort sort)
{
	const object_type *type = object ? type_of(python, object) : NULL;
	return type && type->sort == sort;
}

/* objects.c */

/* Finds the object of each block that has one, and gives the block its type. */
void objects_find(python_state *python);

/* Tells whether only the collector frees an object, whatever its count. */
bool object_is_deferred(const python_state *python, uint64_t object);

uint64_t object_reference_count(const python_state *python, uint64_t object);

/*
 * Returns how many of count items at an address are to be read: those that fit in the block or the
 * region there. A container may have grown since its buffer was read.
 */
uint64_t items_allowed(python_state *python, uint64_t address, uint64_t count, size_t item_bytes);

/* Returns the length of a tuple, by items_allowed(); or 0 if it is no tuple. */
uint64_t tuple_length(python_state *python, uint64_t tuple);

static inline uint64_t tuple_item(python_state *python, uint64_t tuple, uint64_t index)
{
	return image_word(python->image, tuple + python->layout->tuple_items + index * WORD_BYTES);
}

/* dicts.c */

/* The entries of a dict, or the attributes of an instance that has none yet. */
typedef struct {
	uint64_t keys;   /* The keys' buffer. */
	uint64_t values; /* The values' buffer, if they are kept apart and not in an instance. */
	bool is_split;   /* The keys are shared, and the references to them are not its own. */
	uint64_t count, first_key, key_stride, first_value, value_stride;
	uint64_t spare_count; /* How many more entries fit. */
} dict_entries;

dict_entries dict_open(python_state *python, uint64_t dict);
dict_entries dict_open_parts(python_state *python, uint64_t keys, uint64_t values);

static inline uint64_t dict_key(python_state *python, const dict_entries *entries, uint64_t index)
{
	return image_word(python->image, entries->first_key + index * entries->key_stride);
}

/* Returns 0 for an entry that has been deleted. */
static inline uint64_t dict_value(python_state *python, const dict_entries *entries, uint64_t index)
{
	return image_word(python->image, entries->first_value + index * entries->value_stride);
}

/* Returns the value of an ASCII key, or 0 if there is none or the object is no dict. */
uint64_t dict_find(python_state *python, uint64_t dict, const char *key);

/* names.c */

/* Returns a string's text in UTF-8 if it could be a name in a program, and otherwise NULL. */
char *name_read(python_state *python, uint64_t string);

/* Likewise if it could be the name of a variable. */
char *name_read_identifier(python_state *python, uint64_t string);

/* Tells whether an object is a string with this ASCII text. */
bool name_is(python_state *python, uint64_t string, const char *text);

/* Notes the names that a code object mentions. */
void names_add_code(python_state *python, uint64_t code);

/* Returns the step ".NAME" for a variable of a class or a module. */
step_id name_variable_step(python_state *python, uint64_t string);

/* Likewise for an attribute. One that no code mentions may be data, and is ".*". */
step_id name_attribute_step(python_state *python, uint64_t string);

/* edges.c */

typedef struct object_walk object_walk;

/* A visit to each reference of one object. */
struct object_walk {
	python_state *python;
	block_id from;
	/*
	 * Is called for each object that it refers to. If NULL, the search reaches those instead.
	 */
	void (*on_object)(object_walk *walk, block_id to);
	void *data;
	/* The rest is for the search. */
	path_id path;
	bool is_in_holder; /* The path already names the function whose frame this is. */
	step_id last_step;
	path_id last_path;
};

/* Visits the references and the buffers of the walk's object. */
void walk_object(object_walk *walk);

/* Visits one reference, which may be to anything or nothing. */
void walk_reference(object_walk *walk, uint64_t address, step_id step);

/*
 * For an object that is an inner part of the walk's, as an instance's dict is. If the search has
 * not reached it, this gives it a path and returns a walk with which the caller must visit its
 * references. Otherwise it is a plain reference, and the walk that is returned has from set to 0.
 */
object_walk walk_into(object_walk *walk, uint64_t address, step_id step);

/* Counts the block at an address, unless that is an object, as a part of the walk's object. */
void walk_buffer(object_walk *walk, uint64_t address);

/* Visits a reference to an object that is such a part, unless others refer to it too. */
void walk_part(object_walk *walk, uint64_t address);

/* Reaches what the words of a range may point to, with the path and the type of a block. */
void walk_guesses(python_state *python, block_id from, uint64_t start, uint64_t end);

/* Returns an instance's attributes, and sets dict to its __dict__, or to 0 if it has none yet. */
dict_entries attributes_open(python_state *python, uint64_t object, const object_type *type,
			     uint64_t *dict);

/* containers.c: visits what a container, a string or an array keeps outside its fields. */
void walk_contents(object_walk *walk, uint64_t object, const object_type *type);

/* Visits a dict's entries, or an instance's. name_step may be NULL, for "[*]". */
typedef step_id step_namer(python_state *python, uint64_t key);
void walk_entries(object_walk *walk, const dict_entries *entries, step_namer *name_step);

/* frames.c */

/* Visits the variables of a function's closure, of a generator, or of a frame object. */
void walk_variables(object_walk *walk, uint64_t object, const object_type *type);

/* Visits a frame's references. Before 3.11 a frame is a frame object. */
void walk_frame(object_walk *walk, uint64_t frame);

/* Returns a generator's frame, or 0 if it has finished. */
uint64_t frame_of_generator(python_state *python, uint64_t generator);

/* Returns the holder that stands for a frame's function, as "shop.main()". */
path_id frame_holder(python_state *python, uint64_t frame);

/* Reaches the objects on a running frame's stack of values, whose height is not always known. */
void frame_guess_stack(python_state *python, uint64_t frame);

void code_facts_free(void *facts);

/* threads.c */

typedef struct {
	GArray *states; /* Of uint64_t: the interpreters' and the threads' states. */
	GArray *frames; /* Of uint64_t: the running frames, each thread's outermost first. */
	bool is_collector_off;
	uint64_t closed_count; /* The interpreters that a free-threaded build has closed. */
} running_python;

running_python threads_read(python_state *python);

/* roots.c: the roots that come before the native ones, and those that come after. */
void roots_search_first(python_state *python);
void roots_search_last(python_state *python);

/* garbage.c: gives the holder [unreachable] to the unreached objects that only cycles keep. */
void garbage_search(python_state *python, const GArray *frames);

/* interpreter.c */

/* Reaches the handlers of signals. */
void interpreter_search_handlers(python_state *python);

/* Follows the states whose blocks have this holder, and hides doubtful words from the engine. */
void interpreter_search_first(python_state *python, const GArray *states, path_id holder);

/* Follows the doubtful words. */
void interpreter_search_last(python_state *python);

/* leaked.c */

/* Gives a holder to the unreached blocks that any word points into, and leaves the lost ones. */
void leaked_search(python_state *python);

/* Reads each word of a block while that search lasts, and otherwise does nothing. */
void leaked_search_words(python_state *python, block_id id);

/* Gives one holder to every object that has none. */
void leaked_search_objects(python_state *python, path_id holder);

/* waste.c */

bool waste_measure(python_state *python, block_id id, block_use *use);

/* Adds a remark for each class of the user's whose instances __slots__ would make smaller. */
void waste_remark_on_slots(python_state *python);

/* sharing.c */

/* Notes that an object which has a path is also referred to from another path. */
void sharing_note(python_state *python, block_id object, path_id other);

/* Tells the graph of each path most of whose objects one other holder refers to as well. */
void sharing_finish(python_state *python);

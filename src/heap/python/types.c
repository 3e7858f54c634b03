/* Reads a type object once, into its name and a list of the fields that its objects have. */
#include "heap/python/state.h"

enum {
	MOST_BASES = 256,
	MOST_METATYPES = 8,
	MOST_BASIC_BYTES = 1 << 20,
	/* The words of a larger object are not looked at. */
	MOST_FIELDS = 1024,
	/* As the end of a range of fields: that of the built-in base. */
	WHOLE = 1,
};

#define NO_FIELD ((step_id)-1)

/*
 * The built-in types that need rules of their own. The words from the object's head to
 * opaque_end are not fields: they are data, weak or stale, or are read by the sort's rule.
 */
static const struct built_in {
	const char *name;
	object_sort sort;
	uint32_t opaque_end;
} built_ins[] = {
	{ "int", SORT_DATA, WHOLE },
	{ "float", SORT_DATA, WHOLE },
	{ "complex", SORT_DATA, WHOLE },
	{ "bytes", SORT_DATA, WHOLE },
	{ "str", SORT_STRING, WHOLE },
	{ "tuple", SORT_TUPLE, WHOLE },
	{ "list", SORT_LIST, WHOLE },
	{ "set", SORT_SET, SET_END },
	{ "frozenset", SORT_SET, SET_END },
	{ "dict", SORT_DICT, WHOLE },
	{ "frozendict", SORT_DICT, WHOLE },
	{ "collections.deque", SORT_DEQUE, DEQUE_END },
	{ "bytearray", SORT_BYTEARRAY, WHOLE },
	{ "array.array", SORT_ARRAY, WHOLE },
	{ "numpy.ndarray", SORT_NUMPY, NUMPY_DATA + WORD_BYTES },
	/* Its connection has all the statements, and the database that they lead to. */
	{ "sqlite3.Statement", SORT_PLAIN, WHOLE },
	{ "type", SORT_CLASS, 0 },
	{ "module", SORT_MODULE, 0 },
	{ "function", SORT_FUNCTION, 0 },
	{ "code", SORT_CODE, 0 },
	{ "generator", SORT_GENERATOR, 0 },
	{ "coroutine", SORT_GENERATOR, 0 },
	{ "async_generator", SORT_GENERATOR, 0 },
	{ "frame", SORT_FRAME, 0 },
	{ "traceback", SORT_TRACEBACK, 0 },
	{ "BaseException", SORT_EXCEPTION, 0 },
	{ "weakref", SORT_WEAK, WHOLE },
	{ "weakproxy", SORT_WEAK, WHOLE },
	{ "weakcallableproxy", SORT_WEAK, WHOLE },
	{ "weakref.ReferenceType", SORT_WEAK, WHOLE },
	{ "weakref.ProxyType", SORT_WEAK, WHOLE },
	{ "weakref.CallableProxyType", SORT_WEAK, WHOLE },
	{ "functools._lru_list_elem", SORT_CACHE_LINK, OBJECT_HEAD_BYTES + 2 * WORD_BYTES },
	{ "_thread._local", SORT_THREAD_LOCAL, 0 },
	{ "_asyncio.Task", SORT_TASK, 0 },
	{ "uvloop.loop.Loop", SORT_EVENT_LOOP, 0 },
	{ "asyncio.events.AbstractEventLoop", SORT_EVENT_LOOP, 0 },
};

/* A type's type is a subclass of type, and so on until type itself, which is its own. */
static bool is_type(python_state *python, uint64_t address)
{
	uint64_t meta = address;
	for (size_t i = 0; i < MOST_METATYPES && meta != python->type_type; i++) {
		meta = member_of(python, meta, OBJECT_TYPE);
		uint64_t base = meta;
		for (size_t k = 0; k < MOST_BASES && base && base != python->type_type; k++)
			base = member_of(python, base, TYPE_BASE);
		if (base != python->type_type)
			return false;
	}
	uint64_t basic_bytes = member_of(python, address, TYPE_BASIC_BYTES);
	return meta == python->type_type &&
	       member_of(python, address, TYPE_FLAGS) & TYPE_IS_READY &&
	       basic_bytes >= head_bytes(python) && basic_bytes <= MOST_BASIC_BYTES &&
	       member_of(python, address, TYPE_ITEM_BYTES) <= MOST_BASIC_BYTES;
}

static char *read_c_name(python_state *python, uint64_t place)
{
	g_autofree char *name =
		image_string(python->image, image_word(python->image, place), NAME_LIMIT);
	return g_utf8_make_valid(name, -1);
}

/* A class statement gives a type a name with no module, where C code includes one. */
static bool is_written_in_python(python_state *python, uint64_t address)
{
	g_autofree char *name = read_c_name(python, place_of(python, address, TYPE_NAME));
	return member_of(python, address, TYPE_FLAGS) & TYPE_IS_ON_HEAP && !strchr(name, '.');
}

static char *read_name(python_state *python, uint64_t address)
{
	heap_image *image = python->image;
	if (!is_written_in_python(python, address))
		return read_c_name(python, place_of(python, address, TYPE_NAME));
	g_autofree char *name =
		name_read(python, image_word(image, address + python->layout->class_name));
	g_autofree char *module = name_read(
		python, dict_find(python, member_of(python, address, TYPE_DICT), "__module__"));
	return g_strconcat(module ?: "", module ? "." : "", name ?: "[unnamed class]", NULL);
}

static const struct built_in *find_built_in(python_state *python, uint64_t address)
{
	g_autofree char *name = read_name(python, address);
	for (size_t i = 0; i < G_N_ELEMENTS(built_ins); i++)
		if (g_str_equal(name, built_ins[i].name) &&
		    (strchr(name, '.') || !is_written_in_python(python, address)))
			return &built_ins[i];
	return NULL;
}

/* A step for each word of an object, or NO_FIELD. */
typedef struct {
	step_id steps[MOST_FIELDS];
	uint64_t count;
} word_steps;

static void set_word(word_steps *words, uint64_t offset, step_id step)
{
	if (offset >= OBJECT_HEAD_BYTES && offset % WORD_BYTES == 0 &&
	    offset / WORD_BYTES < words->count)
		words->steps[offset / WORD_BYTES] = step;
}

static void drop_words(word_steps *words, uint64_t start, uint64_t end)
{
	for (uint64_t at = start; at < MIN(end, words->count * WORD_BYTES); at += WORD_BYTES)
		set_word(words, at, NO_FIELD);
}

/* Members are a class's __slots__, and the fields that a C type shows as attributes. */
static void name_members(python_state *python, uint64_t type, word_steps *words)
{
	heap_image *image = python->image;
	uint64_t member = member_of(python, type, TYPE_MEMBERS);
	for (size_t i = 0; i < MOST_FIELDS && member && image_word(image, member);
	     i++, member += MEMBER_BYTES) {
		uint32_t sort = image_u32(image, member + MEMBER_SORT);
		if (sort != MEMBER_OBJECT && sort != MEMBER_REQUIRED_OBJECT)
			continue;
		g_autofree char *name = read_c_name(python, member);
		g_autofree char *text = g_strconcat(".", name, NULL);
		set_word(words, image_word(image, member + MEMBER_OFFSET),
			 search_step(python->graph, text));
	}
}

/*
 * A code object is not cleared, so its padding has stale pointers. Since 3.11 some lies before its
 * last field, and since 3.14 so does a word that only a free-threaded build sets. That build has
 * one more field at the end.
 */
static void drop_numbers_of_code(const object_layout *layout, const object_type *type,
				 word_steps *words)
{
	if (layout->minor < 11) {
		drop_words(words, 0, layout->code.names - 2 * WORD_BYTES);
		return;
	}
	drop_words(words, layout->code.names + 2 * WORD_BYTES, layout->code.locals);
	uint64_t end = type->basic_bytes - (layout->extra_head ? 2 : 1) * WORD_BYTES;
	drop_words(words, end - (layout->minor < 14 ? 1 : 2) * WORD_BYTES, end);
}

static void apply_sort(python_state *python, const object_type *type, word_steps *words)
{
	const object_layout *layout = python->layout;
	heap_graph *graph = python->graph;
	switch (type->sort) {
	case SORT_FUNCTION:
		set_word(words, layout->function.defaults, search_step(graph, ".__defaults__"));
		set_word(words, layout->function.keyword_defaults,
			 search_step(graph, ".__kwdefaults__"));
		set_word(words, layout->function.code, search_step(graph, ".__code__"));
		set_word(words, layout->function.closure, NO_FIELD);
		break;
	case SORT_EXCEPTION:
		set_word(words, layout->exception.arguments, search_step(graph, ".args"));
		set_word(words, layout->exception.traceback, search_step(graph, ".__traceback__"));
		set_word(words, layout->exception.context, search_step(graph, ".__context__"));
		set_word(words, layout->exception.cause, search_step(graph, ".__cause__"));
		break;
	case SORT_CODE:
		drop_numbers_of_code(layout, type, words);
		break;
	case SORT_WEAK:
		set_word(words, place_of(python, 0, WEAK_CALLBACK),
			 search_step(graph, ".__callback__"));
		break;
	case SORT_GENERATOR:
		if (layout->generator.frame)
			drop_words(words, layout->generator.frame, UINT64_MAX);
		else
			set_word(words, OLD_GENERATOR_FRAME, NO_FIELD);
		break;
	case SORT_FRAME:
		drop_words(words, layout->frame_object.own_frame, UINT64_MAX);
		set_word(words, layout->frame_object.frame, NO_FIELD);
		set_word(words, layout->frame_object.back, 0);
		break;
	default:
		break;
	}
}

/* The members of these are inner nodes, or the items of a tuple. */
static bool hides_members(object_sort sort)
{
	return sort == SORT_TUPLE || sort == SORT_GENERATOR || sort == SORT_FRAME ||
	       sort == SORT_TRACEBACK || sort == SORT_CODE;
}

static void find_fields(python_state *python, object_type *type)
{
	word_steps words = { .count = MIN(type->basic_bytes / WORD_BYTES, MOST_FIELDS) };
	uint64_t base = type->address;
	for (size_t i = 0; i < MOST_BASES && base && !type->sort;
	     i++, base = member_of(python, base, TYPE_BASE)) {
		const struct built_in *known = find_built_in(python, base);
		if (!known)
			continue;
		type->sort = known->sort;
		/* A subclass's fields follow the items, if there are any. */
		uint64_t whole =
			type->item_bytes ? UINT64_MAX : member_of(python, base, TYPE_BASIC_BYTES);
		drop_words(&words, 0,
			   known->opaque_end == WHOLE ? whole
						      : place_of(python, 0, known->opaque_end));
	}
	base = hides_members(type->sort) ? 0 : type->address;
	for (size_t i = 0; i < MOST_BASES && base; i++, base = member_of(python, base, TYPE_BASE))
		name_members(python, base, &words);
	apply_sort(python, type, &words);
	set_word(&words, member_of(python, type->address, TYPE_WEAK_LIST_OFFSET), NO_FIELD);
	set_word(&words, (uint64_t)type->dict_offset, NO_FIELD);

	for (uint32_t i = head_bytes(python) / WORD_BYTES; i < words.count; i++)
		if (words.steps[i] != NO_FIELD)
			g_array_append_vals(type->fields,
					    &(object_field){ i * WORD_BYTES, words.steps[i] }, 1);
}

/* A subclass may be more than its base's contents, so advice about those is not for it. */
static type_sort sort_of(const object_type *type)
{
	if (type->is_written_in_python)
		return TYPE_OF_OBJECT;
	if (type->flags & (TYPE_IS_STRING | TYPE_IS_BYTES))
		return TYPE_OF_STRING;
	return type->sort == SORT_LIST                             ? TYPE_OF_ARRAY
	       : type->sort == SORT_DICT || type->sort == SORT_SET ? TYPE_OF_TABLE
								   : TYPE_OF_OBJECT;
}

static object_type *read_type(python_state *python, uint64_t address)
{
	heap_image *image = python->image;
	uint64_t flags = member_of(python, address, TYPE_FLAGS);
	unsigned minor = python->layout->minor;
	flags &= ~(uint64_t)((minor < 11 ? TYPE_HAS_MANAGED_DICT : 0) |
			     (minor < 12 ? TYPE_HAS_MANAGED_WEAK_LIST : 0) |
			     (minor < 13 ? TYPE_HAS_INLINE_VALUES : 0));
	bool is_managed = flags & (TYPE_HAS_MANAGED_DICT | TYPE_HAS_MANAGED_WEAK_LIST);
	object_type *type = g_new(object_type, 1);
	*type = (object_type){
		address,
		flags,
		.block = flags & TYPE_IS_ON_HEAP ? block_at(python, address) : 0,
		.header_bytes = python->debug_header_bytes +
				(flags & TYPE_IS_COLLECTED ? links_bytes(python) : 0) +
				HEADER_UNIT_BYTES * is_managed,
		.basic_bytes = image_u32(image, place_of(python, address, TYPE_BASIC_BYTES)),
		.item_bytes = image_u32(image, place_of(python, address, TYPE_ITEM_BYTES)),
		.dict_offset = flags & TYPE_HAS_MANAGED_DICT
				       ? 0
				       : (int32_t)image_u32(image, place_of(python, address,
									    TYPE_DICT_OFFSET)),
		.is_written_in_python = is_written_in_python(python, address),
		.fields = g_array_new(FALSE, FALSE, sizeof(object_field)),
	};
	g_autofree char *name = read_name(python, address);
	find_fields(python, type);
	type->id = graph_type(python->graph, name, (type_traits){ LANGUAGE_PYTHON, sort_of(type) });
	return type;
}

const object_type *type_at(python_state *python, uint64_t address)
{
	uint32_t index = index_map_get(&python->type_indexes, address);
	if (G_LIKELY(index != INDEX_NONE))
		return python->types->pdata[index];
	if (address < IMAGE_PAGE_BYTES || address % WORD_BYTES || !is_type(python, address))
		return NULL;
	object_type *type = read_type(python, address);
	index_map_set(&python->type_indexes, address, python->types->len);
	g_ptr_array_add(python->types, type);
	return type;
}

void type_free(void *type)
{
	g_array_unref(((object_type *)type)->fields);
	g_free(type);
}

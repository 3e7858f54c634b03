/* Visits what containers keep in their buffers. Only the part that is in use is read. */
#include "heap/python/state.h"

static void walk_items(object_walk *walk, uint64_t first, uint64_t count, size_t stride_bytes)
{
	python_state *python = walk->python;
	count = items_allowed(python, first, count, stride_bytes);
	for (uint64_t i = 0; i < count; i++)
		walk_reference(walk, image_word(python->image, first + i * stride_bytes),
			       python->item_step);
}

void walk_entries(object_walk *walk, const dict_entries *entries, step_namer *name_step)
{
	python_state *python = walk->python;
	walk_buffer(walk, entries->keys);
	walk_buffer(walk, entries->values);
	for (uint64_t i = 0; i < entries->count; i++) {
		uint64_t value = dict_value(python, entries, i);
		if (!value)
			continue;
		uint64_t key = dict_key(python, entries, i);
		if (!entries->is_split)
			walk_reference(walk, key, name_step ? 0 : python->item_step);
		walk_reference(walk, value,
			       name_step && !walk->on_object ? name_step(python, key)
							     : python->item_step);
	}
}

static void walk_deque(object_walk *walk, uint64_t deque)
{
	python_state *python = walk->python;
	heap_image *image = python->image;
	uint64_t left = member_of(python, deque, OBJECT_LENGTH);
	uint64_t index = member_of(python, deque, DEQUE_LEFT_INDEX) % DEQUE_BLOCK_ITEMS;
	uint64_t previous = 0;
	for (uint64_t block = member_of(python, deque, DEQUE_LEFT); block && python->reads_left;
	     index = 0) {
		/* Each block links back to the last, so none is met twice. */
		if (previous && image_word(image, block) != previous)
			return;
		uint64_t count = MIN(left, DEQUE_BLOCK_ITEMS - index);
		walk_buffer(walk, block);
		walk_items(walk, block + (1 + index) * WORD_BYTES, count, WORD_BYTES);
		left -= count;
		previous = block;
		block = left ? image_word(image,
					  block + (1 + DEQUE_BLOCK_ITEMS) * (size_t)WORD_BYTES)
			     : 0;
	}
}

/* A string may keep its text apart, and copies of it in UTF-8 and as wchar_t. */
static void walk_string(object_walk *walk, uint64_t string)
{
	python_state *python = walk->python;
	uint8_t state = string_bits(python, string);
	uint64_t end = !(state & STRING_IS_COMPACT) ? python->layout->wide_text + WORD_BYTES
		       : state & STRING_IS_ASCII    ? python->layout->ascii_text
						    : python->layout->wide_text;
	/* A length comes before each pointer but the first of 3.11, and is too small to be one. */
	for (uint64_t at = place_of(python, 0, STRING_BUFFERS); at < end; at += WORD_BYTES)
		walk_buffer(walk, image_word(python->image, string + at));
}

/* A view's data is its base's, which is among its fields. */
static void walk_numpy_array(object_walk *walk, uint64_t array)
{
	python_state *python = walk->python;
	heap_image *image = python->image;
	if (!(image_u32(image, place_of(python, array, NUMPY_FLAGS)) & NUMPY_OWNS_DATA))
		return;
	uint64_t data = member_of(python, array, NUMPY_DATA);
	walk_buffer(walk, data);
	uint64_t dtype = member_of(python, array, NUMPY_DTYPE);
	if (image_byte(image, place_of(python, dtype, NUMPY_DTYPE_KIND)) != 'O')
		return;
	uint64_t count = 1, sizes = member_of(python, array, NUMPY_SIZES);
	for (uint64_t i = 0; i < image_byte(image, place_of(python, array, NUMPY_RANK)); i++)
		count *= image_word(image, sizes + i * WORD_BYTES);
	walk_items(walk, data, count, WORD_BYTES);
}

/* These are text and names, so a stale pointer after their ends holds nothing. */
static void walk_class_buffers(object_walk *walk, uint64_t class)
{
	python_state *python = walk->python;
	walk_buffer(walk, member_of(python, class, TYPE_DOC));
	walk_buffer(walk, member_of(python, class, TYPE_NAME));
	uint64_t keys = image_word(python->image, class + python->layout->class_keys);
	if (!keys || walk->on_object)
		return;
	walk_buffer(walk, keys);
	dict_entries entries = dict_open_parts(python, keys, 0);
	for (uint64_t i = 0; i < entries.count; i++)
		walk_reference(walk, dict_key(python, &entries, i), 0);
}

/* Only the size that a module asked for is cleared. One that asked for none still gets a block. */
static void walk_module_state(object_walk *walk, uint64_t module)
{
	python_state *python = walk->python;
	bool is_old = python->layout->minor < 15;
	uint64_t state = member_of(python, module, is_old ? OLD_MODULE_STATE : MODULE_STATE);
	block_id id = walk->on_object ? 0 : block_at(python, state);
	if (!id)
		return;
	walk_buffer(walk, state);
	python->graph->blocks[walk->from].flags |= BLOCK_HAS_GUESSES;
	if (!python->follows_guesses)
		return;
	uint64_t size_bytes =
		is_old ? member_of(python, member_of(python, module, OLD_MODULE_DEFINITION),
				   DEFINITION_STATE_BYTES)
		       : member_of(python, module, MODULE_STATE_BYTES);
	size_bytes = MIN(size_bytes, block_end(&python->graph->blocks[id]) - state);
	if (items_allowed(python, state, size_bytes / WORD_BYTES, WORD_BYTES))
		walk_guesses(python, walk->from, state, state + size_bytes);
}

void walk_contents(object_walk *walk, uint64_t object, const object_type *type)
{
	python_state *python = walk->python;
	switch (type->sort) {
	case SORT_TUPLE:
		walk_items(walk, object + python->layout->tuple_items,
			   member_of(python, object, OBJECT_LENGTH), WORD_BYTES);
		break;
	case SORT_LIST:
		walk_buffer(walk, member_of(python, object, LIST_ITEMS));
		walk_items(walk, member_of(python, object, LIST_ITEMS),
			   member_of(python, object, OBJECT_LENGTH), WORD_BYTES);
		break;
	case SORT_SET:
		/* An entry is a key and its hash. */
		walk_buffer(walk, member_of(python, object, SET_TABLE));
		walk_items(walk, member_of(python, object, SET_TABLE),
			   member_of(python, object, SET_MASK) + 1, 2 * (size_t)WORD_BYTES);
		break;
	case SORT_DICT: {
		dict_entries entries = dict_open(python, object);
		walk_entries(walk, &entries, NULL);
		break;
	}
	case SORT_DEQUE:
		walk_deque(walk, object);
		break;
	case SORT_STRING:
		walk_string(walk, object);
		break;
	case SORT_BYTEARRAY:
		if (python->layout->minor >= 15)
			walk_part(walk, member_of(python, object, BYTEARRAY_BYTES));
		else
			walk_buffer(walk, member_of(python, object, BYTEARRAY_DATA));
		break;
	case SORT_ARRAY:
		walk_buffer(walk, member_of(python, object, ARRAY_DATA));
		break;
	case SORT_CLASS:
		walk_class_buffers(walk, object);
		break;
	case SORT_MODULE:
		walk_module_state(walk, object);
		break;
	case SORT_NUMPY:
		walk_numpy_array(walk, object);
		break;
	default:
		break;
	}
}

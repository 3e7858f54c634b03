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
	uint64_t left = image_word(image, deque + OBJECT_LENGTH);
	uint64_t index = image_word(image, deque + DEQUE_LEFT_INDEX) % DEQUE_BLOCK_ITEMS;
	uint64_t previous = 0;
	for (uint64_t block = image_word(image, deque + DEQUE_LEFT); block && python->reads_left;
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
	uint8_t state = image_byte(python->image, string + STRING_STATE);
	uint64_t end = !(state & STRING_IS_COMPACT) ? python->layout->wide_text + WORD_BYTES
		       : state & STRING_IS_ASCII    ? python->layout->ascii_text
						    : python->layout->wide_text;
	/* A length comes before each pointer but the first of 3.11, and is too small to be one. */
	for (uint64_t at = STRING_BUFFERS; at < end; at += WORD_BYTES)
		walk_buffer(walk, image_word(python->image, string + at));
}

/* A view's data is its base's, which is among its fields. */
static void walk_numpy_array(object_walk *walk, uint64_t array)
{
	python_state *python = walk->python;
	heap_image *image = python->image;
	if (!(image_u32(image, array + NUMPY_FLAGS) & NUMPY_OWNS_DATA))
		return;
	uint64_t data = image_word(image, array + NUMPY_DATA);
	walk_buffer(walk, data);
	if (image_byte(image, image_word(image, array + NUMPY_DTYPE) + NUMPY_DTYPE_KIND) != 'O')
		return;
	uint64_t count = 1, sizes = image_word(image, array + NUMPY_SIZES);
	for (uint64_t i = 0; i < image_byte(image, array + NUMPY_RANK); i++)
		count *= image_word(image, sizes + i * WORD_BYTES);
	walk_items(walk, data, count, WORD_BYTES);
}

void walk_contents(object_walk *walk, uint64_t object, const object_type *type)
{
	python_state *python = walk->python;
	heap_image *image = python->image;
	switch (type->sort) {
	case SORT_TUPLE:
		walk_items(walk, object + python->layout->tuple_items,
			   image_word(image, object + OBJECT_LENGTH), WORD_BYTES);
		break;
	case SORT_LIST:
		walk_buffer(walk, image_word(image, object + LIST_ITEMS));
		walk_items(walk, image_word(image, object + LIST_ITEMS),
			   image_word(image, object + OBJECT_LENGTH), WORD_BYTES);
		break;
	case SORT_SET:
		/* An entry is a key and its hash. */
		walk_buffer(walk, image_word(image, object + SET_TABLE));
		walk_items(walk, image_word(image, object + SET_TABLE),
			   image_word(image, object + SET_MASK) + 1, 2 * (size_t)WORD_BYTES);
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
		walk_buffer(walk, image_word(image, object + BYTEARRAY_DATA));
		break;
	case SORT_ARRAY:
		walk_buffer(walk, image_word(image, object + ARRAY_DATA));
		break;
	case SORT_CLASS:
		/* This is text, so a stale pointer after its end holds nothing. */
		walk_buffer(walk, image_word(image, object + TYPE_DOC));
		break;
	case SORT_NUMPY:
		walk_numpy_array(walk, object);
		break;
	default:
		break;
	}
}

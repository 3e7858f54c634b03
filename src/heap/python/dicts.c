/* Finds the entries of a dict, whose layout changed in 3.11 and again in 3.13. */
#include "heap/python/state.h"

enum {
	/*
	 * An entry is a hash, a key and a value; since 3.11 one whose key is a string has no hash.
	 */
	ENTRY_BYTES = 3 * WORD_BYTES,
	STRING_ENTRY_BYTES = 2 * WORD_BYTES,
	/* No class or module has more variables than this that dict_find would need to pass. */
	MOST_SEARCHED = 1 << 16,
};

static uint64_t old_index_bytes(uint64_t slot_count)
{
	return slot_count * (slot_count <= UINT8_MAX    ? 1
			     : slot_count <= UINT16_MAX ? 2
			     : slot_count <= UINT32_MAX ? 4
							: 8);
}

dict_entries dict_open_parts(python_state *python, uint64_t keys, uint64_t values)
{
	heap_image *image = python->image;
	dict_entries found = { keys, values, .is_split = values != 0, .key_stride = ENTRY_BYTES };
	uint64_t first;
	if (python->layout->minor < 11) {
		first = keys + OLD_KEYS_INDEX +
			old_index_bytes(image_word(image, keys + OLD_KEYS_SIZE));
		found.count = image_word(image, keys + OLD_KEYS_COUNT);
		found.spare_count = image_word(image, keys + OLD_KEYS_SPARE);
	} else {
		first = keys + KEYS_INDEX +
			(UINT64_C(1) << image_byte(image, keys + KEYS_INDEX_LOG2) % 64);
		found.count = image_word(image, keys + KEYS_COUNT);
		found.spare_count = image_word(image, keys + KEYS_SPARE);
		found.key_stride =
			image_byte(image, keys + KEYS_SORT) ? STRING_ENTRY_BYTES : ENTRY_BYTES;
	}
	found.count = items_allowed(python, first, found.count, found.key_stride);
	found.first_key = first + found.key_stride - STRING_ENTRY_BYTES;
	found.first_value = values ?: found.first_key + WORD_BYTES;
	found.value_stride = values ? WORD_BYTES : found.key_stride;
	if (values && python->layout->minor >= 13) {
		found.first_value += VALUES_ITEMS;
		found.count = MIN(found.count, image_byte(image, values));
		found.values = image_byte(image, values + VALUES_IS_EMBEDDED) ? 0 : values;
	}
	return found;
}

dict_entries dict_open(python_state *python, uint64_t dict)
{
	return dict_open_parts(python, member_of(python, dict, DICT_KEYS),
			       member_of(python, dict, DICT_VALUES));
}

uint64_t dict_find(python_state *python, uint64_t dict, const char *key)
{
	if (!(type_flags_of(python, dict) & TYPE_IS_DICT))
		return 0;
	dict_entries entries = dict_open(python, dict);
	for (uint64_t i = 0; i < MIN(entries.count, MOST_SEARCHED); i++)
		if (name_is(python, dict_key(python, &entries, i), key))
			return dict_value(python, &entries, i);
	return 0;
}

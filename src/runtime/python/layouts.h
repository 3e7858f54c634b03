/* Where each supported version of CPython keeps what we read. build-aux/python-layout prints the
 * rows. */
#pragma once

#include <stdint.h>

/* All but minor are offsets in bytes. */
typedef struct {
	uint8_t minor;
	uint8_t top; /* In a thread state: the innermost frame, or in 3.11 and 3.12 its holder. */
	uint8_t cframe_top;                      /* In that holder: the innermost frame. */
	uint8_t previous, code, position, entry; /* In a frame. */
	uint8_t name, file, first_line, line_table, instructions, first_traceable; /* In code. */
	uint8_t ascii_text, wide_text; /* In a string. */
	uint16_t locals;               /* In a frame. */
} python_layout;

/* These offsets are the same in every version. */
enum {
	PYTHON_TYPE = 8,
	PYTHON_LENGTH = 16,
	PYTHON_TYPE_NAME = 24,
	PYTHON_TYPE_DEALLOC = 48,
	PYTHON_TYPE_FLAGS = 168,
	PYTHON_BYTES_DATA = 32,
	PYTHON_STRING_HASH = 24,
	PYTHON_STRING_STATE = 32,
	PYTHON_TYPE_BYTES = 400, /* Later versions add fields beyond these. */
	PYTHON_DICT_KEYS = 32,
	PYTHON_DICT_VALUES = 40,
	PYTHON_KEYS_SIZE = 8, /* A word before 3.11, and since then a byte with its logarithm. */
};

/* These are the same in every version that has them. */
enum {
	PYTHON_DICT_WATCHERS = 24, /* Since 3.12. */
	PYTHON_OLD_KEYS_USED = 32, /* Before 3.11. */
	PYTHON_OLD_KEYS_SLOTS = 40
};

#define PYTHON_FIELD(type, object, offset) (*(type *)((uintptr_t)(object) + (offset)))

/* Since 3.14 the low bits of a frame's reference to an object say how it is counted. */
static inline uintptr_t python_untagged(uintptr_t reference)
{
	return reference & ~(uintptr_t)3;
}

/* Returns the layout of CPython 3.minor, or NULL. */
const python_layout *python_layout_of(unsigned minor);

/*
 * Where each supported version of CPython keeps what we read. build-aux/python-layout prints the
 * rows.
 */
#pragma once

#include <stdint.h>

/* All but minor are offsets in bytes. */
typedef struct {
	uint8_t minor;
	/* A free-threaded build has so many more bytes before an object's type. */
	uint8_t extra_head;
	/* It gives each thread its own bytecode: their table in code, and its index in a frame. */
	uint8_t bytecodes, bytecode_number;
	uint8_t top;  /* In a thread state: the innermost frame, or in 3.11 and 3.12 its holder. */
	uint8_t base; /* There too since 3.15: a frame below the outermost, which runs nothing. */
	uint8_t cframe_top;                      /* In that holder: the innermost frame. */
	uint8_t previous, code, position, entry; /* In a frame. */
	uint8_t name, file, first_line, line_table, instructions, first_traceable; /* In code. */
	uint8_t ascii_text, wide_text; /* In a string. */
	uint16_t locals;               /* In a frame. */
} python_layout;

enum {
	PYTHON_FREE_THREADED_HEAD = 16, /* Its extra_head. */
	PYTHON_LOCAL_COUNT = 12,        /* It counts references in two places. */
	PYTHON_SHARED_COUNT = 16,
};

/* These offsets are the same in every version. Those in objects leave out extra_head. */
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
	PYTHON_OLD_KEYS_SLOTS = 40,
	PYTHON_STATE_PREVIOUS = 0, /* The thread states of an interpreter form a list. */
	PYTHON_STATE_NEXT = 8,
	PYTHON_STATE_INTERPRETER = 16,
	PYTHON_39_STATE_THREAD = 176,
	PYTHON_310_STATE_CFRAME = 48, /* What top is in 3.11. */
};

#define PYTHON_FIELD(type, object, offset) (*(type *)((uintptr_t)(object) + (offset)))
#define PYTHON_MEMBER(type, layout, object, offset)                                                \
	PYTHON_FIELD(type, object, (size_t)(layout)->extra_head + (offset))

/* Since 3.14 the low bits of a frame's reference to an object say how it is counted. */
static inline uintptr_t python_untagged(uintptr_t reference)
{
	return reference & ~(uintptr_t)3;
}

/* Returns the layout of CPython 3.minor, or NULL. */
const python_layout *python_layout_of(unsigned minor, unsigned extra_head);

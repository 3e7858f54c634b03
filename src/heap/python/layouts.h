/*
 * Where each supported version of CPython keeps what a heap graph needs, as offsets in bytes.
 * build-aux/python-heap-layout prints the rows, and checks the constants against the headers.
 */
#pragma once

#include <stdint.h>

typedef struct {
	uint16_t minor;
	/* A free-threaded build has so many more bytes before an object's type. */
	uint16_t extra_head;
	uint16_t ascii_text, wide_text; /* In a compact string. */
	uint16_t tuple_items;
	uint16_t class_name, class_keys; /* The latter are the keys that its instances share. */
	struct {
		uint16_t code, defaults, keyword_defaults, closure;
	} function;
	struct {
		uint16_t arguments, traceback, context, cause;
	} exception;
	/* Since 3.11, locals has the names of the cells and the free variables too. */
	struct {
		uint16_t name, names, stack_size, locals, cells, frees;
	} code;
	/* Before 3.11 a frame is its frame object. Since 3.12, a later owner marks a stand-in. */
	struct {
		uint16_t previous, code, function, globals, namespace, object, top, locals;
		uint16_t owner, last_owner;
	} frame;
	struct {
		uint16_t back, frame, own_frame;
	} frame_object;
	struct {
		uint16_t state, frame, completed; /* The last is the first state with no frame. */
	} generator;
	struct {
		uint16_t next, frame,
			inner_frame; /* In 3.11 and 3.12, frame leads to its holder. */
	} thread;
	/* Since 3.13 these may change within a version, and say where _PyRuntime lists each. */
	struct {
		uint16_t first, next, threads, collector;
	} interpreter;
	struct {
		uint16_t enabled,
			young; /* The latter is the head of a list, and then its threshold. */
	} collector;
} object_layout;

/* These are the same in every version that has them. Those in objects leave out extra_head. */
enum {
	OBJECT_TYPE = 8,
	OBJECT_LENGTH = 16,
	OBJECT_HEAD_BYTES = 16,
	/* These lie before the collector's links. In 3.12, the first may hold the values less 1. */
	OBJECT_MANAGED_DICT = -8,
	OBJECT_MANAGED_VALUES = -16, /* In 3.11. */
	TYPE_NAME = 24,
	TYPE_BASIC_BYTES = 32,
	TYPE_ITEM_BYTES = 40,
	TYPE_FLAGS = 168,
	TYPE_DOC = 176,
	TYPE_WEAK_LIST_OFFSET = 208,
	TYPE_MEMBERS = 240,
	TYPE_BASE = 256,
	TYPE_DICT = 264,
	TYPE_DICT_OFFSET = 288,
	TYPE_MRO = 344,
	MEMBER_SORT = 8,
	MEMBER_OFFSET = 16,
	MEMBER_BYTES = 40,
	MEMBER_OBJECT = 6,
	MEMBER_REQUIRED_OBJECT = 16,
	BYTES_TEXT = 32,
	STRING_STATE = 32,
	STRING_BUFFERS = 40,
	LIST_ITEMS = 24,
	LIST_CAPACITY = 32,
	SET_USED = 24,
	SET_MASK = 32,
	SET_TABLE = 40,
	SET_END = 192,
	DICT_KEYS = 32,
	DICT_VALUES = 40,
	KEYS_INDEX_LOG2 = 9,
	KEYS_SORT = 10,
	KEYS_SPARE = 16,
	KEYS_COUNT = 24,
	KEYS_INDEX = 32,
	MODULE_DICT = 16,
	MODULE_STATE = 24,
	MODULE_STATE_BYTES = 56,
	OLD_MODULE_DEFINITION = 24, /* Before 3.15, that has the state's size. */
	OLD_MODULE_STATE = 32,
	DEFINITION_STATE_BYTES = 56,
	CELL_CONTENT = 16,
	WEAK_CALLBACK = 24,
	BYTEARRAY_DATA = 32,
	BYTEARRAY_BYTES = 56, /* Since 3.15 its data is in an object. */
};

/* Of a free-threaded build. */
enum {
	FREE_THREADED_EXTRA_HEAD = 16,
	/* In _PyRuntime, from the list of interpreters to the number that have been created. */
	INTERPRETERS_CREATED = 16,
	HEAD_COLLECTOR_BITS = 11,
	HEAD_LOCAL_COUNT = 12,
	HEAD_SHARED_COUNT = 16,
	SHARED_COUNT_SHIFT = 2,
	/*
	 * Only the collector frees such an object, and frames do not count their references to it.
	 */
	COLLECTOR_IS_DEFERRED = 1 << 6,
};

#define IMMORTAL_LOCAL_COUNT UINT32_MAX /* The bit above means nothing in such an object. */

/* What the shared count of a deferred object is raised by. */
#define DEFERRED_COUNT (INT64_MAX / 8)

/* No header of CPython has these. They too have not changed between the versions. */
enum {
	OLD_KEYS_SIZE = 8, /* Before 3.11. */
	OLD_KEYS_SPARE = 24,
	OLD_KEYS_COUNT = 32,
	OLD_KEYS_INDEX = 40,
	OLD_GENERATOR_FRAME = 16,
	VALUES_IS_EMBEDDED = 2, /* Since 3.13. */
	VALUES_IS_VALID = 3,
	VALUES_ITEMS = 8,
	DEQUE_LEFT = 24,
	DEQUE_LEFT_INDEX = 40,
	DEQUE_END = 72,
	DEQUE_BLOCK_ITEMS = 64, /* They lie between a link to the left and one to the right. */
	ARRAY_DATA = 24,
	NUMPY_DATA = 16,
	NUMPY_RANK = 24,
	NUMPY_SIZES = 32,
	NUMPY_DTYPE = 56,
	NUMPY_FLAGS = 64,
	NUMPY_OWNS_DATA = 4,
	NUMPY_DTYPE_KIND = 24,
};

/* Bits of a string's state. */
enum {
	STRING_WIDTH_SHIFT = 2,
	STRING_WIDTH_MASK = 7,
	STRING_IS_COMPACT = 1 << 5,
	STRING_IS_ASCII = 1 << 6,
};

/* Bits of a type's flags. */
enum {
	TYPE_HAS_INLINE_VALUES = 1 << 2,     /* Since 3.13. */
	TYPE_HAS_MANAGED_WEAK_LIST = 1 << 3, /* Since 3.12. */
	TYPE_HAS_MANAGED_DICT = 1 << 4,      /* Since 3.11. */
	TYPE_IS_ON_HEAP = 1 << 9,
	TYPE_IS_READY = 1 << 12,
	TYPE_IS_COLLECTED = 1 << 14,
	TYPE_IS_BYTES = 1 << 27,
	TYPE_IS_STRING = 1 << 28,
	TYPE_IS_DICT = 1 << 29,
};

/* Returns the layout of CPython 3.minor, or NULL. */
const object_layout *object_layout_of(unsigned minor, unsigned extra_head);

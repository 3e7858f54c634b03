/* What the HEAP_GRAPH section of a dump says about a type besides its name. */
#pragma once

typedef enum {
	LANGUAGE_UNKNOWN,
	LANGUAGE_PYTHON,
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_RUST,
	LANGUAGE_COUNT,
} type_language;

typedef enum {
	TYPE_OF_OBJECT,
	TYPE_OF_STRING,
	TYPE_OF_ARRAY, /* A container that can shrink to just its elements. */
	TYPE_OF_TABLE, /* A hash table, which needs some spare capacity. */
	TYPE_OF_NODES, /* A container whose blocks are its nodes. */
	TYPE_SORT_COUNT,
} type_sort;

typedef struct {
	type_language language;
	type_sort sort;
} type_traits;

static const char *const type_language_words[LANGUAGE_COUNT] = { "unknown", "python", "c", "c++",
								 "rust" };
static const char *const type_sort_words[TYPE_SORT_COUNT] = { "object", "string", "array", "table",
							      "nodes" };

/* The words of the section's remarks. */
#define REMARK_CYCLE "cycle"   /* Lost objects of the type lie on the cycle in the text. */
#define REMARK_SAMPLE "sample" /* The text begins a string that has so many copies. */
#define REMARK_SLOTS "slots"   /* __slots__ would save so many bytes on so many instances. */

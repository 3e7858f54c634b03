/*
 * Private to policy_suggest(). A part is a candidate for a component: a module, a source folder, a
 * namespace, a class or a prefix of function names. Each owner frame belongs to a chain of ever
 * narrower parts, one at each level, that starts with its module.
 */
#pragma once

#include "ledger/profile.h"

/* The suggested rules come in this order. */
typedef enum {
	PART_MAPPING,
	PART_PACKAGE,
	PART_JAVA_PACKAGE,
	PART_SOURCE,
	PART_SCOPE,
	PART_PREFIX,
	PART_MODULE,
} part_type;

enum {
	LEVEL_MODULE = 0,
	LEVEL_DEEPEST = 4, /* Of source folders, scopes and prefixes. */
	LEVEL_MAPPING,
	LEVEL_COUNT,
};

typedef struct {
	part_type type;
	unsigned level;
	char *name;
	char *module_pattern; /* NULL if the part may lie in any. */
	GPtrArray *patterns;  /* Alternatives, for the key that goes with its type. */
	size_t pattern_bytes; /* Their length once joined. */
	uint64_t resident_bytes;
	bool is_chosen;
} part;

/* One owner frame's memory of one kind. Strings are valid UTF-8. */
typedef struct {
	char *function, *source; /* NULL if unknown. */
	bool is_script;
	bool is_in_package; /* Set by parts_by_package(). */
	memory_kind kind;
	uint64_t resident_bytes;
	part *chain[LEVEL_COUNT]; /* NULL at the levels that it lacks. */
} holding;

/* A module's holdings, and what is known of them together. */
typedef struct {
	char *label;      /* Its name without a version. */
	char *expression; /* A pattern for any version of its name. */
	bool is_library;
	bool has_arenas; /* One of its mmap calls serves several owners. */
	uint64_t resident_bytes;
	GArray *holdings;
	GHashTable *parts; /* Shared by all modules. */
} module_usage;

/*
 * Makes held a member of the part with this name, type and level, and creates that part if it is
 * new. expression, unless NULL, becomes one of the alternatives of the part's pattern. If the name
 * or the pattern would be too long for a rule, nothing changes, and held stays in its wider parts.
 */
void parts_join(const module_usage *module, holding *held, part_type type, unsigned level,
		const char *name, const char *expression);

/*
 * Fills in the chains of the script frames that lie in a package. Call it before the two below,
 * which leave those alone.
 */
void parts_by_package(const module_usage *module);

/*
 * These fill in each holding's chain below its module, from source paths and from function names.
 * Call them in this order: the second handles only the holdings that the first left alone.
 */
void parts_by_source(const module_usage *module);
void parts_by_function(const module_usage *module);

/* Returns an empty table for module_usage.parts, which owns the parts. */
GHashTable *parts_new(void);

/*
 * Private to policy_suggest: the parts that a program could be divided into. Each owner of memory
 * lies in a chain of them, from its module down to, say, its class.
 */
#pragma once

#include "ledger/profile.h"

/* In the order of their rules. */
typedef enum {
	PART_MAPPING,
	PART_SOURCE,
	PART_SCOPE,
	PART_PREFIX,
	PART_MODULE,
} part_sort;

enum {
	LEVEL_MODULE = 0,
	LEVEL_DEEPEST = 4, /* Of source folders, scopes and prefixes. */
	LEVEL_MAPPING,
	LEVEL_COUNT,
};

typedef struct {
	part_sort sort;
	unsigned level;
	char *name;
	char *module_pattern; /* NULL if the part may lie in any. */
	GPtrArray *patterns;  /* Alternatives, for the key that goes with its sort. */
	uint64_t resident_bytes;
	bool is_chosen;
} part;

/* One owner frame's memory of one kind. Strings are valid UTF-8. */
typedef struct {
	char *function, *source; /* NULL if unknown. */
	memory_kind kind;
	uint64_t resident_bytes;
	part *chain[LEVEL_COUNT]; /* NULL at the levels that it lacks. */
} holding;

/* A module's holdings, and what is known of them together. */
typedef struct {
	char *label;      /* Its name without a version. */
	char *expression; /* Which any version matches. */
	bool is_library;
	bool has_arenas; /* It maps memory in fewer places than own it. */
	uint64_t resident_bytes;
	GArray *holdings;
	GHashTable *parts; /* Of the whole program. */
} module_survey;

/* Puts a holding in the part of this name, which is made if it is new, and adds expression to that.
 */
void parts_join(const module_survey *module, holding *held, part_sort sort, unsigned level,
		const char *name, const char *expression);

/* These fill the chains below the module. The first leaves to the second what names tell better. */
void parts_by_source(const module_survey *module);
void parts_by_function(const module_survey *module);

/* An empty table for module_survey.parts. */
GHashTable *parts_new(void);

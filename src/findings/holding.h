/* Private to the findings: what one holder of a heap graph has, or has gained, in a few words. */
#pragma once

#include "findings/detector.h"

/* The nesting whose outermost rows holding_describe takes. */
#define BY_HOLDING NESTING(DIMENSION_HOLDER, DIMENSION_PATH, DIMENSION_TYPE)

/* The ways of holding memory that have a cure of their own. */
typedef enum {
	HOLDS_PLAINLY,
	HOLDS_IN_CACHE,
	HOLDS_IN_TRACEBACKS,
	HOLDS_IN_TASKS,
} holding_way;

/* Its strings are from intern(). */
typedef struct {
	const char *holder;
	int64_t amount;
	/*
	 * The objects that the memory is best known by, such as a container's elements. With no
	 * type, it is all in untyped blocks.
	 */
	const char *type, *path;
	type_traits traits;
	const char *cycle; /* For lost objects, the cycle that keeps most of them; or NULL. */
	int64_t count, type_amount; /* The latter includes what they refer to. */
	/* The type and the path that have the most memory themselves. */
	const char *largest_type, *largest_path;
	int64_t largest_amount;
	const char *also; /* Another holder that refers to those objects too, or NULL. */
	/* If a few objects are reached through many, the path to the many; or NULL. */
	const char *shared_by;
	holding_way way;
	/* If the holder is only a runtime's way to all of its objects, that runtime; or NULL. */
	const language_runtime *runtime;
} holding;

/* Returns what the ledger's graph says of a type, whose name is from intern(). */
type_traits holding_find_traits(const memory_ledger *ledger, const char *type);

/*
 * Returns a path for a sentence, from intern(). A variable's name makes a holder in brackets
 * needless.
 */
const char *holding_name_path(const char *path);

/* Adds the command "dmprof WORDS", on the graph's dump, to what comes next. */
void holding_suggest(const scene *at, finding *found, const char *words,
		     const memory_ledger *graph);

/* waste.c: adds what could be saved in a graph, out of a program's memory. */
void waste_detect(scene *at, const memory_ledger *graph, int64_t total_bytes);

/* row is a BY_HOLDING row of the ledger, or of what the ledger has gained. */
holding holding_describe(const memory_ledger *ledger, const group *row);

/* Returns a phrase such as "shop.Session objects, held by shop.SESSIONS". */
char *holding_phrase(const holding *held);

/* Names the holding in a finding, and adds where in it the memory is and what to change. */
void holding_explain(const holding *held, finding *found, bool is_collector_off);

/* Budgets: limits on a run's components, on their increase over a base run, and on its spans. */
#pragma once

#include "analysis/leaks.h"
#include "base/json_file.h"
#include "query/group.h"
#include "run/run.h"

#define BUDGET_TOTAL "total"
#define BUDGET_FUNCTION_LIMIT 5

typedef struct {
	const char *name; /* A component, a span or BUDGET_TOTAL; from intern(). */
	size_t line;
	bool is_increase;
	bool is_lost; /* It limits the lost bytes, as requested, and its name is "lost". */
	bool is_span; /* It limits the heap that any one span of its name held above its start. */
	bool is_percent;
	double percent;
	int64_t allowed_bytes; /* For a percentage, budget_apply sets it. */
	/* The rest is set by budget_apply. */
	int64_t resident_bytes;
	int64_t held_bytes, base_bytes; /* In the ledger's value. */
	/* What is compared with allowed_bytes: held_bytes, less base_bytes for an increase. */
	int64_t used_bytes;
	/* The process was killed, and used_bytes is its highest RSS instead. */
	bool is_highest_rss;
	/*
	 * Memory that may belong to the item though it is not counted, and a phrase from intern().
	 */
	int64_t unseen_bytes;
	const char *unseen;
	bool has_gap;        /* What the phrase names has no known size. */
	const char *process; /* Of lost bytes or a span, if that may not be the chosen one. */
	/* The span that held the most, and the last dump of its process; from intern(). */
	const char *context, *dump_path;
	bool has_inner_spans;
	/* If it is broken, the functions that hold or gained the most. */
	const group *functions[BUDGET_FUNCTION_LIMIT];
	size_t function_count;
} budget_item;

static inline bool budget_item_is_broken(const budget_item *item)
{
	return item->used_bytes > item->allowed_bytes;
}

/* Tells whether the item would also hold if all the unseen memory counted, or is broken anyway. */
static inline bool budget_item_is_judged(const budget_item *item)
{
	return budget_item_is_broken(item) ||
	       (!item->has_gap && item->used_bytes + item->unseen_bytes <= item->allowed_bytes);
}

/* Private: the groupings that a budget is measured on, each nested down to functions. */
typedef struct {
	group *total, *components;
} budget_sums;

typedef struct {
	json_file *file;
	char *at, *process; /* As --at and --process take them, or NULL. */
	GArray *items; /* Of budget_item: limits, increases, spans, lost. There is at least one. */
	budget_sums held, gained;
	bool limits_lost;
	size_t span_count;
	group *lost; /* Private. */
} budget;

/* Reads a budget file. An error names the file and the line. */
budget *budget_load(const char *path, GError **error);
void budget_free(budget *limits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(budget, budget_free)

static inline budget_item *budget_item_at(const budget *limits, size_t index)
{
	return &g_array_index(limits->items, budget_item, index);
}

/* Fails if there is an increase but no base, and warns of a base that nothing uses. */
bool budget_check_base(const budget *limits, bool has_base, GError **error);

/*
 * Fails if data is missing that could have broken a budget: a chosen process's recording stopped
 * early, another process of the folder could write no dump, or part of the folder cannot be read.
 */
bool budget_check_complete(const run *files, GError **error);

/*
 * Measures the limits and the increases. Call it once, with ledgers that rules has classified. base
 * may be NULL if budget_check_base allows that. Fails for a component that the policy could never
 * give, and warns of one that has no memory.
 */
bool budget_apply(budget *limits, const memory_ledger *base, const memory_ledger *ledger,
		  const policy *rules, GError **error);

/*
 * Measures the items for spans, in every process that fits the choice of the ledger's run. Fails
 * for a name that none of them has.
 */
bool budget_apply_spans(budget *limits, const memory_ledger *ledger, GError **error);

/*
 * Measures the item for lost bytes: those of a service, or else of the process that lost the most.
 * Fails if a scan is missing, unless that is allowed.
 */
bool budget_apply_lost(budget *limits, const leaks *found, bool allows_incomplete, GError **error);

/* Fails if no item of an applied budget is broken, but one cannot be judged. */
bool budget_check_judged(const budget *limits, GError **error);

/* Returns how many items of an applied budget are over their allowance. */
size_t budget_count_broken(const budget *limits);

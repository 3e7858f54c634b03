/*
 * All the ledgers of one process, read once for the HTML report. Entries of different dumps are the
 * same item if they have the same class and the same place.
 */
#pragma once

#include "base/record_table.h"
#include "query/change_log.h"
#include "report/page/page.h"

#include <jansson.h>

/*
 * What the timeline stacks memory by: its kind, its process, and its component under each policy.
 */
typedef struct {
	size_t kind;
	const char *process; /* NULL unless the series is a service's. */
	const char *components[PAGE_POLICY_LIMIT];
} page_class;

/* Where memory comes from, which is what the page's tables expand to. */
typedef struct {
	uint32_t bucket, calling_bucket;
	const char *holder, *type, *path; /* Or NULL. */
	const char *module;               /* Or NULL. */
	const char *function;             /* As a report labels it. */
	const char *detail; /* The mapping, or the thread whose stack it is; or NULL. */
	const char *heap;   /* The name of the closed heap that it is in, or NULL. */
} page_place;

typedef struct {
	uint32_t class, place;
} page_item;

typedef struct {
	run_profile *profile;
	size_t policy_count;
	record_table classes, places, items;
	GArray *weights;     /* Of double, by item: its largest share of any dump. */
	change_log *changes; /* It has a row for each item. */
	/* Everything else that the page shows of the process, such as its dumps' times. */
	json_t *head;
} page_series;

/* Reads and classifies every dump of the profile, which must outlive the result. */
page_series *page_series_read(run_profile *profile, const page_options *options,
			      const GPtrArray *answer, GError **error);
void page_series_free(page_series *series);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(page_series, page_series_free)

static inline const page_place *page_series_place(const page_series *series, size_t index)
{
	return &g_array_index(series->places.all, page_place, index);
}

static inline const page_item *page_series_item(const page_series *series, size_t index)
{
	return &g_array_index(series->items.all, page_item, index);
}

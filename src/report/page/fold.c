#include "report/page/fold.h"

#include <math.h>

enum {
	/* A function takes less room than a stack, so it is kept at this many times less weight. */
	FUNCTION_ADVANTAGE = 16,
};

typedef struct {
	double weight;
	uint32_t place;
} ranked_place;

void page_fold_free(page_fold *fold)
{
	record_table_clear(&fold->rows);
	change_log_free(fold->changes);
	g_free(fold);
}

static int compare_places(const void *a, const void *b)
{
	const ranked_place *left = a, *right = b;
	if (left->weight != right->weight)
		return left->weight > right->weight ? -1 : 1;
	return (left->place > right->place) - (left->place < right->place);
}

/* The weightiest first. */
static GArray *rank_places(const page_series *series)
{
	GArray *ranking = g_array_new(FALSE, TRUE, sizeof(ranked_place));
	g_array_set_size(ranking, series->places.all->len);
	for (size_t i = 0; i < series->items.all->len; i++) {
		uint32_t place = page_series_item(series, i)->place;
		ranked_place *ranked = &g_array_index(ranking, ranked_place, place);
		ranked->place = place;
		ranked->weight += g_array_index(series->weights, double, i);
	}
	g_array_sort(ranking, compare_places);
	return ranking;
}

/* From a function's name to a pointer to its weight. */
static GHashTable *weigh_functions(const page_series *series, const GArray *ranking)
{
	GHashTable *weights = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (size_t i = 0; i < ranking->len; i++) {
		const ranked_place *ranked = &g_array_index(ranking, ranked_place, i);
		const char *function = page_series_place(series, ranked->place)->function;
		double *weight = g_hash_table_lookup(weights, function);
		if (!weight) {
			weight = g_new0(double, 1);
			g_hash_table_insert(weights, (char *)function, weight);
		}
		*weight += ranked->weight;
	}
	return weights;
}

/* Returns each item's row. */
static uint32_t *assign_rows(page_fold *fold, const page_series *series, size_t kept_count)
{
	g_autoptr(GArray) ranking = rank_places(series);
	g_autoptr(GHashTable) function_weights = weigh_functions(series, ranking);
	g_autofree bool *is_kept = g_new0(bool, ranking->len);
	double least_weight = INFINITY;
	for (size_t i = 0; i < MIN(kept_count, ranking->len); i++) {
		is_kept[g_array_index(ranking, ranked_place, i).place] = true;
		least_weight = g_array_index(ranking, ranked_place, i).weight;
	}

	uint32_t *rows = g_new0(uint32_t, series->items.all->len);
	for (size_t i = 0; i < series->items.all->len; i++) {
		const page_item *item = page_series_item(series, i);
		const char *function = page_series_place(series, item->place)->function;
		const double *weight = g_hash_table_lookup(function_weights, function);
		page_row row = { item->class, is_kept[item->place] ? item->place : INDEX_NONE,
				 *weight * FUNCTION_ADVANTAGE >= least_weight ? function : NULL };
		rows[i] = record_table_intern(&fold->rows, &row);
	}
	return rows;
}

page_fold *page_fold_new(const page_series *series, size_t kept_place_count)
{
	page_fold *fold = g_new(page_fold, 1);
	fold->rows = RECORD_TABLE_OF(page_row);
	g_autofree uint32_t *row_of_item = assign_rows(fold, series, kept_place_count);
	fold->changes = change_log_merge_rows(series->changes, row_of_item);
	return fold;
}

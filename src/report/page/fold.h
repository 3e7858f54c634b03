/*
 * Shrinks a page_series to fit the page, by keeping only its largest places. The others count under
 * their function, or, if that is small too, under their class alone, so the sums of kinds and
 * components stay exact. The same places are folded in every dump, which keeps a difference between
 * two dumps true.
 */
#pragma once

#include "report/page/series.h"

typedef struct {
	uint32_t class, place; /* The place is INDEX_NONE if folded. */
	const char *function;  /* NULL if folded. */
} page_row;

typedef struct {
	record_table rows;
	change_log *changes; /* Its rows are those above. */
} page_fold;

/* Folds all but the kept_place_count places that ever held the largest share of a dump. */
page_fold *page_fold_new(const page_series *series, size_t kept_place_count);
void page_fold_free(page_fold *fold);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(page_fold, page_fold_free)

/*
 * Finds the pages that a set of address ranges covers wholly. The ranges may come in any order, may
 * repeat or overlap, and may be millions: the memory needed goes by pages, not by ranges.
 */
#pragma once

#include "capture/sys/vector.h"
#include "format/address_range.h"

enum {
	COVER_GRAIN_BYTES = 16, /* Every range begins and ends at a multiple of this. */
	COVER_SHEET_WORDS = 4,
	COVER_SHEET_BYTES = COVER_SHEET_WORDS * 64 * COVER_GRAIN_BYTES /* The smallest page. */
};

/* An aligned stretch of COVER_SHEET_BYTES that some range covers in part. */
typedef struct {
	uintptr_t start;
	uint64_t grains[COVER_SHEET_WORDS];
	size_t next; /* In its chain, counted from 1; or 0. */
} cover_sheet;

/* Start with a zeroed one. Using it again reuses its memory. */
typedef struct {
	VECTOR(address_range) whole;
	VECTOR(cover_sheet) sheets;
	VECTOR(uint32_t) chains; /* A hash table of the sheets, each counted from 1. */
} page_cover;

/* Empties cover, for ranges within about span_bytes. These three return false if memory ran out. */
bool page_cover_begin(page_cover *cover, uint64_t span_bytes);

bool page_cover_add(page_cover *cover, uintptr_t start, uintptr_t end);

/*
 * Leaves in cover->whole the covered pages, as ranges in address order that do not touch. Sets
 * *rest_bytes to the covered bytes of all other pages.
 */
bool page_cover_finish(page_cover *cover, uint64_t *rest_bytes);

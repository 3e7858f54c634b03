/*
 * From an image to its part of a dump:
 *
 *   blocks (glibc's, a language's, a recording's) -> types -> roots and edges -> sums by path
 */
#pragma once

#include "capture/write/dump_text.h"
#include "heap/image/image.h"

typedef struct heap_survey heap_survey;

typedef struct {
	const char *allocator; /* As META has it. */
	/* These are 0 unless the process is being recorded. */
	uint64_t shadow_branches;
	unsigned shadow_shift;
	bool is_exact;
	const GArray *skipped; /* Of address_range, in order: memory that holds no roots. */
	bool takes_samples; /* The dump may have the beginnings of strings that have many copies. */
} heap_hints;

/*
 * Takes over the image, and brings the address space that it was made with up to date. name is the
 * process or the core, for an error. Returns NULL if there is no room for the work.
 */
heap_survey *heap_survey_make(heap_image *image, const heap_hints *hints, const char *name,
			      GError **error);
void heap_survey_free(heap_survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(heap_survey, heap_survey_free)

/* Returns what could not be read, as clauses; or NULL. */
const char *heap_survey_trouble(const heap_survey *survey);

/* Whether every block and every root was seen at one moment, so that the rest is lost. */
bool heap_survey_knows_lost(const heap_survey *survey);

/* Returns all the blocks, as a row of STACKTRACES. */
const bucket_row *heap_survey_row(const heap_survey *survey);

/* These write its keys of META, and the section HEAP_GRAPH. */
void heap_survey_write_meta(output *out, const heap_survey *survey);
void heap_survey_write_graph(output *out, const heap_survey *survey);

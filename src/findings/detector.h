/* Private to the findings: what a detector is given, and how it adds a finding. */
#pragma once

#include "analysis/unseen.h"
#include "findings/findings.h"
#include "languages/languages.h"
#include "query/amount.h"

typedef struct {
	const run *files;
	size_t dump;
	const dump_meta *meta; /* That dump's. */
	const memory_ledger
		*ledger; /* Likewise. NULL only where findings.h says that none is needed. */
	const growth *trends;
	value_id asked_value;
	value_id value;      /* What findings are measured in, which always counts pages. */
	int64_t total_bytes; /* The program's, in that value. */
	GPtrArray *found;
	unsigned sort;             /* Those of the running detector's sorts that were asked for. */
	const memory_ledger *base; /* An earlier heap graph that is not in the run; or NULL. */
} scene;

/* Each adds any number of findings. The table in findings.c gives their sorts and their order. */
typedef void detector(scene *at);
detector detect_ending, detect_gaps, detect_dead_members;      /* run.c */
detector detect_limit;                                         /* limit.c */
detector detect_lost;                                          /* lost.c */
detector detect_growth, detect_growth_unjudged, detect_course; /* grows.c */
detector detect_holders;                                       /* held.c */
detector detect_copied;                                        /* copied.c */
detector detect_hidden;                                        /* hidden.c */
detector detect_fragmented, detect_free;                       /* free.c */
detector detect_largest, detect_unknown, detect_larger_heap;   /* places.c */
detector detect_imports;                                       /* imports.c */
detector detect_old_blocks;                                    /* places.c */
detector detect_doubts;                                        /* doubts.c */
detector detect_coverage;                                      /* coverage.c */
detector detect_areas, detect_runtimes;                        /* areas.c */
detector detect_private_allocators, detect_waiting;            /* owners.c */
detector detect_go_profile;                                    /* go.c */
detector detect_unnamed;                                       /* unnamed.c */
detector detect_stacks, detect_mapped_files;                   /* mapped.c */
detector detect_past_peak, detect_more_processes;              /* past.c */

enum {
	/* No detector says the same thing of more functions or processes than this. */
	MOST_OF_A_TOPIC = 3,
	/*
	 * A steady leak goes on, so it is judged by what it would gain in a run this much longer.
	 */
	LEAK_FORESIGHT = 5,
	/* A leak in a process that runs on is also judged by what it would gain in this time. */
	FORESIGHT_SECONDS = 3600,
	/* No smaller rise is called a leak. */
	LEAST_LEAK_BYTES = 256 << 10,
};

/* The one rule for what is worth a word: the least size that is, out of a program's memory. */
int64_t notable_bytes(int64_t total_bytes);

/* The same for one holder of a heap graph. A program's memory is often split among several. */
int64_t notable_holding_bytes(int64_t total_bytes);

static inline bool scene_is_notable(const scene *at, int64_t size_bytes)
{
	return size_bytes >= notable_bytes(at->total_bytes);
}

/* Returns a size's share of the program's memory. */
int scene_percent(const scene *at, int64_t size_bytes);

/* Adds up these kinds of the scene's dump, without the pages that the program has given back. */
group *scene_group(const scene *at, nesting by, unsigned kinds);

/* Returns the size of a kind if it is notable, and otherwise 0. */
int64_t scene_notable_bytes(const scene *at, memory_kind kind);

/* Adds a finding, whose evidence is at first the scene's dump as a whole. */
G_GNUC_PRINTF(4, 5)
finding *scene_add(scene *at, finding_topic topic, int64_t size_bytes, const char *format, ...);

/* Adds a change to make, as a sentence, to what comes next. */
G_GNUC_PRINTF(2, 3) void finding_advise(finding *found, const char *format, ...);

/* Adds the way, if there is one, to look into a part of the profile's memory. */
void finding_advise_on_unseen(finding *found, run_profile *profile, const unseen_part *part);

/* Adds the ways to see the blocks of such a heap. */
void finding_advise_on_closed_heap(finding *found, const closed_heap *heap);

/*
 * Adds to the text why the runtime did not hook a heap's allocator. False if the dump does not say.
 */
bool finding_explain_unhooked(finding *found, const dump_meta *meta, const closed_heap *heap);

/* Likewise for a heap that may be closed only because its blocks are older than the recording. */
void scene_advise_on_closed_heap(const scene *at, finding *found, const closed_heap *heap);

/*
 * Returns the closed heap that has the most of these kinds, and sets that size; or returns NULL.
 * Unless caller is NULL, only the memory with that name in DIMENSION_CALLER counts.
 */
const closed_heap *scene_closed_heap(const scene *at, unsigned kinds, const char *caller,
				     int64_t *size_bytes);

/* Returns the language runtime of the process that a ledger is of, or NULL if none is known. */
const language_runtime *ledger_runtime(const memory_ledger *ledger);

/* Return the language runtime of the scene's process, and its heap; or NULL if none is known. */
const language_runtime *scene_runtime(const scene *at);
const runtime_area *scene_collected_heap(const scene *at);

/* Adds the runtime's own ways to look into an area of the run's process. */
void finding_advise_on_area(finding *found, const run *files, const runtime_area *area);

/* Adds the runtime's advice on blocks that were not recorded, or else another sentence. */
void scene_advise_on_blocks(const scene *at, finding *found, const char *otherwise);

/*
 * If most of a row in DIMENSION_CALLER is in an area that is no heap, adds what that area holds and
 * the advice on it to the row's finding. Returns whether it did.
 */
bool scene_explain_area(const scene *at, finding *found, const char *caller);

/* Tells whether a row of the trends rose only while the program loaded its code or its data. */
bool scene_was_starting(const scene *at, const growth_row *row);

/* Adds why a Go program in which no function grows may still have a leak. */
void scene_doubt_go_profile(scene *at);

/* Tells whether a row is one of the two that rise and fall with each of Go's collections. */
bool scene_is_go_cycle(const scene *at, const growth_row *row);

/* Adds what a rise means, and what to do, if its row is mostly Go's objects; or returns false. */
bool scene_advise_on_go_rise(const scene *at, finding *found, const growth_row *row);

/* Adds that closed subinterpreters keep free pages, and what to do; or returns false if none do. */
bool scene_explain_closed_interpreters(const scene *at, finding *found);

/* Adds what to do about full socket buffers. */
void finding_advise_on_sockets(finding *found);

/* Tells whether dmprof's library can be loaded into the scene's program. */
bool scene_can_record(const scene *at);

/* Adds the command "dmprof WORDS", on the run's dump at an index, to what comes next. */
void scene_suggest(const scene *at, finding *found, const char *words, size_t dump_index);

/* Likewise on a dump of any process. */
void finding_suggest(finding *found, const char *words, const process_dump *file);

/* Likewise on two dumps. */
void finding_suggest_diff(finding *found, const char *words, const process_dump *old,
			  const process_dump *new);

/* Makes the evidence one row of a dimension, split by another. */
void finding_show(finding *found, dimension within, const char *name, dimension by);

/* Puts the evidence in a dump of another process than the scene's, less base if that differs. */
void finding_locate_in(finding *found, const process *one, const process_dump *base,
		       const process_dump *file);

/* The nesting, with CALLERS_BY_FUNCTION, whose rows the next two functions take. */
#define BY_CODE NESTING(DIMENSION_CALLER, DIMENSION_CALLER_SOURCE)

/* As in "answer at server.c:41", from intern(). line_share is the part that its first line has. */
const char *name_code(const group *row, double line_share);

/* Sets function and source from such a row, if it is the user's own code. */
void finding_blame(finding *found, const group *row);

/* Calls name_code with the first line's share of the row's amount. */
const char *name_largest_code(const group *row);

/* The code that a finding names. */
typedef struct {
	const char *name;              /* To begin a sentence with. */
	const char *function, *source; /* As in a finding. */
	int64_t amount;
	const group *row;        /* The row that it explains, or the first of several. */
	trend_verdict verdict;   /* Of a gain. */
	double bytes_per_second; /* Likewise. */
	const char *through;     /* The caller whose part of the row it is, or NULL for all. */
	/* The rest is private. */
	const char *caller, *helper;
	bool has_other_helpers;
} blamed_code;

/*
 * Returns a new array of blamed_code for a BY_CODE row of this query. It has the
 * row's function or, if that is a helper that holds the memory for others, its callers.
 */
GArray *blame_row(const memory_ledger *ledger, query asked, const group *row);

/*
 * Likewise for what these rows of the scene's trends have gained. A caller's part is measured from
 * the first dump that counts to the first row's highest.
 */
GArray *blame_gains(const scene *at, const growth_row *const *rows, size_t count);

static inline void finding_place(finding *found, const blamed_code *place)
{
	found->function = place->function;
	found->source = place->source;
}

/* Returns a name that is short enough for a sentence, from intern(). */
const char *name_briefly(const char *name);

/* Formats a size from a file, which may be any number. */
static inline size_text size_words(uint64_t size_bytes)
{
	return size_format((int64_t)MIN(size_bytes, INT64_MAX));
}

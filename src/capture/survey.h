/*
 * One look at a process's address space: its mappings, which of their pages are resident, and the
 * pieces that tile them, each of one kind. The steps, in order:
 *
 *   survey_read_mappings, survey_claim (any number), survey_read_residency, survey_tile
 *
 * The process may run on meanwhile. In this order, what it unmaps is simply not resident.
 */
#pragma once

#include "capture/sys/arena.h"
#include "capture/sys/vector.h"
#include "format/kind.h"

#include <sys/types.h>

/* Until a census of blocks splits it, the allocator's memory is all of this kind. */
#define KIND_ALLOCATOR KIND_HEAP_OTHER

typedef struct {
	int proc;         /* /proc */
	char process[24]; /* Below it: "self", or a pid. */
	char thread[24];  /* "thread-self" or a pid; an ended main thread has no mappings. */
	pid_t tid;        /* A live thread, to read memory through. */
	int pagemap;      /* Negative if it cannot be opened. */
	bool avoids_scan; /* Read the page map as kernels without PAGEMAP_SCAN need. */
} survey_target;

typedef struct {
	uintptr_t start, end;
	uint64_t offset, inode;
	uint64_t rss_bytes, swap_bytes;
	uint64_t unplaced_bytes; /* Shared memory in swap, which the page map does not show. */
	uint32_t line, path;     /* Places in the survey's text. */
	char permissions[5];
} mapping;

/* Who says what a range is. Where claims overlap, the earlier layer wins. */
typedef enum {
	LAYER_PROFILER,
	LAYER_STACKS,
	LAYER_MAPPED, /* Claimed in address order. */
	LAYER_RECOGNIZED,
	LAYER_COUNT,
} claim_layer;

typedef struct {
	uintptr_t start, end;
	memory_kind kind;
	uint32_t bucket;
	uint32_t owner; /* A place in the survey's text; 0 is "". */
	bool is_file;   /* For LAYER_MAPPED: a claim that disagrees with the mapping is stale. */
} claim;

typedef struct {
	uintptr_t start, end;
	uint64_t resident_bytes;
	/* Pages with live blocks on them, which are the allocator's whatever the piece's kind. */
	uint64_t taken_virtual, taken_resident;
	uint64_t pooled_virtual, pooled_resident;
	memory_kind kind;
	uint32_t bucket, owner, mapping;
	bool continues; /* The same claim also made the piece before. */
} piece;

typedef struct {
	survey_target target;
	VECTOR(char) text;
	VECTOR(mapping) mappings;
	VECTOR(claim) layers[LAYER_COUNT];
	VECTOR(address_range) resident; /* Sorted runs of pages. */
	VECTOR(piece) pieces;           /* Sorted. */
	uint64_t rss_bytes, swap_bytes, probed_pages;
	const char *trouble; /* What made it less exact, or NULL. */
	bool ran_out;        /* Of memory: the survey is useless. */
} survey;

/* Starts a survey, reusing the memory of the last. Returns an error number, or 0. */
int survey_read_mappings(survey *view, const survey_target *target);

void survey_claim(survey *view, claim_layer layer, claim claimed);
void survey_read_residency(survey *view);
void survey_tile(survey *view);

/* Keeps a copy of a string, and returns its place. */
uint32_t survey_keep_text(survey *view, const char *text, size_t length);

static inline const char *survey_text(const survey *view, uint32_t place)
{
	return view->text.items + place;
}

/* Keeps the name of a thread of the target, or of its main thread for 0. Returns 0 if it ended. */
uint32_t survey_thread_name(survey *view, pid_t tid);

/* Copies the target's memory. Returns an error number, or 0; it never faults. */
int survey_read_memory(const survey *view, uintptr_t address, void *copy, size_t size_bytes);

/* The index of the first run, piece or mapping that ends after address; the count if none does. */
size_t survey_run_after(const survey *view, uintptr_t address);
size_t survey_piece_after(const survey *view, uintptr_t address);
size_t survey_mapping_after(const survey *view, uintptr_t address);

uint64_t survey_resident_bytes(const survey *view, uintptr_t start, uintptr_t end);

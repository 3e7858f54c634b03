/*
 * Reads the heap of a Go program, and the sampled profile that its runtime keeps of it, for a dump.
 * The program runs on meanwhile, and nothing of it is changed. Nothing here calls malloc, and only
 * one thread may be at it at a time.
 */
#pragma once

#include "capture/space/address_space.h"
#include "capture/sys/output.h"
#include "format/go_profile.h"

/* One record of the runtime's profile: a stack, and a size of object. */
typedef struct {
	go_counts counts;
	uint64_t size_bytes, resident_share;
	size_t first_frame, depth; /* In frames. */
	size_t number;             /* It stays the same for as long as the process runs. */
	bool is_new;               /* No earlier dump of the run has its stack. */
} go_sample;

/* Start with a zeroed one, and use it again for each dump. */
typedef struct {
	go_profile_state state;
	char version[32];
	uint64_t sample_bytes;
	uint64_t object_bytes, resident_object_bytes, stack_bytes, resident_stack_bytes;
	VECTOR(uint64_t) mappings; /* The starts of the heap's. */
	VECTOR(go_sample) samples;

	/* Private. */
	uint64_t bias, span_list, bucket_list; /* The last two are the runtime's variables, or 0. */
	VECTOR(uint64_t) arenas, frames, named;
	VECTOR(bool) is_written; /* By a sample's number. */
	uint64_t run_key;
	VECTOR(char) names; /* For each of named, its line of the .names file. */
} go_heap;

/*
 * Reads a live process, once its space has its residency. While run_key stays the same, each stack
 * and name is written only once, so a dump that is then not written must be taken back.
 */
void go_heap_read(go_heap *heap, address_space *space, uint64_t run_key);
void go_heap_take_back(go_heap *heap);

/* Likewise for saved memory. fd is the program's file, which is mapped from start on. */
void go_heap_read_saved(go_heap *heap, address_space *space, saved_memory *saved, int fd,
			uint64_t start);

/* These write its keys of META, the section GO_HEAP, and its lines of .buckets and .names. */
void go_heap_write_meta(output *out, const go_heap *heap);
void go_heap_write(output *out, const go_heap *heap);
void go_heap_write_buckets(output *out, const go_heap *heap);
void go_heap_write_names(output *out, const go_heap *heap);

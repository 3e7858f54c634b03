/* Private to this folder: the state of one reading of a Go program's heap. */
#pragma once

#include "capture/go/binary.h"
#include "capture/go/heap.h"

enum {
	GO_SIZE_SLOTS = 1024
};

typedef struct {
	go_pages memory;
	go_binary binary;
	go_heap *heap;
	address_space *space;
	memory_reader reader;
	bool is_last_attempt;
	bool has_run_out; /* Of memory. */
	/* A hash table of the heap's objects by their size. */
	struct go_size {
		uint64_t size_bytes, sum_bytes, resident_bytes;
	} sizes[GO_SIZE_SLOTS];
} go_reading;

/*
 * Returns the address of the first word among the runtime's variables that passes a test, or 0. It
 * keeps that in *known, and searches only while that is 0.
 */
uint64_t go_search_variables(go_reading *work, uint64_t *known,
			     bool (*passes)(go_reading *work, uint64_t address));

/* Adds up the heap's spans, and lists its mappings. Returns false if it cannot find them. */
bool go_read_spans(go_reading *work);

/* These two need the spans. The share is of the objects of one size, out of GO_SHARE_ONE. */
bool go_is_in_heap(const go_reading *work, uint64_t address);
uint64_t go_resident_share(go_reading *work, uint64_t size_bytes);

/* Lists the samples, and returns the profile's state. It needs the spans. */
go_profile_state go_read_profile(go_reading *work);

/* Reads the numbers and stacks of packed lines. dmprof-dump(5) has the form. */
#pragma once

#include "format/packed.h"
#include "run/parse/buckets.h"

/* Private: each character's value as a digit, plus 1; or 0 if it is no digit. */
extern const uint8_t packed_digit_values[256];

/* Consumes one packed number. what names it for errors, as in "a size". */
static inline bool packed_read_number(cursor *at, const char *what, uint64_t *value, GError **error)
{
	*value = 0;
	const char *next = at->at;
	for (unsigned shift = 0; next < at->line_end && shift < 64; shift += PACKED_DIGIT_BITS) {
		unsigned digit = packed_digit_values[(uint8_t)*next++];
		if (G_UNLIKELY(!digit--))
			break;
		*value |= (uint64_t)(digit % PACKED_MORE) << shift;
		if (digit < PACKED_MORE) {
			at->at = next;
			return true;
		}
	}
	return cursor_fail_expected(at, what, cursor_rest(at), error);
}

/* Consumes the step from one bucket's id to the next, and adds it to *id. */
static inline bool packed_read_id(cursor *at, uint64_t *id, GError **error)
{
	uint64_t step;
	if (!packed_read_number(at, "a bucket id", &step, error))
		return false;
	*id += step;
	return true;
}

/* What the packed stacks of one file build on. It is all zeros at the start of each. */
typedef struct {
	uint64_t bucket_id, last_address;
	uint64_t slots[PACKED_FRAME_SLOTS];
	/* The last stack's depth, and how many outer frames it shares with the one before. */
	size_t depth, kept_depth;
} packed_stacks;

/*
 * Consumes the rest of the line as a stack. frames has room for BUCKET_DEPTH_LIMIT, and is filled
 * from its end, so that the stack is its last state->depth elements, innermost first. The frames
 * that are kept from the last stack are not written again.
 */
bool packed_read_stack(packed_stacks *state, cursor *at, uint64_t *frames, GError **error);

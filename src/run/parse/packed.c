#include "run/parse/packed.h"

const uint8_t packed_digit_values[256] = {
	['A'] = 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11,         12,         13,
	14,         15, 16, 17, 18, 19, 20, 21, 22, 23, 24,         25,         26,
	['a'] = 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37,         38,         39,
	40,         41, 42, 43, 44, 45, 46, 47, 48, 49, 50,         51,         52,
	['0'] = 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, ['+'] = 63, ['/'] = 64,
};

static bool read_frame(packed_stacks *state, cursor *at, GError **error)
{
	bool is_new = *at->at == PACKED_NEW_FRAME;
	at->at += is_new;
	uint64_t number;
	if (!packed_read_number(at, "a frame", &number, error))
		return false;
	if (is_new) {
		state->last_address += packed_to_difference(number);
		state->slots[state->last_address % PACKED_FRAME_SLOTS] = state->last_address;
		return true;
	}
	if (number >= PACKED_FRAME_SLOTS || state->slots[number] % PACKED_FRAME_SLOTS != number)
		return cursor_fail(at, error, "there is no frame in slot %" G_GUINT64_FORMAT,
				   number);
	state->last_address = state->slots[number];
	return true;
}

bool packed_read_stack(packed_stacks *state, cursor *at, uint64_t *frames, GError **error)
{
	uint64_t dropped_count;
	if (!packed_read_number(at, "a count of frames", &dropped_count, error))
		return false;
	if (dropped_count > state->depth)
		return cursor_fail(at, error, "the stack drops more frames than the last one had");
	state->kept_depth = state->depth -= dropped_count;
	while (!cursor_at_line_end(at)) {
		if (state->depth == BUCKET_DEPTH_LIMIT)
			return cursor_fail(at, error,
					   "the stack is deeper than the limit of %d frames",
					   BUCKET_DEPTH_LIMIT);
		if (!read_frame(state, at, error))
			return false;
		frames[BUCKET_DEPTH_LIMIT - ++state->depth] = state->last_address;
	}
	return true;
}

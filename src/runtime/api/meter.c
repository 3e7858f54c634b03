/*
 * The calls with which the Python package reads the meter. They are not in dmprof.h, and may change
 * together with src/python/dmprof/_library.py.
 */
#include "runtime/track/meter.h"
#include "runtime/api/api.h"
#include "runtime/script/script_frames.h"
#include "runtime/track/regions.h"

/* Where a reader is among the rows, and among the frames of one. Zeros come before the first. */
typedef struct {
	uint64_t peak_bytes, left_bytes;
	uint32_t bucket, node;
	script_place frame;
} meter_cursor;

/* Returns false, and starts nothing, unless every block is being recorded. */
EXPORTED bool dmprof_meter_start(bool is_for_this_thread);

/* Returns the peak in bytes; or -1 if the recording has ended, or has begun to sample. */
EXPORTED int64_t dmprof_meter_stop(void);

/* These move to the next row, and outwards to its next script frame. At the end they give false. */
EXPORTED bool dmprof_meter_next_row(meter_cursor *at);
EXPORTED bool dmprof_meter_next_frame(meter_cursor *at);

/* Returns the number of buckets, which the recording's own memory grows with. */
EXPORTED uint32_t dmprof_bucket_count(void);

bool dmprof_meter_start(bool is_for_this_thread)
{
	API_ENTERED(state);
	if (!state || recorder.mode != RECORDING_EXACT)
		return false;
	meter_start(is_for_this_thread ? state : NULL);
	return true;
}

int64_t dmprof_meter_stop(void)
{
	API_ENTERED(state);
	bool is_whole = state && meter_is_on() && recorder.mode == RECORDING_EXACT;
	if (is_whole)
		regions_update_meter();
	int64_t peak_bytes = (int64_t)meter_stop();
	return is_whole ? peak_bytes : -1;
}

bool dmprof_meter_next_row(meter_cursor *at)
{
	API_ENTERED(state);
	meter_row row = state ? meter_row_after(at->bucket) : (meter_row){ 0 };
	if (row.bucket)
		*at = (meter_cursor){ row.peak_bytes, row.left_bytes, row.bucket,
				      .node = LOAD(bucket_at(row.bucket)->node) };
	return row.bucket;
}

bool dmprof_meter_next_frame(meter_cursor *at)
{
	API_ENTERED(state);
	while (state && at->node > NODE_ROOT && at->node <= table_last(&stack_nodes)) {
		const stack_node *node = node_at(at->node);
		at->node = node->parent;
		if (script_frame_find(node->address, &at->frame))
			return true;
	}
	return false;
}

uint32_t dmprof_bucket_count(void)
{
	API_ENTERED(state);
	return state ? table_last(&bucket_table) : 0;
}
